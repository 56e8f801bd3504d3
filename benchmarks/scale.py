"""The paths that have no peer, small and large: autocomplete, panels, catching up, chatter and many servers."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable
from functools import partial

from benchmarks.stage import WAIT_SECONDS, Stage, cpu_seconds, family, is_transcript, last_change, open_stage
from benchmarks.table import Figure, Row
from tests.harness import hosted_only, instance_target
from tests.sounds import spoken
from tests.standins.providers import Kokoro, Speaches

_CHATTER = 2000
_COMMANDS = {"config show": {}, "personal show": {}, "status": {}, "transcripts search": {"query": "written"}}


async def _median(action: Callable[[], Awaitable[object]], rounds: int = 9) -> float:
    times = []
    for _ in range(rounds + 1):
        began = time.perf_counter()
        await action()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


async def _answered(stage: Stage, name: str, options: dict[str, str]) -> None:
    await (await stage.discord.command(stage.guild.owner, stage.guild.general, name, **options)).answer()


async def _at_size(servers: int, voices: int, missed: int) -> list[Row]:
    audio = await asyncio.to_thread(spoken, "Hello there, how are you?")
    async with open_stage() as stage, Speaches(transcript="Written down.") as listener, Kokoro() as speaker:
        discord, general = stage.discord, stage.guild.general
        guilds = [stage.guild, *(discord.add_guild() for _ in range(servers - 1))]
        speaker.voices = [f"voice_{number}" for number in range(voices)]
        settings = hosted_only(listener) | instance_target(speaker, "voice-clone")
        await (await stage.start(**settings)).stop()

        notes = [
            discord.send_voice_note(guild.general, guild.add_member(), audio)
            for guild in (guilds[number % servers] for number in range(missed))
        ]
        began = time.perf_counter()
        bot = await stage.start(**settings)
        ready = time.perf_counter()
        replies = [await discord.wait_for_reply(note, WAIT_SECONDS, match=is_transcript) for note in notes]
        caught_up = max(map(last_change, replies)) - began

        typing = partial(discord.autocomplete, stage.member, general, "generate voice-message", "voice")
        autocomplete = await _median(partial(typing, str(voices - 1)))
        panels = [await _median(partial(_answered, stage, name, options)) for name, options in _COMMANDS.items()]
        note = await _median(partial(stage.transcribe, audio))

        used = cpu_seconds(family(bot.process.pid))
        for number in range(_CHATTER):
            discord.send(guilds[number % servers].general, guilds[number % servers].owner, "Just talking.")
        await discord.gateway.synced(60)
        chatter = (cpu_seconds(family(bot.process.pid)) - used) / _CHATTER
        size = f"{servers:,} server{'s' * (servers > 1)}"
        return [
            Figure(f"{size}: start until connected, engines off", ready - began, "s"),
            Figure(f"{size}: memory of the bot, engines off", stage.megabytes(bot), "MB"),
            Figure(f"{size}: start until {missed} missed notes are answered", caught_up, "s"),
            Figure(f"{size}: a note through a hosted stand-in", note, "s"),
            Figure(f"{size}: autocomplete over {voices:,} voices", autocomplete, "s"),
            Figure(f"{size}: slowest of /config show, /personal show, /status and search", max(panels), "s"),
            Figure(f"{size}: processor time for a message without audio", chatter, "s"),
        ]


async def measure() -> list[Row]:
    return [*await _at_size(servers=1, voices=10, missed=5), *await _at_size(servers=2500, voices=1000, missed=500)]
