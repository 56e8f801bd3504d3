"""Stock voices on servers with OpenAI's speech route: Kokoro-FastAPI, Speaches, mlx-audio."""

import asyncio

from bot.speech.contracts import Option, Slot, SourceKind, Speech, SpeechRequest, StockVoice, Usage, VoiceAbilities
from bot.speech.language import detect_language
from bot.speech.providers.adapter import naming, wrong_source
from bot.speech.providers.answers import MAX_AUDIO_BYTES, Answer, each, options
from bot.speech.providers.openai_style import HOSTED, ROUTES, SPEECH_MODELS, OpenAIStyle
from bot.speech.providers.provider import Provider, Role

# Kokoro's voices begin with a letter for their language.
_KOKORO_LETTERS = {"en": "a", "es": "e", "fr": "f", "hi": "h", "it": "i", "ja": "j", "pt": "p", "zh": "z"}
_KOKORO_DEFAULT = "af_heart"


class OpenAISpeech(OpenAIStyle):
    async def synthesize(self, request: SpeechRequest) -> Speech:
        if not isinstance(request.voice, StockVoice):
            raise wrong_source(self.provider)
        model = await self.model_or_first(Slot.VOICE_CLONE) or "tts-1"
        voice = request.voice.voice_id or await self._default_voice(model, request)
        # Two minutes of WAV is half the size limit, but a server may speak at 48 kHz.
        audio_format = "wav" if len(request.text) <= 1000 else "mp3"
        body = {"model": model, "input": request.text, "voice": voice, "response_format": audio_format}
        # Without `stream`, Kokoro-FastAPI answers 200 before it knows whether it can speak.
        extras: dict[str, str | bool] = {} if self.host in HOSTED else {"stream": False}
        if request.direction:
            extras["instructions"] = request.direction
            if self.host not in HOSTED:
                extras["instruct"] = request.direction

        async def send(with_extras: bool) -> Answer:
            json = {**body, **extras} if with_extras else body
            return await self.call("POST", "/audio/speech", json=json, limit=MAX_AUDIO_BYTES)

        answer = await self.unless_refused("extras", naming(r"\b(stream|instruct|instructions)\b"), send)
        return Speech(answer.audio(), Usage(characters=len(request.text)), voice)

    async def models(self, slot: Slot) -> list[Option]:
        return await self.catalogue(SPEECH_MODELS)

    async def voices(self) -> list[Option]:
        answer = await self.probe("/audio/voices")
        return options(each(answer, "voices") or each(answer), "id")

    async def _default_voice(self, model: str, request: SpeechRequest) -> str:
        listed = [voice.id for voice in await self.cached("voices", self.voices)]
        if _KOKORO_DEFAULT in listed:
            language = await asyncio.to_thread(detect_language, request.text) or request.language
            letter = _KOKORO_LETTERS.get(language or "", "a")
            native = (voice for voice in listed if letter != "a" and voice.startswith(f"{letter}f_"))
            return next(native, _KOKORO_DEFAULT)
        if listed:
            return listed[0]
        return _KOKORO_DEFAULT if "kokoro" in model.lower() else "alloy"


PROVIDER = Provider(
    "openai-speech",
    "OpenAI-style speech",
    OpenAISpeech,
    {Slot.VOICE_CLONE: Role(abilities=VoiceAbilities(frozenset({SourceKind.STOCK}), direction=True))},
    url="required",
    key_required=False,
    routes=ROUTES,
)
