"""How a note's transcript, progress and failures read."""

import re
from collections.abc import Sequence

from discord.utils import format_dt, snowflake_time

from bot.messages.markup import clock, excerpt
from bot.messages.parts import MESSAGES_BEFORE_FILE, Action, Button, Part, Style, long_text, text_file
from bot.messages.wording import Markup, Phrase, Wording, user_mention
from bot.place import message_link
from bot.speech.words import first_place
from db.transcripts import StoredText

_PROGRESS_CHARACTERS = 900  # escaping can double it
_SNIPPET_CHARACTERS = 220
_LEAD_IN_CHARACTERS = 60


def marks(t: Wording, *, label: str | None, forwarded: bool, link: str | None) -> list[str]:
    shown: list[str] = [t("{name}", name=label)] if label else []
    if forwarded:
        shown.append(t("Forwarded"))
    if link:
        shown.append(t("[Transcript]({link})", link=Markup(f"<{link}>")))
    return shown


def timed_text(text: StoredText) -> str:
    return "\n\n".join(f"[{clock(each['start'])}] {each['text']}" for each in text.paragraphs) + "\n"


def transcript(
    t: Wording, text: StoredText, about: Sequence[str], buttons: Sequence[Button], *, can_attach: bool, single: bool
) -> list[Part]:
    """`single` is for an interaction's answer, which is one message."""
    flags = [(text.edited, t("Edited")), (text.uncertain, t("Uncertain")), (bool(text.tidied), t("Tidied"))]
    return long_text(
        t,
        text.tidied or text.text,
        [*about, *(mark for applies, mark in flags if applies)],
        buttons,
        as_file=text_file("transcript.txt", timed_text(text)) if can_attach else None,
        max_messages=1 if single else MESSAGES_BEFORE_FILE,
    )


def script(t: Wording, text: StoredText) -> list[Part]:
    """What a generated voice message says."""
    return transcript(t, text, [t("Generated")], (), can_attach=True, single=True)


def read_back(content: str) -> str | None:
    """The text of a posted transcript. None when the message is one of several."""
    text, _, small_print = content.partition("\n-# ")
    if re.search(r"(^| )\d+/\d+$", small_print):
        return None
    return re.sub(r"\\(.)|(@)\u200b", r"\1\2", text)


def search_results(t: Wording, guild_id: int | None, found: Sequence[StoredText], words: Sequence[str]) -> list[str]:
    entries = []
    for text in found:
        # Discord does not say who first sent a forward, so neither does this.
        who = t("Forwarded") if text.forwarded else user_mention(text.user_id)
        when = format_dt(snowflake_time(text.message_id), "R")
        facts = [message_link(guild_id, text.channel_id, text.message_id), who, when]
        facts += [t("Generated")] * bool(text.generation_id)
        entries.append(f"{' · '.join(facts)}\n> {_snippet(text.text, words)}")
    return entries


def _snippet(text: str, words: Sequence[str]) -> str:
    """From a little before the first word that was searched for."""
    text = " ".join(text.split())
    place = first_place(text, words) if words else 0
    if place < _SNIPPET_CHARACTERS // 2:
        return excerpt(text, _SNIPPET_CHARACTERS)
    start = place - _LEAD_IN_CHARACTERS
    return "… " + excerpt(text[max(start, text.find(" ", start, place)) :], _SNIPPET_CHARACTERS)


def speaker_buttons(t: Wording, note_id: int) -> list[Button]:
    return [
        Button(t.plain("Correct"), Action.CORRECT, (note_id,)),
        Button(t.plain("Other language"), Action.LANGUAGE, (note_id,)),
        Button(t.plain("Remove"), Action.REMOVE, (note_id,)),
    ]


def reader_buttons(t: Wording, note_id: int) -> list[Button]:
    return [
        Button(t.plain("Summarise"), Action.SUMMARISE, (note_id,)),
        Button(t.plain("Translate"), Action.TRANSLATE, (note_id,)),
    ]


def share_button(t: Wording, note_id: int) -> Button:
    return Button(t.plain("Share"), Action.SHARE, (note_id,), Style.PRIMARY)


def _small(*pieces: str) -> str:
    return "-# " + " · ".join(pieces)


def waiting(t: Wording, about: Sequence[str], text_so_far: str) -> Part:
    if not text_so_far:
        return Part(_small(t("Queued for transcription…"), *about))
    latest = text_so_far if len(text_so_far) <= _PROGRESS_CHARACTERS else "…" + text_so_far[-_PROGRESS_CHARACTERS:]
    return Part(f"{excerpt(latest, 1700)}\n{_small(t('Transcribing…'), *about)}")


def no_speech(t: Wording, about: Sequence[str]) -> Part:
    return Part(_small(t("No speech was heard."), *about))


def offer(t: Wording, about: Sequence[str], note_id: int, seconds: float) -> Part:
    content = t("Files longer than {minutes} minutes are transcribed on request.", minutes=round(seconds / 60, 1))
    return Part(_small(content, *about), [Button(t.plain("Transcribe"), Action.TRANSCRIBE, (note_id,))])


def not_transcribed(t: Wording, about: Sequence[str], why: Phrase, retry_note_id: int | None) -> Part:
    buttons = [Button(t.plain("Retry"), Action.TRANSCRIBE, (retry_note_id,))] if retry_note_id else []
    return Part(_small(t("Not transcribed. {why}", why=why), *about), buttons)
