"""Picks up notes that were sent while the bot was down or disconnected."""

import asyncio
import logging
from datetime import datetime, timedelta
from typing import Any

import aiohttp
import discord
from discord.ext import commands

from bot.client import Earshot
from cogs.common.context import has_attachments, permissions_in
from cogs.common.notes import admit_notes, is_from_member
from db import instance, notes, servers, work
from db.access import UNREACHABLE
from db.servers import DIRECT_MESSAGES

log = logging.getLogger(__name__)

# A dead connection can look alive for about two heartbeats, so a cursor stays this far behind the clock.
_MARGIN = timedelta(minutes=2)
_CURSOR_SECONDS = 30
_RETRY_SECONDS = 5
_DIRECT_CHANNELS = 200
_BUSY_DELIVERIES = 20


class CatchUp(commands.Cog):
    def __init__(self, bot: Earshot) -> None:
        self.bot = bot
        self._pool = bot.services.pool
        self._behind: set[int] = set()
        self._current: set[int] = set()  # everything there has been seen, so its cursor may advance
        self._wanted = asyncio.Event()

    async def cog_load(self) -> None:
        self._tasks = [
            asyncio.create_task(self._catch_up_forever()),
            asyncio.create_task(self._advance_forever()),
        ]

    async def cog_unload(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _fell_behind(self, *guild_ids: int) -> None:
        self._current.difference_update(guild_ids)
        self._behind.update(guild_ids)
        self._wanted.set()

    def _shard_of(self, guild_id: int) -> int:
        return (guild_id >> 22) % (self.bot.shard_count or 1)

    @commands.Cog.listener("on_guild_available")
    @commands.Cog.listener("on_guild_join")
    async def on_guild_seen(self, guild: discord.Guild) -> None:
        self._fell_behind(guild.id)

    @commands.Cog.listener("on_guild_unavailable")
    @commands.Cog.listener("on_guild_remove")
    async def on_guild_lost(self, guild: discord.Guild) -> None:
        self._current.discard(guild.id)

    @commands.Cog.listener()
    async def on_shard_connect(self, shard_id: int) -> None:
        """A new session, unlike a resumed one, has missed whatever happened in between."""
        self._current = {each for each in self._current if self._shard_of(each) != shard_id}
        if shard_id == 0:
            self._fell_behind(DIRECT_MESSAGES)

    async def _advance_forever(self) -> None:
        while True:
            await asyncio.sleep(_CURSOR_SECONDS)
            live = {number for number, shard in self.bot.shards.items() if not shard.is_closed()}
            try:
                seen = [each for each in self._current if self._shard_of(each) in live]
                await servers.advance_cursors(self._pool, seen, discord.utils.utcnow() - _MARGIN)
            except UNREACHABLE:  # notes may not have been admitted either
                self._fell_behind(*self._current)

    async def _catch_up_forever(self) -> None:
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            batch, self._behind = self._behind, set()
            try:
                await self._catch_up(batch)
            except Exception as error:
                passing = isinstance(error, (*UNREACHABLE, discord.DiscordServerError, aiohttp.ClientError))
                log.warning("Catching up was interrupted, and will be tried again", exc_info=not passing)
                self._fell_behind(*(batch - self._current))
                await asyncio.sleep(_RETRY_SECONDS)

    async def _catch_up(self, guild_ids: set[int]) -> None:
        settings = self.bot.services.settings
        window = discord.utils.utcnow() - timedelta(hours=settings.catch_up_hours)
        # What came before this database did may have been answered from another one.
        floor = max(window, (await instance.get(self._pool)).created_at)
        cursors = await servers.cursors(self._pool, list(guild_ids))
        for guild_id in guild_ids:
            since = max(floor, cursors.get(guild_id, floor))
            if guild_id == DIRECT_MESSAGES:
                for channel_id in await notes.recent_direct_channels(self._pool, _DIRECT_CHANNELS):
                    await self._read(self.bot.get_partial_messageable(channel_id), since)
            elif (guild := self.bot.get_guild(guild_id)) and settings.message_content:
                since = max(since, guild.me.joined_at or since)
                for channel in _moved_since(guild, since):
                    await self._read(channel, since)
            if guild_id not in self._behind:
                self._current.add(guild_id)
            await asyncio.sleep(0)

    async def _read(self, channel: Any, since: datetime) -> None:
        await self._give_way()
        try:
            async for message in channel.history(after=since, limit=None):
                if is_from_member(message) and has_attachments(message):
                    await self._give_way(message)
                    await admit_notes(self.bot, message, late=True)
        except (discord.Forbidden, discord.NotFound):
            pass

    async def _give_way(self, message: discord.Message | None = None) -> None:
        """Posts come first, and a backlog must not fill the queue that live notes need."""
        settings = self.bot.services.settings
        await asyncio.sleep((await instance.get(self._pool)).paused_seconds)
        while await work.due_in(self._pool, work.Lane.DELIVERY) > _BUSY_DELIVERIES:  # noqa: ASYNC110
            await asyncio.sleep(0.5)
        while message:
            waiting = await work.waiting(self._pool, message.guild.id if message.guild else None, message.author.id)
            if (
                waiting.member <= settings.max_waiting_per_member // 2
                and waiting.server <= settings.max_waiting_per_server // 2
            ):
                return
            await asyncio.sleep(0.5)


def _moved_since(guild: discord.Guild, since: datetime) -> list[Any]:
    cursor = discord.utils.time_snowflake(since)
    channels: list[Any] = [*guild.text_channels, *guild.voice_channels, *guild.stage_channels, *guild.threads]
    moved = [channel for channel in channels if (channel.last_message_id or 0) > cursor]
    return [
        each
        for each in moved
        if (granted := permissions_in(each, guild.me)).view_channel and granted.read_message_history
    ]


async def setup(bot: Earshot) -> None:
    await bot.add_cog(CatchUp(bot))
