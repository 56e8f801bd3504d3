"""Right-click `Transcribe`, and the buttons under a transcript."""

from functools import partial

import discord
from discord import app_commands

from bot.client import Earshot
from bot.delivery.ledger import Address, Token, Way
from bot.generation.checks import require_may_post
from bot.messages.parts import Action, long_text, text_file
from bot.messages.transcripts import read_back
from bot.messages.wording import Refusal
from bot.speech.language import language_name
from bot.transcription.requests import Removed, private_address
from cogs.common.answers import answer, answer_with, think
from cogs.common.context import Interaction, asker_of, incoming_of, is_moderator, place_of, rights_of, token_of, wording
from cogs.common.forms import MAX_FIELDS, MAX_TEXT, Form
from cogs.common.options import everywhere, language_of

_MAX_FOLLOWUPS_UNJOINED = 5
_ROOM_TO_ADD = 200


async def transcribe(interaction: Interaction, message: discord.Message) -> None:
    await think(interaction)
    services, t, place = interaction.client.services, wording(interaction), place_of(interaction)
    incoming = incoming_of(message, place)
    found = await services.admission.recordings(incoming)
    if not found:
        raise Refusal("That message has no audio or video.")
    limit = services.settings.max_attachments
    if not place.joined and len(found) > _MAX_FOLLOWUPS_UNJOINED:
        limit = min(limit, _MAX_FOLLOWUPS_UNJOINED)
    if len(found) > 1:  # a follow-up would otherwise replace the unfinished answer
        await answer(interaction, t("Transcribing…"))
    if len(found) > limit:
        await answer(interaction, t("Only {limit} attachments of a message are transcribed.", limit=limit))
    await services.notes.view(
        incoming, found[:limit], asker_of(interaction), token_of(interaction), str(interaction.id)
    )


async def _is_at_note(interaction: Interaction, note_id: int) -> bool:
    """A slow answer arrives as a direct message, away from its note."""
    return (await interaction.client.services.notes.note(note_id)).channel_id == interaction.channel_id


def _is_ephemeral(interaction: Interaction) -> bool:
    return interaction.message is None or interaction.message.flags.ephemeral


async def _public_token(interaction: Interaction, note_id: int) -> Token | None:
    """None when the clicked message is a private copy, and not the note's own post."""
    is_public = not _is_ephemeral(interaction) and await _is_at_note(interaction, note_id)
    return token_of(interaction) if is_public else None


def _viewer(interaction: Interaction, note_id: int, way: Way = Way.ORIGINAL) -> Address:
    return private_address(str(interaction.id), way, asker_of(interaction), token_of(interaction), note_id)


async def _require_may_post(interaction: Interaction, note_id: int) -> None:
    if not await _is_at_note(interaction, note_id):
        raise Refusal("Do that in the note's own channel: right-click the note and choose Transcribe.")
    require_may_post(place_of(interaction), rights_of(interaction), voice=False, locale=interaction.locale.value)


async def retry(interaction: Interaction, note_id: int) -> None:
    await interaction.response.defer()
    viewer = None if await _public_token(interaction, note_id) else _viewer(interaction, note_id)
    await interaction.client.services.notes.retry(note_id, asker_of(interaction), viewer)


async def share(interaction: Interaction, note_id: int) -> None:
    await interaction.response.defer()
    await _require_may_post(interaction, note_id)
    await interaction.client.services.notes.share(note_id, asker_of(interaction), token_of(interaction))
    await interaction.edit_original_response(content=wording(interaction)("Shared."), attachments=[], view=None)


def _fields(text: str) -> list[str]:
    fields = [""]
    for paragraph in text.split("\n\n"):
        if fields[-1] and len(fields[-1]) + len(paragraph) > MAX_TEXT - _ROOM_TO_ADD:
            fields.append("")
        fields[-1] = f"{fields[-1]}\n\n{paragraph}".strip()
    if len(fields) > MAX_FIELDS or any(len(field) > MAX_TEXT for field in fields):
        raise Refusal("That transcript is too long for a form. You can still remove it.")
    return fields


