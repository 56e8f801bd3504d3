"""The `/health` and `/metrics` endpoints."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bot.delivery.ledger import Sort
from bot.metrics import DELIVERIES_OWED, LONGEST_STALL, QUEUE_AGE, QUEUE_DEPTH
from bot.settings import Settings
from db import status, work
from db.access import UNREACHABLE
from db.pool import Pool
from db.work import Lane

log = logging.getLogger(__name__)

_DATABASE_SECONDS = 2
_STALL_INTERVAL = 0.025


async def _read_gauges(pool: Pool) -> None:
    backlog = {each.lane: each for each in await work.backlog(pool)}
    for lane in set(Lane) - {Lane.UPKEEP}:
        QUEUE_DEPTH.labels(lane).set(backlog[lane].depth if lane in backlog else 0)
        QUEUE_AGE.labels(lane).set(backlog[lane].oldest_seconds if lane in backlog else 0)
    owed: Counter[tuple[str, str]] = Counter()
    for each in await status.owed_everywhere(pool):
        owed[each.kind, each.state] += each.number
    for kind in Sort:
        for state in ("owed", "unconfirmed", "failed"):
            DELIVERIES_OWED.labels(kind, state).set(owed[kind, state])


class _Stalls:
    _longest = 0.0

    async def watch(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            due = loop.time() + _STALL_INTERVAL
            await asyncio.sleep(_STALL_INTERVAL)
            self._longest = max(self._longest, loop.time() - due)

    def take_longest(self) -> float:
        longest, self._longest = self._longest, 0
        return longest


@asynccontextmanager
async def serving_health(
    settings: Settings, pool: Pool, checks: Mapping[str, Callable[[], bool]]
) -> AsyncIterator[None]:
    stalls = _Stalls()

    async def health(_: web.Request) -> web.Response:
        parts = {"database": False} | {name: check() for name, check in checks.items()}
        with suppress(*UNREACHABLE, OSError):
            parts["database"] = await asyncio.wait_for(pool.fetchval("SELECT true"), _DATABASE_SECONDS)
        return web.json_response(parts, status=200 if all(parts.values()) else 503)

    async def metrics(_: web.Request) -> web.Response:
        with suppress(*UNREACHABLE, OSError):
            await asyncio.wait_for(_read_gauges(pool), _DATABASE_SECONDS)
        LONGEST_STALL.set(stalls.take_longest())
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes([web.get("/health", health), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    watcher = asyncio.create_task(stalls.watch())
    try:
        try:
            if settings.health_port:
                await web.TCPSite(runner, settings.health_host, settings.health_port).start()
        except OSError:  # usually another Earshot process on this machine, which is no reason not to work
            log.warning("The health port is taken; set EARSHOT_HEALTH_PORT", extra={"port": settings.health_port})
        yield
    finally:
        watcher.cancel()
        await runner.cleanup()
