"""The Gemini API and Vertex AI, with their stored voices."""

import asyncio
import base64
import functools
import json
import re
import secrets
from datetime import UTC, datetime, timedelta
from types import MappingProxyType

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from bot.speech.errors import Failure
from tests.standins.providers.base import ErrorAnswer, StandIn, tone

MAX_VOICES = 200
_TOKEN_URL = "https://oauth2.googleapis.com/token"


def _named_error(status, code, message):
    return status, {"error": {"code": code, "message": message}}


def _numbered_error(code, status, message, **more):
    return code, {"error": {"code": code, "message": message, "status": status, **more}}


class Hold:
    def __init__(self, is_stored):
        self.is_stored = is_stored
        self.reached = asyncio.Event()
        self.released = asyncio.Event()

    def release(self):
        self.released.set()


class _Google(StandIn):
    hosted = True
    prefix = voice_type = expiry_field = ""

    def prepare(self):
        self.voices = {}
        self.created = 0
        self.fail_deletions = 0
        self._holds = []

    def routes(self):
        return [
            ("POST", f"{self.prefix}/voices", self.create_voice, True),
            ("GET", f"{self.prefix}/voices", self.list_voices, False),
            ("GET", f"{self.prefix}/voices/{{id}}", self.get_voice, False),
            ("DELETE", f"{self.prefix}/voices/{{id}}", self.delete_voice, False),
        ]

    def add_voice(self, label, description="A calm voice."):
        voice_id = f"voice_{secrets.token_hex(8)}"
        expiry = (datetime.now(UTC) + timedelta(days=365)).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")
        self.voices[voice_id] = {
            "id": voice_id,
            "type": self.voice_type,
            "display_name": label,
            "prompted": {"input": description},
            self.expiry_field: expiry,
        }
        return voice_id

    def expire(self, voice_id):
        del self.voices[voice_id]

    def hold_creation(self, is_stored=True):
        """Holds the next creation's answer back, with the voice already stored or not yet."""
        self._holds.append(Hold(is_stored))
        return self._holds[-1]

    async def create_voice(self, request):
        self.require_fields(request.json, "store voice")
        voice = request.json["voice"]
        self.require_fields(voice, "type prompted", "display_name language_code gender")
        self.require(request.json["store"] is True and voice["type"] == self.voice_type, "Not a stored voice.")
        if len(self.voices) >= MAX_VOICES:
            raise ErrorAnswer(*_numbered_error(429, "RESOURCE_EXHAUSTED", "Too many stored voices."))
        hold = self._holds.pop(0) if self._holds else None
        if hold and not hold.is_stored:
            hold.reached.set()
            await hold.released.wait()
        record = self.voices[self.add_voice(voice.get("display_name"), voice["prompted"]["input"])]
        self.created += 1
        if hold:
            hold.reached.set()
            await hold.released.wait()
        return record | {"sample_audio": {"mime_type": "audio/wav", "data": base64.b64encode(tone()).decode()}}

    async def list_voices(self, request):
        start, size = int(request.query.get("page_token", 0)), int(request.query.get("page_size", 50))
        page = {"voices": list(self.voices.values())[start : start + size]} if self.voices else {}
        return page | ({"next_page_token": str(start + size)} if start + size < len(self.voices) else {})

    async def get_voice(self, request):
        return self.voice(request.raw.match_info["id"])

    async def delete_voice(self, request):
        if self.fail_deletions:
            self.fail_deletions -= 1
            raise self.error(Failure.SERVER)
        self.expire(self.voice(request.raw.match_info["id"])["id"])
        return {}

    def voice(self, voice_id):
        if voice_id not in self.voices:
            raise ErrorAnswer(*_numbered_error(404, "NOT_FOUND", "Requested entity was not found."))
        return self.voices[voice_id]

    def check_model(self, model, purpose):
        if not re.fullmatch(f"gemini-.*{purpose}.*", model):
            raise self.error(Failure.MODEL)

    def listen(self, request, data, mime, languages):
        self.require(all(re.fullmatch("[a-z]{2,3}-[A-Z0-9]{2,3}", tag) for tag in languages), "Not BCP-47.")
        request.audio = base64.b64decode(data, validate=True)
        return self.hear(request, mime.removeprefix("audio/"))[0]


