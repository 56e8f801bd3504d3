"""The built-in recognisers beside their peers, from an audio file to text, without Discord or a database.

    python -m benchmarks.engines CORPUS [ROW ...] [--export FOLDER]

Contenders take turns note by note, so a change in the machine's load falls on all of them.
"""

import argparse
import asyncio
import inspect
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import corpus
from benchmarks.corpus import Note
from benchmarks.peers.parakeet import ParakeetPeer
from benchmarks.peers.whisper import WhisperPeer
from bot.audio.decode import decode
from bot.settings import load_settings
from bot.speech.contracts import Hints
from bot.speech.local.host import EngineHost
from bot.speech.local.parakeet import model as parakeet
from bot.speech.local.parakeet.engine import Parakeet
from bot.speech.local.transcriber import PIECE_SECONDS, BuiltinTranscriber
from bot.speech.pieces import speech_pieces

Contender = Callable[[Note, Any], str | Awaitable[str]]
ROWS = ("base", "small", "parakeet", "unspaced", "long", "burst")
_LONG_SECONDS = 60


async def transcribe_file(transcriber: BuiltinTranscriber, path: Path, hints: Hints | None = None) -> str:
    texts = []
    async with decode(path, max_seconds=3600) as recording:
        async for piece in speech_pieces(recording, max_seconds=PIECE_SECONDS):
            transcript = await transcriber.transcribe(piece, hints or Hints(), lambda _: None)
            texts += [segment.text for segment in transcript.segments]
    return " ".join(texts)


async def compare(title: str, inputs: Sequence[tuple[Note, Any]], contenders: Mapping[str, Contender]) -> None:
    """The first contender is ours, and each other's time is given as a multiple of it."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    texts: dict[str, list[tuple[Note, str]]] = {name: [] for name in contenders}
    for note, audio in [inputs[0], *inputs]:  # the first turn only warms up
        for name, contender in contenders.items():
            began = time.perf_counter()
            answer = contender(note, audio)
            texts[name].append((note, await answer if inspect.isawaitable(answer) else answer))
            seconds[name].append(time.perf_counter() - began)
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    print(f"{title}: {len(inputs)} notes")
    for name, median in medians.items():
        rates = ", ".join(f"{group} {rate:.2%}" for group, rate in corpus.error_rates(texts[name][1:]).items())
        print(f"  {name:24} {median:7.3f} s {median / next(iter(medians.values())):5.1f}x  {rates}", flush=True)


async def burst(ours: BuiltinTranscriber, paths: Sequence[Path], threads: int) -> None:
    slots = asyncio.Semaphore(4)

    async def one(path: Path) -> None:
        async with slots:
            await transcribe_file(ours, path)

    began = time.perf_counter()
    await asyncio.gather(*map(one, paths))
    own = time.perf_counter() - began
    print(f"Burst: {len(paths)} notes\n  {'Earshot':24} {own:7.1f} s")
    for workers in (1, 2):
        peer = WhisperPeer("base", max(1, threads // workers), workers=workers)
        began = time.perf_counter()
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(partial(peer.transcribe, language="en"), paths))
        taken = time.perf_counter() - began
        print(f"  {f'base, {workers} at once':24} {taken:7.1f} s {taken / own:5.1f}x", flush=True)


async def run(options: argparse.Namespace, scratch: Path) -> None:
    def files(notes: Sequence[Note]) -> list[tuple[Note, Path]]:
        if options.variant == "clean":
            return [(note, note.path) for note in notes]
        return [
            (note, corpus.write_wav(scratch / f"{note.path.stem}.wav", note.samples(options.variant))) for note in notes
        ]

    def whisper(size: str, *, told: bool = True, batched: bool = False) -> Contender:
        peer = WhisperPeer(size, host.threads, batched=batched)
        return lambda note, path: peer.transcribe(path, note.language if told else None)

    settings = load_settings()
    everything = corpus.load(options.corpus)
    half = corpus.load(options.corpus, options.half)[:: options.every]
    short = [note for note in half if note.language in parakeet.LANGUAGES and note.seconds <= PIECE_SECONDS]
    async with EngineHost(settings) as host:
        transcriber = BuiltinTranscriber(host, settings)
        await transcriber.warm()
        ours: dict[str, Contender] = {"Earshot": lambda _, path: transcribe_file(transcriber, path)}
        if sizes := [size for size in ("base", "small") if size in options.rows]:
            await compare("Median note", files(short), ours | {size: whisper(size) for size in sizes})
        if "parakeet" in options.rows and options.export:
            engine = Parakeet(settings.model_dir / parakeet.FOLDER, threads=host.threads)
            int8, float32 = (ParakeetPeer(options.export, host.threads, kind) for kind in ("int8", "float32"))
            contenders: dict[str, Contender] = {
                "Earshot": lambda _, samples: engine.recognise(samples).text,
                "stock int8": lambda _, samples: int8.transcribe(samples),
                "stock float32": lambda _, samples: float32.transcribe(samples),
            }
            await compare("Parakeet alone", [(note, note.samples(options.variant)) for note in short], contenders)
        # These two kinds are too few to halve.
        if "unspaced" in options.rows:
            notes = [note for note in everything if note.language in corpus.GROUPS["ja/zh"]]
            await compare("Japanese and Chinese", files(notes), ours | {"small": whisper("small", told=False)})
        if "long" in options.rows:
            notes = [note for note in everything if note.seconds >= _LONG_SECONDS]
            peers = {"base": whisper("base"), "base, batched": whisper("base", batched=True)}
            await compare("Long notes", files(notes), ours | peers)
        if "burst" in options.rows:
            await burst(transcriber, [path for note, path in files(short) if note.language == "en"], host.threads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("rows", nargs="*", default=ROWS, metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--export", type=Path, help="what peers/parakeet_export.py wrote, for the parakeet row")
    parser.add_argument("--half", choices=("tune", "report", "all"), default="report")
    parser.add_argument("--variant", choices=corpus.VARIANTS, default="clean")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every Nth note")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(run(options, Path(scratch)))


if __name__ == "__main__":
    main()
