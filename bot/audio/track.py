"""Decoded sound that stays in its file and is read as mono, a stretch at a time."""

import os
import threading
from collections.abc import Iterator
from typing import IO

import numpy as np

from bot.audio.wav import Samples, WavLayout, from_pcm

_BLOCK_FRAMES = 2**17


class Track:
    """Over a mono or stereo 16-bit WAV. Making one reads all of a stereo file, so do it off the loop."""

    def __init__(self, file: IO[bytes], layout: WavLayout) -> None:
        self._file = file
        self._layout = layout
        self._lock = threading.Lock()
        self.rate = layout.rate
        available = file.seek(0, os.SEEK_END) - layout.offset
        self.frames = min(layout.length or available, available) // (2 * layout.channels)
        self._weights = self._downmix() if layout.channels == 2 else (1.0, 0.0)

    @property
    def duration(self) -> float:
        return self.frames / self.rate

    @property
    def is_out_of_phase(self) -> bool:
        """The usual downmix would cancel the sound."""
        return self._weights[1] < 0

    def read(self, first: int, last: int) -> Samples:
        samples = self._interleaved(first, last)
        if self._layout.channels == 1:
            return samples
        left, right = map(np.float32, self._weights)
        mono: Samples = samples[0::2] * left + samples[1::2] * right
        return mono.clip(-1, 1, out=mono)

    def blocks(self, frames: int) -> Iterator[Samples]:
        return (self.read(first, first + frames) for first in range(0, self.frames, frames))

    def _interleaved(self, first: int, last: int) -> Samples:
        first, last = max(first, 0), min(last, self.frames)
        width = 2 * self._layout.channels
        with self._lock:
            self._file.seek(self._layout.offset + first * width)
            return from_pcm(self._file.read(max(last - first, 0) * width))

    def _downmix(self) -> tuple[float, float]:
        left = right = shared = 0.0
        for first in range(0, self.frames, _BLOCK_FRAMES):
            block = self._interleaved(first, first + _BLOCK_FRAMES)
            left += float(np.square(block[0::2]).sum())
            right += float(np.square(block[1::2]).sum())
            shared += float((block[0::2] * block[1::2]).sum())
        if min(left, right) < 0.01 * max(left, right):
            return 1.0, 1.0  # one side only: averaging would halve it
        return (0.5, -0.5) if shared < -0.25 * (left + right) / 2 else (0.5, 0.5)
