"""A reference sample for voice cloning, in the one format that every cloning service takes."""

import asyncio
from dataclasses import dataclass, field

from bot.audio.decode import decode_bytes
from bot.audio.errors import AudioError, AudioProblem
from bot.audio.wav import to_wav

SAMPLE_RATE = 22_050


@dataclass(frozen=True)
class Sample:
    wav: bytes = field(repr=False)
    duration: float


async def prepare_sample(data: bytes, *, min_seconds: float, max_seconds: float) -> Sample:
    """A sample of the wrong length is refused: trimming it would no longer match its transcript."""
    async with decode_bytes(data, (SAMPLE_RATE,), max_seconds=max_seconds) as track:
        if track.duration < min_seconds - 0.01:
            raise AudioError(AudioProblem.TOO_SHORT, min_seconds)
        wav = await asyncio.to_thread(lambda: to_wav(track.read(0, track.frames), SAMPLE_RATE))
        return Sample(wav, track.duration)
