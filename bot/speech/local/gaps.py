"""Parakeet sometimes skips a whole sentence, most often where the voice or the language changes. Alone, it is heard."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from bot.audio.decode import RATE
from bot.audio.wav import Samples
from bot.speech.local.heard import Heard, Phrase

Recognise = Callable[[Samples], Awaitable[Heard]]

_GAP_SECONDS = 1.6  # pauses were taken out, so what is left of one is shorter
_WORTH_MENDING = -0.35  # below this confidence it may be another language, which Whisper hears whole
_SURE = -0.2
_FEWEST_WORDS = 3  # a breath or a laugh comes out as one or two
_DEEPEST = 2


async def without_gaps(recognise: Recognise, samples: Samples, depth: int = 0) -> Heard:
    """`samples` are speech throughout."""
    heard = await recognise(samples)
    if not heard.phrases or heard.confidence < _WORTH_MENDING or depth == _DEEPEST:
        return heard
    seconds = len(samples) / RATE
    phrases: list[Phrase] = []
    tokens, log_probability = heard.tokens, heard.tokens * heard.confidence
    before = Phrase(0, 0, "")
    for after in (*heard.phrases, Phrase(seconds, seconds, "")):
        if after.start - before.end >= _GAP_SECONDS:
            stretch = samples[round(before.end * RATE) : round(after.start * RATE)]
            found = await without_gaps(recognise, stretch, depth + 1)
            if found.confidence > _SURE and len(found.phrases) >= _FEWEST_WORDS:
                phrases += _placed(found.phrases, before, after)
                tokens += found.tokens
                log_probability += found.tokens * found.confidence
        phrases.append(after)
        before = after
    return Heard(tuple(phrases[:-1]), log_probability / tokens, tokens)


def _placed(found: tuple[Phrase, ...], before: Phrase, after: Phrase) -> list[Phrase]:
    """In the whole clip's time. A word's times are loose, so a neighbour may have been heard again."""
    first, last = _letters(found[0]) == _letters(before), _letters(found[-1]) == _letters(after)
    return [
        replace(phrase, start=before.end + phrase.start, end=min(before.end + phrase.end, after.start))
        for phrase in found[first : len(found) - last]
    ]


def _letters(phrase: Phrase) -> str:
    return "".join(filter(str.isalnum, phrase.text.casefold()))
