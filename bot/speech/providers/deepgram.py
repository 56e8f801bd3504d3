"""Deepgram's `/v1/listen`: a file over HTTP, or a stream for ws(s):// URLs and WhisperLiveKit."""

import asyncio
import re
from contextlib import suppress
from statistics import fmean
from typing import TYPE_CHECKING, Any

import aiohttp

from bot.audio.wav import to_pcm
from bot.speech.contracts import Hints, OnText, Slot, Transcript, Usage
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.adapter import Adapter, naming
from bot.speech.providers.answers import amount, each, find, need, number
from bot.speech.providers.faults import Fault, FaultError
from bot.speech.providers.hints import candidate_languages, only_language, terms
from bot.speech.providers.provider import Provider, Role
from bot.speech.providers.streams import broken, next_message
from bot.speech.providers.transcripts import check_size, timed, transcript
from bot.speech.text import join_text

if TYPE_CHECKING:
    from bot.audio.clip import Clip, Upload

Params = list[tuple[str, str]]
_HOST = "api.deepgram.com"
_MULTILINGUAL = {"de", "en", "es", "fr", "hi", "it", "ja", "nl", "pt", "ru"}
_KEYTERM_BYTES = 1000  # 500 tokens are allowed
_PCM = [("encoding", "linear16"), ("sample_rate", "16000"), ("channels", "1"), ("interim_results", "true")]
_FRAME_BYTES = 32_000


