"""Turns what a provider heard into a `Transcript`."""

import math
import re
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from bot.speech.contracts import Hints, Segment, Transcript, Usage
from bot.speech.language import parse_language
from bot.speech.providers.answers import find, malformed, number
from bot.speech.providers.hints import candidate_languages, only_language

if TYPE_CHECKING:
    from bot.audio.clip import Clip

PAUSE_SECONDS = 0.5
LOW_CONFIDENCE = 0.5
MAX_CHARACTERS = 200_000
MAX_PARTS = 50_000


class Timed(NamedTuple):
    """A word or phrase, in seconds from the start of the clip."""

    start: float
    end: float
    text: str


def timed(entries: Iterable[Any], *text_fields: str) -> list[Timed]:
    found = []
    for entry in entries:
        start, end = number(entry, "start"), number(entry, "end")
        text = next(filter(None, (find(str, entry, name) for name in text_fields)), "").strip()
        if text and start is not None and end is not None:
            found.append(Timed(start, end, text))
    return found


def confidence_of(entries: Iterable[Any], logprob_field: str) -> float | None:
    logprobs = [value for entry in entries if (value := number(entry, logprob_field)) is not None]
    return math.exp(fmean(max(-100, min(value, 0)) for value in logprobs)) if logprobs else None


def check_size(text: str, parts: int) -> None:
    if len(text) > MAX_CHARACTERS or parts > MAX_PARTS:
        raise malformed("The answer holds more text than the audio could.")


def transcript(
    clip: "Clip",
    hints: Hints,
    text: str,
    parts: Sequence[Timed] = (),
    *,
    language: str | None = None,
    confidence: float | None = None,
    usage: Usage | None = None,
) -> Transcript:
    check_size(text, len(parts))
    segments = tuple(
        Segment(_within(clip, start), _within(clip, max(start, end)), words)
        for start, end, raw in _cut_at_pauses(text, parts, clip.duration)
        if (words := " ".join(raw.split()))
    )
    heard = parse_language(language) if language else None
    is_off_the_list = bool(heard and hints.languages and heard not in candidate_languages(hints))
    is_unsure = confidence is not None and confidence < LOW_CONFIDENCE
    return Transcript(
        segments,
        heard or only_language(hints),
        bool(segments) and (is_unsure or is_off_the_list),
        usage or Usage(seconds=clip.duration),
    )


def _within(clip: "Clip", seconds: float) -> float:
    return clip.start + min(max(seconds, 0), clip.duration)


def _cut_at_pauses(text: str, parts: Sequence[Timed], duration: float) -> list[Timed]:
    """The provider's whole text is the truth. Its parts only say where to cut, so they can lose no word."""
    if not parts:
        return [Timed(0, duration, text)]
    stretches, cut, cursor = [], 0, 0
    start, end = parts[0].start, parts[0].end
    for part in parts:
        at = text.find(part.text, cursor)
        if at < 0:
            return [Timed(0, duration, text)]
        if part.start - end >= PAUSE_SECONDS and re.match(r"[\s。！？、，]", text[at - 1 : at]):
            stretches.append(Timed(start, end, text[cut:at]))
            cut, start = at, part.start
        cursor, end = at + len(part.text), max(end, part.end)
    return [*stretches, Timed(start, end, text[cut:])]
