"""Writes a glossary's term where the speech fits it nearly as well as what was recognised.

A term is taken whole or not at all, so a near miss never leaves half a name behind.
"""

import heapq
import unicodedata
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
from numpy.typing import NDArray

from bot.speech.local.parakeet.model import BLANK
from bot.speech.local.parakeet.search import Choice, Place, Search

# Regret is the log-probability given up by following a term rather than the best tokens.
_REGRET_A_LETTER = 1.5
_FREE_LETTERS = 2
_MOST_REGRET = 12.0
_MOST_STEPS = 24
_MOST_FRAMES_BETWEEN_TOKENS = 8


def _folded(text: str) -> str:
    """Only letters and digits count, so "Dr. Núñez" is found in "dr nunez" and "PgQueuer" in "PG queuer"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


@cache
def _spellings(tokens: tuple[str, ...]) -> dict[str, list[int]]:
    spellings = defaultdict(list)
    for token, text in enumerate(tokens):
        spellings[_folded(text)].append(token)
    return dict(spellings)


class Glossary:
    def __init__(self, terms: tuple[str, ...], tokens: tuple[str, ...]) -> None:
        self._tokens = tokens
        self._terms = {_folded(term): " ".join(term.split()) for term in terms if _folded(term)}
        self._allowance: dict[str, float] = defaultdict(float)
        following: dict[str, set[int]] = defaultdict(set)
        spellings = _spellings(tokens) if terms else {}
        for folded, term in self._terms.items():
            for start in range(len(folded)):
                following[folded[:start]].update(self._continuations(spellings, term, start))
                prefix = folded[: start + 1]
                self._allowance[prefix] = max(self._allowance[prefix], _allowance(folded))
        self._following: dict[str, NDArray[np.int64]] = {
            prefix: np.array(sorted(ids | {BLANK} if prefix else ids), np.int64)
            for prefix, ids in following.items()
        }

    def _continuations(self, spellings: dict[str, list[int]], term: str, start: int) -> list[int]:
        folded = _folded(term)
        parts = [folded[start:end] for end in range(start + 1, len(folded) + 1)]
        ids = [token for part in parts for token in spellings.get(part, ())]
        if start == 0:
            ids = [token for token in ids if self._tokens[token].startswith(" ")]
        joiners = {" ", *(mark for mark in term if not mark.isalnum())} if start else {" "}
        return ids + [token for token in spellings[""] if self._tokens[token] in joiners]

    def detour(self, search: Search, first: Choice) -> Place | None:
        """The place after the term that fits best from here on, if one fits."""
        if not self._terms or not self._tokens[int(first.scores.argmax())].startswith(" "):
            return None
        order = count()
        waiting: list[tuple[float, int, str, Choice, int]] = []

        def offer(regret: float, spelled: str, choice: Choice) -> None:
            ids = self._following[spelled]
            regrets = regret + choice.scores.max() - choice.scores[ids]
            for token, total in zip(
                ids[regrets <= _MOST_REGRET], regrets[regrets <= _MOST_REGRET], strict=True
            ):
                longer = spelled + _folded(self._tokens[token])
                if not longer or total <= self._allowance[longer]:
                    heapq.heappush(waiting, (float(total), next(order), longer, choice, int(token)))

        offer(0, "", first)
        found, most_spare = None, -1.0
        for _ in range(_MOST_STEPS):
            if not waiting:
                break
            regret, _, spelled, choice, token = heapq.heappop(waiting)
            place = search.take(choice, token)
            if token != BLANK and spelled in self._terms and _folded(self._tokens[token]):
                spare = _allowance(spelled) - regret
                if spare >= 0 and spare > most_spare and self._ends_word(search, place):
                    found, most_spare = _written(self._terms[spelled], first.place, place), spare
            is_near = place.frame - place.emitted[-1].frame <= _MOST_FRAMES_BETWEEN_TOKENS
            if spelled in self._following and is_near and (choice_after := search.choice(place)):
                offer(regret, spelled, choice_after)
        return found

    def _ends_word(self, search: Search, place: Place) -> bool:
        choice = search.next_emission(place)
        return choice is None or not self._tokens[int(choice.scores.argmax())][:1].isalnum()


def _allowance(folded: str) -> float:
    """A long term is unlikely to fit by chance."""
    return min(_MOST_REGRET, _REGRET_A_LETTER * max(0, len(folded) - _FREE_LETTERS))


def _written(term: str, before: Place, after: Place) -> Place:
    """In the glossary's own spelling, and no reason for doubt about the language."""
    first, *rest = (replace(old, text="", log_probability=0) for old in after.emitted[len(before.emitted) :])
    return replace(after, emitted=(*before.emitted, replace(first, text=f" {term}"), *rest))
