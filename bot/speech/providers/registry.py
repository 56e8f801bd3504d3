"""The providers there are, and what people type to connect one."""

import re
from collections.abc import Mapping

from bot.speech.errors import Failure, SpeechError
from bot.speech.providers import (
    deepgram,
    elevenlabs,
    gemini,
    openai_chat,
    openai_compatible,
    openai_speech,
    openrouter,
    tts_clone,
    vertex,
    whisperlive,
)
from bot.speech.providers.provider import Provider
from bot.speech.providers.urls import canonical_url

PROVIDERS: Mapping[str, Provider] = {
    provider.name: provider
    for provider in (
        elevenlabs.PROVIDER,
        openai_compatible.OPENAI,
        openai_compatible.GROQ,
        openai_compatible.PROVIDER,
        openrouter.PROVIDER,
        gemini.PROVIDER,
        vertex.PROVIDER,
        deepgram.PROVIDER,
        whisperlive.PROVIDER,
        tts_clone.PROVIDER,
        openai_speech.PROVIDER,
        openai_chat.PROVIDER,
    )
}


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


_BY_NAME = {_folded(name): each for each in PROVIDERS.values() for name in (each.label, each.name)}


def find_provider(typed: str) -> Provider | None:
    return _BY_NAME.get(_folded(typed))


def normalize_url(provider: Provider, typed: str | None) -> str | None:
    """One form for every way of typing an address; None for the provider's hosted service."""
    return canonical_url(provider, typed)


def normalize_key(provider: Provider, typed: str | None) -> str:
    text = re.sub("[\u200b-\u200f\u2060\ufeff]", "", typed or "").strip()
    key = provider.adapter.clean_key(text) if text else ""
    if provider.key_required and not key:
        raise SpeechError(Failure.INPUT, f"{provider.label} needs a key.")
    return key


def key_hint(provider: Provider, key: str) -> str:
    """The last four characters, or fewer where they would give away over a quarter of the key."""
    text = provider.adapter.public_part(key) if key else ""
    return text[len(text) - min(4, len(text) // 4) :]
