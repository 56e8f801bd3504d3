"""The whole bot as its own process, with its embedded database, against the loopback Discord."""

import asyncio
import math
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from bot.settings import load_settings
from bot.speech.local.resources import engine_threads
from db.embedded import EmbeddedServer
from tests.harness import START_SECONDS, BotProcess, environment, reaching
from tests.standins.discord import Channel, FakeDiscord, Member, Message

WAIT_SECONDS = 900
PAUSE_SECONDS = 0.1  # between contenders: lets the other's threads stop spinning


def is_transcript(message: Message) -> bool:
    """As opposed to "queued" or progress."""
    return "Queued" not in message.content and "Transcribing…" not in message.content


def last_change(message: Message) -> float:
    """When the message came to say what it says now, on `time.perf_counter()`."""
    return message.edits[-1].replaced_at if message.edits else message.stored_at


class Stage:
    def __init__(self, discord: FakeDiscord, folder: Path) -> None:
        self.discord = discord
        self.folder = folder
        self.guild = discord.add_guild()
        self.member = self.guild.add_member("member")
        self.database = EmbeddedServer(folder / "data")
        self.bots: list[BotProcess] = []

    async def launch(self, command: str = "run", **settings: object) -> BotProcess:
        """Settings are the defaults, but for the cooldown and the address of Discord."""
        ours = {"data_dir": self.folder / "data", "cooldown_seconds": 0, "allowed_private_hosts": "127.0.0.1"}
        env = environment(reaching(self.discord) | ours | settings)
        self.bots.append(await BotProcess.start([command], env, self.folder / f"{len(self.bots)}.log"))
        return self.bots[-1]

    async def start(self, command: str = "run", **settings: object) -> BotProcess:
        """Returns once it is connected and its engines are loaded."""
        bot = await self.launch(command, **settings)
        has_engines = settings.get("builtin_engines", True) and settings.get("worker", True)
        awaited = ["Started"] + ["Ready"] * (command == "run") + ["engines are loaded"] * bool(has_engines)

        def is_up() -> bool:
            if bot.process.returncode is not None:
                raise RuntimeError(bot.output)
            return all(line in bot.output for line in awaited)

        await self.discord.until(is_up, START_SECONDS)
        return bot

    async def transcribe(
        self, audio: bytes, member: Member | None = None, channel: Channel | None = None
    ) -> tuple[float, Message]:
        """Seconds from the gateway event to the finished transcript, and its first message."""
        note = self.discord.send_voice_note(channel or self.guild.general, member or self.member, audio)
        reply = await self.discord.wait_for_reply(note, WAIT_SECONDS, match=is_transcript)
        return last_change(reply) - note.stored_at, reply

    async def generate(self, text: str, **options: object) -> tuple[float, Message]:
        """Seconds from the interaction to the posted voice message, and that message. Waits for the receipt too."""
        channel = self.guild.general
        interaction = await self.discord.command(self.member, channel, "generate voice-message", text=text, **options)
        voice = await self.discord.wait_for_message(channel, WAIT_SECONDS, voice=True, after=interaction)
        await interaction.wait_for("Posted", WAIT_SECONDS)
        return voice.stored_at - interaction.sent_at, voice

    def database_processes(self) -> list[psutil.Process]:
        pid_file = next(self.database.cluster.path.glob("postmaster.pid"), None)
        return family(int(pid_file.read_text().split()[0])) if pid_file else []

    def megabytes(self, only: BotProcess | None = None) -> float:
        """Of one bot with its engines, or else of everything, the database included."""
        bots = [each for bot in self.bots if only in (None, bot) for each in family(bot.process.pid)]
        database = self.database_processes()
        return megabytes({*bots} - {*database} if only else {*bots, *database})

    @asynccontextmanager
    async def watching_memory(self) -> AsyncIterator[list[float]]:
        samples: list[float] = []

        async def watch() -> None:
            while True:
                with suppress(OSError, IndexError):  # the database's pid file is being written
                    samples.append(await asyncio.to_thread(self.megabytes))
                await asyncio.sleep(0.2)

        watcher = asyncio.create_task(watch())
        try:
            yield samples
        finally:
            watcher.cancel()


def threads() -> int:
    """What the bot will use, and so what the peers get."""
    return engine_threads(load_settings())


def family(pid: int) -> list[psutil.Process]:
    """A process and all that it started."""
    with suppress(psutil.NoSuchProcess):
        return [parent := psutil.Process(pid), *parent.children(recursive=True)]
    return []


def _total(processes: Iterable[psutil.Process], read: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += read(process)
    return total


def megabytes(processes: Iterable[psutil.Process]) -> float:
    """Resident memory, with pages that processes share counted once (PSS)."""
    return _total(processes, lambda process: process.memory_full_info().pss) / 1e6


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    """User and system time, with that of children that have ended."""
    return _total(processes, lambda process: sum(process.cpu_times()[:4]))


@asynccontextmanager
async def open_stage(**discord_options: object) -> AsyncIterator[Stage]:
    with tempfile.TemporaryDirectory() as folder:
        async with FakeDiscord(**discord_options) as discord:
            discord.rate_limits.grace = math.inf
            stage = Stage(discord, Path(folder))
            try:
                yield stage
            finally:
                for bot in stage.bots:
                    await bot.stop()
