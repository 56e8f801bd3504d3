"""The way in to every provider. Each call has a deadline and raises only `SpeechError`, without the key."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from socket import gaierror
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self, cast
from urllib.parse import quote

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from bot.settings import Settings
from bot.speech.contracts import (
    Chat,
    ChatAnswer,
    Endpoint,
    Hints,
    OnText,
    Option,
    Slot,
    Speech,
    SpeechRequest,
    StoredVoice,
    Synthesizer,
    Transcriber,
    Transcript,
    VoiceStore,
)
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.adapter import Adapter, Shared
from bot.speech.providers.memory import Memory
from bot.speech.providers.network import Network
from bot.speech.providers.provider import Provider
from bot.speech.providers.registry import find_provider, normalize_key, normalize_url

if TYPE_CHECKING:
    from bot.audio.clip import Clip

LOOKUP_SECONDS = 15
MAX_DETAIL_CHARACTERS = 1500


class Providers:
    """`origins` (by provider name) and `resolver` let tests stand in for hosted services and DNS."""

    def __init__(
        self,
        settings: Settings,
        *,
        origins: Mapping[str, str] = MappingProxyType({}),
        resolver: AbstractResolver | None = None,
    ) -> None:
        self._shared = Shared(settings, Network(settings, resolver), Memory(), origins)
        self._lookup_seconds = min(LOOKUP_SECONDS, settings.hosted_timeout_seconds)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._shared.network.close()

    def transcriber(self, endpoint: Endpoint) -> Transcriber:
        return _Calls(self._shared, endpoint, Slot.TRANSCRIPTION)

    def synthesizer(self, endpoint: Endpoint, slot: Slot) -> Synthesizer:
        return _Calls(self._shared, endpoint, slot)

    def chat(self, endpoint: Endpoint) -> Chat:
        return _Calls(self._shared, endpoint, Slot.CHAT)

    def voice_store(self, endpoint: Endpoint) -> VoiceStore | None:
        provider = find_provider(endpoint.provider)
        stores = provider is not None and hasattr(provider.adapter, "stored")
        return _Calls(self._shared, endpoint, Slot.VOICE_DESIGN) if stores else None

    async def models(self, endpoint: Endpoint, slot: Slot) -> list[Option]:
        role = _provider(endpoint, None).roles.get(slot)
        if role is None:
            return []
        async with _attempt(self._shared, endpoint, slot, self._lookup_seconds) as adapter:
            live = await adapter.cached(f"{slot} models", lambda: adapter.models(slot))
        return list(live) or [Option(model, model) for model in role.models]

    async def voices(self, endpoint: Endpoint) -> list[Option]:
        async with _attempt(self._shared, endpoint, None, self._lookup_seconds) as adapter:
            return list(await adapter.cached("voices", adapter.voices))

    async def check_address(self, endpoint: Endpoint) -> None:
        async with _attempt(self._shared, endpoint, None, self._lookup_seconds) as adapter:
            if adapter.guard:
                await adapter.guard.check(URL(adapter.base))

    async def check(self, endpoint: Endpoint) -> None:
        async with _attempt(self._shared, endpoint, None, self._lookup_seconds) as adapter:
            await adapter.check()


@dataclass(frozen=True)
class _Calls:
    shared: Shared
    endpoint: Endpoint
    slot: Slot

    async def transcribe(self, clip: "Clip", hints: Hints, on_text: OnText) -> Transcript:
        async with self._within() as adapter:
            return await cast(Transcriber, adapter).transcribe(clip, hints, on_text)

    async def synthesize(self, request: SpeechRequest) -> Speech:
        async with self._within(self.shared.settings.synthesis_timeout_seconds) as adapter:
            return await cast(Synthesizer, adapter).synthesize(request)

    async def complete(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()
    ) -> ChatAnswer:
        async with self._within() as adapter:
            return await cast(Chat, adapter).complete(messages, tools)

    async def create(self, description: str, label: str) -> StoredVoice:
        async with self._within(self.shared.settings.synthesis_timeout_seconds) as adapter:
            return await cast(VoiceStore, adapter).create(description, label)

    async def exists(self, voice_id: str) -> bool:
        async with self._within() as adapter:
            return await cast(VoiceStore, adapter).exists(voice_id)

    async def delete(self, voice_id: str) -> None:
        async with self._within() as adapter:
            await cast(VoiceStore, adapter).delete(voice_id)

    async def stored(self) -> list[StoredVoice]:
        async with self._within() as adapter:
            return await cast(VoiceStore, adapter).stored()

    def _within(self, seconds: float | None = None) -> AbstractAsyncContextManager[Adapter]:
        seconds = seconds or self.shared.settings.hosted_timeout_seconds
        return _attempt(self.shared, self.endpoint, self.slot, seconds)


def _provider(endpoint: Endpoint, slot: Slot | None) -> Provider:
    provider = find_provider(endpoint.provider)
    if provider is None:
        raise SpeechError(Failure.MODEL, "There is no provider of that name.")
    if slot and slot not in provider.serves:
        raise SpeechError(Failure.MODEL, f"{provider.label} does not serve {slot}.")
    return provider


@asynccontextmanager
async def _attempt(shared: Shared, endpoint: Endpoint, slot: Slot | None, seconds: float) -> AsyncIterator[Adapter]:
    provider = _provider(endpoint, slot)
    try:
        key = normalize_key(provider, endpoint.key)
    except SpeechError as error:  # INPUT would blame the request and stop the chain
        raise SpeechError(Failure.KEY, error.detail) from None
    try:
        url = normalize_url(provider, endpoint.url)
    except SpeechError as error:
        raise SpeechError(Failure.ADDRESS, error.detail) from None
    adapter = provider.adapter(shared, provider, replace(endpoint, url=url, key=key), slot)
    try:
        async with asyncio.timeout(seconds) as adapter.deadline:
            yield adapter
    except (SpeechError, aiohttp.ClientError, OSError, UnicodeError) as error:
        found = _translated(error)
        detail = found.detail
        for secret in filter(None, adapter.secrets):
            detail = detail.replace(secret, "[key]").replace(quote(secret, safe=""), "[key]")
        detail = " ".join(detail.replace("\0", "").encode(errors="ignore").decode().split())
        # `from None`: the cause may hold a URL with the glossary in it, or the key.
        raise SpeechError(found.failure, detail[:MAX_DETAIL_CHARACTERS], retry_after=found.retry_after) from None


def _translated(error: Exception) -> SpeechError:
    match error:
        case SpeechError():
            return error
        case TimeoutError():
            return SpeechError(Failure.TIMEOUT, "The server did not answer in time.")
        case aiohttp.ClientPayloadError():
            return SpeechError(Failure.MALFORMED, "The answer was cut off.")
        case aiohttp.ClientResponseError():
            return SpeechError(Failure.MALFORMED, "The answer is not HTTP. Check the port and the scheme.")
        case aiohttp.InvalidURL() | UnicodeError():
            return SpeechError(Failure.ADDRESS, "The URL's host is not a valid name or address.")
        case aiohttp.ClientSSLError():
            return SpeechError(Failure.NETWORK, "TLS failed. Check the certificate, or http:// against https://.")
        case aiohttp.ClientConnectorDNSError() | gaierror():
            return SpeechError(Failure.NETWORK, "The host's name was not found.")
        case aiohttp.ClientConnectorError():
            return SpeechError(Failure.NETWORK, "No connection could be made. Is the server running?")
    return SpeechError(Failure.NETWORK, "The connection was lost.")
