"""Transcription on this machine: Parakeet first, and Whisper where Parakeet is in doubt."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import replace

from bot.audio.clip import Clip
from bot.audio.decode import Recording
from bot.errors import SetupError
from bot.settings import Settings
from bot.speech.contracts import Hints, OnText, Segment, Transcript, Usage
from bot.speech.errors import Failure, SpeechError
from bot.speech.language import language_odds, writing_system
from bot.speech.local import vad
from bot.speech.local.gaps import without_gaps
from bot.speech.local.heard import UNSPACED, Heard, Verdict
from bot.speech.local.host import Engine, EngineHost
from bot.speech.local.parakeet import model as parakeet
from bot.speech.local.routing import Draft, skips_parakeet
from bot.speech.local.trimmed import Trimmed
from bot.speech.local.whisper import model as whisper
from bot.speech.pieces import speech_pieces

log = logging.getLogger(__name__)

PIECE_SECONDS = 28.0
_LANE = "recognition"
_MOST_AT_ONCE = 4
_FETCH_AGAIN_SECONDS = 60


class BuiltinTranscriber:
    PIECE_SECONDS = PIECE_SECONDS

    def __init__(self, host: EngineHost, settings: Settings) -> None:
        self._host = host
        self._repository = settings.whisper_model
        self._parakeet_folder = settings.model_dir / parakeet.FOLDER
        self._whisper_folder = settings.model_dir / whisper.folder_name(self._repository)
        at_once = min(host.threads, _MOST_AT_ONCE)
        megabytes = parakeet.RESIDENT_MB + at_once * parakeet.PIECE_MB
        self._parakeet = Engine(
            f"{__package__}.parakeet.engine:Parakeet", (self._parakeet_folder,), megabytes, _LANE, at_once
        )
        self._whisper = Engine(
            f"{__package__}.whisper.engine:Whisper", (self._whisper_folder,), whisper.RESIDENT_MB, _LANE
        )
        self._begun: dict[Clip, asyncio.Task[tuple[Trimmed, Heard | None]]] = {}
        self._unavailable = (0.0, "")  # until when Whisper is not fetched again, and why

    async def prepare(self) -> None:
        """Downloads and builds Parakeet unless that is done. Raises `SetupError`."""
        builder = f"{__package__}.parakeet.build:build"
        await self._host.prepare(self._parakeet_folder, builder, disk_mb=parakeet.PREPARATION_DISK_MB)

    def start_loading(self) -> None:
        """Returns at once, and downloads nothing."""
        if self._parakeet_folder.is_dir():
            self._host.start_loading(self._parakeet)

    async def warm(self) -> None:
        """Loads all that an ordinary note needs."""
        await self.prepare()
        await asyncio.gather(self._host.load(self._parakeet), asyncio.to_thread(_load_detectors))

    async def pieces(self, recording: Recording, hints: Hints, start: float = 0) -> AsyncGenerator[Clip]:
        """As `speech_pieces`, but Parakeet is already at work on each piece, and on the next few.

        Pieces side by side leave no core idle while one is decoded, searched for speech or spelled out.
        """
        ahead: deque[Clip] = deque()
        try:
            async for piece in speech_pieces(recording, start=start, max_seconds=PIECE_SECONDS):
                ahead.append(piece)
                self._begun[piece] = asyncio.create_task(self._listen(piece, hints))
                if len(ahead) == self._parakeet.at_once:
                    yield ahead[0]
                    self._abandon(ahead.popleft())
            while ahead:
                yield ahead[0]
                self._abandon(ahead.popleft())
        finally:
            for piece in ahead:
                self._abandon(piece)

    async def transcribe(self, clip: Clip, hints: Hints, on_text: OnText) -> Transcript:
        segments: list[Segment] = []
        languages: Counter[str] = Counter()
        text, doubtful = "", 0
        async for piece in _pieces(clip):
            trimmed, verdict = await self._recognise(piece, hints)
            if not verdict.language:
                continue
            languages[verdict.language] += verdict.heard.tokens
            doubtful += verdict.heard.tokens * verdict.uncertain
            segments += trimmed.segments(verdict.heard)
            text += ("" if verdict.language in UNSPACED else " ") + verdict.heard.text
            on_text(text.strip())
            hints = replace(hints, likely=verdict.language)
        language = max(languages, key=languages.__getitem__, default=None)
        return Transcript(tuple(segments), language, doubtful > languages.total() / 4, Usage(clip.duration))

    def _abandon(self, piece: Clip) -> None:
        if (task := self._begun.pop(piece, None)) and not task.cancel() and not task.cancelled():
            task.exception()  # nobody asked for this piece, so its failure concerns nobody

    async def _listen(self, piece: Clip, hints: Hints) -> tuple[Trimmed, Heard | None]:
        """The work that does not depend on the language of earlier pieces."""
        trimmed = await asyncio.to_thread(Trimmed, piece)
        if skips_parakeet(hints):
            return trimmed, None
        await self.prepare()
        return trimmed, await without_gaps(
            lambda samples: self._host.call(self._parakeet, "recognise", samples, hints.vocabulary), trimmed.samples
        )

    async def _recognise(self, piece: Clip, hints: Hints) -> tuple[Trimmed, Verdict]:
        begun, draft = self._begun.pop(piece, None), None
        try:
            trimmed, heard = await (begun or self._listen(piece, hints))
            if heard:
                draft = await asyncio.to_thread(_draft, heard, trimmed.speech_seconds, hints)
                if draft.is_trusted or (draft.is_fair and not self._whisper_folder.is_dir()):
                    return trimmed, Verdict(draft.heard, draft.language, draft.is_uncertain)
            await self._prepare_whisper()
        except SetupError as error:
            if draft and draft.is_better_than_nothing:
                return trimmed, Verdict(draft.heard, draft.language, uncertain=True)
            raise SpeechError(Failure.MODEL, str(error)) from None
        return trimmed, await self._host.call(self._whisper, "recognise", trimmed.samples, trimmed.pauses, hints, draft)

    async def _prepare_whisper(self) -> None:
        until, reason = self._unavailable
        if time.monotonic() < until:
            raise SetupError(reason)
        try:
            await self._host.prepare(
                self._whisper_folder,
                f"{__package__}.whisper.build:build",
                self._repository,
                disk_mb=whisper.PREPARATION_DISK_MB,
                memory_mb=whisper.PREPARATION_MB,
            )
        except SetupError as error:
            log.warning("Whisper is not available: %s", error)
            self._unavailable = (time.monotonic() + _FETCH_AGAIN_SECONDS, str(error))
            raise


async def _pieces(clip: Clip) -> AsyncIterator[Clip]:
    if clip.speech and clip.duration <= PIECE_SECONDS + 0.01:
        yield clip
        return
    async for piece in speech_pieces(clip.recording, start=clip.start, end=clip.end, max_seconds=PIECE_SECONDS):
        yield piece


def _draft(heard: Heard, speech_seconds: float, hints: Hints) -> Draft:
    odds = language_odds(heard.text, parakeet.LANGUAGES) if heard.text else {}
    return Draft(heard, speech_seconds, odds, writing_system(heard.text), hints)


def _load_detectors() -> None:
    vad.model()
    language_odds("ready", parakeet.LANGUAGES)
