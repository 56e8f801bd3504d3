"""The sample library: adding from a file or from one's own voice note, listing and removing."""

from collections.abc import Callable

import discord
from discord import app_commands

from bot.generation.checks import require_may_clone
from bot.generation.samples import prepare, remove_sample, require_sample_size
from bot.messages.markup import excerpt
from bot.messages.wording import Markup, Refusal, phrase, user_mention
from cogs.common.answers import answer, read, think
from cogs.common.changes import log_change
from cogs.common.context import Interaction, profile_of, rights_of, wording
from cogs.common.forms import MAX_TEXT, Form
from cogs.common.options import Commands, owner_id_of, sample_choices
from cogs.persona.viewing import managed_owner
from db import samples
from db.access import transaction

_MAX_NAME = 60


async def _offer(
    interaction: Interaction, recording: discord.Attachment, name: str, check: Callable[[Interaction], object] | None
) -> None:
    services, t = interaction.client.services, wording(interaction)
    require_sample_size(services.settings, recording.size)
    require_may_clone(await profile_of(interaction), rights_of(interaction).member)
    form = Form(t.plain("Add a voice sample"))
    named = form.text(t.plain("Name"), value=name[:_MAX_NAME], limit=_MAX_NAME)
    hint = t.plain("Leave it blank, and I will transcribe it.")
    said = form.text(t.plain("What is said in it"), required=False, hint=hint)
    require_consent = form.consent(interaction)

    async def submit(submitted: Interaction) -> None:
        await think(submitted)
        if check:
            check(submitted)
        require_may_clone(await profile_of(submitted), rights_of(submitted).member)
        require_consent()
        prepared = await prepare(services.settings, await read(recording))
        async with transaction(services.pool) as db:
            sample = await services.samples.add(
                db, owner_id_of(submitted), named.value, submitted.user.id, prepared, said.value.strip() or None
            )
        await log_change(
            submitted, phrase("added the voice sample {name}, and confirmed the right to use it", name=sample.name)
        )
        await answer(submitted, t("Added {name}. Give it to a persona with `/persona edit sample:`.", name=sample.name))

    await form.open(interaction, submit)


@app_commands.command(description="Add a short recording of one voice")
@app_commands.describe(file="Any ordinary audio file", name="What to call it")
async def add(interaction: Interaction, file: discord.Attachment, name: str | None = None) -> None:
    managed_owner(interaction)
    await _offer(interaction, file, name or file.filename.rpartition(".")[0] or file.filename, managed_owner)


async def from_voice_note(interaction: Interaction, message: discord.Message) -> None:
    recordings = [each for each in message.attachments if not (each.content_type or "").startswith("image/")]
    if message.author.id != interaction.user.id or not recordings:
        raise Refusal("Only a voice note or recording that you sent yourself can become a sample this way.")
    await _offer(interaction, recordings[0], interaction.user.display_name, None)


@app_commands.command(name="list", description="The samples here, and who supplied them")
async def list_samples(interaction: Interaction) -> None:
    owner_id, t = managed_owner(interaction), wording(interaction)
    await think(interaction)
    lines = [
        "- "
        + t(
            "**{name}**, {seconds} s, from {member}: {text}",
            name=each.name,
            seconds=round(each.duration),
            member=user_mention(each.supplier_id),
            text=Markup(excerpt(" ".join(each.transcript.split()), 80)) if each.transcript else t("no transcript"),
        )
        for each in await samples.library(interaction.client.services.pool, owner_id)
    ]
    empty = t("None yet. Add one with `/persona sample add`, or right-click your own voice note.")
    await answer(interaction, *lines or [empty])


@app_commands.command(description="Correct what a sample says, which cloning services go by")
@app_commands.describe(sample="Which sample")
@app_commands.autocomplete(sample=sample_choices)
async def transcript(interaction: Interaction, sample: str) -> None:
    services, t = interaction.client.services, wording(interaction)
    found = await services.samples.find(managed_owner(interaction), sample)
    form = Form(found.name or "")
    said = form.text(t.plain("What is said in it"), value=(found.transcript or "")[:MAX_TEXT])

    async def submit(submitted: Interaction) -> None:
        managed_owner(submitted)
        await think(submitted)
        if not await samples.set_transcript(services.pool, found.id, said.value.strip(), replace=True):
            raise Refusal("The voice sample was withdrawn.")
        await log_change(submitted, phrase("corrected the transcript of the voice sample {name}", name=found.name))
        await answer(submitted, t("Saved."))

    await form.open(interaction, submit)


@app_commands.command(description="Delete a sample. Personas that used it keep their other sources.")
@app_commands.describe(sample="Which sample")
@app_commands.autocomplete(sample=sample_choices)
async def remove(interaction: Interaction, sample: str) -> None:
    owner_id, services = managed_owner(interaction), interaction.client.services
    await think(interaction)
    found = await services.samples.find(owner_id, sample)
    async with transaction(services.pool) as db:
        await remove_sample(db, found.id, withdrawn=False)
    await log_change(interaction, phrase("removed the voice sample {name}", name=found.name))
    await answer(interaction, wording(interaction)("Deleted {name}.", name=found.name))


COMMANDS: Commands = (add, list_samples, transcript, remove)
