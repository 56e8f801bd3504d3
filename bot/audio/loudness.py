"""Brings speech to one loudness without clipping, and draws its waveform."""

import math

import numpy as np

from bot.audio.wav import Samples

TARGET_RMS = 10 ** (-18 / 20)
CEILING = 10 ** (-2 / 20)  # leaves room for what resampling and the codec add
MAX_GAIN = 10 ** (36 / 20)
_SILENT_POWER = 10 ** (-70 / 10)
_CELLS_PER_SECOND = 100
_POINTS_PER_SECOND = 10
_MAX_POINTS = 256


class Leveller:
    """`hear` all that is known so far, then `level` it in order. Works in cells of about 10 ms."""

    def __init__(self, rate: int) -> None:
        self.cell = rate // _CELLS_PER_SECOND
        self._powers: Samples = np.zeros(0, np.float32)
        self._ramp = np.arange(self.cell, dtype=np.float32) / self.cell
        self._last_gain = MAX_GAIN

    def hear(self, samples: Samples) -> None:
        cells = self._cells(samples)
        self._powers = np.append(self._powers, np.einsum("ij,ij->i", cells, cells) / self.cell)

    def level(self, samples: Samples) -> Samples:
        """One gain for the speech heard so far, dipping smoothly around peaks that would pass the ceiling."""
        cells = self._cells(samples)
        peaks = np.abs(cells).max(axis=1)
        allowed = np.minimum(self._gain(), CEILING / np.maximum(peaks, 1e-6)).astype(np.float32)
        # A cell's two edges both respect its peak, so the straight line between them does too.
        edges = np.minimum(np.append(np.float32(self._last_gain), allowed), np.append(allowed, allowed[-1]))
        self._last_gain = float(edges[-1])
        gains = np.diff(edges)[:, None] * self._ramp
        gains += edges[:-1, None]
        gains *= cells
        levelled: Samples = gains.ravel()[: len(samples)]
        return levelled

    def waveform(self, duration: float) -> bytes:
        """RMS, with the loudest point at full height; zeros when there is nothing to hear."""
        points = max(1, min(int(duration * _POINTS_PER_SECOND), _MAX_POINTS))
        bounds = np.linspace(0, len(self._powers), points + 1).astype(int)
        powers = np.add.reduceat(self._powers, bounds[:-1]) / np.diff(bounds)
        if powers.max() < _SILENT_POWER:
            return bytes(points)
        return bytes(np.rint(255 * np.sqrt(powers / powers.max())).astype(np.uint8))

    def _gain(self) -> float:
        """Gated like broadcast loudness, so that pauses do not count."""
        audible = self._powers[self._powers > _SILENT_POWER]
        if not len(audible):
            return 1.0
        speech = audible[audible > audible.mean() / 100]
        return min(TARGET_RMS / math.sqrt(speech.mean()), MAX_GAIN)

    def _cells(self, samples: Samples) -> Samples:
        if short := -len(samples) % self.cell:
            samples = np.concatenate([samples, np.zeros(short, np.float32)])
        return samples.reshape(-1, self.cell)
