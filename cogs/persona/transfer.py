"""Exporting a persona to a file and importing one."""

import asyncio
from collections.abc import Callable

import discord
from discord import app_commands

from bot.generation import persona_file
from bot.generation import personas as managing
from bot.generation.persona_file import PersonaFile
from bot.generation.samples import prepare
from bot.generation.stock_voices import is_qualified
from bot.messages.parts import File
from bot.messages.wording import Refusal, phrase
from bot.speech.words import name_key
from cogs.common.answers import answer, read, think
from cogs.common.changes import log_change
from cogs.common.context import Interaction, profile_of, wording
from cogs.common.forms import Form
from cogs.common.options import Commands, persona_choices
from cogs.persona.viewing import chosen, managed_owner, show_panel
from db.access import transaction

_MAX_FILE_BYTES = 25_000_000
_SECONDS_TO_READ = 2


@app_commands.command(description="Save a persona as a file, without any keys")
@app_commands.describe(persona="Which persona")
@app_commands.autocomplete(persona=persona_choices)
async def export(interaction: Interaction, persona: str) -> None:
    found, t = await chosen(interaction, persona), wording(interaction)
    data, sample_left_out = await persona_file.export(interaction.client.services.pool, found, interaction.user.id)
    if len(data) > interaction.filesize_limit:
        raise Refusal("The file is over the limit of {limit} MB.", limit=round(interaction.filesize_limit / 1_000_000))
    note = [t("Its sample is left out, because someone else supplied it.")] * sample_left_out
    await answer(
        interaction,
        t("Bring it in elsewhere with `/persona import`."),
        *note,
        file=File("persona.json", "application/json", data),
    )


@app_commands.command(name="import", description="Make a persona from an exported file")
@app_commands.describe(file="A file from /persona export", name="Another name for it")
async def import_persona(interaction: Interaction, file: discord.Attachment, name: str | None = None) -> None:
    managed_owner(interaction)
    if file.size > _MAX_FILE_BYTES:
        raise Refusal("The file is over the limit of {limit} MB.", limit=round(_MAX_FILE_BYTES / 1_000_000))
    # Consent needs a form, and a form must be the first answer. A file that is slow to read gets one regardless.
    reading = asyncio.create_task(_parse(file))
    await asyncio.wait([reading], timeout=_SECONDS_TO_READ)
    if reading.done() and reading.result().sample is None:
        await _create(interaction, reading, name)
        return
    form = Form(wording(interaction).plain("Import a persona's voice sample"))
    require_consent = form.consent(interaction)

    async def submit(submitted: Interaction) -> None:
        await _create(submitted, reading, name, require_consent)

    await form.open(interaction, submit)


async def _parse(file: discord.Attachment) -> PersonaFile:
    return await asyncio.to_thread(persona_file.parse, await read(file))


async def _create(
    interaction: Interaction,
    reading: "asyncio.Task[PersonaFile]",
    name: str | None,
    require_consent: Callable[[], None] | None = None,
) -> None:
    owner_id, services = managed_owner(interaction), interaction.client.services
    await think(interaction)
    file = await reading
    if file.sample and require_consent:
        require_consent()
    pictures = {
        name_key(key)[: managing.MAX_SPRITE_NAME]: await managing.picture(png)
        for key, png in list((file.pictures or {}).items())[: managing.MAX_SPRITES + 2]  # enough to meet the limit
    }
    columns = file.model_dump(mode="json", include={"description", "stock_voice", "first_source", "prompt"})
    columns = {column: value for column, value in columns.items() if value}
    if file.stock_voice and not is_qualified(file.stock_voice):  # typed by hand
        columns["stock_voice"] = await services.stock_voices.resolve(await profile_of(interaction), file.stock_voice)
    prepared = await prepare(services.settings, file.sample.wav) if file.sample else None
    async with transaction(services.pool) as db:
        persona = await managing.create(db, owner_id, name or file.name)
        if file.sample and prepared:
            sample = await services.samples.add(
                db, owner_id, persona.name, interaction.user.id, prepared, file.sample.transcript or None
            )
            columns["sample_id"] = sample.id
        persona = await managing.change(db, services.settings, persona, columns)
        for key, png in pictures.items():
            await managing.set_sprite(db, persona, key, png)
    await log_change(interaction, phrase("created the persona {name}", name=persona.name))
    await show_panel(interaction, persona, wording(interaction)("Imported."))


COMMANDS: Commands = (export, import_persona)
