"""`/persona`: a server's personas for its managers, and anyone's own outside a server."""

import discord
from discord import app_commands

from bot.client import Earshot
from cogs.common.options import everywhere
from cogs.persona import editing, library, transfer, viewing


async def setup(bot: Earshot) -> None:
    managers = discord.Permissions(manage_guild=True)
    group = everywhere(
        app_commands.Group(
            name="persona", description="Named voices that speak in their own name", default_permissions=managers
        )
    )
    for command in (*editing.COMMANDS, *viewing.COMMANDS, *transfer.COMMANDS):
        group.add_command(command)
    for name, description, members in (
        ("sprite", "A persona's named appearances", editing.SPRITE_COMMANDS),
        ("sample", "The library of recordings to clone from", library.COMMANDS),
    ):
        subgroup = app_commands.Group(name=name, description=description, parent=group)
        for command in members:
            subgroup.add_command(command)
    bot.tree.add_command(group)
    bot.tree.add_command(
        everywhere(app_commands.ContextMenu(name="Use as voice sample", callback=library.from_voice_note))
    )
