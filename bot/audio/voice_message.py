"""Encodes speech as Discord's clients expect a voice message: mono 48 kHz Ogg Opus, with its waveform."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass, field

from bot.audio.decode import NATIVE_RATES, decode_bytes
from bot.audio.errors import AudioError, AudioProblem
from bot.audio.loudness import Leveller
from bot.audio.opus_encoder import BITRATE, OpusEncoder
from bot.audio.track import Track
from bot.audio.wav import from_pcm

MAX_SECONDS = 1200
_BLOCK_CELLS = 500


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
    message = await (_from_stream(audio, max_bytes) if isinstance(audio, PcmStream) else _from_file(audio, max_bytes))
    if len(message.ogg) > max_bytes:
        raise AudioError(AudioProblem.TOO_BIG, max_bytes)
    return message


async def _from_file(data: bytes, max_bytes: int) -> VoiceMessage:
    async with decode_bytes(data, NATIVE_RATES, max_seconds=MAX_SECONDS) as track:
        _check(track.duration, max_bytes)
        return await asyncio.to_thread(_encode_track, track)


def _encode_track(track: Track) -> VoiceMessage:
    """Cancelling the caller closes the track, which ends this at its next block."""
    leveller, encoder = Leveller(track.rate), OpusEncoder(track.rate)
    step = leveller.cell * _BLOCK_CELLS
    for block in track.blocks(step):
        leveller.hear(block)
    for block in track.blocks(step):
        encoder.write(leveller.level(block))
    return VoiceMessage(encoder.finish(), track.duration, leveller.waveform(track.duration))


async def _from_stream(stream: PcmStream, max_bytes: int) -> VoiceMessage:
    leveller, waiting, received = Leveller(stream.rate), bytearray(), 0

    def encode_waiting(unit: int) -> None:
        if size := len(waiting) - len(waiting) % unit:
            samples = from_pcm(bytes(waiting[:size]))
            del waiting[:size]
            leveller.hear(samples)
            encoder.write(leveller.level(samples))

    def finish() -> VoiceMessage:
        encode_waiting(2)
        return VoiceMessage(encoder.finish(), duration, leveller.waveform(duration))

    duration = 0.0
    try:
        encoder = await asyncio.to_thread(OpusEncoder, stream.rate)
        async for chunk in stream.chunks:
            waiting += chunk
            received += len(chunk)
            duration = received // 2 / stream.rate
            _check(duration, max_bytes)
            if len(waiting) >= 2 * stream.rate:  # less than a second says little about loudness
                await asyncio.to_thread(encode_waiting, 2 * leveller.cell)
    finally:
        if isinstance(stream.chunks, AsyncGenerator):
            await stream.chunks.aclose()
    if not duration:
        raise AudioError(AudioProblem.EMPTY)
    return await asyncio.to_thread(finish)


def _check(duration: float, max_bytes: int) -> None:
    if duration > MAX_SECONDS + 1:
        raise AudioError(AudioProblem.TOO_LONG, MAX_SECONDS)
    if duration * BITRATE / 8 > 2 * max_bytes:  # hopeless, even with many pauses
        raise AudioError(AudioProblem.TOO_BIG, max_bytes)