class Deepgram(Adapter):
    async def transcribe(self, clip: "Clip", hints: Hints, on_text: OnText) -> Transcript:
        if not self.base.startswith("ws") and not self.recall("streams only"):
            try:
                return await self._send_file(clip, hints)
            except FaultError as error:
                if self._is_hosted or not error.fault.is_missing_route:
                    raise
        heard = await self._stream(clip, hints, on_text)
        self.remember("streams only")
        return heard

    async def check(self) -> None:
        if self._is_hosted:
            url = re.sub("^ws", "http", self.base) + "/auth/token"
            await self.request("GET", url, headers=await self.credentials())
            return
        try:
            async with self.socket("/listen", _PCM):
                pass
        except FaultError as error:
            if self.base.startswith("ws") or error.failure is not Failure.REJECTED:
                raise

    async def credentials(self) -> dict[str, str]:
        if self._is_hosted and not self.key:
            raise SpeechError(Failure.KEY, "Deepgram needs a key.")
        return {"Authorization": f"Token {self.key}"} if self.key else {}

    def classify(self, fault: Fault) -> Failure:
        return Failure.MODEL if fault.status == 403 and fault.says(r"\bmodel\b") else fault.failure

    @property
    def _is_hosted(self) -> bool:
        return (self.host or "").endswith(".deepgram.com")

    def _params(self, hints: Hints, *, streaming: bool, with_terms: bool = True) -> Params:
        is_nova_3 = self.model.startswith("nova-3")
        params = [("model", self.model), ("smart_format", "true"), ("mip_opt_out", "true")]
        languages = candidate_languages(hints)
        if language := only_language(hints):
            params.append(("language", language))
        elif self._is_hosted and is_nova_3 and (streaming or (languages and set(languages) <= _MULTILINGUAL)):
            params += [("language", "multi"), *(("language_hint", c) for c in languages if c in _MULTILINGUAL)]
        elif not streaming:
            params.append(("detect_language", "true"))
        # A colon would be read as a weight.
        words = terms(hints, total_bytes=_KEYTERM_BYTES, banned=",:") if with_terms else []
        return params + [("keyterm" if is_nova_3 else "keywords", word) for word in words]

    async def _send_file(self, clip: "Clip", hints: Hints) -> Transcript:
        async def ask(with_terms: bool) -> Any:
            params = self._params(hints, streaming=False, with_terms=with_terms)

            async def send(upload: "Upload") -> Any:
                headers = {"Content-Type": upload.mime}
                return (await self.call("POST", "/listen", params=params, data=upload.data, headers=headers)).json()

            return await self.send_audio(clip, send)

        refuses = naming("keyterm|keyword")
        answer = await (self.unless_refused("keyterms", refuses, ask) if hints.vocabulary else ask(False))
        channel = need(dict, answer, "results", "channels", 0)
        best = need(dict, channel, "alternatives", 0)
        return transcript(
            clip,
            hints,
            need(str, best, "transcript"),
            timed(each(best, "words"), "punctuated_word", "word"),
            language=find(str, channel, "detected_language") or find(str, best, "languages", 0),
            confidence=number(best, "confidence"),
            usage=Usage(seconds=amount(answer, "metadata", "duration") or clip.duration),
        )

    async def _stream(self, clip: "Clip", hints: Hints, on_text: OnText) -> Transcript:
        async with self.socket("/listen", self._params(hints, streaming=True) + _PCM) as socket:
            pcm = await asyncio.to_thread(lambda: to_pcm(clip.samples()))
            sending = asyncio.create_task(_send_pcm(socket, pcm))
            try:
                text, finals = await self._listen(socket, clip, on_text)
                if not (sending.done() and sending.result()):
                    raise broken(socket)
            finally:
                sending.cancel()
        words = timed((word for final in finals for word in each(final, "words")), "punctuated_word", "word")
        # WhisperLiveKit has no confidence and writes 0.
        scores = [min(score, 1) for final in finals if (score := amount(final, "confidence"))]
        language = find(str, finals, 0, "languages", 0)
        return transcript(clip, hints, text, words, language=language, confidence=fmean(scores) if scores else None)

    async def _listen(
        self, socket: aiohttp.ClientWebSocketResponse, clip: "Clip", on_text: OnText
    ) -> tuple[str, list[Any]]:
        text, finals, reached, kind, is_summarised = "", [], 0.0, None, False
        while (message := await next_message(socket)) is not None:
            # WhisperLiveKit also opens with Metadata.
            is_summarised = kind is not None and message.get("type") == "Metadata"
            kind = find(str, message, "type") or ""
            if kind == "Error":
                raise SpeechError(Failure.SERVER, find(str, message, "description") or "")
            if kind != "Results":
                continue
            best = need(dict, message, "channel", "alternatives", 0)
            words = need(str, best, "transcript")
            if not find(bool, message, "is_final"):
                words = words.replace("\ufffd", "")  # half of a character that is still being decoded
            if words.strip():
                shown = join_text((text, words))
                if find(bool, message, "is_final"):
                    text = shown
                    finals.append(best)
                check_size(shown, len(finals))
                on_text(shown)
            position = int(min((amount(message, "start") or 0) + (amount(message, "duration") or 0), clip.duration))
            # Only final text counts: WhisperLiveKit stamps its first guess with the end of the audio.
            if find(bool, message, "is_final") and position > reached:
                reached = position
                self.made_progress()
        if not (socket.close_code == 1000 and kind == "Metadata") and not is_summarised:
            raise broken(socket)
        return text, finals


async def _send_pcm(socket: aiohttp.ClientWebSocketResponse, pcm: bytes) -> bool:
    """Whether all of it went out. When it did not, the reading side knows why."""
    with suppress(aiohttp.ClientError, OSError):
        for start in range(0, len(pcm), _FRAME_BYTES):
            await socket.send_bytes(pcm[start : start + _FRAME_BYTES])
        await socket.send_json({"type": "CloseStream"})
        return True
    return False


PROVIDER = Provider(
    "deepgram",
    "Deepgram",
    Deepgram,
    {Slot.TRANSCRIPTION: Role(("nova-3", "nova-3-medical", "nova-2", "whisper-large"))},
    url="optional",
    key_required=False,
    base=f"https://{_HOST}/v1",
    routes=("/listen",),
    schemes=("http", "https", "ws", "wss"),
)
