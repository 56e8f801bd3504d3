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
from pathlib import Path

from benchmarks import corpus
from benchmarks.corpus import Note
from benchmarks.engines import transcribe_file
from bot.settings import load_settings
from bot.speech.contracts import Hints
from bot.speech.local.host import EngineHost
from bot.speech.local.parakeet import model as parakeet
from bot.speech.local.transcriber import BuiltinTranscriber

# Never spoken in a corpus of read sentences, but close to everyday words.
_NAMES = (
    "Theo Wynn Anders Kai Mira Noor Hugh Tess Hollis Aria Thane Wren Ivor Otto Merritt Sawyer Dunn Finn "
    "Valheim Discord Redis Grafana Svelte Hyrule Zelda Thrall Azeroth Waterdeep Strahd Evermore"
)
_FEWEST_PIECES = 3
_FEWEST_LETTERS = 5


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


async def run(options: argparse.Namespace) -> None:
    settings = load_settings()
    notes = [note for note in corpus.load(options.corpus, options.half) if note.language in parakeet.LANGUAGES]
    async with EngineHost(settings) as host:
        transcriber = BuiltinTranscriber(host, settings)
        await transcriber.warm()
        rare = rare_words(notes, set(json.loads((settings.model_dir / parakeet.FOLDER / "tokens.json").read_bytes())))
        pool = sorted(word for words in rare.values() for word in words)
        chance = random.Random(0)
        tally: Counter[str] = Counter()
        results: tuple[list[tuple[Note, str]], ...] = ([], [])
        for note in notes[:: options.every]:
            others = [*chance.sample(pool, min(options.size, len(pool)) // 2), *_NAMES.lower().split()]
            terms = list(dict.fromkeys([*rare[note], *chance.sample(others, len(others))]))[: options.size]
            forced = note.language if options.engine == "whisper" else None
            for vocabulary, result in zip(((), tuple(chance.sample(terms, len(terms)))), results, strict=True):
                hints = Hints(forced=forced, vocabulary=vocabulary)
                result.append((note, await transcribe_file(transcriber, note.path, hints)))
            texts = (note.text, results[0][-1][1], results[1][-1][1])
            said, plain, helped = (Counter(corpus.units(text, note.language)) for text in texts)
            tally["words"] += said.total()
            for term in terms:
                tally["missed"] += max(0, said[term] - plain[term])
                tally["still missed"] += max(0, said[term] - helped[term])
                tally["inserted"] += max(0, helped[term] - max(said[term], plain[term]))
    print(f"Terms missed: {tally['missed']} without a glossary, {tally['still missed']} with it")
    print(f"Terms wrongly inserted: {tally['inserted']} in {tally['words']} words")
    print("Word errors: {:.2%} without, {:.2%} with".format(*map(corpus.error_rate, results)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--engine", choices=("parakeet", "whisper"), default="parakeet")
    parser.add_argument("--half", choices=("tune", "report", "all"), default="report")
    parser.add_argument("--size", type=int, default=100, help="terms in each glossary")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every Nth note")
    asyncio.run(run(parser.parse_args()))


if __name__ == "__main__":
    main()
