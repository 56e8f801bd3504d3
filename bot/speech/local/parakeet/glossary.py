"""Writes a glossary's term where it resembles what was recognised and the speech fits it nearly as well.

A term is taken whole or not at all, and the words around it never change.
"""

import heapq
import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache
from itertools import count, pairwise

from bot.speech.local.parakeet.model import BLANK
from bot.speech.local.parakeet.search import Choice, Place, Search, Word

# Regret is the log-probability given up by following a term rather than the best tokens.
_REGRET_A_LETTER = 4.0
_FREE_LETTERS = 2
_MOST_REGRET = 30.0
_REGRET_FOR_A_SPLIT = 6.0  # "am I" is not "Ami"
_LEAST_LIKENESS = 0.6
_LEAST_SHARED_PAIRS = 0.3
_MOST_STEPS = 40
_ALIKE = str.maketrans("cqzywj", "kksivi", "h")


def _folded(text: str) -> str:
    """Only letters and digits count, so "Dr. Núñez" is found in "dr nunez"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def _sound(text: str) -> str:
    return re.sub(r"(.)\1+", r"\1", _folded(text).replace("ph", "f").translate(_ALIKE))


def _pairs(sound: str) -> set[tuple[str, str]]:
    return set(pairwise(f" {sound} "))


@cache
def _spellings(tokens: tuple[str, ...]) -> dict[str, list[int]]:
    spellings = defaultdict(list)
    for token, text in enumerate(tokens):
        spellings[_folded(text)].append(token)
    return dict(spellings)


class _Term:
    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        self.letters = _folded(text)
        self.sound = _sound(text)
        self.pairs = _pairs(self.sound)
        self.breaks = {len(_folded(text[: mark.start()])) for mark in re.finditer(r"^|[\W_]", text)}

    def allowance(self, likeness: float) -> float:
        """More regret is forgiven the longer the term is, and the more it sounds like what was heard."""
        most = min(_MOST_REGRET, _REGRET_A_LETTER * max(0.1, len(self.letters) - _FREE_LETTERS))
        return most * (likeness - _LEAST_LIKENESS) / (1 - _LEAST_LIKENESS)


class Glossary:
    def __init__(self, terms: tuple[str, ...], tokens: tuple[str, ...]) -> None:
        self._tokens = tokens
        self._terms = [_Term(term) for term in terms if _folded(term)]
        self._most_words = max((len(term.breaks) for term in self._terms), default=0) + 2
        self._spellings = _spellings(tokens) if self._terms else {}

    def respell(self, search: Search, words: list[Word]) -> list[Word]:
        result, position = [], 0
        while self._terms and position < len(words):
            for allowance, term, heard in self._resembled(words[position : position + self._most_words]):
                if self._fits(search, term, heard, allowance):
                    result.append(_written(term, heard))
                    position += len(heard)
                    break
            else:
                result.append(words[position])
                position += 1
        return result + words[position:]

    def _resembled(self, ahead: list[Word]) -> list[tuple[float, _Term, list[Word]]]:
        """Terms with the words that each might replace, the most alike first."""
        found: dict[_Term, tuple[float, list[Word]]] = {}
        for length in range(1, len(ahead) + 1):
            text = _parts(ahead[:length])[1]
            sound = _sound(text)
            pairs = _pairs(sound)
            for term in self._terms:
                if len(pairs & term.pairs) >= _LEAST_SHARED_PAIRS * max(len(pairs), len(term.pairs)):
                    likeness = SequenceMatcher(None, term.sound, sound).ratio()
                    is_inflected = term.letters in _folded(text) and term.letters != _folded(text)
                    if likeness > found.get(term, (_LEAST_LIKENESS,))[0] and not is_inflected:
                        found[term] = likeness, ahead[:length]
        ranked = sorted(found.items(), key=lambda item: (-item[1][0], -len(item[0].letters)))
        return [(term.allowance(likeness), term, heard) for term, (likeness, heard) in ranked]

    def _fits(self, search: Search, term: _Term, heard: list[Word], allowance: float) -> bool:
        """Best first through the ways of spelling the term, for one that spans those words and no more."""
        order = count()
        waiting: list[tuple[float, float, int, int, Choice, int]] = []

        def offer(regret: float, done: int, choice: Choice) -> None:
            regrets = choice.scores.max() - choice.scores
            for token, now_done, penalty in self._continuations(term, done, is_first=choice is heard[0].choice):
                if (total := regret + float(regrets[token]) + penalty) <= allowance:
                    rank = total - allowance * now_done / len(term.letters)
                    heapq.heappush(waiting, (rank, total, next(order), now_done, choice, token))

        last = heard[-1].tokens
        offer(0, 0, heard[0].choice)
        for _ in range(_MOST_STEPS):
            if not waiting:
                break
            _, regret, _, done, choice, token = heapq.heappop(waiting)
            if choice.place.frame > last[-1].frame + last[-1].frames:
                continue
            place = search.take(choice, token)
            if done == len(term.letters):
                if place.frame > last[0].frame and self._ends_word(search, place):
                    return True
            elif following := search.choice(place):
                offer(regret, done, following)
        return False

    def _continuations(self, term: _Term, done: int, *, is_first: bool) -> list[tuple[int, int, float]]:
        """Each token that may come after `done` letters, the letters done with it, and its penalty."""
        found = [] if is_first else [(BLANK, done, 0.0)]
        for end in range(done, len(term.letters) + 1):
            for token in self._spellings.get(term.letters[done:end], ()):
                text = self._tokens[token]
                is_break = not text[:1].isalnum()
                if (end > done or text == " " or (text and text in term.text)) and (text[0] == " " or not is_first):
                    found.append((token, end, _REGRET_FOR_A_SPLIT * (is_break and done not in term.breaks)))
        return found

    def _ends_word(self, search: Search, place: Place) -> bool:
        choice = search.next_emission(place)
        return choice is None or not self._tokens[int(choice.scores.argmax())][:1].isalnum()


def _parts(words: list[Word]) -> tuple[str, ...]:
    """Leading marks, the words proper, then a possessive and trailing marks."""
    match = re.fullmatch(r"(\W*)(.*?)((?:['’]s)?\W*)", "".join(word.text for word in words), re.DOTALL)
    assert match
    return match.groups()


def _written(term: _Term, heard: list[Word]) -> Word:
    """In the glossary's own spelling, and no reason for doubt about the language."""
    before, _, after = _parts(heard)
    after = after.removeprefix(term.text[-1])
    first, *rest = (replace(token, text="", log_probability=0) for word in heard for token in word.tokens)
    return Word(heard[0].choice, [replace(first, text=before + term.text + after), *rest])
