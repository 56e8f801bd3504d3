"""Fetching an attachment, within the size limit and with a fresh link when the old one has expired."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO

import aiohttp

from bot.delivery.outcomes import UNKNOWN_CHANNEL, UNKNOWN_MESSAGE
from bot.delivery.rest import Rest, Route, Verdict
from bot.messages.wording import Refusal
from bot.metrics import STAGE_SECONDS
from db.access import Json
from db.notes import Note

_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=10, sock_read=20)
_WAITS = (0.25, 1, 3)


class Deleted(Exception):
    """The message is gone."""


def too_big(max_bytes: int) -> Refusal:
    return Refusal("The file is over the limit of {limit} MB.", limit=max_bytes / 1_000_000)


class Downloader:
    def __init__(self, session: aiohttp.ClientSession, rest: Rest) -> None:
        self._session = session
        self._rest = rest

    async def head(self, url: str, size: int) -> bytes | None:
        """The first bytes, or None when they cannot be had just now."""
        try:
            headers = {"Range": f"bytes=0-{size - 1}"}
            async with self._session.get(url, headers=headers, timeout=aiohttp.ClientTimeout(total=5)) as response:
                try:
                    return await response.content.readexactly(size) if response.ok else None
                except asyncio.IncompleteReadError as short:
                    return short.partial
        except (aiohttp.ClientError, TimeoutError):
            return None

    async def message(self, channel_id: int, message_id: int) -> Json | None:
        """None when Discord will not show it, which proves nothing."""
        answer = await self._rest.call(Route("GET", "/channels/{}/messages/{}", channel_id, message_id))
        if answer.code in (UNKNOWN_MESSAGE, UNKNOWN_CHANNEL):
            raise Deleted
        return answer.body if answer.verdict is Verdict.OK else None

    @asynccontextmanager
    async def fetch(self, note: Note, max_bytes: int, *, joined: bool, stale: bool) -> AsyncIterator[Path]:
        """The file has no name on disk, so not even a killed process leaves anyone's audio behind."""
        with tempfile.TemporaryFile() as file:
            with STAGE_SECONDS.labels("download").time():
                await self._download(note, file, max_bytes, joined=joined, stale=stale)
            yield Path(f"/dev/fd/{file.fileno()}")

    async def _download(self, note: Note, file: IO[bytes], max_bytes: int, *, joined: bool, stale: bool) -> None:
        url = note.url
        for wait in (0, *_WAITS):
            await asyncio.sleep(wait)
            if joined and (stale or wait or url is None):
                url = await self._fresh_url(note) or url
            if url and await self._save(url, file, max_bytes):
                return
        raise Refusal("The file could not be downloaded from Discord.")

    async def _fresh_url(self, note: Note) -> str | None:
        message = await self.message(note.channel_id, note.message_id) or {}
        holders = [message, *(each["message"] for each in message.get("message_snapshots") or ())]
        attachments = [each for holder in holders for each in holder.get("attachments", ())]
        return next((each["url"] for each in attachments if int(each["id"]) == note.attachment_id), None)

    async def _save(self, url: str, file: IO[bytes], max_bytes: int) -> bool:
        file.seek(0)
        file.truncate()
        try:
            async with self._session.get(url, timeout=_TIMEOUT) as response:
                if response.status != 200:
                    return False
                if (response.content_length or 0) > max_bytes:
                    raise too_big(max_bytes)
                async for chunk in response.content.iter_any():
                    if file.tell() + len(chunk) > max_bytes:
                        raise too_big(max_bytes)
                    await asyncio.to_thread(_write, file, chunk)
        except (aiohttp.ClientError, TimeoutError):
            return False
        return True


def _write(file: IO[bytes], chunk: bytes) -> None:
    file.write(chunk)
    file.flush()
