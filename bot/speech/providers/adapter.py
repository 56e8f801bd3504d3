"""The base of every adapter: one endpoint, and the ways to call it."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import aiohttp
from yarl import URL

from bot.settings import Settings
from bot.speech.contracts import Endpoint, Option, Slot
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.answers import MAX_JSON_BYTES, Answer, read_bounded
from bot.speech.providers.faults import Fault, FaultError
from bot.speech.providers.memory import CATALOGUE_SECONDS, Memory
from bot.speech.providers.network import Network
from bot.speech.providers.provider import Provider
from bot.speech.providers.urls import base_url

if TYPE_CHECKING:
    from bot.audio.clip import Clip, Upload

T = TypeVar("T")
MAX_PAGES = 50
_FORMAT_WORDS = (
    r"(?<!response.)format|decod|codec|container|corrupt|media|file type|mime|\b(ogg|opus)\b"
    r"|(invalid|unsupported|read).{0,9}(audio|file)"
)


@dataclass(frozen=True)
class Shared:
    settings: Settings
    network: Network
    memory: Memory
    origins: Mapping[str, str]


class Adapter:
    """Lives for one call. A subclass adds the methods of the contracts that it fulfils."""

    deadline: asyncio.Timeout

    def __init__(self, shared: Shared, provider: Provider, endpoint: Endpoint, slot: Slot | None) -> None:
        self.shared = shared
        self.provider = provider
        self.key = endpoint.key
        self.secrets = [self.key]
        role = provider.roles.get(slot) if slot else None
        self.model = endpoint.model.strip() or (role.default if role else "")
        self.typed_url = endpoint.url
        self.guard = shared.network.guard(endpoint) if self.typed_url else None
        self.base = base_url(provider, self.typed_url) if self.typed_url else self.fixed(provider.base)
        self.host = URL(self.typed_url or provider.base).host
        digest = hashlib.sha256(self.key.encode()).digest()
        self._identity = (provider.name, self.typed_url, endpoint.personal, digest)

    @staticmethod
    def clean_key(typed: str) -> str:
        words = typed.strip().strip("\"'`").split()
        key = " ".join(words[1:] if words[1:] and words[0].lower() in ("bearer", "token") else words)
        if " " in key or not key.isascii() or not key.isprintable():
            raise SpeechError(Failure.INPUT, "A key has no spaces or special letters. Copy it again.")
        return key

    @staticmethod
    def public_part(key: str) -> str:
        """The text whose last characters tell one key from another."""
        return key

    async def credentials(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def classify(self, fault: Fault) -> Failure:
        return fault.failure

    async def models(self, slot: Slot) -> list[Option]:
        """The live catalogue. When it is empty the provider's known models are offered."""
        return []

    async def model_or_first(self, slot: Slot) -> str:
        if self.model:
            return self.model
        try:
            listed = await self.cached(f"{slot} models", lambda: self.models(slot))
        except FaultError:  # a gateway may refuse every route but the one that does the work
            return ""
        return listed[0].id if listed else ""

    async def voices(self) -> list[Option]:
        return []

    async def check(self) -> None:
        """The cheapest free proof that the server is there and takes the key."""
        raise NotImplementedError

    def made_progress(self) -> None:
        """A stream may run at the pace of speech, so its deadline counts from the last advance."""
        if not self.deadline.expired():
            now = asyncio.get_running_loop().time()
            self.deadline.reschedule(now + self.shared.settings.hosted_timeout_seconds)

    def fixed(self, url: str) -> str:
        origin = self.shared.origins.get(self.provider.name)
        return origin.rstrip("/") + URL(url).path if origin else url

    def error(self, fault: Fault) -> FaultError:
        return FaultError(self.classify(fault), fault)

    async def call(self, method: str, path: str, *, limit: int = MAX_JSON_BYTES, **options: Any) -> Answer:
        headers = await self.credentials() | options.pop("headers", {})
        return await self.request(method, self.base + path, limit=limit, headers=headers, **options)

    async def request(self, method: str, url: str, *, limit: int = MAX_JSON_BYTES, **options: Any) -> Answer:
        async with self.shared.network.session(self.guard).request(method, url, **options) as response:
            body = await read_bounded(response.content.iter_any(), limit)
        if response.status >= 400:
            raise self.error(Fault.read(response.status, response.headers, body))
        return Answer(response.status, response.headers, body)

    async def probe(self, path: str) -> Any:
        """The JSON of a route that a custom server need not have."""
        try:
            return (await self.call("GET", path)).json()
        except SpeechError as error:
            absent = error.failure in (Failure.REJECTED, Failure.MODEL, Failure.VOICE, Failure.MALFORMED)
            if absent or (isinstance(error, FaultError) and error.fault.is_missing_route):
                return None
            raise

    @asynccontextmanager
    async def socket(
        self, path: str, params: Sequence[tuple[str, str]] = ()
    ) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
        try:
            socket = await self.shared.network.session(self.guard).ws_connect(
                self.base + path,
                params=list(params),
                headers=await self.credentials(),
                max_msg_size=MAX_JSON_BYTES,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )
        except aiohttp.WSServerHandshakeError as error:
            headers: Mapping[str, str] = error.headers or {}
            reason = headers.get("dg-error", "The server did not open a websocket.")
            raise self.error(Fault.read(error.status, headers, reason.encode(errors="ignore"))) from None
        async with socket:
            yield socket

    def recall(self, what: str) -> Any:
        return self.shared.memory.get((self._identity, what))

    def remember(self, what: str, value: Any = True, seconds: float = CATALOGUE_SECONDS) -> None:
        self.shared.memory.put((self._identity, what), value, seconds)

    async def cached(self, what: str, load: Callable[[], Awaitable[T]]) -> T:
        value: T | None = self.recall(what)
        if value is None:
            value = await load()
            self.remember(what, value)
        return value

    async def unless_refused(
        self, feature: str, refuses: Callable[[FaultError], bool], send: Callable[[bool], Awaitable[T]]
    ) -> T:
        """Send with a feature and, if the server refuses it, once without. That is kept in mind."""
        lesson = f"{self.model} refuses {feature}"
        if self.recall(lesson):
            return await send(False)
        try:
            return await send(True)
        except FaultError as error:
            if not refuses(error):
                raise
        result = await send(False)
        self.remember(lesson)
        return result

    async def send_audio(self, clip: "Clip", send: Callable[["Upload"], Awaitable[T]]) -> T:
        """Send Ogg Opus as it came, or WAV where that is refused."""
        sent = ""

        async def send_as(ogg: bool) -> T:
            nonlocal sent
            upload = await clip.upload(accepts=("ogg", "wav") if ogg else ("wav",))
            sent = upload.format
            return await send(upload)

        return await self.unless_refused("ogg", lambda error: sent != "wav" and self.refuses_format(error), send_as)

    def refuses_format(self, error: FaultError) -> bool:
        fault = error.fault
        return fault.status == 415 or (fault.status in (400, 422, 500) and fault.says(_FORMAT_WORDS))


def naming(pattern: str) -> Callable[[FaultError], bool]:
    """Recognises the refusal of a field by the words of the error."""
    return lambda error: error.fault.status in (400, 422) and error.fault.says(pattern)


def wrong_source(provider: Provider) -> SpeechError:
    return SpeechError(Failure.REJECTED, f"{provider.label} cannot speak with that kind of voice here.")
