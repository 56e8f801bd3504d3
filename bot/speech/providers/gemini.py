"""The Gemini API: transcription and Voice Design."""

import base64
from typing import TYPE_CHECKING, Any

from bot.speech.contracts import Hints, OnText, Speech, SpeechRequest, Transcript, Usage
from bot.speech.providers.answers import MAX_JSON_WITH_AUDIO_BYTES, base64_audio, count, each, find, need
from bot.speech.providers.google import ROLES, Google, language_tags
from bot.speech.providers.hints import terms
from bot.speech.providers.provider import Provider
from bot.speech.providers.transcripts import transcript
from bot.speech.text import join_text

if TYPE_CHECKING:
    from bot.audio.clip import Clip, Upload


class Gemini(Google):
    voice_type = "prompted"

    async def transcribe(self, clip: "Clip", hints: Hints, on_text: OnText) -> Transcript:
        fields = {"language_codes": language_tags(hints), "custom_vocabulary": terms(hints)}
        config = {"transcription_config": {name: value for name, value in fields.items() if value}}

        async def send(upload: "Upload") -> tuple[list[Any], int | None]:
            audio = {"type": "audio", "data": base64.b64encode(upload.data).decode(), "mime_type": upload.mime}
            return await self._interact(audio, "text", generation_config=config)

        parts, tokens = await self.send_audio(clip, send)
        text = join_text(find(str, part, "text") or "" for part in parts)
        return transcript(clip, hints, text, usage=Usage(seconds=clip.duration, tokens=tokens))

    async def speak(self, request: SpeechRequest, voice_id: str) -> Speech:
        script: dict[str, Any] = {"type": "text", "text": request.text}
        if request.direction:
            script["annotations"] = [{"type": "speech_metadata", "style": request.direction}]
        parts, tokens = await self._interact(
            script,
            "audio",
            response_format={"type": "audio"},
            generation_config={"speech_config": [{"voice": voice_id}]},
        )
        part = find(dict, parts, 0)
        audio = base64_audio(need(str, part, "data"), need(str, part, "mime_type"))
        return Speech(audio, Usage(characters=len(request.text), tokens=tokens))

    async def credentials(self) -> dict[str, str]:
        return {"x-goog-api-key": self.key}

    async def _interact(self, content: dict[str, Any], kind: str, **fields: Any) -> tuple[list[Any], int | None]:
        """The output's parts of one kind, and the tokens used."""
        turn = {"type": "user_input", "content": [content]}
        body = {"model": self.model, "input": [turn], "store": False, **fields}
        answer = await self.call("POST", "/interactions", json=body, limit=MAX_JSON_WITH_AUDIO_BYTES)
        data = answer.json()
        if find(str, data, "status") != "completed" or each(data, "errors"):
            raise self.unfinished(answer.body)
        outputs = [step for step in each(data, "steps") if find(str, step, "type") == "model_output"]
        parts = [part for step in outputs for part in each(step, "content") if find(str, part, "type") == kind]
        return parts, count(data, "usage", "total_tokens")


PROVIDER = Provider("gemini", "Google Gemini", Gemini, ROLES, base="https://generativelanguage.googleapis.com/v1beta")
