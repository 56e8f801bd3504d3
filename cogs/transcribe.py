"""Right-click `Transcribe`, and the buttons under a transcript."""

import discord
from discord import app_commands

from bot.client import Earshot
from bot.delivery.ledger import Address, Sort, Token, Way
from bot.generation.checks import require_may_post
from bot.messages.parts import Action, long_text, text_file
from bot.messages.wording import Refusal
from bot.speech.language import language_name
from bot.transcription.note import details_of
from cogs.common.answers import answer, answer_with, think
from cogs.common.context import (
    Interaction,
    asker_of,
    incoming_of,
    is_moderator,
    place_of,
    rights_of,
    token_of,
    wording,
)
from cogs.common.forms import MAX_FIELDS, MAX_TEXT, Form
from cogs.common.options import everywhere, language_of
from db import transcripts

_MAX_FOLLOWUPS_UNJOINED = 5


async def transcribe(interaction: Interaction, message: discord.Message) -> None:
    await think(interaction)
    services, t, place = interaction.client.services, wording(interaction), place_of(interaction)
    incoming = incoming_of(message, place)
    found = await services.admission.recordings(incoming)
    if not found:
        raise Refusal("That message has no audio or video.")
    if len(found) > 1:  # a follow-up would otherwise replace the unfinished answer
        await interaction.edit_original_response(content=t("Transcribing…"))
    shown = found if place.joined else found[: 1 + _MAX_FOLLOWUPS_UNJOINED]
    await services.notes.view(incoming, shown, asker_of(interaction), token_of(interaction), str(interaction.id))


async def _is_public(interaction: Interaction, note_id: int) -> bool:
    """Whether the clicked message is the note's own post, and not a private copy."""
    services = interaction.client.services
    in_place = (await services.notes.note(services.pool, note_id)).channel_id == interaction.channel_id
    return in_place and interaction.message is not None and not interaction.message.flags.ephemeral


async def _public_token(interaction: Interaction, note_id: int) -> Token | None:
    return token_of(interaction) if await _is_public(interaction, note_id) else None


def _viewer(interaction: Interaction, note_id: int, way: Way) -> Address:
    locale, user_id = interaction.locale.value, interaction.user.id
    return Address(
        f"view:{interaction.id}",
        Sort.VIEW,
        way,
        locale,
        user_id,
        token=token_of(interaction),
        note_id=note_id,
    )


async def retry(interaction: Interaction, note_id: int) -> None:
    await interaction.response.defer()
    viewer = None if await _is_public(interaction, note_id) else _viewer(interaction, note_id, Way.ORIGINAL)
    await interaction.client.services.notes.retry(note_id, asker_of(interaction), viewer)


async def share(interaction: Interaction, note_id: int) -> None:
    await interaction.response.defer()
    services, asker = interaction.client.services, asker_of(interaction)
    if (await services.notes.note(services.pool, note_id)).channel_id != interaction.channel_id:
        raise Refusal("Right-click the note in its own channel to share its transcript.")
    require_may_post(place_of(interaction), rights_of(interaction), voice=False, locale=asker.locale)
    if not await services.notes.share(note_id, asker, token_of(interaction)):
        raise Refusal("That transcript is in the channel already.")


def _fields(text: str) -> list[str]:
    """Whole paragraphs, with room left in each field to add words."""
    fields = [""]
    for paragraph in text.split("\n\n"):
        if fields[-1] and len(fields[-1]) + len(paragraph) > MAX_TEXT - 200:
            fields.append("")
        fields[-1] = f"{fields[-1]}\n\n{paragraph}".strip()
    if len(fields) > MAX_FIELDS or any(len(field) > MAX_TEXT for field in fields):
        raise Refusal(
            "That transcript is too long for a form, which holds {limit} characters.",
            limit=MAX_FIELDS * MAX_TEXT,
        )
    return fields


