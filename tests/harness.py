"""The real bot against the loopback Discord, in the test's process or in one of its own.

    async def test_a_note_is_answered(start_bot, discord, guild, alice, hosted):
        bot = await start_bot(**hosted_only(hosted))  # any settings; built-in engines unless turned off
        note = discord.send_voice_note(guild.general, alice, spoken("Hello there."))
        reply = await discord.wait_for_reply(note)
        await bot.idle()  # nothing is left to do, so what has not happened will not

Loading the built-in engines takes a second or two, so a test that is not about them turns them off.
A test fails if the bot broke one of Discord's rules or logged an error.
"""

import asyncio
import logging
import os
import signal
import socket
import sys
from contextlib import suppress

import pytest

from bot.process import serve
from bot.services import open_services
from bot.settings import Settings
from tests.sounds import spoken
from tests.standins.providers import Kokoro, Speaches

START_SECONDS = 500  # the first start on a machine prepares the models
_HANDLERS = ("discord.py: on_", "CommandTree-invoker", "discord-ui-modal-dispatch")  # discord.py's names for tasks
QUICK = {"settle_seconds": 0.2, "cooldown_seconds": 0, "drain_seconds": 2, "allowed_private_hosts": "127.0.0.1"}


def instance_target(service, slot="transcription"):
    """Settings that make a stand-in the operator's own target for a slot, open to everyone."""
    prefix, endpoint = slot.replace("-", "_"), service.endpoint()
    parts = {"provider": endpoint.provider, "url": endpoint.url, "model": endpoint.model, "key": endpoint.key}
    return {f"{prefix}_{name}": value for name, value in parts.items() if value} | {"sponsored": "*"}


def hosted_only(service, slot="transcription"):
    return instance_target(service, slot) | {"builtin_engines": False}


async def until_idle(discord, pool, timeout=30):
    async def nothing_to_do():
        return not await pool.fetchval("SELECT true FROM work WHERE lane <> 'upkeep' LIMIT 1")

    for _ in range(2):  # an event that was read a moment ago may not have become work yet
        if discord.gateway.connected:
            await discord.gateway.synced()
        await asyncio.sleep(0.05)
        await discord.until(lambda: not any(task.get_name().startswith(_HANDLERS) for task in asyncio.all_tasks()))
        await discord.until(nothing_to_do, timeout, what="the bot to finish its work")


class InProcessBot:
    def __init__(self, discord, settings, origins, gateway):
        self.discord, self.settings, self.services = discord, settings, None
        self._stop = asyncio.Event()
        self.task = asyncio.create_task(self._run(origins, gateway))

    async def _run(self, origins, gateway):
        async with open_services(self.settings, origins) as self.services:
            await serve(self.services, self._stop, gateway=gateway)

    @property
    def pool(self):
        return self.services.pool

    async def idle(self, timeout=30):
        await until_idle(self.discord, self.pool, timeout)

    async def stop(self):
        if not self._stop.is_set():
            self._stop.set()
            await self.task


class BotProcess:
    """`earshot COMMAND` as its own process. `output` is all that it has written so far."""

    def __init__(self, process, log):
        self.process, self._log = process, log

    @classmethod
    async def start(cls, arguments, env, log):
        with log.open("ab") as output:
            command = [sys.executable, "-m", "bot.cli", *map(str, arguments)]
            process = await asyncio.create_subprocess_exec(
                *command, env=os.environ | env, cwd=log.parent, stdout=output, stderr=output
            )
        return cls(process, log)

    @property
    def output(self):
        return self._log.read_text()

    async def ended(self, timeout=60):
        return await asyncio.wait_for(self.process.wait(), timeout)

    async def kill(self, number=signal.SIGKILL):
        with suppress(ProcessLookupError):
            self.process.send_signal(number)
        return await self.ended()

    async def stop(self):
        return await self.kill(signal.SIGTERM)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def environment(values):
    """Settings by their Python names, as environment variables. None leaves one out."""
    bare = ("discord_token", "database_url")
    return {
        (name if name in bare else f"earshot_{name}").upper(): str(value)
        for name, value in values.items()
        if value is not None
    }


def reaching(discord):
    return {
        "discord_token": discord.token,
        "discord_api_url": discord.api_url,
        "discord_gateway_url": discord.gateway_url,
        "health_port": 0,
    }


@pytest.fixture
def bot_settings(discord, database_url, tmp_path):
    return QUICK | reaching(discord) | {"database_url": database_url, "data_dir": tmp_path / "data"}


@pytest.fixture
def expected_errors():
    """Add the messages of errors that the bot is meant to log in this test."""
    return set()


@pytest.fixture
async def start_bot(discord, bot_settings, expected_errors):
    bots, errors = [], []
    collector = logging.Handler(logging.ERROR)
    collector.emit = errors.append
    logging.getLogger().addHandler(collector)

    async def start(*, gateway=True, origins=None, **overrides):
        """`origins` is a provider stand-in's, where the real address is fixed."""
        bot = InProcessBot(discord, Settings(_env_file=None, **bot_settings | overrides), origins, gateway)
        bots.append(bot)
        await discord.until(
            lambda: bot.task.done() or (discord.gateway.connected if gateway else bot.services), START_SECONDS
        )
        if bot.task.done():
            await bots.pop().task
        if gateway:
            await discord.wait_connected()
        return bot

    try:
        yield start
        for bot in bots:
            await bot.stop()
    finally:
        logging.getLogger().removeHandler(collector)
    assert [collector.format(each) for each in errors if each.msg not in expected_errors] == []
    assert discord.violations == []


@pytest.fixture
async def spawn_bot(discord, bot_settings, tmp_path):
    processes = []

    async def spawn(*arguments, wait=True, **overrides):
        """With `wait`, returns once `run` is connected or `worker` has started."""
        arguments, log = arguments or ("run",), tmp_path / f"process-{len(processes)}.log"
        identified = discord.gateway.identifies
        bot = await BotProcess.start(arguments, environment(bot_settings | overrides), log)
        processes.append(bot)

        def is_up():
            assert bot.process.returncode is None, bot.output
            return discord.gateway.identifies > identified if arguments[0] == "run" else "Started" in bot.output

        if wait:
            await discord.until(is_up, START_SECONDS, what=lambda: bot.output)
            if arguments[0] == "run":
                await discord.wait_connected()
        return bot

    yield spawn
    for bot in processes:
        await bot.stop()


@pytest.fixture
async def hosted():
    """An OpenAI-compatible transcription server."""
    async with Speaches(transcript="Hello from the stand-in.") as service:
        yield service


@pytest.fixture
async def voices():
    """A speech server with stock voices, for the `voice-clone` slot."""
    async with Kokoro() as service:
        yield service


@pytest.fixture(scope="session")
def speech():
    """A short voice note. Its words do not matter to a stand-in, but silence would never reach one."""
    return spoken("Hello there, how are you?")
