"""Runs every comparison in turn and prints one table. Nothing else should be using the machine.

    python -m benchmarks CORPUS [PART ...] [--export FOLDER] [--chart FILE]

CORPUS is a folder of recordings with a manifest.tsv (see corpus.py).
"""

import argparse
import asyncio
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path

from benchmarks import components, footprint, notes, scale, speaking, table
from benchmarks.table import Row

Part = Callable[[argparse.Namespace], Awaitable[list[Row]]]

PARTS: dict[str, Part] = {
    "note": lambda options: notes.median_note(options.corpus),
    "long": lambda options: notes.long_notes(options.corpus),
    "parakeet": lambda options: components.parakeet(options.corpus, options.export),
    "unspaced": lambda options: notes.unspaced_note(options.corpus),
    "burst": lambda options: notes.burst(options.corpus),
    "generate": lambda _: speaking.generate(),
    "start": lambda options: footprint.start(options.corpus),
    "degraded": lambda options: components.degraded(options.corpus),
    "encode": lambda _: components.encoding(),
    "hosted": lambda options: components.hosted_note(options.corpus),
    "reply": lambda _: components.voice_reply(),
    "search": lambda _: components.million_transcripts(),
    "scale": lambda _: scale.measure(),
}
SLOW_PARTS: dict[str, Part] = {
    "glossary": lambda options: components.glossary_effect(options.corpus),
    "chaos": lambda _: components.under_chaos(),
    "small-host": lambda options: footprint.small_host(options.corpus),
    "hour": lambda options: footprint.hour_long_note(options.corpus),
    "soak": lambda options: footprint.soak(options.corpus),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parts_help = f"by default {', '.join(PARTS)}; only when named: {', '.join(SLOW_PARTS)}"
    parser.add_argument("parts", nargs="*", default=list(PARTS), metavar="PART", help=parts_help)
    parser.add_argument("--export", type=Path, help="what peers/parakeet_export.py wrote, for the parakeet part")
    parser.add_argument("--chart", type=Path, help="write the ratios as an SVG chart")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*PARTS, *SLOW_PARTS}:
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    rows: list[Row] = []
    for name in options.parts:
        found = asyncio.run((PARTS | SLOW_PARTS)[name](options))
        print(f"{name}\n{table.markdown(found)}\n", file=sys.stderr, flush=True)
        rows += found
    print(table.markdown(rows))
    if options.chart:
        options.chart.write_text(table.chart(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
