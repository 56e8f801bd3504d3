"""A clip without its pauses, and the way back from there to the recording's times."""

from bisect import bisect_right
from itertools import accumulate, pairwise

import numpy as np

from bot.audio.clip import Clip
from bot.audio.decode import RATE
from bot.speech.contracts import Segment
from bot.speech.local.heard import Heard

_BEFORE_SECONDS = 0.25
_AFTER_SECONDS = 0.25
_SHORTEST_SECONDS = 0.5
_SEGMENT_PAUSE_SECONDS = 0.6
_PEAK = 0.5


class Trimmed:
    """Reads the recording, so it blocks."""

    def __init__(self, clip: Clip) -> None:
        self._kept: list[tuple[float, float]] = []
        for start, end in clip.speech:
            start, end = max(clip.start, start - _BEFORE_SECONDS), min(clip.end, end + _AFTER_SECONDS)
            if self._kept and start <= self._kept[-1][1]:
                start = self._kept.pop()[0]
            self._kept.append((start, end))
        parts = [clip.recording.samples(start, end) for start, end in self._kept]
        self._offsets = [0.0, *accumulate(len(part) / RATE for part in parts)]
        samples = np.concatenate(parts)
        samples = samples * np.float32(_PEAK / np.abs(samples).max(initial=1e-4))
        self.samples = np.pad(samples, (0, max(0, int(_SHORTEST_SECONDS * RATE) - len(samples))))
        self.speech_seconds = sum(end - start for start, end in clip.speech)

    @property
    def pauses(self) -> tuple[float, ...]:
        """Where in `samples` a pause long enough to end a segment was taken out."""
        gaps = (after[0] - before[1] for before, after in pairwise(self._kept))
        return tuple(at for at, gap in zip(self._offsets[1:], gaps, strict=False) if gap >= _SEGMENT_PAUSE_SECONDS)

    def segments(self, heard: Heard) -> list[Segment]:
        segments: list[Segment] = []
        for phrase in heard.phrases:
            # Times are loose by a frame or two, which must not stretch a word across a pause.
            inset = min(_BEFORE_SECONDS, (phrase.end - phrase.start) / 2)
            start = self._recorded(phrase.start, phrase.start + inset)
            end = self._recorded(phrase.end, phrase.end - inset)
            text = phrase.text
            if segments and start - segments[-1].end < _SEGMENT_PAUSE_SECONDS:
                before = segments.pop()
                start, text = before.start, before.text + text
            segments.append(Segment(start, end, text))
        tidy = (Segment(segment.start, segment.end, " ".join(segment.text.split())) for segment in segments)
        return [segment for segment in tidy if segment.text]

    def _recorded(self, time: float, near: float) -> float:
        part = bisect_right(self._offsets[1:-1], near)
        start, end = self._kept[part]
        return min(max(start + time - self._offsets[part], start), end)
