"""Vertex AI in its global location. The key is a service account's JSON file."""

import asyncio
import base64
import json
import re
import time
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from bot.speech.contracts import Hints, OnText, Speech, SpeechRequest, Transcript, Usage
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.answers import (
    MAX_JSON_WITH_AUDIO_BYTES,
    Answer,
    amount,
    base64_audio,
    count,
    each,
    find,
    malformed,
    need,
)
from bot.speech.providers.faults import FaultError
from bot.speech.providers.google import REFUSALS, ROLES, Google, language_tags
from bot.speech.providers.hints import terms
from bot.speech.providers.provider import Provider
from bot.speech.providers.transcripts import transcript
from bot.speech.text import join_text

if TYPE_CHECKING:
    from bot.audio.clip import Clip, Upload

TOKEN_URL = "https://oauth2.googleapis.com/token"
_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
# All that is kept of a key file. Its `token_uri` is not, so it cannot choose where we connect.
_ACCOUNT_FIELDS = {
    "project_id": r"[a-z][a-z0-9.:-]+",
    "client_email": r"\S+@\S+",
    "private_key_id": r"[\w-]*",
    "private_key": r"(?s)-----BEGIN (RSA )?PRIVATE KEY-----.+-----END (RSA )?PRIVATE KEY-----\s*",
}


class Vertex(Google):
    voice_type = "VOICE_TYPE_PROMPTED"

    @staticmethod
    def clean_key(typed: str) -> str:
        try:
            file = json.loads(typed.strip("'`"), strict=False)
        except (ValueError, RecursionError):
            file = None
        account = {name: find(str, file, name) or "" for name in _ACCOUNT_FIELDS}
        if not all(re.fullmatch(pattern, account[name]) for name, pattern in _ACCOUNT_FIELDS.items()):
            raise SpeechError(
                Failure.INPUT, "Vertex needs the whole text of a service account's JSON key file, from { to }."
            )
        return json.dumps(account)

    @staticmethod
    def public_part(key: str) -> str:
        return find(str, json.loads(Vertex.clean_key(key)), "private_key_id") or ""

    async def transcribe(self, clip: "Clip", hints: Hints, on_text: OnText) -> Transcript:
        fields = {"languageCodes": language_tags(hints), "customVocabulary": terms(hints)}
        config = {"audioTranscriptionConfig": {name: value for name, value in fields.items() if value}}

        async def send(upload: "Upload") -> tuple[list[Any], int | None]:
            audio = {"mimeType": upload.mime, "data": base64.b64encode(upload.data).decode()}
            return await self._generate({"inlineData": audio}, config)

        parts, tokens = await self.send_audio(clip, send)
        text = join_text(
            find(str, part, "audioTranscription", "text") or find(str, part, "text") or ""
            for part in parts
            if not find(bool, part, "thought")
        )
        return transcript(clip, hints, text, usage=Usage(seconds=clip.duration, tokens=tokens))

    async def speak(self, request: SpeechRequest, voice_id: str) -> Speech:
        style = {"speechMetadata": {"style": request.direction}} if request.direction else {}
        config = {"responseModalities": ["AUDIO"], "speechConfig": {"voiceConfig": {"voice": voice_id}}}
        parts, tokens = await self._generate({"text": request.text, **style}, config)
        inline = find(dict, parts, 0, "inlineData")
        audio = base64_audio(need(str, inline, "data"), need(str, inline, "mimeType"))
        return Speech(audio, Usage(characters=len(request.text), tokens=tokens))

    async def call(self, method: str, path: str, **options: Any) -> Answer:
        project = json.loads(self.key)["project_id"]
        try:
            return await super().call(method, f"/projects/{project}/locations/global{path}", **options)
        except FaultError as error:
            if error.fault.status == 401:
                self.remember("token", None)
            raise

    async def credentials(self) -> dict[str, str]:
        token = self.recall("token") or await self._new_token()
        self.secrets.append(token)
        return {"Authorization": f"Bearer {token}"}

    async def _new_token(self) -> str:
        assertion = await asyncio.to_thread(_assertion, json.loads(self.key))
        self.secrets.append(assertion)
        form = {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion}
        try:
            answer = (await self.request("POST", self.fixed(TOKEN_URL), data=form)).json()
        except FaultError as error:
            # Also keeps a 404 from here from being read as "the voice is gone".
            failure = error.failure if error.failure.is_temporary else Failure.KEY
            raise SpeechError(failure, error.detail, retry_after=error.retry_after) from None
        token = need(str, answer, "access_token")
        self.remember("token", token, (amount(answer, "expires_in") or 0) - 60)
        return token

    async def _generate(self, part: dict[str, Any], config: dict[str, Any]) -> tuple[list[Any], int | None]:
        """The output's parts, and the tokens used."""
        body = {"contents": [{"role": "user", "parts": [part]}], "generationConfig": config}
        path = f"/publishers/google/models/{quote(self.model, safe='')}:generateContent"
        data = (await self.call("POST", path, json=body, limit=MAX_JSON_WITH_AUDIO_BYTES)).json()
        blocked = find(str, data, "promptFeedback", "blockReason")
        reason = blocked or find(str, need(dict, data, "candidates", 0), "finishReason") or "STOP"
        if blocked or reason.lower() in REFUSALS:
            raise SpeechError(Failure.REFUSAL, f"Google declined the content: {reason}.")
        if reason != "STOP":
            raise malformed(f"The answer stopped early: {reason}.")
        return each(data, "candidates", 0, "content", "parts"), count(data, "usageMetadata", "totalTokenCount")


def _assertion(account: dict[str, str]) -> str:
    from google.auth import crypt, jwt

    now = int(time.time())
    claims = {"iss": account["client_email"], "aud": TOKEN_URL, "scope": _SCOPE, "iat": now, "exp": now + 3600}
    try:
        signer = crypt.RSASigner.from_service_account_info(account)  # type: ignore[no-untyped-call]
        return str(jwt.encode(signer, claims).decode())  # type: ignore[no-untyped-call]
    except (ValueError, TypeError):
        raise SpeechError(Failure.KEY, "The private key in the key file is damaged.") from None


PROVIDER = Provider("vertex", "Google Vertex AI", Vertex, ROLES, base="https://aiplatform.googleapis.com/v1beta1")
