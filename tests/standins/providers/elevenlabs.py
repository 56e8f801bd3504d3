"""ElevenLabs: Scribe, speech, and the paged catalogue of voices."""

import math
import re
from types import MappingProxyType

from bot.speech.errors import Failure
from tests.standins.providers.base import ErrorAnswer, StandIn, spread


def _error(kind, code, message):
    return {"detail": {"type": kind, "code": code, "message": message, "status": code, "request_id": "r1"}}


class ElevenLabs(StandIn):
    provider = "elevenlabs"
    hosted = True
    errors = MappingProxyType(
        {
            Failure.KEY: (401, _error("authentication_error", "invalid_api_key", "Invalid API key")),
            Failure.QUOTA: (401, {"detail": {"status": "quota_exceeded", "message": "0 credits remain."}}),
            Failure.RATE_LIMIT: (429, _error("rate_limit_error", "concurrent_limit_exceeded", "Too many.")),
            Failure.SERVER: (503, _error("service_unavailable", "maintenance", "Down for maintenance.")),
            Failure.MODEL: (400, _error("validation_error", "model_not_found", "No such model.")),
            Failure.VOICE: (404, _error("not_found", "voice_not_found", "A voice with that ID was not found.")),
            Failure.REJECTED: (400, _error("validation_error", "invalid_parameters", "Out of range.")),
        }
    )

    def prepare(self):
        self.voices = {"voice0001": "Ada", "voice0002": "Basil", "voice0003": "Cleo"}
        self.models = ("eleven_v3", "eleven_v4", "eleven_multilingual_v2", "eleven_flash_v2_5")
        self.refuses_zero_retention = False

    def routes(self):
        return [
            ("POST", "/v1/speech-to-text", self.transcribe, True),
            ("POST", "/v1/text-to-speech/{voice}", self.synthesize, True),
            ("GET", "/v2/voices", self.list_voices, False),
            ("GET", "/v1/models", self.list_models, False),
        ]

    def is_authorized(self, request):
        return request.headers.get("xi-api-key") == self.key

    def invalid(self, message):
        return ErrorAnswer(400, _error("validation_error", "invalid_parameters", message))

    async def transcribe(self, request):
        form = request.form
        self._check_retention(request)
        optional = "language_code secondary_language_codes tag_audio_events keyterms"
        given = [name for name, value in form.items() if value != "null"]  # as the SDK writes "unset"
        self.require_fields(given, "model_id file", optional)
        if not form["model_id"].startswith("scribe_"):
            raise self.error(Failure.MODEL)
        self.require("secondary_language_codes" not in given or "v3" in form["model_id"], "needs scribe_v3")
        for term in form.getall("keyterms", ()):
            fits = len(term) <= 50 and len(term.split()) <= 5 and not re.search(r"[<>{}\[\]\\]", term)
            self.require(fits and form["model_id"] != "scribe_v1", "Unsupported keyterms.")
        text, seconds = self.hear(request)
        words = [
            {"text": word, "type": "word", "start": start, "end": end, "logprob": math.log(self.confidence)}
            for start, end, word in spread(text, seconds)
        ]
        return {
            "language_code": {"en": "eng", "de": "deu", "es": "spa", "ja": "jpn"}.get(self.language, "und"),
            "language_probability": 0.99,
            "text": text if form.get("tag_audio_events") == "false" else f"(laughter) {text}",
            "words": words,
            "audio_duration_secs": seconds,
        }

    async def synthesize(self, request):
        body = request.json
        self._check_retention(request)
        self.require_fields(body, "text", "model_id language_code voice_settings")
        self.require(request.query.get("output_format") == "mp3_44100_128", "Needs a higher tier.")
        if request.raw.match_info["voice"] not in self.voices:
            raise self.error(Failure.VOICE)
        if body["model_id"] not in self.models:
            raise self.error(Failure.MODEL)
        stability = body.get("voice_settings", {}).get("stability", 0.5)
        self.require(body["model_id"] != "eleven_v3" or stability in (0, 0.5, 1), "Invalid stability.")
        return self.speech(**{"character-cost": str(len(body["text"]))})

    async def list_voices(self, request):
        size, start = int(request.query.get("page_size", 10)), int(request.query.get("next_page_token", 0))
        self.require(size <= 100, "page_size is at most 100")
        page = list(self.voices.items())[start : start + size]
        has_more = start + size < len(self.voices)
        return {
            "voices": [{"voice_id": voice, "name": name, "category": "premade"} for voice, name in page],
            "has_more": has_more,
            "total_count": len(page),
            "next_page_token": str(start + size) if has_more else None,
        }

    async def list_models(self, request):
        speech = [{"model_id": model, "name": model, "can_do_text_to_speech": True} for model in self.models]
        return [*speech, {"model_id": "eleven_english_sts_v2", "can_do_text_to_speech": False}]

    def _check_retention(self, request):
        if self.refuses_zero_retention and request.query.get("enable_logging") == "false":
            raise ErrorAnswer(403, _error("authorization_error", "feature_not_available", "Not on this plan."))
