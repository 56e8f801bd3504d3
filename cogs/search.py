"""`/transcripts search` and `/transcripts recent`, over what the member can read right now."""

import asyncio
from functools import partial
from typing import Any

import discord
from discord import app_commands

from bot.client import Earshot
from bot.messages.transcripts import search_results
from bot.messages.wording import Refusal
from bot.policy.profile import retention_days
from bot.search import RESULTS, newest_readable
from bot.speech.words import query_words
from cogs.common.answers import answer, think
from cogs.common.context import Interaction, place_of, profile_of, wording
from cogs.common.options import everywhere
from db.transcripts import Reach, StoredText


def _is_age_restricted(channel: Any) -> bool:
    return bool(getattr(getattr(channel, "parent", None) or channel, "nsfw", False))


def _may_read(channel: discord.abc.GuildChannel, member: discord.Member) -> bool:
    granted = channel.permissions_for(member)
    may_enter = granted.connect or not isinstance(channel, discord.VoiceChannel | discord.StageChannel)
    return granted.view_channel and granted.read_message_history and may_enter


def _reach(interaction: Interaction, *, here: bool) -> Reach:
    place, member = place_of(interaction), interaction.user
    guild = interaction.client.get_guild(place.server_id or 0)
    if here or guild is None or not isinstance(member, discord.Member):
        has_history = place.guild_id is None or interaction.permissions.read_message_history
        return Reach(place.server_id, [place.parent_id or place.channel_id] * has_history, place.channel_id)
    # Discord does not tell a bot who is of age, but whoever asks from an age-restricted channel is.
    of_age = _is_age_restricted(interaction.channel)
    readable = [each for each in guild.channels if _may_read(each, member) and (of_age or not _is_age_restricted(each))]
    return Reach(guild.id, [each.id for each in readable])


async def _may_read_thread(interaction: Interaction, thread_id: int) -> bool:
    guild, member = interaction.guild, interaction.user
    if thread_id == interaction.channel_id:
        return True
    assert guild is not None and isinstance(member, discord.Member)
    try:
        thread = guild.get_thread(thread_id) or await guild.fetch_channel(thread_id)
        assert isinstance(thread, discord.Thread)
        if thread.is_private() and not thread.permissions_for(member).manage_threads:
            await thread.fetch_member(member.id)
    except (discord.NotFound, discord.Forbidden):
        return False
    return True


async def _find(interaction: Interaction, words: list[str], *, here: bool) -> list[StoredText]:
    services, reach = interaction.client.services, _reach(interaction, here=here)
    if found := await newest_readable(services.pool, reach, words, partial(_may_read_thread, interaction)):
        return found
    if days := retention_days(services.settings, await profile_of(interaction)):
        raise Refusal("Nothing was found. Transcripts are kept for {days} days.", days=days)
    raise Refusal("Nothing was found. No text is kept here once it is posted.")


@app_commands.command(description="Find what was said in voice notes and voice messages")
@app_commands.describe(query="Words that were said", here="Only this channel")
async def search(interaction: Interaction, query: app_commands.Range[str, 1, 200], here: bool = False) -> None:
    await think(interaction)
    t, words = wording(interaction), query_words(query)
    if not words:
        raise Refusal("Search for at least one word.")
    found = await _find(interaction, words, here=here)
    entries = await asyncio.to_thread(search_results, t, interaction.guild_id, found[:RESULTS], words)
    more = t("-# These are the newest {number}. Add a word to find older ones.", number=RESULTS)
    await answer(interaction, *entries, *[more] * (len(found) > RESULTS))


@app_commands.command(description="Catch up on the latest voice notes")
@app_commands.describe(here="Only this channel")
async def recent(interaction: Interaction, here: bool = False) -> None:
    await think(interaction)
    oldest_first = (await _find(interaction, [], here=here))[:RESULTS][::-1]
    await answer(interaction, *search_results(wording(interaction), interaction.guild_id, oldest_first, []))


async def setup(bot: Earshot) -> None:
    group = everywhere(app_commands.Group(name="transcripts", description="Find and read stored transcripts"))
    group.add_command(search)
    group.add_command(recent)
    bot.tree.add_command(group)
