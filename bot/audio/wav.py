"""The WAV header, read and written in process."""

import struct
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

# Streaming writers put a huge number where the length belongs. No upload is really that big.
_PLACEHOLDER_FROM = 2**29
_MAX_CHUNKS = 64


@dataclass(frozen=True)
class WavLayout:
    is_pcm16: bool
    channels: int
    rate: int
    offset: int
    length: int | None  # of the data in bytes; None when the header's is false and the data runs to the end


def read_layout(file: IO[bytes]) -> WavLayout | None:
    file.seek(0)
    head = file.read(12)
    if head[:4] != b"RIFF" or head[8:] != b"WAVE":
        return None
    form = b""
    for _ in range(_MAX_CHUNKS):
        name, length = _chunk(file)
        offset = file.tell()
        if name == b"fmt ":
            form = file.read(16)
        file.seek(offset + length + length % 2)
        if name == b"data" and len(form) == 16:
            codec, channels, rate, _, _, bits = struct.unpack("<HHIIHH", form)
            is_true = 0 < length < _PLACEHOLDER_FROM and not _is_sound(file.read(8), head, offset + length)
            return WavLayout((codec, bits) == (1, 16), channels, rate, offset, length if is_true else None)
    return None


def _chunk(file: IO[bytes]) -> tuple[bytes, int]:
    head = file.read(8)
    return head[:4], int.from_bytes(head[4:], "little")


def _is_sound(after_data: bytes, head: bytes, data_end: int) -> bool:
    """Some writers give the length of their first block only. Then more sound follows, not a chunk or tag."""
    is_last_chunk = int.from_bytes(head[4:8], "little") + 8 <= data_end + 1
    return len(after_data) == 8 and is_last_chunk and not after_data.startswith((b"ID3", b"TAG", b"LIST", b"id3"))


def header(rate: int, length: int = 0xFFFF_FFFF) -> bytes:
    """Of mono 16-bit PCM; by default with the length left open."""
    riff = struct.pack("<4sI4s", b"RIFF", min(length + 36, 0xFFFF_FFFF), b"WAVE")
    return riff + struct.pack("<4sIHHIIHH4sI", b"fmt ", 16, 1, 1, rate, rate * 2, 2, 16, b"data", length)


def to_pcm(samples: Samples) -> bytes:
    scaled = samples * 32768
    return np.rint(scaled.clip(-32768, 32767, out=scaled), out=scaled).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> Samples:
    samples = np.frombuffer(pcm, "<i2").astype(np.float32)
    samples *= 1 / 32768
    return samples


def to_wav(samples: Samples, rate: int) -> bytes:
    return header(rate, 2 * len(samples)) + to_pcm(samples)
