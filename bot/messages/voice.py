"""How a generated message's caption, preview and receipt read."""

from collections.abc import Sequence
from uuid import uuid4

from bot.generation.request import VoiceRequest, VoiceResult
from bot.messages.markup import excerpt
from bot.messages.parts import Action, Button, File, Part, Style, long_text
from bot.messages.wording import Markup, Phrase, Wording, channel_mention, user_mention
from bot.targets.notices import full_error_button

_MAX_ERROR_BUTTONS = 2


def byline(t: Wording, persona_name: str | None, user_id: int, *, answering: bool) -> list[str]:
    who = user_mention(user_id)
    asked = t("Answering {member}", member=who) if answering else t("Requested by {member}", member=who)
    return [t("{name}", name=persona_name), asked] if persona_name else [asked]


def voice_with_caption(
    request: VoiceRequest,
    result: VoiceResult,
    ogg: bytes,
    generation_id: int,
    persona_name: str | None,
    *,
    answering: bool,
) -> list[Part]:
    t = Wording(request.place.locale)
    # The name is what identifies the post in history if Discord's answer is lost.
    audio = File(f"voice-message-{uuid4().hex[:16]}.ogg", "audio/ogg", ogg, result.duration, result.waveform)
    marks = byline(t, persona_name, request.person.id, answering=answering)
    marks += [t("Synthetic cloned voice")] * result.cloned
    remove = Button(t.plain("Remove"), Action.UNSAY, (generation_id,))
    return [Part(file=audio), *long_text(t, request.script, marks, [remove] * request.place.joined, as_file=None)]


def _facts(t: Wording, result: VoiceResult) -> list[str]:
    line = t(
        "Voice: {source} · Target: {target}, {payer} · {seconds} s",
        source=Phrase.from_json(result.source),
        target=Phrase.from_json(result.target),
        payer=Phrase.from_json(result.payer),
        seconds=round(result.duration, 1),
    )
    return [line, *(t(Phrase.from_json(note)) for note in result.notes)]


def _error_buttons(t: Wording, attempt_ids: Sequence[int]) -> list[Button]:
    return [full_error_button(t, attempt_id) for attempt_id in attempt_ids[:_MAX_ERROR_BUTTONS]]


def preview(t: Wording, request: VoiceRequest, result: VoiceResult, ogg: bytes, generation_id: int, take: int) -> Part:
    choices = [
        Button(t.plain("Send"), Action.SEND, (generation_id, take), Style.PRIMARY),
        Button(t.plain("Again"), Action.AGAIN, (generation_id, take)),
        Button(t.plain("Discard"), Action.DISCARD, (generation_id, take), Style.DANGER),
    ]
    content = "\n".join([t("Only you can hear this."), *_facts(t, result)])
    buttons = choices * (not request.private) + _error_buttons(t, result.attempt_ids)
    return Part(content, buttons, File("preview.ogg", "audio/ogg", ogg))


def receipt(t: Wording, result: VoiceResult, link: str | None, remarks: Sequence[str]) -> Part:
    posted = t("Posted: {link}", link=Markup(link)) if link else t("Posted.")
    return Part("\n".join([posted, *_facts(t, result), *remarks]), _error_buttons(t, result.attempt_ids))


def not_spoken(t: Wording, why: Phrase, attempt_ids: Sequence[int]) -> Part:
    return Part(t("No voice message was made. {why}", why=why), _error_buttons(t, attempt_ids))


def log_entry(request: VoiceRequest, result: VoiceResult, message_id: int | None, persona_name: str | None) -> Part:
    t = Wording(request.place.locale)
    head = t(
        "{member} generated a voice message in {where} with {source}.",
        member=user_mention(request.person.id),
        where=Markup(request.place.link(message_id)) if message_id else channel_mention(request.place.channel_id),
        source=Phrase.from_json(result.source),
    )
    as_persona = [t("Persona: {name}", name=persona_name)] if persona_name else []
    return Part("\n".join([head, *as_persona, excerpt(request.script, 1400)]))
