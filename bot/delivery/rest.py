"""Discord's REST API, one attempt at a time, with an honest verdict on each."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import aiohttp

from bot.delivery.rate_limits import Bucket, RateLimits
from db.access import Json

TEXT_TIMEOUT = 15
UPLOAD_TIMEOUT = 60
_PATIENCE_SECONDS = 1  # a longer wait is spent in the queue, not in a worker's slot
_USER_AGENT = "DiscordBot (https://discord.com/developers/docs, 1) Earshot"


class Verdict(Enum):
    OK = auto()
    LATER = auto()  # certainly not carried out, and worth another try
    REFUSED = auto()  # certainly not carried out
    UNCERTAIN = auto()


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    status: int = 0
    body: Any = field(default=None, repr=False)
    retry_after: float | None = None

    @property
    def code(self) -> int:
        return self.body.get("code", 0) if isinstance(self.body, dict) else 0


class Route:
    """The first value is the channel, server or webhook that Discord counts requests by."""

    def __init__(self, method: str, template: str, *values: object) -> None:
        self.method = method
        self.name = f"{method} {template}"
        self.path = template.format(*values)
        self.major = str(values[0]) if values else ""
        self.as_bot = not template.startswith("/webhooks/")  # those carry a token of their own


@dataclass(frozen=True)
class Upload:
    name: str
    content_type: str
    data: bytes = field(repr=False)


class Rest:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        base_url: str,
        token: str,
        share_pause: Callable[[float], Awaitable[None]],
    ) -> None:
        self._session = session
        self._base_url = base_url
        self._token = token
        self._share_pause = share_pause
        self._limits = RateLimits()

    async def call(
        self,
        route: Route,
        payload: Json | None = None,
        *,
        upload: Upload | None = None,
        query: Mapping[str, str | int] | None = None,
        urgent: bool = True,
        before: Callable[[float], Awaitable[None]] | None = None,
    ) -> Answer:
        """`before` is awaited with the timeout once the rate limit lets the request go, and only then."""
        bucket = self._limits.bucket(route.name, route.major)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await bucket.turn.acquire()
        except TimeoutError:
            return Answer(Verdict.LATER, retry_after=0.1)
        try:
            wait = max(bucket.wait(spare=0 if urgent else 1), self._limits.everything.wait(spare=0) * route.as_bot)
            if wait > (_PATIENCE_SECONDS if urgent else 0):
                return Answer(Verdict.LATER, retry_after=wait)
            if wait:
                await asyncio.sleep(wait)
            if route.as_bot:
                await self._limits.pace()
            timeout = UPLOAD_TIMEOUT if upload else TEXT_TIMEOUT
            # Fixed before `before`, so that no request is in flight after the time that the ledger recorded.
            deadline = asyncio.get_running_loop().time() + timeout
            if before:
                await before(timeout)
            return await self._attempt(route, bucket, payload, upload, query, deadline)
        finally:
            bucket.turn.release()

    async def _attempt(
        self,
        route: Route,
        bucket: Bucket,
        payload: Json | None,
        upload: Upload | None,
        query: Mapping[str, str | int] | None,
        deadline: float,
    ) -> Answer:
        if asyncio.get_running_loop().time() >= deadline:
            return Answer(Verdict.LATER)
        headers = {"User-Agent": _USER_AGENT} | ({"Authorization": f"Bot {self._token}"} if route.as_bot else {})
        content: dict[str, Any] = {"data": _multipart(payload, upload)} if upload else {"json": payload}
        try:
            async with (
                asyncio.timeout_at(deadline),
                self._session.request(
                    route.method,
                    self._base_url + route.path,
                    params=query,
                    headers=headers,
                    allow_redirects=False,
                    **content,
                ) as response,
            ):
                bucket.update(response.headers)
                self._limits.learn(route.name, response.headers)
                body = _parsed(await response.read())
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            return Answer(Verdict.LATER)
        except (aiohttp.ClientError, TimeoutError):
            return Answer(Verdict.UNCERTAIN)
        if response.status == 429:
            return await self._limited(bucket, response.headers, body)
        return Answer(_verdict(route, response.status), response.status, body)

    async def _limited(self, bucket: Bucket, headers: Mapping[str, str], body: Any) -> Answer:
        stated = body if isinstance(body, dict) else {}
        seconds = float(stated.get("retry_after") or headers.get("Retry-After") or 5)
        bucket.exhaust(seconds)
        if stated.get("global") or "X-RateLimit-Global" in headers:
            self._limits.everything.exhaust(seconds)
            await self._share_pause(seconds)
        return Answer(Verdict.LATER, 429, retry_after=seconds)


def _verdict(route: Route, status: int) -> Verdict:
    if 200 <= status < 300:
        return Verdict.OK
    if status == 408 or (status == 401 and route.as_bot):  # the operator may yet put a new token in
        return Verdict.LATER
    return Verdict.REFUSED if 300 <= status < 500 else Verdict.UNCERTAIN


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        return None


def _multipart(payload: Json | None, upload: Upload) -> aiohttp.FormData:
    form = aiohttp.FormData()
    form.add_field("payload_json", json.dumps(payload), content_type="application/json")
    form.add_field("files[0]", upload.data, filename=upload.name, content_type=upload.content_type)
    return form
