"""ElevenLabs through its SDK: Scribe, and stock voices."""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from bot.speech.contracts import (
    Hints,
    OnText,
    Option,
    Slot,
    SourceKind,
    Speech,
    SpeechRequest,
    StockVoice,
    Transcript,
    Usage,
    VoiceAbilities,
)
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.adapter import MAX_PAGES, Adapter, naming, wrong_source
from bot.speech.providers.answers import MAX_AUDIO_BYTES, Answer, amount, count, each, find, need, options
from bot.speech.providers.faults import Fault, FaultError
from bot.speech.providers.hints import candidate_languages, only_language, terms
from bot.speech.providers.provider import Provider, Role
from bot.speech.providers.transcripts import confidence_of, timed, transcript

if TYPE_CHECKING:
    from elevenlabs.client import AsyncElevenLabs

    from bot.audio.clip import Clip, Upload

_STABILITY = {"subtle": 0.75, "normal": 0.5, "expressive": 0.3}
_V3_STABILITY = {"subtle": 1.0, "normal": 0.5, "expressive": 0.0}  # it has only these three steps
_LACKS_PERMISSION = {"missing_permissions", "insufficient_permissions"}
_BY_CODE = {
    "authentication_error": Failure.KEY,
    "invalid_api_key": Failure.KEY,
    "voice_access_denied": Failure.VOICE,
    "model_access_denied": Failure.MODEL,
    "subscription_required": Failure.QUOTA,
}


