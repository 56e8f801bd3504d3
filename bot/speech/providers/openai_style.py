"""What the servers that copy OpenAI's API have in common."""

import re
from typing import Any

from bot.speech.contracts import Option, Usage
from bot.speech.providers.adapter import Adapter
from bot.speech.providers.answers import amount, count, each, find, options

OPENAI_HOST = "api.openai.com"
OPENROUTER_HOST = "openrouter.ai"
HOSTED = (OPENAI_HOST, OPENROUTER_HOST, "api.groq.com")
ROUTES = ("/audio/transcriptions", "/audio/speech", "/audio/voices", "/chat/completions", "/models")
TRANSCRIPTION_MODELS = r"whisper|transcri|speech-recognition|parakeet|voxtral|\basr\b|\bstt\b"
SPEECH_MODELS = r"tts|text-to-speech|kokoro|piper|orpheus"


class OpenAIStyle(Adapter):
    async def check(self) -> None:
        # OpenRouter and llama.cpp list their models to anyone.
        models = await self.probe("/key" if self.host == OPENROUTER_HOST else "/models")
        if find(str, models, "data", 0, "owned_by") == "llamacpp":
            self.base = self.base.removesuffix("/v1")
            await self.probe("/props")

    async def catalogue(self, pattern: str, *, wanted: bool = True) -> list[Option]:
        """Models by what their id or task says. A server's only model is taken on trust."""
        entries = each(await self.probe("/models"), "data")
        chosen = [
            entry
            for entry in entries
            if bool(re.search(pattern, f"{find(str, entry, 'id')} {find(str, entry, 'task')}", re.I)) == wanted
            or (len(entries) == 1 and not find(str, entry, "task"))
        ]
        return options(chosen, "id")


def usage_of(answer: Any, seconds: float | None = None) -> Usage:
    return Usage(
        seconds=amount(answer, "usage", "seconds") or seconds,
        tokens=count(answer, "usage", "total_tokens"),
        cost_usd=amount(answer, "usage", "cost"),
    )
