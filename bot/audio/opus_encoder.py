"""Encodes samples as Ogg Opus with PyAV. They are our own numbers, so unlike a file they need no child process."""

import io
import struct

import numpy as np

from bot.audio.ogg import checksum
from bot.audio.wav import Samples

BITRATE = 64_000
_OPTIONS = {"application": "lowdelay", "compression_level": "3"}
_FULL_BAND_FROM = 36_000  # most speech comes at a lower rate, with nothing above 12 kHz to encode


class OpusEncoder:
    """Mono. Making one and each of its methods block."""

    def __init__(self, rate: int) -> None:
        import av  # slow to load, and most commands never encode

        self._rate = rate
        self._frame = av.AudioFrame.from_ndarray
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", "ogg", container_options={"fflags": "+bitexact"})
        self._stream = self._container.add_stream("libopus", 48_000 if rate >= _FULL_BAND_FROM else 24_000, _OPTIONS)
        codec = self._stream.codec_context
        codec.layout, codec.format, codec.bit_rate = "mono", "flt", BITRATE

    def write(self, samples: Samples) -> None:
        frame = self._frame(np.ascontiguousarray(samples)[None], "flt", "mono")
        frame.sample_rate = self._rate
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> bytes:
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return _marked_48_khz(self._file.getvalue())


def _marked_48_khz(ogg: bytes) -> bytes:
    """Opus always plays at 48 kHz. Its header only notes the source's rate, but some players obey that."""
    page = bytearray(ogg[: 28 + ogg[27]])  # the first page is the header alone, in one segment
    struct.pack_into("<I", page, 40, 48_000)
    struct.pack_into("<I", page, 22, checksum(bytes(page)))
    return bytes(page) + ogg[len(page) :]
