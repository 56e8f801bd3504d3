"""OpenRouter's audio routes, catalogue and cost records."""

import base64
import re
from types import MappingProxyType

from bot.speech.errors import Failure
from tests.standins.providers.base import ErrorAnswer, StandIn, container

SEED = "bytedance-seed/seed-audio-1-0"
FISH = ("fish-audio/s2.1-pro", "fish-audio/s2.1-pro-free:free")
_CATALOGUE = {
    "transcription": ("openai/whisper-large-v3", "google/chirp-3"),
    "speech": (*FISH, SEED, "hexgrad/kokoro-82m"),
}


def _error(code, message, **metadata):
    return code, {"error": {"code": code, "message": message, "metadata": metadata}}


class OpenRouter(StandIn):
    provider = "openrouter"
    hosted = True
    errors = MappingProxyType(
        {
            Failure.KEY: _error(401, "User not found."),
            Failure.QUOTA: _error(403, "Key limit exceeded.", limit_source="openrouter_key_limit"),
            Failure.RATE_LIMIT: _error(402, "Too much in flight.", limit_source="openrouter_in_flight_budget"),
            Failure.SERVER: _error(502, "Provider returned error"),
            Failure.MODEL: _error(404, "No endpoints found for x."),
            Failure.REJECTED: _error(413, "Request too large."),
            Failure.REFUSAL: _error(403, "Your input was flagged by moderation.", reasons=["harassment"]),
        }
    )

    def prepare(self):
        self.cost = 0.0015  # None: the record is not there yet

    def routes(self):
        return [
            ("POST", "/api/v1/audio/transcriptions", self.transcribe, True),
            ("POST", "/api/v1/audio/speech", self.synthesize, True),
            ("GET", "/api/v1/models", self.list_models, False),
            ("GET", "/api/v1/models/{author}/{slug}/endpoints", self.list_endpoints, False),
            ("GET", "/api/v1/generation", self.generation, False),
            ("GET", "/api/v1/key", self.describe_key, False),
        ]

    def is_authorized(self, request):
        return request.path.startswith("/api/v1/models") or super().is_authorized(request)

    def invalid(self, message):
        return ErrorAnswer(*_error(400, message))

    async def transcribe(self, request):
        body = request.json
        self.require_fields(body, "model input_audio", "language prompt keyterms provider")
        self._route(body, "transcription")
        self.require("keyterms" not in body or "whisper" not in body["model"], "keyterms is not supported")
        request.audio = base64.b64decode(body["input_audio"]["data"], validate=True)
        text, seconds = self.hear(request, body["input_audio"]["format"])
        return {"text": text, "usage": {"cost": self.cost, "seconds": seconds}}

    async def synthesize(self, request):
        body = request.json
        self.require_fields(body, "model input response_format", "instructions input_references provider")
        self._route(body, "speech")
        if body["model"] == SEED:
            self.require(len(body["input"]) <= 2048, "input is too long")
            self.require(re.fullmatch(r'Speaker \([^"]+\) says[^"]*: "[^"]+"', body["input"]), "not a scene")
        else:
            self.require(body["model"] in FISH and body.get("input_references"), "voice is required")
            sample = body["input_references"][0]["input_audio"]["data"]
            request.audio = base64.b64decode(sample.removeprefix("data:audio/wav;base64,"), validate=True)
            self.require(container(request.audio) == "wav", "the reference is not audio")
        return self.speech(**{"X-Generation-Id": f"gen-{len(self.calls)}"})

    async def list_models(self, request):
        models = _CATALOGUE.get(request.query.get("output_modalities"), ("some/chat-model",))
        return {"data": [{"id": model, "name": model} for model in models], "links": {"next": None}}

    async def list_endpoints(self, request):
        model = "{author}/{slug}".format(**request.raw.match_info)
        return {"data": {"id": model, "endpoints": [{"supports_voice_cloning": True} if model in FISH else {}]}}

    async def generation(self, request):
        if self.cost is None:
            raise ErrorAnswer(*_error(404, "Generation not found"))
        return {"data": {"id": request.query["id"], "total_cost": self.cost, "api_type": "tts"}}

    async def describe_key(self, request):
        return {"data": {"limit": None, "usage": 0}}

    def _route(self, body, modality):
        if body["model"] not in _CATALOGUE[modality]:
            raise self.error(Failure.MODEL)
        if body["model"].endswith(":free") and body.get("provider", {}).get("data_collection") == "deny":
            raise ErrorAnswer(*_error(404, "No endpoints found matching your data policy."))
