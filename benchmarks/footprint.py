"""Start-up time and memory of the whole bot, and `earshot transcribe` as a whole process."""

import asyncio
import statistics
import sys
import time
from functools import partial
from pathlib import Path
from unittest import mock

from benchmarks import corpus
from benchmarks.encode import in_turns
from benchmarks.engines import short_notes
from benchmarks.notes import joined
from benchmarks.peers.whisper import model_folder
from benchmarks.piper_scripts import SIXTY_WORDS
from benchmarks.stage import WAIT_SECONDS, is_transcript, open_stage, threads
from benchmarks.table import Comparison, Figure, Row
from bot.settings import load_settings
from bot.speech.local import resources

_PEER_SCRIPT = """
import sys
from faster_whisper import WhisperModel
model = WhisperModel(sys.argv[1], "cpu", compute_type="int8", cpu_threads=int(sys.argv[2]))
segments, _ = model.transcribe(sys.argv[3], sys.argv[4], beam_size=5, condition_on_previous_text=False, vad_filter=True)
print("".join(segment.text for segment in segments))
"""


def _median_note(folder: Path) -> corpus.Note:
    notes = sorted((note for note in short_notes(folder) if note.language == "en"), key=lambda note: note.seconds)
    return notes[len(notes) // 2]


async def _python(*arguments: object) -> None:
    process = await asyncio.create_subprocess_exec(sys.executable, *map(str, arguments), stdout=asyncio.subprocess.PIPE)
    if not (await process.communicate())[0].strip() or process.returncode:
        raise RuntimeError("It gave no transcript.")


async def start(folder: Path) -> list[Row]:
    note, starts = _median_note(folder), []
    async with open_stage() as stage:
        for _ in range(4):
            await asyncio.gather(*(bot.stop() for bot in stage.bots))
            began = time.perf_counter()
            await stage.start()
            starts.append(time.perf_counter() - began)
        await stage.transcribe(note.path.read_bytes())
        await stage.generate(SIXTY_WORDS)
        memory = stage.megabytes()
    ours = partial(_python, "-m", "bot.cli", "transcribe", note.path)
    peer = partial(_python, "-c", _PEER_SCRIPT, model_folder("small"), threads(), note.path, note.language)
    return [
        Comparison("earshot transcribe, whole process", "faster-whisper small", *await in_turns(7, ours, peer), 2),
        Figure("Warm start, until connected with the engines loaded", statistics.median(starts[1:]), "s", 5),
        Figure("Memory of all processes with Parakeet and Piper loaded", memory, "MB", 1200),
    ]


async def small_host(folder: Path) -> list[Row]:
    """With the engines' share of memory set as a 2 GB host would set it, and an empty model folder."""
    with mock.patch.object(resources, "memory_limit", return_value=2 * 2**30):
        share = int(resources.engine_megabytes(load_settings()))
    japanese = next(note for note in corpus.load(folder) if note.language == "ja")
    async with open_stage() as stage, stage.watching_memory() as samples:
        await stage.start(engine_memory_mb=share, model_dir=stage.folder / "models")
        for note in (_median_note(folder), japanese, _median_note(folder)):
            _, reply = await stage.transcribe(note.path.read_bytes())
            if reply.content.isascii() == (note is japanese):
                raise RuntimeError(f"{note.path.name} came out as {reply.content!r}")
            await stage.generate(SIXTY_WORDS)
    return [Figure("Peak memory on a 2 GB host: first start, English, Japanese, /generate", max(samples), "MB", 1700)]


async def hour_long_note(folder: Path) -> list[Row]:
    seconds, peaks, waits = {}, {}, []
    async with open_stage() as stage:
        await stage.start()
        other, short = stage.guild.add_member("other"), _median_note(folder).path.read_bytes()
        for minutes in (6, 59.8):
            audio = (await asyncio.to_thread(joined, short_notes(folder), minutes, stage.folder)).path.read_bytes()
            async with stage.watching_memory() as samples:
                seconds[minutes], _ = await stage.transcribe(audio)
            peaks[minutes] = max(samples)
        floods = ([audio], [short] * 50)
        for flood in floods:
            sent = [stage.discord.send_voice_note(stage.guild.general, stage.member, each) for each in flood]
            for _ in range(3):
                await asyncio.sleep(1)
                waits.append((await stage.transcribe(short, other))[0])
            if len(sent) == 1:
                stage.discord.delete(sent[0])
            else:
                await stage.discord.wait_for_reply(sent[-1], WAIT_SECONDS, match=is_transcript)
    return [
        Figure("Time for a 60-minute note, as a multiple of a 6-minute one", seconds[59.8] / seconds[6], "x", 11),
        Figure("Its peak memory, as a multiple", peaks[59.8] / peaks[6], "x", 1.1),
        Figure("A short note behind another member's hour-long one, slowest of 3", max(waits[:3]), "s", 5),
        Figure("A short note behind another member's 50 notes, slowest of 3", max(waits[3:]), "s", 5),
    ]


async def soak(folder: Path) -> list[Row]:
    """On the built-in engine, with the shortest clear notes so that it ends in reasonable time."""
    notes = sorted((note for note in short_notes(folder) if note.language == "en"), key=lambda note: note.seconds)
    levels = {}
    async with open_stage() as stage:
        bot = await stage.start(engine_idle_seconds=0)
        heard = [(audio := note.path.read_bytes(), (await stage.transcribe(audio))[1]) for note in notes[:6]]
        clear = [audio for audio, reply in heard if "Uncertain" not in reply.content][:3]
        members = [stage.guild.add_member(f"member{number}") for number in range(20)]
        for done in range(20, 10_001, 20):
            channel = stage.guild.add_channel()
            await asyncio.gather(*(stage.transcribe(clear[done % len(clear)], each, channel) for each in members))
            if done in (1000, 10_000):
                levels[done] = stage.megabytes(bot)
    return [
        Figure(f"Memory of the bot and its engines after {done:,} notes", level, "MB") for done, level in levels.items()
    ]
