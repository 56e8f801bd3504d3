"""OpenRouter: transcription, cloning with Fish Audio, and design with Seed Audio."""

import asyncio
import base64
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import aiohttp

from bot.speech.contracts import (
    ClonedVoice,
    DesignedVoice,
    Hints,
    OnText,
    Option,
    Slot,
    SourceKind,
    Speech,
    SpeechRequest,
    Transcript,
    Usage,
    VoiceAbilities,
)
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.adapter import Adapter, naming, wrong_source
from bot.speech.providers.answers import (
    MAX_AUDIO_BYTES,
    MAX_JSON_BYTES,
    Answer,
    amount,
    count,
    each,
    find,
    need,
    options,
)
from bot.speech.providers.faults import Fault, FaultError
from bot.speech.providers.hints import only_language, prompt, terms
from bot.speech.providers.openai_style import usage_of
from bot.speech.providers.provider import Provider, Role
from bot.speech.providers.transcripts import transcript

if TYPE_CHECKING:
    from bot.audio.clip import Clip, Upload

MAX_SEED_SCRIPT = 1100  # about the 120 seconds that Seed can speak
MAX_SEED_PROMPT = 2048
MAX_REFERENCE_MIB = 15
COST_SECONDS = 2
_SEED = "seed-audio"


class OpenRouter(Adapter):
    async def transcribe(self, clip: "Clip", hints: Hints, on_text: OnText) -> Transcript:
        fields = {"model": self.model, "language": only_language(hints), "prompt": prompt(hints)}

        async def send(upload: "Upload", keyterms: list[str]) -> Answer:
            audio = {"data": base64.b64encode(upload.data).decode(), "format": upload.format}
            body = {**fields, "input_audio": audio, "keyterms": keyterms}
            return await post_privately(self, "/audio/transcriptions", {k: v for k, v in body.items() if v})

        async def ask(with_keyterms: bool) -> Answer:
            keyterms = terms(hints, longest=50) if with_keyterms else []
            return await self.send_audio(clip, lambda upload: send(upload, keyterms))

        asked = self.unless_refused("keyterms", naming("key.?term"), ask) if hints.vocabulary else ask(False)
        answer = json_or_error(self, await asked)
        text, language = need(str, answer, "text"), find(str, answer, "language")
        return transcript(clip, hints, text, language=language, usage=usage_of(answer, clip.duration))

    async def synthesize(self, request: SpeechRequest) -> Speech:
        match request.voice:
            case DesignedVoice() as voice:
                fields = _design(request, voice)
            case ClonedVoice() as voice:
                fields = _clone(request, voice)
            case _:
                raise wrong_source(self.provider)
        body = {"model": self.model, "response_format": "mp3", **fields}
        answer = await post_privately(self, "/audio/speech", body, MAX_AUDIO_BYTES)
        audio = answer.audio()
        return Speech(audio, Usage(characters=len(request.text), cost_usd=await self._cost(answer)))

    async def models(self, slot: Slot) -> list[Option]:
        modality = "transcription" if slot is Slot.TRANSCRIPTION else "speech"
        answer = await self.call("GET", "/models", params={"output_modalities": modality})
        listed = options(need(list, answer.json(), "data"), "id")
        if slot is Slot.VOICE_CLONE:
            clones = await asyncio.gather(*(self._clones(model.id) for model in listed))
            return [model for model, does in zip(listed, clones, strict=True) if does]
        # Nothing in the catalogue marks voice design.
        return [model for model in listed if slot is Slot.TRANSCRIPTION or _SEED in model.id]

    async def check(self) -> None:
        await self.call("GET", "/key")

    def classify(self, fault: Fault) -> Failure:
        is_too_long = fault.status == 400 and fault.says(r"120 ?s|duration.{0,40}exceed|too long")
        return Failure.TOO_LONG if is_too_long and _SEED in self.model else classify(fault)

    async def _clones(self, model: str) -> bool:
        answer = await self.probe(f"/models/{quote(model, safe='/:')}/endpoints")
        return any(find(bool, entry, "supports_voice_cloning") for entry in each(answer, "data", "endpoints"))

    async def _cost(self, answer: Answer) -> float | None:
        """The audio is paid for, so nothing that happens here may lose it."""
        if generation := answer.headers.get("x-generation-id"):
            self.deadline.reschedule(None)
            with suppress(SpeechError, aiohttp.ClientError, OSError):
                async with asyncio.timeout(COST_SECONDS):
                    record = await self.call("GET", "/generation", params={"id": generation})
                return amount(record.json(), "data", "total_cost")
        return None


