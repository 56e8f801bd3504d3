"""Parakeet, as it runs in an engine process."""

import json
from functools import lru_cache
from pathlib import Path
from statistics import fmean

from bot.speech.local.checkpoint import Floats
from bot.speech.local.heard import Heard, Phrase
from bot.speech.local.parakeet.ending import without_guess
from bot.speech.local.parakeet.glossary import Glossary
from bot.speech.local.parakeet.model import FRAME_SECONDS
from bot.speech.local.parakeet.network import Network
from bot.speech.local.parakeet.search import Emission, Search, Word

_glossary = lru_cache(maxsize=8)(Glossary)


class Parakeet:
    def __init__(self, folder: Path, *, threads: int) -> None:
        self._network = Network(folder, threads)
        pieces = json.loads((folder / "tokens.json").read_bytes())
        self._tokens = tuple(
            "" if piece.startswith("<") and piece.endswith(">") else piece.replace("▁", " ")
            for piece in [*pieces, "<blank>"]
        )

    def recognise(self, samples: Floats, vocabulary: tuple[str, ...] = ()) -> Heard:
        """Up to 30 seconds."""
        search = Search(self._network, self._tokens, self._network.encode(samples))
        words = without_guess(search.run(), self._tokens)
        words = _glossary(vocabulary, self._tokens).respell(search, words)
        tokens = [token for word in words for token in word.tokens]
        if not any(map(_is_spoken, tokens)):
            return Heard()
        return Heard(tuple(map(_phrase, words)), fmean(token.log_probability for token in tokens), len(tokens))


def _is_spoken(token: Emission) -> bool:
    return any(map(str.isalnum, token.text))


def _phrase(word: Word) -> Phrase:
    """Punctuation is emitted late, often well into the pause, so it does not lengthen its word."""
    first = word.tokens[0]
    last = next((token for token in reversed(word.tokens) if _is_spoken(token) or not token.text), first)
    return Phrase(first.frame * FRAME_SECONDS, (last.frame + last.frames) * FRAME_SECONDS, word.text)
