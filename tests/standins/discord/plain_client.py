"""Plain clients for the stand-in: discord.py with nothing of Earshot's, and bare HTTP."""

import asyncio
import contextlib
import json
from unittest import mock

import aiohttp
import yarl

import discord as dpy


class PlainClient(dpy.AutoShardedClient):
    """Keeps the gateway events it hears in `heard`, as (name, data)."""

    def __init__(self, message_content=True):
        intents = dpy.Intents.default()
        intents.message_content = message_content
        super().__init__(intents=intents, guild_ready_timeout=0.1, enable_debug_events=True)
        self.tree, self.heard = dpy.app_commands.CommandTree(self), []

    async def before_identify_hook(self, shard_id, *, initial=False):
        """Skip the 5 s between shards."""

    async def on_socket_raw_receive(self, frame):
        event = json.loads(frame)
        self.heard.append((event["t"], event["d"]))

    def events(self, name):
        return [data for event, data in self.heard if event == name]


@contextlib.contextmanager
def pointed_at(discord):
    with (
        mock.patch.object(dpy.http.Route, "BASE", discord.api_url),
        mock.patch.object(dpy.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", yarl.URL(discord.gateway_url)),
    ):
        yield


@contextlib.asynccontextmanager
async def logged_in(discord, **options):
    with pointed_at(discord):
        async with PlainClient(**options) as client:
            running = asyncio.create_task(client.start(discord.token))
            await discord.until(lambda: client.is_ready() or running.done(), what="the client to be ready")
            if running.done():
                running.result()
            yield client
        await running


async def call(discord, method, path, body=None, files=()):
    """One request, never retried. `files` are (content type, bytes). Returns the status and the JSON."""
    headers = {"Authorization": f"Bot {discord.token}", "User-Agent": "DiscordBot (test, 1)"}
    form = aiohttp.FormData({"payload_json": json.dumps(body)})
    for index, (content_type, data) in enumerate(files):
        form.add_field(f"files[{index}]", data, filename="voice.ogg", content_type=content_type)
    payload = {"data": form} if files else {"json": body}
    async with aiohttp.request(method, discord.api_url + path, headers=headers, **payload) as response:
        return response.status, await response.json() if response.content_type == "application/json" else None
