"""Collabora's WhisperLive.

It is made for microphones: it drops audio that arrives faster than it works, and never says that it is done.
So a clip goes in short pieces, and each waits until its text has settled.
"""

import asyncio
import time
import uuid
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import aiohttp

from bot.speech.contracts import Hints, OnText, Slot, Transcript
from bot.speech.errors import Failure, SpeechError
from bot.speech.glance import with_speech
from bot.speech.pieces import speech_pieces
from bot.speech.providers.adapter import Adapter
from bot.speech.providers.answers import amount, each, find, malformed
from bot.speech.providers.hints import HOTWORDS_BYTES, only_language, prompt
from bot.speech.providers.provider import Provider, Role
from bot.speech.providers.streams import broken, next_message
from bot.speech.providers.transcripts import Timed, check_size, timed, transcript
from bot.speech.text import join_text

if TYPE_CHECKING:
    from bot.audio.clip import Clip

PIECE_SECONDS = 13.5  # with its padding, one frame, and no more than the server keeps when it trims
PADDING_SECONDS = 1.5  # the server leaves anything under a second alone
SHORTEST_WORD_SECONDS = 0.3
SUSPECT_GAP_SECONDS = 2.0
QUIET_SECONDS = 2.0
STRAGGLER_SECONDS = 0.1
MAX_IDLE_PASSES = 6
_BYTES_A_SECOND = 16_000 * 4


@dataclass
class _Heard:
    """Every message repeats the last completed segments, so they are kept by their times."""

    completed: dict[tuple[float, float], Timed] = field(default_factory=dict)
    pending: list[Timed] = field(default_factory=list)
    language: str | None = None
    slowest_pass: float = 0.0

    def add(self, message: dict[str, Any]) -> None:
        self.language = find(str, message, "language") or self.language
        if "segments" in message:
            segments = each(message, "segments")
            done = timed((s for s in segments if find(bool, s, "completed")), "text")
            self.completed |= {(part.start, part.end): part for part in done}
            self.pending = timed((s for s in segments if not find(bool, s, "completed")), "text")
            check_size(self.text, len(self.completed))

    @property
    def parts(self) -> list[Timed]:
        return [*self.completed.values(), *self.pending]

    @property
    def text(self) -> str:
        return join_text(part.text for part in self.parts)

    @property
    def end(self) -> float:
        return max((part.end for part in self.parts), default=0.0)


class WhisperLive(Adapter):
    async def transcribe(self, clip: "Clip", hints: Hints, on_text: OnText) -> Transcript:
        heard, sent, is_whole = _Heard(), 0.0, True
        shifts: list[tuple[float, float]] = []  # from this time in the stream on, add that for the clip's
        async with self.socket("") as socket:
            await self._open(socket, hints)
            for piece in await _pieces(clip):
                shifts.append((sent, piece.start - clip.start - sent))
                frame = await asyncio.to_thread(_frame, piece)
                await socket.send_bytes(frame)
                self.made_progress()
                speech_end = (piece.speech[-1][1] if piece.speech else piece.end) - piece.start
                is_whole &= await _settle(socket, heard, sent + speech_end, on_text)
                sent += len(frame) / _BYTES_A_SECOND
            await socket.send_bytes(b"END_OF_AUDIO")

        def in_clip(seconds: float) -> float:
            return seconds + next((shift for since, shift in reversed(shifts) if seconds >= since), 0)

        parts = [Timed(in_clip(part.start), in_clip(part.end), part.text) for part in heard.parts]
        confidence = None if is_whole else 0.0
        return transcript(clip, hints, heard.text, parts, language=heard.language, confidence=confidence)

    async def check(self) -> None:
        """The key is judged at the handshake. Going further would make the server load a model."""
        async with self.socket(""):
            pass

    async def _open(self, socket: aiohttp.ClientWebSocketResponse, hints: Hints) -> None:
        words = prompt(hints, HOTWORDS_BYTES)
        await socket.send_json(
            {
                "uid": str(uuid.uuid4()),
                "language": only_language(hints),
                "task": "transcribe",
                "model": self.model,
                "use_vad": True,
                "same_output_threshold": 0,  # all the audio is there, so one repeat is as good as ten
                **({"hotwords": words, "initial_prompt": words} if words else {}),
            }
        )
        while (message := await _receive(socket)).get("message") != "SERVER_READY":
            if message.get("status") != "WARNING":
                raise malformed("This is not a WhisperLive server. For WhisperLiveKit, choose deepgram.")


async def _receive(socket: aiohttp.ClientWebSocketResponse) -> dict[str, Any]:
    message = await next_message(socket)
    if message is None:
        raise broken(socket)
    if message.get("status") == "WAIT":
        wait = (amount(message, "message") or 0) * 60
        raise SpeechError(Failure.RATE_LIMIT, "The server is full.", retry_after=wait or None)
    if message.get("status") == "ERROR":
        reason = find(str, message, "message") or ""
        raise SpeechError(Failure.MODEL if "model" in reason.lower() else Failure.SERVER, reason)
    if message.get("message") == "DISCONNECT":
        raise SpeechError(Failure.SERVER, "The server ended the stream at its time limit.")
    return message


async def _settle(socket: aiohttp.ClientWebSocketResponse, heard: _Heard, speech_end: float, on_text: OnText) -> bool:
    """Wait for the text of what was sent. False if it stops well short of the end of the speech."""
    reached, idle_passes, is_covered = heard.end, 0, False
    while idle_passes < MAX_IDLE_PASSES:
        began, before = time.monotonic(), heard.text
        # For audio that it finds no words in, the server sends nothing at all.
        patience = max(QUIET_SECONDS, 3 * heard.slowest_pass) if heard.slowest_pass else None
        try:
            async with asyncio.timeout(STRAGGLER_SECONDS if is_covered else patience):
                heard.add(await _receive(socket))
        except TimeoutError:
            break
        heard.slowest_pass = max(heard.slowest_pass, time.monotonic() - began, 0.001)
        if heard.text != before:
            on_text(heard.text.replace("\ufffd", ""))
        is_complete = bool(heard.completed) and not heard.pending
        is_covered = is_complete and heard.end >= speech_end - SHORTEST_WORD_SECONDS
        reached, idle_passes = max(reached, heard.end), 0 if heard.end > reached else idle_passes + 1
    return heard.end >= speech_end - SUSPECT_GAP_SECONDS


async def _pieces(clip: "Clip") -> "list[Clip]":
    if clip.duration <= PIECE_SECONDS:
        return [await with_speech(clip)]
    pieces = speech_pieces(clip.recording, start=clip.start, end=clip.end, max_seconds=PIECE_SECONDS)
    return [piece async for piece in pieces]


def _frame(piece: "Clip") -> bytes:
    return piece.samples().astype("<f4").tobytes() + bytes(int(PADDING_SECONDS * _BYTES_A_SECOND))


PROVIDER = Provider(
    "whisperlive",
    "WhisperLive",
    WhisperLive,
    {Slot.TRANSCRIPTION: Role(("small", "tiny", "base", "medium", "large-v3", "large-v3-turbo"))},
    url="required",
    key_required=False,
    versioned=False,
    schemes=("ws", "wss"),
)