async def correct(interaction: Interaction, note_id: int) -> None:
    notes, t, clicked = interaction.client.services.notes, wording(interaction), interaction.message
    revision, text = await notes.for_correction(note_id, asker_of(interaction))
    await _require_may_post(interaction, note_id)
    text = text or (read_back(clicked.content) if clicked and not clicked.attachments else None)
    if text is None:
        raise Refusal("That long transcript is no longer stored, so it cannot be corrected. You can still remove it.")
    form = Form(t.plain("Correct the transcript"))
    labels = [t.plain("Transcript"), *[t.plain("Continued")] * MAX_FIELDS]
    fields = [form.text(labels[number], value=field, required=not number) for number, field in enumerate(_fields(text))]

    async def submit(submitted: Interaction) -> None:
        await submitted.response.defer()
        typed = "\n\n".join(field.value for field in fields).strip()
        if not typed:
            raise Refusal("The correction is empty. Use Remove to take a transcript away.")
        try:
            await _require_may_post(submitted, note_id)
            token = await _public_token(submitted, note_id)
            viewer = None if token else _viewer(submitted, note_id)
            await notes.correct(note_id, asker_of(submitted), revision, typed, viewer, token)
        except Refusal as refusal:
            kept = text_file("correction.txt", typed)
            await answer(submitted, t(refusal.phrase), t("What you typed is attached."), file=kept)

    await form.open(interaction, submit)


async def redo(interaction: Interaction, note_id: int) -> None:
    notes, t = interaction.client.services.notes, wording(interaction).plain
    await notes.for_redo(note_id, asker_of(interaction))
    form = Form(t("Transcribe it again"))
    field = form.text(t("Language"), limit=50, hint=t("The language spoken: its name, or a code such as de."))

    async def submit(submitted: Interaction) -> None:
        await submitted.response.defer()
        language, token = language_of(field.value, t.locale), await _public_token(submitted, note_id)
        viewer = _viewer(submitted, note_id, Way.FOLLOWUP if token else Way.ORIGINAL)
        await notes.redo(note_id, asker_of(submitted), language, viewer, token)

    await form.open(interaction, submit)


async def remove(interaction: Interaction, note_id: int) -> None:
    await interaction.response.defer()
    notes, t = interaction.client.services.notes, wording(interaction)
    moderated_id = interaction.channel_id if is_moderator(interaction) else None
    try:
        token = await _public_token(interaction, note_id)
        reached = await notes.remove(note_id, asker_of(interaction), token, moderated_id=moderated_id)
    except Removed:  # a copy that was out of reach at the time
        await interaction.delete_original_response()
        return
    if token is None:
        done = t("Removed.") if reached else t("Removed. If the shared copy is still there, press its Remove button.")
        await interaction.edit_original_response(content=done, attachments=[], view=None)


async def rewrite(interaction: Interaction, note_id: int, *, summary: bool) -> None:
    await think(interaction)
    services, t = interaction.client.services, wording(interaction)
    text, speaker = await services.notes.stored(note_id)
    reader, tools = await services.profile(speaker.place, interaction.user.id), services.text_tools
    result = await (tools.summarise if summary else tools.translate)(reader, speaker, text, t.language)
    mark = (
        t("Summary by a language model")
        if summary
        else t("Translated into {language} by a language model", language=language_name(t.language, t.locale))
    )
    parts = long_text(t, result, [mark], (), as_file=text_file("text.txt", result), max_messages=1)
    await answer_with(interaction, parts)


async def setup(bot: Earshot) -> None:
    bot.tree.add_command(everywhere(app_commands.ContextMenu(name="Transcribe", callback=transcribe)))
    bot.buttons |= {
        Action.TRANSCRIBE: retry,
        Action.SHARE: share,
        Action.CORRECT: correct,
        Action.LANGUAGE: redo,
        Action.REMOVE: remove,
        Action.SUMMARISE: partial(rewrite, summary=True),
        Action.TRANSLATE: partial(rewrite, summary=False),
    }
