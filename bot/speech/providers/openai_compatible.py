"""Transcription on OpenAI, Groq, and servers such as Speaches, whisper.cpp and mlx-audio."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import aiohttp

from bot.speech.contracts import Hints, OnText, Option, Slot, Transcript
from bot.speech.providers.adapter import naming
from bot.speech.providers.answers import Answer, each, find, need
from bot.speech.providers.faults import FaultError
from bot.speech.providers.hints import HOTWORDS_BYTES, candidate_languages, only_language, prompt, terms
from bot.speech.providers.openai_style import HOSTED, ROUTES, TRANSCRIPTION_MODELS, OpenAIStyle, usage_of
from bot.speech.providers.provider import Provider, Role
from bot.speech.providers.transcripts import confidence_of, timed, transcript

if TYPE_CHECKING:
    from bot.audio.clip import Clip, Upload

Fields = list[tuple[str, str]]
_ROUTE = "/audio/transcriptions"
_WHISPER_CPP_ROUTE = "/inference"


class OpenAICompatible(OpenAIStyle):
    async def transcribe(self, clip: "Clip", hints: Hints, on_text: OnText) -> Transcript:
        answer = (await self._ask(clip, hints)).json()
        segments = each(answer, "segments")
        return transcript(
            clip,
            hints,
            need(str, answer, "text"),
            timed(segments, "text"),
            language=find(str, answer, "language") or find(str, answer, "languages", 0, "code"),
            confidence=confidence_of(segments, "avg_logprob"),
            usage=usage_of(answer, clip.duration),
        )

    async def models(self, slot: Slot) -> list[Option]:
        return await self.catalogue(TRANSCRIPTION_MODELS)

    async def _ask(self, clip: "Clip", hints: Hints) -> Answer:
        """whisper.cpp has its own route, no Opus, and assumes English. It shows itself by how it answers."""
        if (self.typed_url or "").lower().endswith(_WHISPER_CPP_ROUTE):
            return await self._ask_whisper_cpp(self.base + _WHISPER_CPP_ROUTE, clip, hints)
        if known := self.recall("whisper.cpp"):
            return await self._ask_whisper_cpp(known, clip, hints)
        url = self.base + _ROUTE
        try:
            answer = await self._ask_openai(clip, hints)
            if not _is_whisper_cpp(answer.headers) or only_language(hints):
                return answer
        except FaultError as error:
            if error.fault.is_missing_route and self.host not in HOSTED:
                url = self.base.removesuffix("/v1") + _WHISPER_CPP_ROUTE
            elif not _is_whisper_cpp(error.fault.headers) or error.fault.status != 400:
                raise
        answer = await self._ask_whisper_cpp(url, clip, hints)
        self.remember("whisper.cpp", url)
        return answer

    async def _ask_whisper_cpp(self, url: str, clip: "Clip", hints: Hints) -> Answer:
        fields = [("response_format", "json"), ("language", only_language(hints) or "auto"), ("prompt", prompt(hints))]
        return await self._post(url, await clip.upload(accepts=("wav",)), fields)

    async def _ask_openai(self, clip: "Clip", hints: Hints) -> Answer:
        plain, extras = self._fields(await self._model(), hints)

        async def send(with_extras: bool) -> Answer:
            fields = list({**dict(plain), **extras}.items()) if with_extras else plain
            return await self.send_audio(clip, lambda upload: self._post(self.base + _ROUTE, upload, fields))

        if not extras:
            return await send(False)
        return await self.unless_refused("extras", naming("verbose_json|response.format|hotwords"), send)

    async def _model(self) -> str:
        preset = next((preset for preset in (OPENAI, GROQ) if preset.base == self.base), None)
        if preset and not self.model:
            return preset.roles[Slot.TRANSCRIPTION].default
        return await self.model_or_first(Slot.TRANSCRIPTION) or "whisper-1"

    def _fields(self, model: str, hints: Hints) -> tuple[Fields, dict[str, str]]:
        """What every server takes, and what only some do."""
        fields = [("model", model), ("response_format", "json")]
        if model.rpartition("/")[2].startswith("gpt-transcribe"):
            fields += [("languages[]", language) for language in candidate_languages(hints)]
            return fields + [("keywords[]", term) for term in terms(hints, banned="<>")], {}
        fields += [("language", only_language(hints) or ""), ("prompt", prompt(hints))]
        extras = {"response_format": "verbose_json"} if "whisper" in model.lower() else {}
        if self.host not in HOSTED and (hotwords := prompt(hints, HOTWORDS_BYTES)):
            extras |= {"hotwords": hotwords, "prompt": hotwords}
        return fields, extras

    async def _post(self, url: str, upload: "Upload", fields: Fields) -> Answer:
        form = aiohttp.FormData([(name, value) for name, value in fields if value], quote_fields=False)
        form.add_field("file", upload.data, filename=upload.filename, content_type=upload.mime)
        return await self.request("POST", url, data=form, headers=await self.credentials())


def _is_whisper_cpp(headers: Mapping[str, str]) -> bool:
    return headers.get("server") == "whisper.cpp"


PROVIDER = Provider(
    "openai-compatible",
    "OpenAI-compatible",
    OpenAICompatible,
    {Slot.TRANSCRIPTION: Role()},
    url="required",
    key_required=False,
    routes=(*ROUTES, _WHISPER_CPP_ROUTE),
)
OPENAI = Provider(
    "openai",
    "OpenAI",
    OpenAICompatible,
    {Slot.TRANSCRIPTION: Role(("gpt-transcribe",))},
    base="https://api.openai.com/v1",
)
GROQ = Provider(
    "groq",
    "Groq",
    OpenAICompatible,
    {Slot.TRANSCRIPTION: Role(("whisper-large-v3-turbo", "whisper-large-v3"))},
    base="https://api.groq.com/openai/v1",
)
