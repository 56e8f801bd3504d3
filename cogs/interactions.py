"""What every interaction goes through: the operator's lists, buttons routed by id, and errors in plain words."""

from typing import Any

import discord
from discord import app_commands
from discord.ext import commands

from bot.client import Earshot
from bot.messages.parts import Action, parse_button
from bot.messages.wording import Refusal
from bot.policy.profile import NOT_SERVED, is_served
from cogs.common.answers import report_error
from cogs.common.context import Interaction, place_of

_ALWAYS_ALLOWED = (
    Action.REMOVE,
    Action.UNSAY,
    Action.WITHDRAW,
    Action.ERASE,
    Action.RESEND,
    Action.FULL_ERROR,
)


class Interactions(commands.Cog):
    def __init__(self, bot: Earshot) -> None:
        self.bot = bot

    async def allows(self, interaction: Interaction) -> bool:
        """`/personal` stays open to all, so that anyone can opt out, export and erase."""
        command = interaction.command
        root = getattr(command, "root_parent", None) or command
        settings, place = self.bot.services.settings, place_of(interaction)
        if is_served(settings, place, interaction.user.id) or (root and root.name == "personal"):
            return True
        if interaction.type is not discord.InteractionType.autocomplete:
            await report_error(interaction, Refusal(NOT_SERVED))
        return False

    async def on_command_failure(self, interaction: Interaction, error: app_commands.AppCommandError) -> None:
        await report_error(interaction, error)

    @commands.Cog.listener()
    async def on_interaction(self, interaction: Interaction) -> None:
        data: Any = interaction.data
        if interaction.type is discord.InteractionType.component and (button := parse_button(data["custom_id"])):
            try:
                if button[0] not in _ALWAYS_ALLOWED and not is_served(
                    self.bot.services.settings, place_of(interaction), interaction.user.id
                ):
                    raise Refusal(NOT_SERVED)
                await self.bot.buttons[button[0]](interaction, *button[1])
            except Exception as error:
                await report_error(interaction, error)


async def setup(bot: Earshot) -> None:
    cog = Interactions(bot)
    bot.tree.interaction_check = cog.allows  # type: ignore[method-assign]
    bot.tree.error(cog.on_command_failure)
    await bot.add_cog(cog)
