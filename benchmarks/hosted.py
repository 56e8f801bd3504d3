"""What a note costs the bot when a hosted service transcribes it, beside TomoriBot's MP3 step.

Run `python -m benchmarks.hosted FOLDER`. The bot is its own process, with the built-in engines off and a server's
own key, so budgets are kept too. Its time is everything from the gateway event to the posted transcript, ffmpeg
included. The peer's is its one ffmpeg process and nothing else.
"""

import argparse
import asyncio
import resource
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import corpus
from benchmarks.peers.voice_message import tomori_mp3
from benchmarks.stage import Stage, cpu_seconds, family, open_stage
from tests.standins.providers import Speaches

_SAID = "These are the words of the note."
_WARM_UP_NOTES = 5
_SETTLE_SECONDS = 0.3  # a job's last writes come after its post
_ROUNDS = 5


@dataclass(frozen=True)
class Figures:
    """CPU times are means, in seconds a note."""

    notes: int
    mean_length: float
    bot: float
    database: float
    peer: float
    resident_megabytes: float  # the most seen, the bot's children included


async def _add_service(stage: Stage, service: Speaches) -> None:
    await stage.discord.wait_for_commands()
    options = {"provider": service.provider, "url": service.url}
    form = await stage.discord.command(stage.guild.owner, stage.guild.general, "config provider add", **options)
    await (await form.submit({"Key": service.key})).wait_for("Added")


async def _send(stage: Stage, notes: list[bytes]) -> None:
    for audio in notes:
        _, reply = await stage.transcribe(audio)
        if _SAID not in reply.text:
            raise RuntimeError(f"A note was answered with: {reply.text}")
    await asyncio.sleep(_SETTLE_SECONDS)


async def _peer_seconds(notes: list[bytes]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for audio in notes:
        await tomori_mp3(audio)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


async def measure(folder: Path) -> Figures:
    recordings = corpus.load(folder)
    notes = [each.path.read_bytes() for each in recordings]
    bot = database = peer = resident = 0.0
    async with open_stage() as stage, Speaches(transcript=_SAID) as service:
        pid = (await stage.start(builtin_engines=False)).process.pid
        await _add_service(stage, service)
        await _send(stage, notes[:_WARM_UP_NOTES])
        for first in range(_ROUNDS):  # in turns, so that a busy spell of the machine slows both
            share = notes[first::_ROUNDS]
            bot -= cpu_seconds(_without_database(stage, pid))
            database -= cpu_seconds(stage.database_processes())
            await _send(stage, share)
            bot += cpu_seconds(_without_database(stage, pid))
            database += cpu_seconds(stage.database_processes())
            resident = max(resident, sum(each.memory_info().rss for each in _without_database(stage, pid)))
            peer += await _peer_seconds(share)
    count, length = len(notes), sum(each.seconds for each in recordings)
    return Figures(count, length / count, bot / count, database / count, peer / count, resident / 1e6)


def _without_database(stage: Stage, pid: int) -> set[psutil.Process]:
    return set(family(pid)) - set(stage.database_processes())


def print_table(figures: Figures) -> None:
    print(f"{figures.notes} notes of {figures.mean_length:.1f} s on average.\n\n| What | Figure |\n|---|---|")
    print(f"| The bot's CPU time a note | {figures.bot * 1000:.1f} ms |")
    print(f"| The peer's MP3 step | {figures.peer * 1000:.1f} ms |")
    print(f"| The bot's as a share of that | {figures.bot / figures.peer:.2f} |")
    print(f"| The database's CPU time a note | {figures.database * 1000:.1f} ms |")
    print(f"| The bot's resident memory | {figures.resident_megabytes:.0f} MB |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="voice notes with a manifest.tsv")
    print_table(asyncio.run(measure(parser.parse_args().folder)))
