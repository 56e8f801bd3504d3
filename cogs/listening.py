"""Every message that the gateway delivers: notes to transcribe, turns to take, and echoes of our own posts."""

import discord
from discord.ext import commands

from bot.client import Earshot
from bot.conversation.turn import TurnDetails
from bot.delivery.fingerprint import fingerprint
from cogs.common.context import has_attachments, permissions_in, person_of, place_of_channel
from cogs.common.notes import admit_notes, channel_of, is_from_member
from db import deliveries, posts, preferences
from db.access import transaction, until_stored


class Listening(commands.Cog):
    def __init__(self, bot: Earshot) -> None:
        self.bot = bot

    async def cog_load(self) -> None:
        self.bot.persona_channels = await preferences.persona_channels(self.bot.services.pool)

    @commands.Cog.listener()
    async def on_message(self, message: discord.Message) -> None:
        if is_from_member(message):
            has_audio = has_attachments(message) and await admit_notes(self.bot, message)
            await self._consider_turn(message, has_audio=has_audio)
        elif self._may_be_ours(message) and not message.flags.ephemeral:
            await self._record_echo(message)

    def _may_be_ours(self, message: discord.Message) -> bool:
        if message.webhook_id:
            return message.application_id in (None, self.bot.application_id)
        return message.author == self.bot.user

    def _replied_to(self, message: discord.Message) -> int | None:
        """The message of ours, or of a persona's, that this one answers."""
        answered = message.reference.resolved if message.reference else None
        if not isinstance(answered, discord.Message):
            return None
        ours = answered.author == self.bot.user or answered.application_id == self.bot.application_id
        return answered.id if ours else None

    async def _consider_turn(self, message: discord.Message, *, has_audio: bool) -> None:
        bot, channel = self.bot, message.channel
        addressed = message.guild is None or (bot.user is not None and bot.user.id in message.raw_mentions)
        replied_to = self._replied_to(message)
        assigned = not bot.persona_channels.isdisjoint((channel.id, getattr(channel, "parent_id", None)))
        if not (addressed or replied_to or assigned) or not (has_audio or message.content.strip()):
            return
        channel, author = await channel_of(bot, message), message.author
        in_server = isinstance(author, discord.Member)
        details = TurnDetails(
            place=place_of_channel(channel),
            person=person_of(author),
            text=message.clean_content,
            has_audio=has_audio,
            permissions=permissions_in(channel, author).value if isinstance(author, discord.Member) else 0,
            bot_permissions=permissions_in(channel, message.guild.me).value if in_server and message.guild else 0,
        )
        await until_stored(
            lambda: bot.services.turns.admit(message.id, details, addressed=addressed, replied_to=replied_to)
        )

    async def _record_echo(self, message: discord.Message) -> None:
        buttons = [
            child.custom_id or ""
            for row in message.components
            for child in getattr(row, "children", ())
            if hasattr(child, "custom_id")
        ]
        reply_to = message.reference.message_id if message.reference else None
        carried = fingerprint(message.content, [each.filename for each in message.attachments], buttons, reply_to)
        nonce, pool = None if message.nonce is None else str(message.nonce), self.bot.services.pool

        async def write() -> None:
            for delivery_id in await posts.record_echo(pool, message.channel.id, message.id, nonce, carried):
                async with transaction(pool) as db:
                    await deliveries.reopen(db, delivery_id)

        await until_stored(write)


async def setup(bot: Earshot) -> None:
    await bot.add_cog(Listening(bot))
