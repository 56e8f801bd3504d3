"""Encodes speech as Discord's clients expect a voice message: mono 48 kHz Ogg Opus, with its waveform."""

import asyncio
import struct
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass, field

from bot.audio.decode import NATIVE_RATES, decode_bytes
from bot.audio.errors import AudioError, AudioProblem
from bot.audio.ffmpeg import encode
from bot.audio.loudness import Leveller
from bot.audio.track import Track
from bot.audio.wav import from_pcm, header, to_pcm

BITRATE = 64_000
MAX_SECONDS = 1200
_BLOCK_CELLS = 500
_OGG_POLYNOMIAL = 0x1_04C1_1DB7
_OPUS = {
    "format": "ogg",
    "acodec": "libopus",
    "af": "aformat=sample_rates=24000|48000",  # the nearer: most speech has nothing above 12 kHz to encode
    "audio_bitrate": BITRATE,
    "application": "lowdelay",
    "compression_level": 3,
}


@dataclass(frozen=True)
class PcmStream:
    """Mono 16-bit little-endian samples, in chunks of any size, that may still be in the making."""

    rate: int
    chunks: AsyncIterator[bytes]


@dataclass(frozen=True)
class VoiceMessage:
    ogg: bytes = field(repr=False)
    duration: float
    waveform: bytes


async def encode_voice_message(audio: bytes | PcmStream, *, max_bytes: int) -> VoiceMessage:
    """`max_bytes` limits the result. Whatever a stream raises comes through unchanged."""
    feed = _Feed(max_bytes)
    async with aclosing(feed.stream(audio) if isinstance(audio, PcmStream) else feed.file(audio)) as wav:
        ogg = await encode(wav, **_OPUS)
    if len(ogg) > max_bytes:
        raise AudioError(AudioProblem.TOO_BIG, max_bytes)
    return VoiceMessage(_marked_48_khz(ogg), feed.duration, feed.leveller.waveform(feed.duration))


def _marked_48_khz(ogg: bytes) -> bytes:
    """Opus always plays at 48 kHz. Its header only notes the source's rate, but some players obey that."""
    page = bytearray(ogg[: 28 + ogg[27]])  # the first page is the header alone, in one segment
    struct.pack_into("<I", page, 40, 48_000)
    struct.pack_into("<I", page, 22, 0)
    checksum = 0
    for byte in page:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = checksum << 1 ^ (_OGG_POLYNOMIAL if checksum >> 31 else 0)
    struct.pack_into("<I", page, 22, checksum)
    return bytes(page) + ogg[len(page) :]


class _Feed:
    """Levelled WAV for the encoder, measured on its way there."""

    leveller: Leveller

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self.duration = 0.0

    async def file(self, data: bytes) -> AsyncGenerator[bytes]:
        async with decode_bytes(data, NATIVE_RATES, max_seconds=MAX_SECONDS) as track:
            self._grow_to(track.duration)
            self.leveller = Leveller(track.rate)
            yield header(track.rate)
            step = self.leveller.cell * _BLOCK_CELLS
            await asyncio.to_thread(self._hear, track, step)
            blocks = (to_pcm(self.leveller.level(block)) for block in track.blocks(step))
            while pcm := await asyncio.to_thread(next, blocks, b""):
                yield pcm

    async def stream(self, stream: PcmStream) -> AsyncGenerator[bytes]:
        self.leveller = Leveller(stream.rate)
        waiting = bytearray()
        received = 0
        try:
            yield header(stream.rate)
            async for chunk in stream.chunks:
                waiting += chunk
                received += len(chunk)
                self._grow_to(received // 2 / stream.rate)
                if len(waiting) >= 2 * stream.rate:  # less than a second says little about loudness
                    yield await self._take(waiting, 2 * self.leveller.cell)
        finally:
            if isinstance(stream.chunks, AsyncGenerator):
                await stream.chunks.aclose()
        if not self.duration:
            raise AudioError(AudioProblem.EMPTY)
        if len(waiting) >= 2:
            yield await self._take(waiting, 2)

    def _grow_to(self, duration: float) -> None:
        self.duration = duration
        if duration > MAX_SECONDS + 1:
            raise AudioError(AudioProblem.TOO_LONG, MAX_SECONDS)
        if duration * BITRATE / 8 > 2 * self._max_bytes:  # hopeless, even with many pauses
            raise AudioError(AudioProblem.TOO_BIG, self._max_bytes)

    def _hear(self, track: Track, step: int) -> None:
        for block in track.blocks(step):
            self.leveller.hear(block)

    async def _take(self, waiting: bytearray, unit: int) -> bytes:
        pcm = bytes(waiting[: len(waiting) - len(waiting) % unit])
        del waiting[: len(pcm)]
        return await asyncio.to_thread(self._level, pcm)

    def _level(self, pcm: bytes) -> bytes:
        samples = from_pcm(pcm)
        self.leveller.hear(samples)
        return to_pcm(self.leveller.level(samples))
