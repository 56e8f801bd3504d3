"""Cuts a recording at its pauses into pieces that hold speech."""

import asyncio
from collections.abc import AsyncIterator
from itertools import pairwise

from bot.audio.clip import Clip
from bot.audio.decode import Recording
from bot.speech.local.vad import VoiceActivity

_MARGIN_SECONDS = 1.0  # of quiet kept before a piece's first word
_SHORTEST_TAIL_SECONDS = 4.0  # a few words alone are recognised badly


async def speech_pieces(
    recording: Recording, *, start: float = 0.0, max_seconds: float, end: float | None = None
) -> AsyncIterator[Clip]:
    """Clips in order that never overlap, each found only when it is asked for.

    A recording with speech that fits `max_seconds` is one clip, whole. One without gives none.
    To resume, pass the last clip's end as `start`.
    """
    end = recording.duration if end is None else min(end, recording.duration)
    if start >= end:
        return
    activity = VoiceActivity(recording, start, end)
    while start < end:
        start, clip = await asyncio.to_thread(_advance, recording, activity, start, end, max_seconds)
        if clip:
            yield clip


def _advance(
    recording: Recording, activity: VoiceActivity, start: float, end: float, max_seconds: float
) -> tuple[float, Clip | None]:
    """Where to go on from, and the piece before that place if there is one."""
    limit = min(start + max_seconds, end)
    spans = activity.spans(start, limit)
    if limit == end:
        return end, Clip(recording, start, end, spans) if spans else None
    margin = min(_MARGIN_SECONDS, max_seconds / 8)
    first_word = spans[0][0] if spans else limit - margin
    if first_word - start > 2 * margin:
        return first_word - margin, None

    earliest = start + max_seconds / 2
    latest = max(min(limit, end - _SHORTEST_TAIL_SECONDS), start + max_seconds * 0.6)
    gaps = [(before[1], after[0]) for before, after in pairwise([*spans, (limit, limit)])]
    pauses = [(max(begin, earliest), min(finish, latest)) for begin, finish in gaps]
    begin, finish = max(pauses, key=lambda pause: pause[1] - pause[0])
    cut = (begin + finish) / 2 if finish - begin > 0.2 else activity.quietest(earliest, latest)
    speech = activity.spans(start, cut)
    return cut, Clip(recording, start, cut, speech) if speech else None
