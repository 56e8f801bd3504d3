"""Following Discord: deleted messages and channels, servers joined and left, AutoMod rules and entitlements."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import aiohttp
import discord
from discord.ext import commands

from bot.client import Earshot
from bot.delivery.outcomes import UNKNOWN_CHANNEL, UNKNOWN_MESSAGE
from bot.policy.word_filter import KeywordRule
from bot.removal import follow_deletion
from db import erasure, preferences, servers
from db.access import Transaction, transaction, until_stored
from db.servers import DIRECT_MESSAGES

_NOTES_CHECKED = 200


def _keyword_rule(rule: discord.AutoModRule) -> KeywordRule | None:
    blocks = any(action.type is discord.AutoModRuleActionType.block_message for action in rule.actions)
    if not (rule.enabled and blocks and rule.trigger.type is discord.AutoModRuleTriggerType.keyword):
        return None
    return KeywordRule(
        keywords=tuple(rule.trigger.keyword_filter),
        patterns=tuple(rule.trigger.regex_patterns),
        allowed=tuple(rule.trigger.allow_list),
        exempt_ids=frozenset(rule.exempt_role_ids | rule.exempt_channel_ids),
    )


class Lifecycle(commands.Cog):
    def __init__(self, bot: Earshot) -> None:
        self.bot = bot
        self._pool = bot.services.pool
        self._reading_rules = asyncio.Lock()  # one at a time, so that an older answer never overwrites a newer
        self._checks: dict[int, asyncio.Task[None]] = {}  # by shard

    async def cog_unload(self) -> None:
        for check in self._checks.values():
            check.cancel()

    async def _write(self, change: Callable[[Transaction], Awaitable[None]]) -> None:
        async def attempt() -> None:
            async with transaction(self._pool) as db:
                await change(db)

        await until_stored(attempt)

    @commands.Cog.listener()
    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._write(lambda db: follow_deletion(db, [event.message_id]))

    @commands.Cog.listener()
    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._write(lambda db: follow_deletion(db, list(event.message_ids)))

    @commands.Cog.listener()
    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await self._write(lambda db: erasure.erase_channel(db, channel.guild.id, channel.id))

    @commands.Cog.listener()
    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await self._write(lambda db: erasure.erase_channel(db, event.guild_id, event.thread_id))

    @commands.Cog.listener()
    async def on_guild_join(self, guild: discord.Guild) -> None:
        await self._write(lambda db: servers.mark_joined(db, [guild.id]))
        await self._read_automod(guild)

    @commands.Cog.listener()
    async def on_guild_remove(self, guild: discord.Guild) -> None:
        await self._write(lambda db: servers.mark_left(db, guild.id))

    @commands.Cog.listener()
    async def on_shard_ready(self, shard_id: int) -> None:
        ids = [guild.id for guild in self.bot.guilds if guild.shard_id == shard_id]
        if earlier := self._checks.get(shard_id):
            earlier.cancel()
        self._checks[shard_id] = asyncio.create_task(self._find_deleted(ids + [DIRECT_MESSAGES] * (shard_id == 0)))
        await self._write(lambda db: servers.mark_joined(db, ids))
        await self._write(lambda db: servers.mark_others_left(db, ids, shard_id, self.bot.shard_count or 1))
        if shard_id == 0 and (skus := self.bot.services.settings.sponsor_skus):
            listing = self.bot.entitlements(limit=None, skus=[*map(discord.Object, skus)], exclude_ended=True)
            live = [each async for each in listing]
            await self._write(lambda db: preferences.keep_only_entitlements(db, [each.id for each in live]))
            for entitlement in live:
                await self.on_entitlement(entitlement)

    async def _find_deleted(self, guild_ids: list[int]) -> None:
        """A new session hears nothing of what was deleted before it, so the latest notes are looked up."""
        hours = self.bot.services.settings.catch_up_hours
        latest = await until_stored(lambda: erasure.latest_notes(self._pool, guild_ids, hours, _NOTES_CHECKED))
        unreadable: set[int] = set()
        for guild_id, channel_id, message_id in latest:
            if self.bot.is_closed():
                return
            try:
                if channel_id not in unreadable:
                    await self.bot.get_partial_messageable(channel_id).fetch_message(message_id)
            except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
                code = getattr(error, "code", None)
                if code == UNKNOWN_MESSAGE:
                    await self._write(partial(follow_deletion, message_ids=[message_id]))
                    continue
                unreadable.add(channel_id)
                if code == UNKNOWN_CHANNEL:
                    await self._write(partial(erasure.erase_channel, guild_id=guild_id, channel_id=channel_id))

    @commands.Cog.listener()
    async def on_guild_available(self, guild: discord.Guild) -> None:
        await self._read_automod(guild)

    @commands.Cog.listener("on_automod_rule_create")
    @commands.Cog.listener("on_automod_rule_update")
    @commands.Cog.listener("on_automod_rule_delete")
    async def on_automod_change(self, rule: discord.AutoModRule) -> None:
        await self._read_automod(rule.guild)

    @commands.Cog.listener()
    async def on_guild_role_update(self, before: discord.Role, after: discord.Role) -> None:
        if before.permissions != after.permissions and after in after.guild.me.roles:
            await self._read_automod(after.guild)

    @commands.Cog.listener()
    async def on_guild_role_delete(self, role: discord.Role) -> None:
        if role.permissions.manage_guild or role.permissions.administrator:
            await self._read_automod(role.guild)

    @commands.Cog.listener()
    async def on_member_update(self, before: discord.Member, after: discord.Member) -> None:
        if after.id == after.guild.me.id and before.roles != after.roles:
            await self._read_automod(after.guild)

    async def _read_automod(self, guild: discord.Guild) -> None:
        """Reading the rules takes Manage Server. When the bot loses that, its copy is dropped before it ages."""
        async with self._reading_rules:
            if self.bot.is_closed():
                return
            able = guild.me is not None and guild.me.guild_permissions.manage_guild
            try:
                rules = map(_keyword_rule, await guild.fetch_automod_rules() if able else [])
            except discord.HTTPException:
                return
            stored = [rule.model_dump(mode="json") for rule in rules if rule]
            await self._write(lambda db: preferences.set_automod(db, guild.id, stored))

    @commands.Cog.listener("on_entitlement_create")
    @commands.Cog.listener("on_entitlement_update")
    async def on_entitlement(self, grant: discord.Entitlement) -> None:
        owner_id = grant.guild_id or grant.user_id
        if grant.deleted or owner_id is None:
            await self.on_entitlement_delete(grant)
        else:
            await self._write(
                lambda db: preferences.grant_entitlement(
                    db, grant.id, owner_id, grant.sku_id, grant.starts_at, grant.ends_at
                )
            )

    @commands.Cog.listener()
    async def on_entitlement_delete(self, grant: discord.Entitlement) -> None:
        await self._write(lambda db: preferences.revoke_entitlement(db, grant.id))


async def setup(bot: Earshot) -> None:
    await bot.add_cog(Lifecycle(bot))
