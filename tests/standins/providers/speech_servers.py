"""Self-hosted speech synthesis: the `/synthesize` servers and Kokoro-FastAPI."""

import base64
from types import MappingProxyType

from bot.speech.errors import Failure
from tests.standins.providers.base import ErrorAnswer, StandIn, container

_PROXY_ERRORS = {
    Failure.KEY: (401, {"detail": "Unauthorized"}),
    Failure.QUOTA: (402, {"detail": "Payment Required"}),
    Failure.RATE_LIMIT: (429, "Too Many Requests"),
}


class TtsClone(StandIn):
    provider = "tts-clone"
    errors = _PROXY_ERRORS | {
        Failure.SERVER: (502, {"detail": "The engine failed."}),
        Failure.REJECTED: (413, {"detail": "ref_audio is too large."}),
    }

    def prepare(self):
        self.mode = "auto"

    def routes(self):
        return [("POST", "/synthesize", self.synthesize, True), ("GET", "/health", self.health, False)]

    async def health(self, request):
        return {"status": "ok", "model": "Qwen3-TTS"}

    async def synthesize(self, request):
        body = request.json
        optional = "ref_audio ref_text instruct language chatterbox_turbo cfg_weight exaggeration"
        self.require_fields(body, "text", optional)
        self.require(1 <= len(body["text"]) <= 2000, "text must be 1 to 2000 characters.")
        if "ref_audio" in body:
            self.require(self.mode != "design" and body["ref_audio"], "ref_audio is not accepted.")
            request.audio = base64.b64decode(body["ref_audio"], validate=True)
            self.require(container(request.audio) == "wav", "ref_audio must be a WAV file.")
        else:
            self.require(self.mode != "clone" and body.get("instruct"), "ref_audio is required.")
        return self.speech()


def _kokoro_error(code, message):
    return {"detail": {"error": code, "message": message, "type": "invalid_request_error"}}


class Kokoro(StandIn):
    provider = "openai-speech"
    errors = MappingProxyType(
        _PROXY_ERRORS
        | {
            Failure.MODEL: (400, _kokoro_error("invalid_model", "Unsupported model: x")),
            Failure.VOICE: (400, _kokoro_error("validation_error", "Voice 'x' not found.")),
            Failure.REJECTED: (400, _kokoro_error("validation_error", "Input contains no speakable text.")),
            Failure.SERVER: (500, _kokoro_error("processing_error", "Failed to generate audio.")),
        }
    )

    def prepare(self):
        self.models = ("tts-1", "tts-1-hd", "kokoro")
        self.voices = ["af_alloy", "af_heart", "bm_george", "ef_dora"]

    def routes(self):
        return [
            ("POST", "/v1/audio/speech", self.synthesize, True),
            ("GET", "/v1/audio/voices", self.list_voices, False),
            ("GET", "/v1/models", self.list_models, False),
        ]

    def invalid(self, message):
        return ErrorAnswer(422, {"detail": [{"type": "missing", "loc": ["body"], "msg": message}]})

    async def list_models(self, request):
        return {"object": "list", "data": [{"id": model, "object": "model"} for model in self.models]}

    async def list_voices(self, request):
        return {"voices": [{"id": voice, "name": voice} for voice in self.voices]}

    async def synthesize(self, request):
        body = request.json
        self.require(body.get("input"), "input is required")
        self.require(body.get("response_format") in ("mp3", "opus", "aac", "flac", "wav"), "needs a header")
        if body.get("model", "kokoro") not in self.models:
            raise self.error(Failure.MODEL)
        if body.get("voice", "af_heart") not in self.voices:
            raise self.error(Failure.VOICE)
        return self.speech()
