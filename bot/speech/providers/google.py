"""What Gemini and Vertex share: errors, stored voices and language tags."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from babel.core import get_global

from bot.speech.contracts import (
    DesignedVoice,
    Hints,
    Slot,
    SourceKind,
    Speech,
    SpeechRequest,
    StoredVoice,
    VoiceAbilities,
)
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.adapter import MAX_PAGES, Adapter, wrong_source
from bot.speech.providers.answers import MAX_JSON_WITH_AUDIO_BYTES, each, find, malformed, need
from bot.speech.providers.faults import Fault, FaultError
from bot.speech.providers.hints import candidate_languages
from bot.speech.providers.provider import Role

ROLES = {
    Slot.TRANSCRIPTION: Role(("gemini-3.5-transcribe", "gemini-transcribe-1"), "transcribe"),
    Slot.VOICE_DESIGN: Role(
        ("gemini-3.8-flash-tts", "gemini-3.8-flash-lite-tts"),
        "tts",
        VoiceAbilities(frozenset({SourceKind.DESIGN}), direction=True),
    ),
}
REFUSALS = {"prohibited_content", "safety", "blocklist", "spii", "recitation", "language", "content_blocked"}
_GONE = (404, 410)


class Google(Adapter):
    voice_type: str

    async def speak(self, request: SpeechRequest, voice_id: str) -> Speech:
        raise NotImplementedError

    async def synthesize(self, request: SpeechRequest) -> Speech:
        if not isinstance(request.voice, DesignedVoice) or not request.voice.stored_id:
            raise wrong_source(self.provider)
        try:
            return await self.speak(request, request.voice.stored_id)
        except FaultError as error:
            # A missing model is a 404 too, and making the voice again would leave the old one behind.
            if error.fault.status in _GONE or error.failure is Failure.VOICE:
                exists = await self.exists(request.voice.stored_id)
                raise FaultError(Failure.MODEL if exists else Failure.VOICE, error.fault) from None
            raise

    async def create(self, description: str, label: str) -> StoredVoice:
        voice = {"type": self.voice_type, "display_name": label, "prompted": {"input": description}}
        body = {"store": True, "voice": voice}
        answer = await self.call("POST", "/voices", json=body, limit=MAX_JSON_WITH_AUDIO_BYTES)
        created = answer.json()
        if not find(str, created, "id"):
            raise self.unfinished(answer.body)
        return _stored_voice(created, label)

    async def exists(self, voice_id: str) -> bool:
        return await self._call_voice("GET", voice_id)

    async def delete(self, voice_id: str) -> None:
        await self._call_voice("DELETE", voice_id)

    async def stored(self) -> list[StoredVoice]:
        voices: list[StoredVoice] = []
        params = {"type": self.voice_type, "page_size": "50"}
        for _ in range(MAX_PAGES):
            page = (await self.call("GET", "/voices", params=params, limit=MAX_JSON_WITH_AUDIO_BYTES)).json()
            voices += [_stored_voice(voice) for voice in each(need(dict, page), "voices")]
            if not (token := _either(page, "next_page_token", "nextPageToken")):
                return voices
            params["page_token"] = token
        raise malformed("The list of voices does not end.")

    async def check(self) -> None:
        await self.call("GET", "/voices", params={"page_size": "1"}, limit=MAX_JSON_WITH_AUDIO_BYTES)

    def classify(self, fault: Fault) -> Failure:
        if fault.codes & REFUSALS or fault.says(r"(?-i:\b(PROHIBITED_CONTENT|SAFETY|BLOCKLIST)\b)"):
            return Failure.REFUSAL
        if fault.codes & {"api_key_invalid", "invalid_grant", "invalid_client", "unauthorized_client"}:
            return Failure.KEY
        if fault.codes & {"failed_precondition", "billing_disabled"}:
            return Failure.QUOTA
        if "resource_exhausted" in fault.codes and fault.says("per.?day|daily|billing|voices"):
            return Failure.RATE_LIMIT if fault.says("per.?minute|retry in [0-9.]+m?s") else Failure.QUOTA
        return fault.failure

    def unfinished(self, body: bytes) -> SpeechError:
        """Google also reports failures, refusals among them, with status 200."""
        fault = Fault.read(200, {}, body)
        if self.classify(fault) is not Failure.REJECTED:
            return self.error(fault)
        is_outage = fault.codes & {"api_error", "service_unavailable", "deadline_exceeded"}
        return FaultError(Failure.SERVER if is_outage else Failure.MALFORMED, fault)

    async def _call_voice(self, method: str, voice_id: str) -> bool:
        if not voice_id.strip("."):  # it would address the whole collection
            return False
        try:
            await self.call(method, f"/voices/{quote(voice_id, safe='')}", limit=MAX_JSON_WITH_AUDIO_BYTES)
        except FaultError as error:
            if error.fault.status in _GONE:
                return False
            raise
        return True


def language_tags(hints: Hints) -> list[str]:
    """Google's hints name a region, so each language gets its likeliest."""
    likely = get_global("likely_subtags")
    return [
        f"{code}-{likely[code].rpartition('_')[2]}" if code in likely else code for code in candidate_languages(hints)
    ]


def _either(data: Any, *names: str) -> str:
    return next(filter(None, (find(str, data, name) for name in names)), "")


def _stored_voice(voice: Any, label: str = "") -> StoredVoice:
    expires_at = None
    with suppress(ValueError):
        expires_at = datetime.fromisoformat(_either(voice, "expire_time", "expireTime"))
        expires_at = expires_at.replace(tzinfo=expires_at.tzinfo or UTC)
    return StoredVoice(need(str, voice, "id"), _either(voice, "display_name", "displayName") or label, expires_at)
