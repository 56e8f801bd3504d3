"""`/transcripts search` and `/transcripts recent`, over what the member can read right now."""

import re
from collections.abc import Awaitable, Callable

import discord
from discord import app_commands

from bot.client import Earshot
from bot.messages.markup import excerpt
from bot.messages.wording import Refusal, Wording, user_mention
from bot.place import message_link
from bot.policy.preferences import MemberPreferences, Privacy
from bot.speech.words import fold, query_words
from cogs.common.answers import answer, think
from cogs.common.context import Interaction, place_of, wording
from cogs.common.options import everywhere
from db import preferences, transcripts
from db.transcripts import StoredText

RESULTS = 10
_PAGE = 25
_MAX_PAGES = 8
_SNIPPET = 220
_NEWEST = 2**63 - 1


class _Reader:
    """What one member may read at this moment."""

    def __init__(self, interaction: Interaction) -> None:
        self._client, self._member = interaction.client, interaction.user
        self.guild = interaction.client.get_guild(place_of(interaction).server_id or 0)
        self._here = interaction.channel_id or 0
        self._has_history = interaction.guild_id is None or interaction.permissions.read_message_history
        self._threads: dict[int, bool] = {}

    def channel_ids(self) -> list[int]:
        if self.guild is None or not isinstance(self._member, discord.Member):
            return [self._here] * self._has_history
        readable = []
        for channel in self.guild.channels:
            granted = channel.permissions_for(self._member)
            has_entry = granted.connect or not isinstance(channel, discord.VoiceChannel | discord.StageChannel)
            readable += [channel.id] * (granted.view_channel and granted.read_message_history and has_entry)
        return readable

    async def collect(self, fetch: Callable[[int], Awaitable[list[StoredText]]]) -> list[StoredText]:
        """The newest results that pass the checks which the database cannot make."""
        found: list[StoredText] = []
        before = _NEWEST
        for _ in range(_MAX_PAGES):
            page = await fetch(before)
            chosen = await preferences.of_members(self._client.services.pool, [each.user_id for each in page])
            for text in page:
                opted_out = MemberPreferences.model_validate(chosen.get(text.user_id, {})).privacy is Privacy.OPTED_OUT
                if len(found) < RESULTS and not (opted_out and text.note_id) and await self._may_read(text):
                    found.append(text)
            if len(found) == RESULTS or len(page) < _PAGE:
                break
            before = page[-1].message_id
        return found

    async def _may_read(self, text: StoredText) -> bool:
        if self.guild is None or text.parent_id is None:
            return self.guild is not None or text.channel_id == self._here
        if text.channel_id not in self._threads:
            self._threads[text.channel_id] = await self._is_in(self.guild, text.channel_id)
        return self._threads[text.channel_id]

    async def _is_in(self, guild: discord.Guild, thread_id: int) -> bool:
        try:
            thread = guild.get_thread(thread_id) or await guild.fetch_channel(thread_id)
            assert isinstance(thread, discord.Thread) and isinstance(self._member, discord.Member)
            if thread.is_private() and not thread.permissions_for(self._member).manage_threads:
                await thread.fetch_member(self._member.id)
        except discord.HTTPException:
            return False
        return True


def _snippet(text: str, words: list[str]) -> str:
    """From a little before the first word that was searched for."""
    text = " ".join(text.split())
    match = re.search("|".join(map(re.escape, words)), fold(text)) if words else None
    start = max(0, match.start() - 60) if match and match.start() > _SNIPPET // 2 else 0
    return "… " * bool(start) + excerpt(text[start:], _SNIPPET)


def _entry(t: Wording, interaction: Interaction, text: StoredText, words: list[str]) -> str:
    when = discord.utils.format_dt(discord.utils.snowflake_time(text.message_id), "R")
    facts = [
        message_link(interaction.guild_id, text.channel_id, text.message_id),
        user_mention(text.user_id),
        when,
    ]
    facts += [t("Generated")] * bool(text.generation_id) + [t("Forwarded")] * text.forwarded
    return f"{' · '.join(facts)}\n> {_snippet(text.text, words)}"


@app_commands.command(description="Find what was said in voice notes and voice messages")
@app_commands.describe(query="Words that were said")
async def search(interaction: Interaction, query: app_commands.Range[str, 1, 200]) -> None:
    await think(interaction)
    reader, pool, t, words = (
        _Reader(interaction),
        interaction.client.services.pool,
        wording(interaction),
        query_words(query),
    )
    if not words:
        raise Refusal("Search for at least one word.")
    guild_id, channel_ids = reader.guild.id if reader.guild else None, reader.channel_ids()
    if reader.guild is None and (parent_id := place_of(interaction).parent_id):
        channel_ids = [parent_id for _ in channel_ids]  # a thread's texts are indexed under its parent
    found = await reader.collect(lambda before: transcripts.search(pool, guild_id, channel_ids, words, before, _PAGE))
    await answer(interaction, *[_entry(t, interaction, each, words) for each in found] or [t("Nothing was found.")])


@app_commands.command(description="Catch up on the latest voice notes")
@app_commands.describe(here="Only this channel")
async def recent(interaction: Interaction, here: bool = False) -> None:
    await think(interaction)
    reader, pool, t, place = (
        _Reader(interaction),
        interaction.client.services.pool,
        wording(interaction),
        place_of(interaction),
    )
    channel_ids = reader.channel_ids()

    async def fetch(before: int) -> list[StoredText]:
        if reader.guild and not here:
            return await transcripts.recent_in_server(pool, reader.guild.id, channel_ids, before, _PAGE)
        readable = not set(channel_ids).isdisjoint((place.channel_id, place.parent_id))
        return await transcripts.recent_in_channel(pool, place.channel_id, before, _PAGE) if readable else []

    found = reversed(await reader.collect(fetch))
    await answer(interaction, *[_entry(t, interaction, each, []) for each in found] or [t("Nothing was found.")])


async def setup(bot: Earshot) -> None:
    group = everywhere(app_commands.Group(name="transcripts", description="Find and read stored transcripts"))
    group.add_command(search)
    group.add_command(recent)
    bot.tree.add_command(group)