async def correct(interaction: Interaction, note_id: int) -> None:
    notes, t = interaction.client.services.notes, wording(interaction)
    revision, text = await notes.for_correction(note_id, asker_of(interaction))
    form = Form(t.plain("Correct the transcript"))
    labels = [t.plain("Transcript"), *[t.plain("Continued")] * MAX_FIELDS]
    fields = [form.text(labels[number], value=field, required=not number) for number, field in enumerate(_fields(text))]

    async def submit(submitted: Interaction) -> None:
        await submitted.response.defer()
        typed, asker = "\n\n".join(field.value for field in fields), asker_of(submitted)
        if not typed.strip():
            raise Refusal("The correction is empty. Use Remove to take a transcript away.")
        require_may_post(place_of(submitted), rights_of(submitted), voice=False, locale=asker.locale)
        await notes.correct(note_id, asker, revision, typed, token=await _public_token(submitted, note_id))
        await answer(submitted, t("Corrected."))

    await form.open(interaction, submit)


async def redo(interaction: Interaction, note_id: int) -> None:
    notes, t = interaction.client.services.notes, wording(interaction).plain
    await notes.require_may_redo(note_id, asker_of(interaction))
    form = Form(t("Transcribe it again"))
    field = form.text(t("Language"), limit=50, hint=t("The language spoken: its name, or a code such as de."))

    async def submit(submitted: Interaction) -> None:
        await submitted.response.defer()
        language, token = language_of(field.value, t.locale), await _public_token(submitted, note_id)
        viewer = _viewer(submitted, note_id, Way.FOLLOWUP if token else Way.ORIGINAL)
        await notes.redo(note_id, asker_of(submitted), language, viewer, token=token)

    await form.open(interaction, submit)


async def remove(interaction: Interaction, note_id: int) -> None:
    await interaction.response.defer()
    services, t = interaction.client.services, wording(interaction)
    moderator = (
        is_moderator(interaction)
        and (await services.notes.note(services.pool, note_id)).channel_id == interaction.channel_id
    )
    token = await _public_token(interaction, note_id)
    await services.notes.remove(note_id, asker_of(interaction), moderator=moderator, token=token)
    if token:
        await answer(interaction, t("Removed."))
    else:
        await interaction.edit_original_response(content=t("Removed."), attachments=[], view=None)


async def _rewrite(interaction: Interaction, note_id: int, *, summary: bool) -> None:
    await think(interaction)
    services, t = interaction.client.services, wording(interaction)
    note = await services.notes.note(services.pool, note_id)
    text = await transcripts.of_note(services.pool, note_id)
    if text is None:
        raise Refusal("That transcript is no longer stored. Right-click the note and choose Transcribe first.")
    reader = await services.profile(details_of(note).place, interaction.user.id)
    speaker, tools = await services.notes.profile(services.pool, note), services.text_tools
    result = await (tools.summarise if summary else tools.translate)(reader, speaker, text, t.language)
    mark = (
        t("Summary by a language model")
        if summary
        else t("Translated into {language} by a language model", language=language_name(t.language, t.locale))
    )
    await answer_with(
        interaction, long_text(t, result, [mark], (), as_file=text_file("text.txt", result), max_messages=1)
    )


async def summarise(interaction: Interaction, note_id: int) -> None:
    await _rewrite(interaction, note_id, summary=True)


async def translate(interaction: Interaction, note_id: int) -> None:
    await _rewrite(interaction, note_id, summary=False)


async def setup(bot: Earshot) -> None:
    bot.tree.add_command(everywhere(app_commands.ContextMenu(name="Transcribe", callback=transcribe)))
    bot.buttons |= {
        Action.TRANSCRIBE: retry,
        Action.SHARE: share,
        Action.CORRECT: correct,
        Action.LANGUAGE: redo,
        Action.REMOVE: remove,
        Action.SUMMARISE: summarise,
        Action.TRANSLATE: translate,
    }
