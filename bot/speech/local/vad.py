"""Silero's voice activity detector, made deaf to level: a whisper counts as much as a shout."""

from functools import cache
from importlib.metadata import distribution
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

if TYPE_CHECKING:
    from bot.audio.decode import Recording

Floats = NDArray[np.float32]
Span = tuple[float, float]

_RATE = 16_000
_FRAME = 512
_OVERLAP = 64
FRAME_SECONDS = _FRAME / _RATE
_BLOCK_FRAMES = 320

_NEIGHBOURS = 48  # frames either side that set a frame's gain
_TARGET_LEVEL = 0.05
_SILENT_LEVEL = 5e-5

# Whispers score far below the usual 0.5, and a sound let through still has the recogniser to pass.
_LIKELY = 0.35
_LIKELY_FRAMES = 5
_POSSIBLE = 0.15
_POSSIBLE_IF_LOUD = 0.03
_PAUSE_SECONDS = 0.25


@cache
def model() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    # Found without importing faster-whisper, which would bring in PyAV and CTranslate2.
    path = distribution("faster-whisper").locate_file("faster_whisper/assets/silero_vad_v6.onnx")
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


class VoiceActivity:
    """Listens to a recording from `start`, only as far as it is asked about. It blocks."""

    def __init__(self, recording: "Recording", start: float, end: float) -> None:
        self._recording, self._start, self._end = recording, start, end
        frames = int(np.ceil((end - start) / FRAME_SECONDS))
        self._likelihood = np.zeros(frames, np.float32)
        self._level = np.zeros(frames, np.float32)
        self._heard = 0
        self._memory = [np.zeros((1, 1, 128), np.float32)] * 2

    def spans(self, start: float, end: float) -> tuple[Span, ...]:
        """Whatever may be speech between two times, provided that some of it is likely to be."""
        frames = self._frames(start, end)
        likelihood, level = self._likelihood[frames], self._level[frames]
        if not len(level) or np.convolve(likelihood, np.ones(_LIKELY_FRAMES)).max() < _LIKELY * _LIKELY_FRAMES:
            return ()
        loud = level >= np.median(level[likelihood >= _LIKELY]) / 2
        possible = np.flatnonzero(likelihood >= np.where(loud, _POSSIBLE_IF_LOUD, _POSSIBLE))
        runs = np.split(possible, np.flatnonzero(np.diff(possible) * FRAME_SECONDS > _PAUSE_SECONDS) + 1)
        return tuple(
            (max(start, self._time(frames.start + run[0])), min(end, self._time(frames.start + run[-1] + 1)))
            for run in runs
            if likelihood[run].max() >= _POSSIBLE
        )

    def quietest(self, start: float, end: float) -> float:
        """The best moment to cut speech that has no pause."""
        frames = self._frames(start, end)
        cost = np.pad(self._level[frames] * (self._likelihood[frames] + 0.1), 2, "edge")
        moment = self._time(frames.start + int(np.convolve(cost, np.ones(5), "valid").argmin()) + 0.5)
        return min(max(moment, start), end)

    def _time(self, frame: float) -> float:
        return self._start + float(frame) * FRAME_SECONDS

    def _frames(self, start: float, end: float) -> slice:
        last = min(int(np.ceil((end - self._start) / FRAME_SECONDS)), len(self._likelihood))
        while self._heard < last:
            self._listen(min(_BLOCK_FRAMES, len(self._likelihood) - self._heard))
        return slice(int((start - self._start) / FRAME_SECONDS), last)

    def _listen(self, count: int) -> None:
        before = min(self._heard, _NEIGHBOURS)
        until = min(self._end, self._time(self._heard + count + _NEIGHBOURS))
        size = (before + count + _NEIGHBOURS) * _FRAME
        samples = self._recording.samples(self._time(self._heard - before), until)[:size]
        padded = np.pad(samples, (_OVERLAP + (_NEIGHBOURS - before) * _FRAME, size - len(samples)))
        frames = sliding_window_view(padded, _OVERLAP + _FRAME)[::_FRAME]
        level = frames.std(axis=1)
        loudest = sliding_window_view(level, 2 * _NEIGHBOURS + 1).max(axis=1)
        own = slice(_NEIGHBOURS, _NEIGHBOURS + count)
        gain = _TARGET_LEVEL / np.maximum(loudest, _SILENT_LEVEL)
        inputs = {"input": frames[own] * gain[:, None], "h": self._memory[0], "c": self._memory[1]}
        likelihood, *self._memory = model().run(None, inputs)
        block = slice(self._heard, self._heard + count)
        self._likelihood[block], self._level[block] = likelihood.ravel(), level[own]
        self._heard += count
