"""The built-in recognisers beside their peers, without Discord or a database.

    python -m benchmarks.engines CORPUS ROW... [--export FOLDER]

Contenders take turns note by note, so a change in the machine's load falls on all of them.
"""

import argparse
import asyncio
import inspect
import statistics
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import corpus
from benchmarks.corpus import Note, Samples
from benchmarks.peers.whisper import WhisperPeer
from bot.audio.opus_note import decode_lazily
from bot.settings import load_settings
from bot.speech.contracts import Hints
from bot.speech.local.host import Engine, EngineHost
from bot.speech.local.parakeet import model as parakeet
from bot.speech.local.resources import engine_threads
from bot.speech.local.transcriber import PIECE_SECONDS, BuiltinTranscriber

Contender = Callable[[Note, Any], str | Awaitable[str]]


@dataclass(frozen=True)
class Score:
    seconds: float  # for the median note
    errors: dict[str, float]  # for each of `corpus.GROUPS`


@asynccontextmanager
async def warm_transcriber() -> AsyncIterator[BuiltinTranscriber]:
    settings = load_settings()
    async with EngineHost(settings) as host:
        transcriber = BuiltinTranscriber(host, settings)
        await transcriber.warm()
        yield transcriber


async def transcribe_file(transcriber: BuiltinTranscriber, path: Path, hints: Hints | None = None) -> str:
    texts, hints = [], hints or Hints()
    async with decode_lazily(path, max_seconds=3600) as recording:
        async for piece in transcriber.pieces(recording, hints):
            transcript = await transcriber.transcribe(piece, hints, lambda _: None)
            texts += [segment.text for segment in transcript.segments]
    return " ".join(texts)


def short_notes(folder: Path, half: corpus.Half = "report") -> list[Note]:
    """Those that Parakeet hears in one piece."""
    notes = corpus.load(folder, half)
    return [note for note in notes if note.language in parakeet.LANGUAGES and note.seconds <= PIECE_SECONDS]


async def compare(inputs: Sequence[tuple[Note, Any]], contenders: Mapping[str, Contender]) -> dict[str, Score]:
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    texts: dict[str, list[tuple[Note, str]]] = {name: [] for name in contenders}
    for note, audio in [inputs[0], *inputs]:  # the first turn only warms up
        for name, contender in contenders.items():
            began = time.perf_counter()
            answer = contender(note, audio)
            texts[name].append((note, await answer if inspect.isawaitable(answer) else answer))
            seconds[name].append(time.perf_counter() - began)
    return {
        name: Score(statistics.median(seconds[name][1:]), corpus.error_rates(texts[name][1:])) for name in contenders
    }


async def parakeet_alone(notes: Sequence[Note], export: Path, variant: str = "clean") -> dict[str, Score]:
    """From the same samples to text: "Earshot", "stock int8" and "stock float32", each in an engine's process."""
    settings = load_settings()
    ours = Engine("bot.speech.local.parakeet.engine:Parakeet", (settings.model_dir / parakeet.FOLDER,))

    async def earshot(_: Note, samples: Samples) -> str:
        return str((await host.call(ours, "recognise", samples)).text)

    def stock(precision: str) -> Contender:
        engine = Engine("benchmarks.peers.parakeet:load", (export, precision))
        return lambda _, samples: host.call(engine, "transcribe", samples)

    async with EngineHost(settings) as host:
        await BuiltinTranscriber(host, settings).prepare()
        contenders = {"Earshot": earshot, "stock int8": stock("int8"), "stock float32": stock("float32")}
        return await compare([(note, note.samples(variant)) for note in notes], contenders)


async def beside_whisper(
    notes: Sequence[Note], sizes: Sequence[str] = ("base",), variant: str = "clean", *, told: bool = True
) -> dict[str, Score]:
    """From a file to text: "Earshot" and each size. Only Whisper is ever `told` the language."""

    def whisper(size: str) -> Contender:
        peer = WhisperPeer(size, engine_threads(load_settings()))
        return lambda note, path: peer.transcribe(path, note.language if told else None)

    def file(note: Note, scratch: Path) -> Path:
        if variant == "clean":
            return note.path
        return corpus.write_wav(scratch / f"{note.path.stem}.wav", note.samples(variant))

    with tempfile.TemporaryDirectory() as scratch:
        async with warm_transcriber() as transcriber:
            ours: dict[str, Contender] = {"Earshot": lambda _, path: transcribe_file(transcriber, path)}
            inputs = [(note, file(note, Path(scratch))) for note in notes]
            return await compare(inputs, ours | {size: whisper(size) for size in sizes})


async def degraded(notes: Sequence[Note]) -> dict[str, dict[str, Score]]:
    """Earshot beside `base`, under "noise" and under "reverberation"."""
    return {variant: await beside_whisper(notes, variant=variant) for variant in ("noise", "reverberation")}


def print_scores(title: str, scores: Mapping[str, Score]) -> None:
    print(title)
    for name, score in scores.items():
        ratio = score.seconds / scores["Earshot"].seconds
        rates = ", ".join(f"{group} {rate:.2%}" for group, rate in score.errors.items())
        print(f"  {name:16} {score.seconds:7.3f} s {ratio:5.2f}x  {rates}", flush=True)


async def run(options: argparse.Namespace) -> None:
    short = short_notes(options.corpus, options.half)[:: options.every]
    unspaced = [note for note in corpus.load(options.corpus) if note.language in corpus.GROUPS["ja/zh"]]
    rows = {
        "base": partial(beside_whisper, short, ["base"]),
        "small": partial(beside_whisper, short, ["small"]),
        "unspaced": partial(beside_whisper, unspaced, ["small"], told=False),  # too few to halve
        "parakeet": partial(parakeet_alone, short, options.export),
    }
    for row in options.rows:
        for variant in options.variant or ["clean"]:
            print_scores(f"{row}, {variant}", await rows[row](variant=variant))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("rows", nargs="+", choices=("base", "small", "unspaced", "parakeet"))
    parser.add_argument("--export", type=Path, help="what peers/parakeet_export.py wrote, for the parakeet row")
    parser.add_argument("--half", choices=("tune", "report", "all"), default="report")
    parser.add_argument("--variant", choices=corpus.VARIANTS, action="append")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every Nth note")
    options = parser.parse_args()
    if "parakeet" in options.rows and not options.export:
        parser.error("the parakeet row needs --export")
    asyncio.run(run(options))


if __name__ == "__main__":
    main()
