"""Attachments and the signed links that serve them."""

import asyncio
import base64
import contextlib
import mimetypes
import secrets
import time
from dataclasses import dataclass
from urllib.parse import quote

from aiohttp import web

from .clock import snowflake

GUESS = "guess from the name"
LINK_LIFETIME = 24 * 3600
CHUNK = 64 << 10


@dataclass
class File:
    """An upload. `content_type=None` leaves the type out, and `size` is what Discord will claim."""

    data: bytes
    filename: str = "audio.ogg"
    content_type: str | None = GUESS
    size: int | None = None
    duration: float | None = None
    waveform: bytes | None = None
    description: str | None = None

    def __repr__(self):
        return f"<File {self.filename} {self.content_type} {len(self.data)} bytes>"


class Attachment:
    def __init__(self, channel, file, ephemeral=False):
        self.discord, self.channel, self.id, self.ephemeral = channel.discord, channel, snowflake(), ephemeral
        self.data, self.filename, self.description = file.data, file.filename, file.description
        self.duration, self.waveform = file.duration, file.waveform
        guessed = mimetypes.guess_type(file.filename)[0]
        self.content_type = guessed if file.content_type == GUESS else file.content_type
        self.size = len(file.data) if file.size is None else file.size
        self.message = None
        self.downloads = self.bytes_served = 0
        self.delay = 0.0  # seconds before each chunk of the body
        self.endless = False  # zeros follow the data until the reader hangs up
        self.failures = []  # HTTP statuses for the next downloads
        self.expire()
        self.discord.attachments[self.id] = self

    def __repr__(self):
        return f"<Attachment {self.filename} {self.content_type} {self.size} bytes>"

    def expire(self):
        """Make every link given out so far a 404. Fetching the message again gives a good one."""
        self.issued, self.signature = int(time.time()), secrets.token_hex(32)

    @property
    def url(self):
        path = f"attachments/{self.channel.id}/{self.id}/{quote(self.filename, safe='')}"
        query = f"ex={self.issued + LINK_LIFETIME:x}&is={self.issued:x}&hm={self.signature}&"
        return f"{self.discord.cdn_url}/{path}?{query}"

    def payload(self):
        url = self.url
        data = {
            "id": str(self.id),
            "filename": self.filename,
            "size": self.size,
            "url": url,
            "proxy_url": url,
            "content_type": self.content_type,
            "description": self.description,
            "duration_secs": self.duration,
            "waveform": None if self.waveform is None else base64.b64encode(self.waveform).decode(),
            "ephemeral": self.ephemeral or None,
        }
        return {key: value for key, value in data.items() if value is not None}


async def serve(discord, request):
    if "Authorization" in request.headers:
        discord.violate("a token was sent to the CDN")
    attachment = discord.attachments.get(int(request.match_info["id"]))
    gone = attachment is None or (attachment.message and attachment.message.deleted)
    if gone or request.query.get("hm") != attachment.signature:
        return web.Response(status=404, text="This content is no longer available.")
    if attachment.failures:
        return web.Response(status=attachment.failures.pop(0))

    body = memoryview(attachment.data)
    response = web.StreamResponse(
        headers={
            "Content-Type": attachment.content_type or "application/octet-stream",
            "Accept-Ranges": "bytes",
        }
    )
    if not attachment.endless:
        if "Range" in request.headers:
            start, stop, _ = request.http_range.indices(len(body))
            if start >= stop:
                return web.Response(status=416, headers={"Content-Range": f"bytes */{len(body)}"})
            response.set_status(206)
            response.headers["Content-Range"] = f"bytes {start}-{stop - 1}/{len(body)}"
            body = body[start:stop]
        response.content_length = len(body)
    attachment.downloads += 1
    discord.changed()
    with contextlib.suppress(ConnectionError):
        await response.prepare(request)
        while body or attachment.endless:
            if attachment.delay or attachment.endless:
                await asyncio.sleep(attachment.delay)
            chunk, body = body[:CHUNK] or bytes(CHUNK), body[CHUNK:]
            attachment.bytes_served += len(chunk)
            await response.write(chunk)
    return response
