"""What a glossary does to the built-in decoders: terms it recovers, and terms it wrongly inserts.

    python -m benchmarks.glossary CORPUS [--engine whisper]

A note's rare words stand in for names: those that the recogniser's vocabulary must spell from many
pieces and that no other note has. Each note is heard without a glossary and with one that holds its own
rare words, other notes' and some common names.
"""

import argparse
import asyncio
import json
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import corpus
from benchmarks.corpus import Note
from benchmarks.engines import transcribe_file, warm_transcriber
from bot.settings import load_settings
from bot.speech.contracts import Hints
from bot.speech.local.parakeet import model as parakeet

# Never spoken in a corpus of read sentences, but close to everyday words.
_NAMES = (
    "Theo Wynn Anders Kai Mira Noor Hugh Tess Hollis Aria Thane Wren Ivor Otto Merritt Sawyer Dunn Finn "
    "Valheim Discord Redis Grafana Svelte Hyrule Zelda Thrall Azeroth Waterdeep Strahd Evermore"
)
_FEWEST_PIECES = 3
_FEWEST_LETTERS = 5


@dataclass(frozen=True)
class GlossaryEffect:
    errors_without: float
    errors_with: float
    words: int
    missed_without: int
    missed_with: int
    inserted: int


def rare_words(notes: Sequence[Note], pieces: set[str]) -> dict[Note, list[str]]:
    def piece_count(word: str) -> int:
        length = next((size for size in range(len(word), 0, -1) if word[:size] in pieces), 1)
        return 1 + piece_count(word[length:]) if word else 0

    words = {note: set(corpus.units(note.text, note.language)) for note in notes}
    uses = Counter(word for own in words.values() for word in own)
    return {
        note: sorted(
            word
            for word in own
            if uses[word] == 1 and len(word) >= _FEWEST_LETTERS and piece_count(f"▁{word}") >= _FEWEST_PIECES
        )
        for note, own in words.items()
    }


async def measure(
    folder: Path, engine: str = "parakeet", half: corpus.Half = "report", size: int = 100, every: int = 0
) -> GlossaryEffect:
    """`size` terms in each glossary. By default Parakeet hears every note, and Whisper every second one."""
    notes = [note for note in corpus.load(folder, half) if note.language in parakeet.LANGUAGES]
    chance = random.Random(0)
    tally: Counter[str] = Counter()
    results: tuple[list[tuple[Note, str]], ...] = ([], [])
    async with warm_transcriber() as transcriber:
        pieces = json.loads((load_settings().model_dir / parakeet.FOLDER / "tokens.json").read_bytes())
        rare = rare_words(notes, set(pieces))
        pool = sorted(word for words in rare.values() for word in words)
        for note in notes[:: every or (2 if engine == "whisper" else 1)]:
            others = [*chance.sample(pool, min(size, len(pool)) // 2), *_NAMES.lower().split()]
            terms = list(dict.fromkeys([*rare[note], *chance.sample(others, len(others))]))[:size]
            forced = note.language if engine == "whisper" else None
            for vocabulary, result in zip(((), tuple(chance.sample(terms, len(terms)))), results, strict=True):
                hints = Hints(forced=forced, vocabulary=vocabulary)
                result.append((note, await transcribe_file(transcriber, note.path, hints)))
            texts = (note.text, results[0][-1][1], results[1][-1][1])
            said, plain, helped = (Counter(corpus.units(text, note.language)) for text in texts)
            tally["words"] += said.total()
            for term in terms:
                tally["missed_without"] += max(0, said[term] - plain[term])
                tally["missed_with"] += max(0, said[term] - helped[term])
                tally["inserted"] += max(0, helped[term] - max(said[term], plain[term]))
    return GlossaryEffect(*map(corpus.error_rate, results), **tally)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="CORPUS")
    parser.add_argument("--engine", choices=("parakeet", "whisper"), default="parakeet")
    parser.add_argument("--half", choices=("tune", "report", "all"), default="report")
    parser.add_argument("--size", type=int, default=100, help="terms in each glossary")
    parser.add_argument("--every", type=int, default=0, metavar="N", help="use only every Nth note")
    effect = asyncio.run(measure(**vars(parser.parse_args())))
    print(f"Terms missed: {effect.missed_without} without a glossary, {effect.missed_with} with it")
    print(f"Terms wrongly inserted: {effect.inserted} in {effect.words} words")
    print(f"Word errors: {effect.errors_without:.2%} without, {effect.errors_with:.2%} with")


if __name__ == "__main__":
    main()
