"""A stretch of a recording, as samples for an engine or as a file for a service."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bot.audio.decode import RATE, Recording
from bot.audio.ffmpeg import encode
from bot.audio.wav import Samples, to_wav

Format = Literal["ogg", "wav", "mp3", "flac"]

MAX_UPLOAD_BYTES = 24_000_000
_MIME: dict[Format, str] = {"ogg": "audio/ogg", "wav": "audio/wav", "mp3": "audio/mpeg", "flac": "audio/flac"}
_ENCODERS: dict[Format, dict[str, Any]] = {
    "ogg": {"acodec": "libopus", "audio_bitrate": "48k", "application": "lowdelay", "compression_level": 3},
    "mp3": {"acodec": "libmp3lame", "audio_bitrate": "64k"},
    "flac": {"acodec": "flac"},
}


@dataclass(frozen=True)
class Upload:
    data: bytes = field(repr=False)
    filename: str
    mime: str
    format: Format


@dataclass(frozen=True)
class Clip:
    """All times are seconds from the start of the recording."""

    recording: Recording
    start: float
    end: float
    speech: tuple[tuple[float, float], ...] = ()
    _converted: dict[Format, bytes] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def is_whole(self) -> bool:
        return self.start <= 0 and self.end >= self.recording.duration - 1 / RATE

    def samples(self) -> Samples:
        return self.recording.samples(self.start, self.end)

    async def upload(self, accepts: Sequence[Format], convert: bool = False) -> Upload:
        """A voice note as it came, where that is accepted. Otherwise the cheapest accepted conversion."""
        if "ogg" in accepts and not convert and (original := await asyncio.to_thread(self._original)):
            return _named(original, "ogg")
        form = self._cheapest(accepts)
        if form not in self._converted:
            self._converted[form] = await self._convert(form)
        return _named(self._converted[form], form)

    def _original(self) -> bytes | None:
        recording = self.recording
        is_usable = self.is_whole and recording.is_ogg_opus and not recording.track.is_out_of_phase
        if is_usable and recording.source.stat().st_size < MAX_UPLOAD_BYTES:
            return recording.source.read_bytes()
        return None

    def _cheapest(self, accepts: Sequence[Format]) -> Format:
        """WAV takes no process. Ogg comes last, so that a service that refused it gets something else."""
        order: tuple[Format, ...] = ("wav", "flac", "mp3", "ogg")
        if self.duration * RATE * 2 >= MAX_UPLOAD_BYTES:
            order = ("mp3", "ogg", "flac", "wav")
        return min(accepts, key=order.index)

    async def _convert(self, form: Format) -> bytes:
        wav = await asyncio.to_thread(lambda: to_wav(self.samples(), RATE))

        async def whole() -> AsyncIterator[bytes]:
            yield wav

        return wav if form == "wav" else await encode(whole(), format=form, **_ENCODERS[form])


def _named(data: bytes, form: Format) -> Upload:
    return Upload(data, f"audio.{form}", _MIME[form], form)
