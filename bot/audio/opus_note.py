"""A voice note that is decoded only as far as it is read.

Starting ffmpeg would cost more than all else that the bot does for a hosted note. The container is read here, in
Python, so native code sees only bare Opus packets. A file that is unusual in any way is left to `decode`.
"""

import asyncio
import ctypes
import struct
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from importlib.metadata import files
from pathlib import Path
from typing import IO

from bot.audio.decode import RATE, Recording, decode
from bot.audio.errors import AudioError, AudioProblem
from bot.audio.ogg import checksum
from bot.audio.track import Track
from bot.audio.wav import Samples, WavLayout

_MAX_BYTES = 4_000_000
_MAX_PACKETS = 50_000
_LONGEST_PACKET_FRAMES = RATE * 120 // 1000
_OPUS_TICKS_A_FRAME = 48_000 // RATE
_PAGE = struct.Struct("<5sBqIIIB")  # magic and version, flags, position, stream, number, checksum, segments
_HEAD = struct.Struct("<9sBHIhB")  # magic and version, channels, ticks to skip, first rate, gain, mapping


class _Unusual(Exception):
    pass


@cache
def _libopus() -> ctypes.CDLL | None:
    """The copy in PyAV's wheel, without the rest of PyAV."""
    for file in files("av") or ():
        if file.name.startswith("libopus"):
            with suppress(OSError):
                return ctypes.CDLL(str(file.locate()))
    return None


class _OpusTrack(Track):
    def __init__(self, opus: ctypes.CDLL, spool: IO[bytes], packets: list[bytes], skipped: int, frames: int) -> None:
        spool.truncate(2 * (skipped + frames))
        super().__init__(spool, WavLayout(offset=2 * skipped, length=2 * frames, rate=RATE, channels=1, is_pcm16=True))
        self._opus = opus
        self._packets = iter(packets)
        self._decoded = -skipped
        self._decoding = threading.Lock()
        self._state = ctypes.create_string_buffer(opus.opus_decoder_get_size(1))
        opus.opus_decoder_init(self._state, RATE, 1)

    def read(self, first: int, last: int) -> Samples:
        with self._decoding:
            self._file.seek(self._layout.offset + 2 * self._decoded)
            self._file.writelines(self._decode_until(last))
            return super().read(first, last)

    def _decode_until(self, last: int) -> Iterator[bytes]:
        pcm = ctypes.create_string_buffer(2 * _LONGEST_PACKET_FRAMES)
        while self._decoded < last and (packet := next(self._packets, None)):
            frames = self._opus.opus_decode(self._state, packet, len(packet), pcm, _LONGEST_PACKET_FRAMES, 0)
            if frames < 0:
                raise AudioError(AudioProblem.NOT_AUDIO)
            self._decoded += frames
            yield ctypes.string_at(pcm, 2 * frames)


@asynccontextmanager
async def decode_lazily(path: Path, *, max_seconds: float) -> AsyncIterator[Recording]:
    """As `decode`."""
    with tempfile.TemporaryFile() as spool:
        track = await asyncio.to_thread(_open, path, spool)
        if track and track.duration <= max_seconds:
            yield Recording(path, track, is_ogg_opus=True, has_video=False)
            return
    async with decode(path, max_seconds=max_seconds) as recording:
        yield recording


def _open(path: Path, spool: IO[bytes]) -> Track | None:
    opus = _libopus()
    if opus is None or path.stat().st_size > _MAX_BYTES:
        return None
    with path.open("rb") as file:
        file.seek(0)  # on macOS, /dev/fd shares the position of the file that was written
        data = file.read()
    try:
        (head, tags, *packets), end = _packets(data)
        magic, channels, skip, _, gain, mapping = _HEAD.unpack(head)
    except (_Unusual, struct.error, ValueError):
        return None
    if (magic, channels, gain, mapping) != (b"OpusHead\x01", 1, 0, 0) or not tags.startswith(b"OpusTags"):
        return None
    # The length is counted from the packets, so that a false one can dodge neither a limit nor a budget.
    lengths = [opus.opus_packet_get_nb_samples(packet, len(packet), RATE) for packet in packets]
    skipped, stated = skip // _OPUS_TICKS_A_FRAME, end // _OPUS_TICKS_A_FRAME
    if min(lengths, default=0) <= 0 or not 0 <= sum(lengths) - stated <= _LONGEST_PACKET_FRAMES or stated <= skipped:
        return None
    return _OpusTrack(opus, spool, packets, skipped, stated - skipped)


def _packets(data: bytes) -> tuple[list[bytes], int]:
    """The packets of one whole and undamaged Ogg stream, and the position that it says it ends at."""
    packets: list[bytes] = []
    partial = bytearray()
    start = pages = position = 0
    while start < len(data):
        magic, _, position, _, number, stated, count = _PAGE.unpack_from(data, start)
        end = start + _PAGE.size + count
        for size in data[start + _PAGE.size : end]:
            partial += data[end : end + size]
            end += size
            if size < 255:
                packets.append(bytes(partial))
                partial.clear()
        is_next_page = magic == b"OggS\0" and number == pages and end <= len(data)
        if not is_next_page or stated != checksum(data[start:end]) or max(pages, len(packets)) > _MAX_PACKETS:
            raise _Unusual
        start, pages = end, pages + 1
    if partial:
        raise _Unusual
    return packets, position
