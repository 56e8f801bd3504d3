"""Turns any ordinary audio or video file into samples, or says why not."""

import asyncio
import io
import os
import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import ffmpeg

from bot.audio.errors import AudioError, AudioProblem
from bot.audio.ffmpeg import finish, running
from bot.audio.mp3 import is_plain_mp3, mp3_input
from bot.audio.sniff import HEAD_BYTES, is_playlist
from bot.audio.track import Track
from bot.audio.truncation import is_truncated
from bot.audio.wav import Samples, read_layout

RATE = 16_000
NATIVE_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
BASE_TIMEOUT = 20.0
TIMEOUT_PER_SECOND = 0.05

# None of these opens another file or an address.
_DEMUXERS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
_CUT_OFF = re.compile(
    r"\[error\] (File ended prematurely|moov atom not found|stream \d+, offset \w+: partial file)"
    r"|^\[(in#0/)?aac @ \w+\] \[warning\] Packet corrupt",
    re.MULTILINE,
)
_COMPLAINT = re.compile(r"\[(error|fatal|warning)\] (?!Estimating duration)")
_VIDEO = re.compile(r"^\[info\] +Stream #0:\S+ Video: (?!.*attached pic)", re.MULTILINE)


@dataclass(frozen=True)
class Recording:
    """Valid inside `decode`'s block only."""

    source: Path
    track: Track
    is_ogg_opus: bool
    has_video: bool

    @property
    def duration(self) -> float:
        return self.track.duration

    def samples(self, start: float = 0, end: float | None = None) -> Samples:
        """Mono at 16 kHz, between two times in seconds. Reads from disk; any thread may call it."""
        return self.track.read(round(start * RATE), self.track.frames if end is None else round(end * RATE))


@asynccontextmanager
async def decode(path: Path, *, max_seconds: float) -> AsyncIterator[Recording]:
    with await asyncio.to_thread(path.open, "rb") as source, tempfile.TemporaryFile() as spool:
        track, log = await _decode(source, spool, (RATE,), max_seconds)
        has_video = _VIDEO.search(log) is not None
        is_ogg_opus = _container(log) == "ogg" and " Audio: opus" in log and not has_video
        yield Recording(path, track, is_ogg_opus, has_video)


@asynccontextmanager
async def decode_bytes(data: bytes, rates: tuple[int, ...], *, max_seconds: float) -> AsyncIterator[Track]:
    """The sound of a file held in memory, at the nearest of `rates`. Plain WAV needs no process."""
    if track := await asyncio.to_thread(_plain_wav, data, rates):
        yield _within_limits(track, max_seconds)
        return
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as spool:
        await asyncio.to_thread(_store, source, data)
        if not (is_plain_mp3(data) and (track := await _decode_mp3(source, spool, rates, max_seconds))):
            track, _ = await _decode(source, spool, rates, max_seconds)
        yield track


def _store(file: IO[bytes], data: bytes) -> None:
    file.write(data)
    file.flush()


def _plain_wav(data: bytes, rates: tuple[int, ...]) -> Track | None:
    file = io.BytesIO(data)
    layout = read_layout(file)
    if layout and layout.is_pcm16 and layout.channels in (1, 2) and layout.rate in rates:
        _inspect(file)
        return Track(file, layout)
    return None


def _inspect(source: IO[bytes]) -> dict[str, int]:
    """Refuse what needs no decoding to be refused; return the options that this file needs."""
    source.seek(0)
    head = source.read(HEAD_BYTES)
    if not head:
        raise AudioError(AudioProblem.EMPTY)
    if is_playlist(head):
        raise AudioError(AudioProblem.PLAYLIST)
    if is_truncated(source):
        raise AudioError(AudioProblem.TRUNCATED)
    wav = read_layout(source)
    return {"ignore_length": 1} if wav and wav.length is None else {}


def _filters(rates: tuple[int, ...]) -> str:
    """Times are recounted from the samples, so that false ones can neither dodge nor trip the limit."""
    return f"aformat=s16:{'|'.join(map(str, rates))}:mono|stereo,asetpts=N/SR/TB"


