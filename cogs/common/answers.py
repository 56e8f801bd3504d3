"""Private answers to commands and buttons. Whatever others can see goes through the ledger instead."""

import io
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import discord
from discord import app_commands

from bot.messages.markup import MESSAGE_LIMIT, length
from bot.messages.parts import Button, File, Part
from bot.messages.wording import Refusal
from bot.speech.words import fold
from cogs.common.context import Interaction, wording
from db.access import UNREACHABLE

log = logging.getLogger(__name__)

MAX_CHOICES = 25


async def think(interaction: Interaction) -> None:
    """Discord wants an answer within three seconds, so this comes before any real work."""
    await interaction.response.defer(ephemeral=True, thinking=True)


def _view(buttons: Sequence[Button]) -> discord.ui.View:
    view = discord.ui.View()
    for each in buttons:
        view.add_item(
            discord.ui.Button(label=each.label, custom_id=each.custom_id, style=discord.ButtonStyle(each.style))
        )
    view.stop()  # clicks are routed by id, so that they outlive this process
    return view


async def answer_with(interaction: Interaction, parts: Sequence[Part]) -> None:
    for part in parts:
        files = [discord.File(io.BytesIO(part.file.data), part.file.name)] if part.file else []
        view: dict[str, Any] = {"view": _view(part.buttons)} if part.buttons else {}
        thinking = interaction.response.type is discord.InteractionResponseType.deferred_channel_message
        if not interaction.response.is_done():
            await interaction.response.send_message(
                part.content, files=files, ephemeral=True, suppress_embeds=True, **view
            )
        elif thinking and not interaction.extras.get("answered"):
            await interaction.edit_original_response(content=part.content, attachments=files, **view)
        else:
            await interaction.followup.send(part.content, files=files, ephemeral=True, suppress_embeds=True, **view)
        interaction.extras["answered"] = True


async def answer(
    interaction: Interaction, *lines: str, buttons: Sequence[Button] = (), file: File | None = None
) -> None:
    """Lines that do not fit in one message go on in the next."""
    pages = [""]
    for line in lines:
        if length(pages[-1] + line) >= MESSAGE_LIMIT:
            pages.append("")
        pages[-1] += line[: MESSAGE_LIMIT - 1] + "\n"
    *first, last = [page.strip() for page in pages if page.strip()]
    await answer_with(interaction, [*map(Part, first), Part(last, buttons, file)])


async def report_error(interaction: Interaction, error: BaseException) -> None:
    t = wording(interaction)
    if isinstance(error, app_commands.CommandInvokeError):
        error = error.original
    if isinstance(error, Refusal):
        message = t(error.phrase)
    elif isinstance(error, UNREACHABLE):
        message = t("My database is not answering just now. Please try again in a moment.")
    else:
        log.error("An interaction failed", exc_info=error)
        message = t("Something went wrong on my side. It is in the operator's log.")
    with suppress(discord.HTTPException):
        await answer(interaction, message)


def choices(typed: str, options: Iterable[tuple[str, str]]) -> list[app_commands.Choice[str]]:
    """The options, as value and name, that contain every word typed so far."""
    words = fold(typed).split()
    found = []
    for value, name in options:
        searched = fold(f"{value} {name}") if words else ""
        if len(value) <= 100 and all(word in searched for word in words):
            found.append(app_commands.Choice(name=name[:100], value=value))
            if len(found) == MAX_CHOICES:
                break
    return found


async def read(attachment: discord.Attachment) -> bytes:
    """The caller has checked its size."""
    try:
        return await attachment.read()
    except (discord.HTTPException, OSError):
        raise Refusal("The file could not be downloaded from Discord.") from None
