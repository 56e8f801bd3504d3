"""The connection pools that all adapters share."""

import aiohttp
from aiohttp.abc import AbstractResolver

from bot.settings import Settings
from bot.speech.contracts import Endpoint
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.guard import Guard

CONNECT_SECONDS = 10
_SHARED_ADVICE = "The bot's operator can allow it with EARSHOT_ALLOWED_PRIVATE_HOSTS."
_PERSONAL_ADVICE = "A personal provider must be on the public internet."


class Network:
    """One pool for each guard, so that a member never inherits a connection that a server was allowed."""

    def __init__(self, settings: Settings, resolver: AbstractResolver | None) -> None:
        self._resolver = resolver or aiohttp.ThreadedResolver()
        self._shared = Guard(self._resolver, settings.allowed_private_hosts, _SHARED_ADVICE)
        self._personal = Guard(self._resolver, (), _PERSONAL_ADVICE)
        self._sessions: dict[Guard | None, aiohttp.ClientSession] = {}

    def guard(self, endpoint: Endpoint) -> Guard:
        return self._personal if endpoint.personal else self._shared

    def session(self, guard: Guard | None) -> aiohttp.ClientSession:
        if guard not in self._sessions:
            self._sessions[guard] = self._open(guard)
        return self._sessions[guard]

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    def _open(self, guard: Guard | None) -> aiohttp.ClientSession:
        # A middleware, because a websocket handshake has no switch for redirects.
        async def one_hop(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
            if guard:
                guard.check_literal(request.url)
            response = await send(request)
            if 300 <= response.status < 400:
                response.close()
                raise SpeechError(Failure.ADDRESS, "Redirects are never followed. Use the final URL.")
            return response

        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=guard or self._resolver, limit=0),
            middlewares=(one_hop,),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            headers={"User-Agent": "Earshot"},
        )