async def _spool(
    sound: Any, source: IO[bytes], spool: IO[bytes], rates: tuple[int, ...], max_seconds: float, **options: Any
) -> tuple[int, str]:
    """ffmpeg's exit status and log. It gets two open files and no names."""
    os.lseek(source.fileno(), 0, os.SEEK_SET)  # `seek` may move within its buffer only
    enough = max_seconds + 1
    most_bytes = int(enough * max(rates) * 4) + 4096
    command = sound.output("pipe:1", format="wav", t=enough, fs=most_bytes, map_metadata=-1, flush_packets=0, **options)

    def refuse_early(log: str) -> None:
        is_only_sound = "Stream mapping:" in log and not _VIDEO.search(log)
        if is_only_sound and _declared_seconds(log, ("flac", "mov", "mp3", "ogg")) > enough:
            raise AudioError(AudioProblem.TOO_LONG, max_seconds)

    try:
        async with (
            asyncio.timeout(BASE_TIMEOUT + TIMEOUT_PER_SECOND * max_seconds),
            running(command, source, spool) as process,
        ):
            log = await finish(process, refuse_early)
            return await process.wait(), log
    except TimeoutError:
        raise AudioError(AudioProblem.TOO_COSTLY) from None


async def _decode_mp3(source: IO[bytes], spool: IO[bytes], rates: tuple[int, ...], max_seconds: float) -> Track | None:
    """At any complaint, None and an empty spool: `_decode` can skip damage and follow a change of format."""
    status, log = await _spool(mp3_input(_filters(rates)), source, spool, rates, max_seconds, acodec="copy")
    if status or _COMPLAINT.search(log):
        os.ftruncate(spool.fileno(), 0)
        os.lseek(spool.fileno(), 0, os.SEEK_SET)
        return None
    return _within_limits(await asyncio.to_thread(_spooled, spool), max_seconds)


async def _decode(source: IO[bytes], spool: IO[bytes], rates: tuple[int, ...], max_seconds: float) -> tuple[Track, str]:
    options = await asyncio.to_thread(_inspect, source)
    sound = ffmpeg.input("fd:", protocol_whitelist="fd", format_whitelist=_DEMUXERS, threads=1, **options)
    status, log = await _spool(sound, source, spool, rates, max_seconds, af=_filters(rates), vn=None, sn=None, dn=None)
    if _CUT_OFF.search(log):
        raise AudioError(AudioProblem.TRUNCATED)
    if status:
        raise AudioError(_problem(status, log))
    track = await asyncio.to_thread(_spooled, spool)
    if track.duration <= max_seconds and track.duration + 0.2 < _declared_seconds(log, ("flac", "mp3")) * 0.99:
        raise AudioError(AudioProblem.TRUNCATED)
    return _within_limits(track, max_seconds), log


def _spooled(spool: IO[bytes]) -> Track:
    if layout := read_layout(spool):
        return Track(spool, layout)
    raise AudioError(AudioProblem.NOT_AUDIO)


def _within_limits(track: Track, max_seconds: float) -> Track:
    if not track.frames:
        raise AudioError(AudioProblem.EMPTY)
    if track.duration > max_seconds + 0.1:  # encoders pad a recording of exactly the limit
        raise AudioError(AudioProblem.TOO_LONG, max_seconds)
    return track


def _problem(status: int, log: str) -> AudioProblem:
    if status < 0 or "Cannot allocate memory" in log:
        return AudioProblem.TOO_COSTLY
    if _VIDEO.search(log) and " Audio: " not in log:
        return AudioProblem.NO_SOUND
    return AudioProblem.NOT_AUDIO


def _container(log: str) -> str | None:
    found = re.search(r"^\[info\] Input #0, (\w+)", log, re.MULTILINE)
    return found[1] if found else None


def _declared_seconds(log: str, trusted: tuple[str, ...]) -> float:
    """The length in the header of a container that is trusted to know it, otherwise 0."""
    found = re.search(r"^\[info\]   Duration: (\d+):(\d+):([\d.]+), start: ([\d.]*)", log, re.MULTILINE)
    if not found or _container(log) not in trusted or "Estimating duration" in log:
        return 0
    hours, minutes, seconds, start = (float(part or 0) for part in found.groups())
    return hours * 3600 + minutes * 60 + seconds - start  # Ogg counts from 0 even when it starts later
