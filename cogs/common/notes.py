"""Admitting a message's notes, whether it came from the gateway or from history."""

from typing import Any

import discord

from bot.client import Earshot
from cogs.common.context import incoming_of, place_of_channel
from db.access import until_stored


async def channel_of(bot: Earshot, message: discord.Message) -> Any:
    """A thread that was not active at start-up is not in the cache."""
    channel = message.channel
    return await bot.fetch_channel(channel.id) if isinstance(channel, discord.PartialMessageable) else channel


def is_from_member(message: discord.Message) -> bool:
    return not message.author.bot and message.webhook_id is None and not message.is_system()


async def admit_notes(bot: Earshot, message: discord.Message, *, late: bool = False) -> bool:
    """Whether the message has recordings."""
    admission = bot.services.admission
    incoming = incoming_of(message, place_of_channel(await channel_of(bot, message)))
    if found := await admission.recordings(incoming):
        await until_stored(lambda: admission.admit(incoming, found, late=late))
    return bool(found)