class Gemini(_Google):
    provider = "gemini"
    prefix, voice_type, expiry_field = "/v1beta", "prompted", "expire_time"
    errors = MappingProxyType(
        {
            Failure.KEY: (
                400,
                [_numbered_error(400, "INVALID_ARGUMENT", "Bad key.", details=[{"reason": "API_KEY_INVALID"}])[1]],
            ),
            Failure.QUOTA: _named_error(429, "quota_exceeded", "You have used your quota."),
            Failure.RATE_LIMIT: _named_error(429, "rate_limit_exceeded", "Slow down."),
            Failure.SERVER: _named_error(503, "service_unavailable", "Overloaded."),
            Failure.MODEL: _named_error(404, "model_not_found", "No such model."),
            Failure.REJECTED: _named_error(400, "invalid_request", "The request is too large."),
            Failure.REFUSAL: (200, {"status": "failed", "errors": [{"code": "prohibited_content"}]}),
        }
    )

    def routes(self):
        return [*super().routes(), ("POST", "/v1beta/interactions", self.interact, True)]

    def is_authorized(self, request):
        return request.headers.get("x-goog-api-key") == self.key

    def invalid(self, message):
        return ErrorAnswer(*_named_error(400, "invalid_request", message))

    async def interact(self, request):
        body = request.json
        self.require_fields(body, "model input", "store generation_config response_format")
        part, config = body["input"][0]["content"][0], body["generation_config"]
        self.check_model(body["model"], "transcribe" if part["type"] == "audio" else "tts")
        if part["type"] == "audio":
            hints = config["transcription_config"]
            self.require_fields(hints, "", "language_codes custom_vocabulary mode")
            text = self.listen(request, part["data"], part["mime_type"], hints.get("language_codes", ()))
            output = {"type": "text", "text": text}
        else:
            self.require(body.get("response_format") == {"type": "audio"}, "This model only speaks.")
            self.voice(config["speech_config"][0]["voice"])
            output = {"type": "audio", "mime_type": self.audio_type, "data": base64.b64encode(self.audio).decode()}
        steps = [
            {"type": "thought", "content": [{"type": "text", "text": "Listening."}]},
            {"type": "model_output", "content": [output]},
        ]
        return {"id": "i1", "status": "completed", "steps": steps, "usage": {"total_tokens": 120}}


@functools.cache
def _key_pair():
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    return (
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
        key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo),
    )


def service_account(**changes):
    """The text of a key file."""
    account = {
        "type": "service_account",
        "project_id": "speech-project",
        "private_key_id": secrets.token_hex(20),
        "private_key": _key_pair()[0],
        "client_email": "bot@speech-project.iam.gserviceaccount.com",
        "token_uri": _TOKEN_URL,
    }
    return json.dumps(account | changes, indent=2)


class Vertex(_Google):
    provider = "vertex"
    prefix = "/v1beta1/projects/speech-project/locations/global"
    voice_type, expiry_field = "VOICE_TYPE_PROMPTED", "expireTime"
    errors = MappingProxyType(
        {
            Failure.KEY: _numbered_error(401, "UNAUTHENTICATED", "Invalid authentication credentials."),
            Failure.QUOTA: _numbered_error(
                403, "PERMISSION_DENIED", "Enable billing.", details=[{"reason": "BILLING_DISABLED"}]
            ),
            Failure.RATE_LIMIT: _numbered_error(429, "RESOURCE_EXHAUSTED", "Resource exhausted. Try later."),
            Failure.SERVER: _numbered_error(503, "UNAVAILABLE", "The service is unavailable."),
            Failure.MODEL: _numbered_error(404, "NOT_FOUND", "Publisher Model `x` was not found."),
            Failure.REJECTED: _numbered_error(400, "INVALID_ARGUMENT", "Request contains an invalid argument."),
            Failure.REFUSAL: (200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}),
        }
    )

    def prepare(self):
        super().prepare()
        self.key = service_account()
        self.tokens = {}

    def routes(self):
        generate = f"{self.prefix}/publishers/google/models/{{model}}:generateContent"
        return [*super().routes(), ("POST", generate, self.generate, True), ("POST", "/token", self.token, False)]

    def is_authorized(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return request.path == "/token" or self.tokens.get(token) == self.key

    def invalid(self, message):
        return ErrorAnswer(*_numbered_error(400, "INVALID_ARGUMENT", message))

    async def token(self, request):
        assertion = request.form["assertion"]
        claims = jwt.decode(assertion, _key_pair()[1], audience=_TOKEN_URL)
        if (
            jwt.decode_header(assertion)["kid"] != json.loads(self.key)["private_key_id"]
            or request.form["grant_type"] != "urn:ietf:params:oauth:grant-type:jwt-bearer"
            or claims["scope"] != "https://www.googleapis.com/auth/cloud-platform"
        ):
            raise ErrorAnswer(400, {"error": "invalid_grant", "error_description": "Invalid JWT Signature."})
        token = f"ya29.{secrets.token_hex(16)}"
        self.tokens[token] = self.key
        return {"access_token": token, "expires_in": 3599, "token_type": "Bearer"}

    async def generate(self, request):
        self.require_fields(request.json, "contents generationConfig")
        part, config = request.json["contents"][0]["parts"][0], request.json["generationConfig"]
        self.check_model(request.raw.match_info["model"], "transcribe" if "inlineData" in part else "tts")
        if "inlineData" in part:
            hints, audio = config["audioTranscriptionConfig"], part["inlineData"]
            self.require_fields(hints, "", "languageCodes customVocabulary mode")
            text = self.listen(request, audio["data"], audio["mimeType"], hints.get("languageCodes", ()))
            output = {"text": text, "audioTranscription": {"text": text}}
        else:
            self.require(config.get("responseModalities") == ["AUDIO"], "This model only speaks.")
            self.voice(config["speechConfig"]["voiceConfig"]["voice"])
            output = {"inlineData": {"mimeType": self.audio_type, "data": base64.b64encode(self.audio).decode()}}
        candidate = {"content": {"role": "model", "parts": [output]}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": {"totalTokenCount": 120}}
