"""OpenAI's transcription route, and the servers that copy it."""

import math
from types import MappingProxyType

from bot.speech.errors import Failure
from tests.standins.providers.base import ErrorAnswer, StandIn, container


def openai_error(message, kind="invalid_request_error", code=None):
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


OPENAI_ERRORS = {
    Failure.KEY: (401, openai_error("Incorrect API key provided.", code="invalid_api_key")),
    Failure.QUOTA: (429, openai_error("You exceeded your quota.", "insufficient_quota", "insufficient_quota")),
    Failure.RATE_LIMIT: (429, openai_error("Rate limit reached.", "requests", "rate_limit_exceeded")),
    Failure.SERVER: (500, openai_error("The server had an error.", "server_error")),
    Failure.MODEL: (404, openai_error("The model `x` does not exist.", code="model_not_found")),
    Failure.REJECTED: (400, openai_error("Audio file is too short.", code="audio_too_short")),
}


class _Transcriptions(StandIn):
    prefix = "/v1"
    optional = "language prompt response_format temperature"
    models = ()

    def routes(self):
        return [
            ("POST", f"{self.prefix}/audio/transcriptions", self.transcribe, True),
            ("GET", f"{self.prefix}/models", self.list_models, False),
        ]

    async def list_models(self, request):
        if not self.models:
            raise self.no_route()
        return {"object": "list", "data": [{"id": model, "object": "model"} for model in self.models]}

    async def transcribe(self, request):
        form = request.form
        self.require_fields(form, "file model", self.optional)
        if self.models and form["model"] not in self.models:
            raise self.error(Failure.MODEL)
        self.require(len(form.get("language", "en")) == 2, "language must be an ISO 639-1 code")
        self.require(len(form.get("prompt", "").encode()) <= 896, "prompt is too long")
        text, seconds = self.hear(request, request.filename.rpartition(".")[2])
        return self.answer(form, text, seconds)

    def answer(self, form, text, seconds):
        if form.get("response_format") != "verbose_json":
            return {"text": text}
        segment = {"start": 0, "end": seconds, "text": f" {text}", "avg_logprob": math.log(self.confidence)}
        language = {"en": "english", "de": "German"}.get(self.language, self.language)
        return {"text": text, "language": language, "duration": seconds, "segments": [segment] if text else []}


class OpenAI(_Transcriptions):
    provider = "openai"
    hosted = True
    errors = OPENAI_ERRORS
    optional = f"{_Transcriptions.optional} languages[] keywords[]"
    models = ("gpt-transcribe", "whisper-1", "gpt-realtime-2.1-mini")

    def invalid(self, message):
        return ErrorAnswer(400, openai_error(message))

    def answer(self, form, text, seconds):
        if form["model"] != "gpt-transcribe":
            self.require("languages[]" not in form and "keywords[]" not in form, "unsupported parameter")
            return super().answer(form, text, seconds)
        self.require(form.get("response_format", "json") == "json", "response_format is not compatible")
        self.require(not ("language" in form and "languages[]" in form), "language or languages, not both")
        usage = {"type": "duration", "seconds": math.ceil(seconds)}
        return {"text": text, "languages": [{"code": self.language}], "usage": usage}


class Groq(OpenAI):
    provider = "groq"
    prefix = "/openai/v1"
    optional = _Transcriptions.optional
    models = ("whisper-large-v3", "whisper-large-v3-turbo", "llama-3.1-8b-instant")


class Speaches(_Transcriptions):
    """Takes any model and has no catalogue, unless `models` is set."""

    provider = "openai-compatible"
    optional = f"{_Transcriptions.optional} hotwords"
    errors = MappingProxyType(
        {
            Failure.KEY: (403, {"detail": "Invalid API key. The provided API key is incorrect."}),
            Failure.MODEL: (404, {"detail": "Model 'x' is not installed locally."}),
            Failure.SERVER: (500, "Internal Server Error"),
            Failure.REJECTED: (400, {"detail": "The audio is empty."}),
            # From a proxy in front of it.
            Failure.RATE_LIMIT: OPENAI_ERRORS[Failure.RATE_LIMIT],
            Failure.QUOTA: OPENAI_ERRORS[Failure.QUOTA],
        }
    )

    def invalid(self, message):
        return ErrorAnswer(415 if "file format" in message else 422, {"detail": message})


class MlxAudio(Speaches):
    optional = "language prompt context response_format"

    def answer(self, form, text, seconds):
        if form.get("response_format", "ndjson") == "ndjson":
            return '{"text": "The"}\n{"text": " quick"}\n'
        return super().answer(form, text, seconds)


class WhisperCpp(StandIn):
    provider = "openai-compatible"
    headers = MappingProxyType({"Server": "whisper.cpp"})
    errors = MappingProxyType({Failure.SERVER: (500, {"error": "failed to process audio"})})

    def prepare(self):
        self.key = ""
        self.inference_path = "/inference"
        self.refuses_ogg = True

    def routes(self):
        return [("POST", self.inference_path, self.transcribe, True)]

    def invalid(self, message):
        return ErrorAnswer(400, "Invalid request")

    def no_route(self):
        return ErrorAnswer(404, "File Not Found")

    async def transcribe(self, request):
        text, _ = self.hear(request, container(request.audio))
        if request.form.get("language", "en") not in ("auto", self.language):
            text = "Words of the wrong language."
        return {"text": f" {text}\n"}
