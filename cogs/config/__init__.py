"""`/config`: everything that a server's managers can set."""

import discord
from discord import app_commands

from bot.client import Earshot
from bot.targets.target import Scope
from cogs.common.options import Commands
from cogs.common.providers import ProviderCommands
from cogs.common.slots import SlotCommands
from cogs.config import choices, overview


async def setup(bot: Earshot) -> None:
    group = app_commands.Group(
        name="config",
        description="This server's services and settings",
        default_permissions=discord.Permissions(manage_guild=True),
        allowed_contexts=app_commands.AppCommandContext(guild=True),
        allowed_installs=app_commands.AppInstallationType(guild=True),
    )
    members: Commands = (
        *overview.COMMANDS,
        *choices.COMMANDS,
        ProviderCommands(Scope.SERVER),
        SlotCommands(Scope.SERVER),
    )
    for command in members:
        group.add_command(command)
    bot.tree.add_command(group)