class ElevenLabs(Adapter):
    async def transcribe(self, clip: "Clip", hints: Hints, on_text: OnText) -> Transcript:
        fields: dict[str, Any] = {"model_id": self.model, "tag_audio_events": False}
        languages = candidate_languages(hints)
        if language := only_language(hints):
            fields["language_code"] = language
        elif languages and "v3" in self.model:
            fields |= {"language_code": languages[0], "secondary_language_codes": languages[1:]}
        keyterms = [term for term in terms(hints, longest=50, banned="<>{}[]\\") if len(term.split()) <= 5]

        async def ask(with_keyterms: bool) -> Answer:
            chosen = fields | ({"keyterms": keyterms} if with_keyterms else {})

            async def send(upload: "Upload") -> Answer:
                file = (upload.filename, upload.data, upload.mime)
                return await self._privately(
                    "transcription", lambda sdk, **more: sdk.speech_to_text.convert(file=file, **chosen, **more)
                )

            return await self.send_audio(clip, send)

        has_keyterms = keyterms and "v1" not in self.model
        asked = self.unless_refused("keyterms", naming("keyterm"), ask) if has_keyterms else ask(False)
        answer = (await asked).json()
        words = [word for word in each(answer, "words") if find(str, word, "type") == "word"]
        return transcript(
            clip,
            hints,
            need(str, answer, "text"),
            timed(words, "text"),
            language=find(str, answer, "language_code"),
            confidence=confidence_of(words, "logprob"),
            usage=Usage(seconds=amount(answer, "audio_duration_secs") or clip.duration),
        )

    async def synthesize(self, request: SpeechRequest) -> Speech:
        if not isinstance(request.voice, StockVoice):
            raise wrong_source(self.provider)
        voice = await self._voice(request.voice.voice_id)
        fields: dict[str, Any] = {"text": request.text, "model_id": self.model, "output_format": "mp3_44100_128"}
        if request.expressiveness:
            steps = _V3_STABILITY if "v3" in self.model else _STABILITY
            fields["voice_settings"] = {"stability": steps[request.expressiveness]}
        # The SDK puts the id into the path as it is.
        voice_id = quote(voice.id, safe="").replace(".", "_")
        answer = await self._privately(
            "speech", lambda sdk, **more: anext(sdk.text_to_speech.convert(voice_id, **fields, **more))
        )
        characters = count(answer.headers.get("character-cost")) or len(request.text)
        return Speech(answer.audio(), Usage(characters=characters), voice.name or None)

    async def models(self, slot: Slot) -> list[Option]:
        if slot is Slot.TRANSCRIPTION:
            return []
        try:
            listed = each((await self._send(lambda sdk, **more: sdk.models.list(**more))).json())
        except FaultError as error:
            if error.fault.codes & _LACKS_PERMISSION:
                return []
            raise
        return options([model for model in listed if find(bool, model, "can_do_text_to_speech")], "model_id")

    async def voices(self) -> list[Option]:
        listed: list[Any] = []
        token = None
        for _ in range(MAX_PAGES):
            page = await self._voices_page(100, token)
            listed += need(list, page, "voices")
            token = find(str, page, "next_page_token")
            if not (find(bool, page, "has_more") and token):
                break
        return options(listed, "voice_id")

    async def check(self) -> None:
        try:
            await self._voices_page(1, None)
        except FaultError as error:
            if not error.fault.codes & _LACKS_PERMISSION:  # a restricted key is still a key
                raise

    def classify(self, fault: Fault) -> Failure:
        if fault.failure is Failure.QUOTA:
            return Failure.QUOTA
        return next((failure for code, failure in _BY_CODE.items() if code in fault.codes), fault.failure)

    async def _voices_page(self, size: int, token: str | None) -> Any:
        answer = await self._send(lambda sdk, **more: sdk.voices.search(page_size=size, next_page_token=token, **more))
        return answer.json()

    async def _voice(self, voice_id: str | None) -> Option:
        if voice_id:
            return next((v for v in self.recall("voices") or () if v.id == voice_id), Option(voice_id, ""))
        if listed := await self.cached("voices", self.voices):
            return listed[0]
        raise SpeechError(Failure.VOICE, "The account has no voices. Add one in the voice library.")

    async def _privately(self, product: str, call: Callable[..., Awaitable[Any]]) -> Answer:
        """Zero retention is for enterprise accounts. Others have it ignored or refused."""

        def is_refused(error: FaultError) -> bool:
            return error.fault.status < 429 and (
                error.fault.status == 403 or error.fault.says("zrm|zero.retention|enable_logging|enterprise")
            )

        return await self.unless_refused(
            f"zero retention of {product}",
            is_refused,
            lambda private: self._send(functools.partial(call, enable_logging=False if private else None)),
        )

    async def _send(self, call: Callable[..., Awaitable[Any]]) -> Answer:
        """The SDK writes the request and our session carries it, with the rules of every other call."""
        sdk_class = await asyncio.to_thread(_load_sdk)
        import httpx

        async def carry(request: httpx.Request) -> httpx.Response:
            headers = {k: v for k, v in request.headers.items() if k not in ("accept-encoding", "host")}
            answer = await self.request(
                request.method, str(request.url), headers=headers, data=request.content or None, limit=MAX_AUDIO_BYTES
            )
            raise _Answered(answer)

        async with httpx.AsyncClient(transport=httpx.MockTransport(carry), trust_env=False) as client:
            try:
                sdk = sdk_class(api_key=self.key, base_url=self.base.rstrip("/"), httpx_client=client)
                await call(sdk, request_options={"max_retries": 0})
            except _Answered as answered:
                return answered.answer
        raise AssertionError("The SDK sent nothing.")


class _Answered(Exception):
    """Takes the answer past the SDK, which would build a model of every word on the event loop."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer


@functools.cache
def _load_sdk() -> "type[AsyncElevenLabs]":
    """Takes seconds, so it runs in a thread. The SDK imports each of its parts on first use."""
    import httpx
    from elevenlabs.client import AsyncElevenLabs

    sdk = AsyncElevenLabs(api_key="", httpx_client=httpx.AsyncClient(transport=httpx.AsyncBaseTransport()))
    for part in ("speech_to_text", "text_to_speech", "voices", "models"):
        getattr(sdk, part)
    return AsyncElevenLabs


PROVIDER = Provider(
    "elevenlabs",
    "ElevenLabs",
    ElevenLabs,
    {
        Slot.TRANSCRIPTION: Role(("scribe_v2", "scribe_v3", "scribe_v2_medical", "scribe_v1"), "scribe"),
        Slot.VOICE_CLONE: Role(
            ("eleven_v3", "eleven_v4", "eleven_v4_turbo", "eleven_multilingual_v2", "eleven_flash_v2_5"),
            "eleven",
            VoiceAbilities(frozenset({SourceKind.STOCK}), expressiveness=True),
            tags_pattern="eleven_v[3-9]",
        ),
    },
    base="https://api.elevenlabs.io",
)