def classify(fault: Fault) -> Failure:
    if "openrouter_in_flight_budget" in fault.codes:
        return Failure.RATE_LIMIT
    if any(code.startswith("openrouter_") for code in fault.codes) and fault.status in (402, 403):
        return Failure.QUOTA
    if fault.status == 403 and fault.says("flagged|moderation"):
        return Failure.REFUSAL
    if fault.status == 404 and fault.says("no endpoints"):
        return Failure.MODEL
    return fault.failure


async def post_privately(adapter: Adapter, path: str, body: dict[str, Any], limit: int = MAX_JSON_BYTES) -> Answer:
    """Ask for an upstream that collects no data. For a model that has none, the account's policy decides."""

    async def send(privately: bool) -> Answer:
        privacy = {"provider": {"data_collection": "deny"}} if privately else {}
        return await adapter.call("POST", path, json=body | privacy, limit=limit)

    def has_none(error: FaultError) -> bool:
        return error.fault.status in (400, 404) and error.fault.says("data.(policy|collection)")

    return await adapter.unless_refused("data_collection", has_none, send)


def json_or_error(adapter: Adapter, answer: Answer) -> Any:
    """An upstream that fails after the headers went out is reported with status 200."""
    data = answer.json()
    if find(object, data, "error"):
        raise adapter.error(Fault.read(count(data, "error", "code") or 502, answer.headers, answer.body))
    return data


def _design(request: SpeechRequest, voice: DesignedVoice) -> dict[str, Any]:
    """Seed acts out a prompt, where only the script may be in double quotes."""
    description, direction, script = (
        text.translate(str.maketrans('"“”', "'''"))
        for text in (voice.description, request.direction or "", request.text)
    )
    scene = f'Speaker ({description}) says{f", {direction}" if direction else ""}: "{script}"'
    if len(script) > MAX_SEED_SCRIPT:
        raise SpeechError(Failure.TOO_LONG, f"This model takes {MAX_SEED_SCRIPT:,} characters of script.")
    if len(scene) > MAX_SEED_PROMPT:
        room = MAX_SEED_PROMPT - (len(scene) - len(description + direction + script))
        raise SpeechError(
            Failure.TOO_LONG, f"This model takes {room:,} characters of script, description and direction."
        )
    return {"input": scene}


def _clone(request: SpeechRequest, voice: ClonedVoice) -> dict[str, Any]:
    if len(voice.wav) > MAX_REFERENCE_MIB * 2**20:
        raise SpeechError(Failure.TOO_LONG, f"This model takes a sample of up to {MAX_REFERENCE_MIB} MiB.")
    sample = f"data:audio/wav;base64,{base64.b64encode(voice.wav).decode()}"
    references: list[dict[str, Any]] = [{"type": "input_audio", "input_audio": {"data": sample}}]
    if voice.transcript:
        references.append({"type": "text", "text": voice.transcript})
    direction = {"instructions": request.direction} if request.direction else {}
    return {"input": request.text, "input_references": references, **direction}


PROVIDER = Provider(
    "openrouter",
    "OpenRouter",
    OpenRouter,
    {
        Slot.TRANSCRIPTION: Role(("openai/whisper-large-v3", "google/chirp-3"), "transcri|asr|stt"),
        Slot.VOICE_DESIGN: Role(
            ("bytedance-seed/seed-audio-1-0",), _SEED, VoiceAbilities(frozenset({SourceKind.DESIGN}), direction=True)
        ),
        Slot.VOICE_CLONE: Role(
            ("fish-audio/s2.1-pro", "fish-audio/s2.1-pro-free:free"),
            "fish-audio|tts",
            VoiceAbilities(frozenset({SourceKind.CLONE}), direction=True),
            tags_pattern="fish-audio/s[2-9]",
        ),
    },
    base="https://openrouter.ai/api/v1",
)
