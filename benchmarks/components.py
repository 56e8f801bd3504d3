"""The rows of those benchmarks that can also be run alone."""

import sys
from pathlib import Path

from benchmarks import chaos, encode, engines, glossary, hosted, reply, search
from benchmarks.table import Comparison, Figure, Row, rates

_POINTS_FROM_FLOAT32 = 0.003


async def parakeet(folder: Path, export: Path | None) -> list[Row]:
    if export is None:
        print("Parakeet alone is left out, since it needs --export.", file=sys.stderr)
        return []
    scores = await engines.parakeet_alone(engines.short_notes(folder), export)
    ours, stock, exact = scores["Earshot"], scores["stock int8"], scores["stock float32"]
    accuracy = f"{rates(ours.errors, exact.errors)} (float32)"
    close = all(rate <= exact.errors[group] + _POINTS_FROM_FLOAT32 for group, rate in ours.errors.items())
    return [Comparison("Parakeet alone", "plain int8 ONNX export", ours.seconds, stock.seconds, 2, accuracy, close)]


async def degraded(folder: Path) -> list[Row]:
    rows: list[Row] = []
    for variant, scores in (await engines.degraded(engines.short_notes(folder))).items():
        ours, peer = scores["Earshot"], scores["base"]
        better = all(rate <= peer.errors[group] for group, rate in ours.errors.items())
        path, accuracy = f"Engines alone, with {variant}", rates(ours.errors, peer.errors)
        rows.append(Comparison(path, "faster-whisper base", ours.seconds, peer.seconds, 2, accuracy, better))
    return rows


async def encoding() -> list[Row]:
    return [Comparison(f"Encoding {clip}", "OpenClaw", *times, 2) for clip, times in (await encode.measure()).items()]


async def hosted_note(folder: Path) -> list[Row]:
    figures = await hosted.measure(folder)
    return [
        Comparison("Processor time for a hosted note", "TomoriBot's MP3 step", figures.bot, figures.peer, 2),
        Figure("The database's processor time for that note", figures.database, "s"),
        Figure("Memory of the bot with the built-in engines off", figures.resident_megabytes, "MB", 250),
    ]


async def voice_reply() -> list[Row]:
    timings = await reply.measure()
    return [
        Figure(f"Voice reply ({case}), as a multiple of transcribing plus speaking", timing.ratio, "x", 1.15)
        for case, timing in timings.items()
    ]


async def million_transcripts() -> list[Row]:
    timings = await search.measure()
    slowest = max(timings, key=lambda case: timings[case].median_ms)
    what = f"Database time at 1,000,000 transcripts, slowest of {len(timings)} searches and views ({slowest})"
    return [Figure(what, timings[slowest].median_ms, "ms", 100)]


async def glossary_effect(folder: Path) -> list[Row]:
    rows: list[Row] = []
    for engine in ("parakeet", "whisper"):
        effect, name = await glossary.measure(folder, engine), engine.capitalize()
        rows += [
            Figure(f"{name}: rare words missed without a glossary", effect.missed_without, "words"),
            Figure(f"{name}: missed with them in a glossary of 100", effect.missed_with, "words"),
            Figure(f"{name}: glossary terms wrongly inserted, in {effect.words:,} words", effect.inserted, "words"),
        ]
    return rows


async def under_chaos() -> list[Row]:
    outcome, never = await chaos.measure(), ("lost", "doubled", "syntheses_of_stored_audio", "unconfirmed_with_history")
    return [
        Figure(f"Chaos: {name.replace('_', ' ')}", value, "", 0 if name in never else None)
        for name, value in vars(outcome).items()
    ]
