"""Handing a member's script to the synthesizer, with its mentions turned into names."""

from contextlib import suppress
from typing import Any

import discord

from bot.generation.request import VoiceRequest
from bot.generation.samples import prepare
from bot.generation.script import speakable
from bot.speech.script import mentioned_ids
from cogs.common.answers import read
from cogs.common.context import Interaction, rights_of, token_of, wording

_MAX_LOOKUPS = 10


async def submit(
    interaction: Interaction, request: VoiceRequest, typed: str, upload: discord.Attachment | None = None
) -> None:
    services = interaction.client.services
    script = await speakable(services.settings, typed, await _names(interaction, typed), request.place.locale)
    sample = await prepare(services.settings, await read(upload)) if upload else None
    if not request.place.joined:  # a follow-up would otherwise replace the unfinished answer, and stay private
        await interaction.edit_original_response(content=wording(interaction)("Speaking…"))
    request = request.model_copy(update={"script": script})
    await services.voices.submit(
        f"interaction:{interaction.id}", request, rights_of(interaction), token_of(interaction), sample
    )


async def _names(interaction: Interaction, typed: str) -> dict[int, str]:
    """What each mention is called. A channel that the member cannot see keeps its name to itself."""
    data: Any = interaction.data or {}
    resolved, guild = data.get("resolved") or {}, interaction.client.get_guild(interaction.guild_id or 0)
    names: dict[int, str] = {}
    lookups = 0
    for each in mentioned_ids(typed):
        user, member = (resolved.get(kind, {}).get(str(each)) for kind in ("users", "members"))
        if guild and (role := guild.get_role(each)):
            names[each] = role.name
        elif guild and (channel := guild.get_channel_or_thread(each)):
            if isinstance(interaction.user, discord.Member) and channel.permissions_for(interaction.user).view_channel:
                names[each] = channel.name
        elif named := resolved.get("roles", {}).get(str(each)) or resolved.get("channels", {}).get(str(each)):
            names[each] = named["name"]
        elif user:
            names[each] = (member or {}).get("nick") or user.get("global_name") or user["username"]
        elif each == interaction.user.id:
            names[each] = interaction.user.display_name
        elif (lookups := lookups + 1) <= _MAX_LOOKUPS:
            with suppress(discord.HTTPException):
                names[each] = (
                    await (guild.fetch_member(each) if guild else interaction.client.fetch_user(each))
                ).display_name
    return names
