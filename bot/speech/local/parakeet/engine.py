"""Parakeet, as it runs in an engine process."""

import json
from functools import lru_cache, partial
from pathlib import Path
from statistics import fmean

from bot.speech.local.checkpoint import Floats
from bot.speech.local.heard import Heard, Phrase
from bot.speech.local.parakeet.glossary import Glossary
from bot.speech.local.parakeet.model import FRAME_SECONDS
from bot.speech.local.parakeet.network import Network
from bot.speech.local.parakeet.search import Emission, Search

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
        emitted = search.run(partial(_glossary(vocabulary, self._tokens).detour, search))
        if len(emitted) > 1 and _is_afterthought(*emitted[-2:]):
            emitted = emitted[:-1]
        if not any(map(_is_spoken, emitted)):
            return Heard()
        return Heard(_words(emitted), fmean(token.log_probability for token in emitted), len(emitted))


def _is_spoken(token: Emission) -> bool:
    return any(map(str.isalnum, token.text))


def _is_afterthought(before: Emission, last: Emission) -> bool:
    """A stray letter that the last frames sometimes add well after the final full stop."""
    return (
        before.text in (".", "?", "!") and len(last.text) == 1 and last.text.isalpha() and before.frames > 2
    )


def _words(emitted: tuple[Emission, ...]) -> tuple[Phrase, ...]:
    words: list[Phrase] = []
    for token in emitted:
        start, end = token.frame * FRAME_SECONDS, (token.frame + token.frames) * FRAME_SECONDS
        if not words or token.text.startswith(" "):
            words.append(Phrase(start, end, token.text))
        else:
            # Punctuation is emitted late, often well into the pause.
            word = words[-1]
            is_mark = token.text and not _is_spoken(token)
            words[-1] = Phrase(word.start, word.end if is_mark else end, word.text + token.text)
    return tuple(words)
