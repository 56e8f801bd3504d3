"""Mel spectrograms at 100 steps a second, as each recogniser was trained on them."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bot.speech.local.checkpoint import Floats

RATE = 16_000
HOP = 160
_WINDOW = 400


def parakeet_features(samples: Floats, mels: int) -> Floats:
    """Shape (steps, mels), with each band normalised over the clip."""
    emphasised = np.append(samples[:1], samples[1:] - np.float32(0.97) * samples[:-1])
    power = _mel_power(np.pad(emphasised, _WINDOW // 2), np.hanning(_WINDOW).astype("f"), 512, mels)
    bands = np.log(power + np.float32(2**-24))
    return np.asarray((bands - bands.mean(0)) / (bands.std(0, ddof=1) + np.float32(1e-5)))


def whisper_features(samples: Floats, mels: int, steps: int) -> Floats:
    """Shape (mels, steps): the clip, then silence."""
    padded = np.pad(np.pad(samples, (0, _WINDOW)), _WINDOW // 2, "reflect")
    power = _mel_power(padded, np.hanning(_WINDOW + 1)[:-1].astype("f"), _WINDOW, mels)[:steps]
    bands = np.log10(np.maximum(np.pad(power, ((0, steps - len(power)), (0, 0))), 1e-10))
    return np.ascontiguousarray((np.maximum(bands, bands.max() - 8).T + 4) / 4, np.float32)


def _mel_power(padded: Floats, window: Floats, size: int, mels: int) -> Floats:
    spectrum = np.fft.rfft(sliding_window_view(padded, _WINDOW)[::HOP][:-1] * window, size)
    return np.asarray((spectrum.real**2 + spectrum.imag**2) @ _filters(size, mels), np.float32)


@cache
def _filters(size: int, mels: int) -> Floats:
    """Triangles of equal area on Slaney's scale, which is linear to 1 kHz and logarithmic above."""
    step = np.log(6.4) / 27
    scale = np.linspace(0, 15 + np.log(RATE / 2000) / step, mels + 2)
    edges = np.where(scale < 15, scale * 200 / 3, 1000 * np.exp(step * (scale - 15)))
    low, middle, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(size, 1 / RATE)[:, None]
    triangles = np.minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle))
    return np.asarray(np.maximum(triangles, 0) * 2 / (high - low), np.float32)
