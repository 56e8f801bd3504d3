"""`earshot run` and `earshot worker`: start in order, keep going, and drain on the way out."""

import asyncio
import logging
import signal
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Any

from bot.client import Earshot
from bot.delivery.rest import Route, Verdict
from bot.errors import SetupError
from bot.health import serving_health
from bot.jobs.worker import Worker
from bot.services import Services, open_services
from bot.settings import NEW_TOKEN, Settings
from bot.speech.errors import SpeechError
from db import instance
from db.work import Lane

log = logging.getLogger(__name__)

_POSTING_LANES = frozenset({Lane.DELIVERY, Lane.UPKEEP})
_LONGEST_LOGIN_WAIT = 60


async def run_process(settings: Settings, *, gateway: bool) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with open_services(settings) as services:
        await serve(services, stop, gateway=gateway)


async def serve(services: Services, stop: asyncio.Event, *, gateway: bool) -> None:
    """Until `stop` is set or a part fails. A gateway without a worker still posts what the workers finish."""
    settings = services.settings
    works = settings.worker or not gateway
    worker = Worker(services.storage, services.handlers, frozenset(Lane) if works else _POSTING_LANES)
    client = Earshot(services) if gateway else None
    checks: dict[str, Callable[[], bool]] = {"worker": lambda: worker.connected}
    if client:
        checks["gateway"] = client.is_connected
    tasks: list[asyncio.Task[Any]] = []

    def stop_on_failure(task: asyncio.Task[Any]) -> None:
        if not task.cancelled() and task.exception():
            stop.set()

    def start(part: Coroutine[Any, Any, Any]) -> None:
        tasks.append(task := asyncio.create_task(part))
        task.add_done_callback(stop_on_failure)

    async def start_up() -> None:
        await log_in(services)
        if client:
            await client.sign_in()
        if works and settings.builtin_engines:
            await services.speech.recognizer.prepare()
            await services.speech.piper.prepare()
            start(_warm(services))
        start(worker.run())
        start(services.upkeep.sweep_forever())
        if client:
            start(client.stay_connected())
        log.info("Started", extra={"gateway": gateway, "worker": works})

    async with serving_health(settings, services.pool, checks), client or nullcontext():
        start(start_up())
        try:
            await stop.wait()
        finally:
            tasks[0].cancel()
            if client:
                await client.close()
            await worker.drain(settings.drain_seconds)
            for task in tasks:
                task.cancel()
            outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    if failure := next((each for each in outcomes if isinstance(each, Exception)), None):
        raise failure


async def log_in(services: Services) -> None:
    """Waits for Discord to be reachable, since a host often starts before its network."""
    wait = 1
    while True:
        answer = await services.rest.call(Route("GET", "/users/@me"))
        if answer.verdict is Verdict.OK and isinstance(answer.body, dict):
            await instance.set_bot_id(services.pool, int(answer.body["id"]))
            return
        if answer.status == 401:
            raise SetupError(f"Discord refused the bot token. {NEW_TOKEN}")
        if answer.verdict in (Verdict.OK, Verdict.REFUSED):
            raise SetupError(
                f"{services.settings.discord_api_url} answered with status {answer.status}, not as Discord's API does. "
                "Check EARSHOT_DISCORD_API_URL, which ends in /api/v10, and any proxy on the way."
            )
        log.warning("Discord cannot be reached; trying again", extra={"seconds": wait})
        await asyncio.sleep(max(wait, answer.retry_after or 0))
        wait = min(wait * 2, _LONGEST_LOGIN_WAIT)


async def _warm(services: Services) -> None:
    try:
        await asyncio.gather(services.speech.piper.warm(), services.speech.recognizer.warm())
    except SpeechError as error:
        log.warning("A built-in engine could not be loaded", extra={"failure": error.failure})
    else:
        log.info("The built-in engines are loaded")
