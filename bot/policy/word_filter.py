"""A server's AutoMod keyword rules and its own blocked words, applied to what the bot would say for a member."""

import asyncio
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import re2
from pydantic import BaseModel

from bot.policy.profile import Profile
from bot.speech.words import is_unspaced

MASK = "▇▇▇"
_WORD = r"[\pL\pN]*"


class KeywordRule(BaseModel, frozen=True):
    keywords: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    exempt_ids: frozenset[int] = frozenset()  # roles and channels


def _keyword_pattern(keyword: str) -> str:
    """AutoMod's wildcards: `cat*`, `*cat` and `*cat*`."""
    words = [re2.escape(word) for word in unicodedata.normalize("NFC", keyword).strip("* ").split()]
    return _WORD * keyword.startswith("*") + r"[\s,]+".join(words) + _WORD * keyword.endswith("*")


def _compile(pattern: str) -> Any:
    """RE2, like AutoMod's own engine, takes linear time whatever pattern an admin wrote."""
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.longest_match = False, False, True
    options.max_mem = 64 << 20
    return re2.compile(pattern, options)


@lru_cache(maxsize=256)
def _keywords(keywords: tuple[str, ...]) -> Any:
    """Whole words only, except in scripts that are written without spaces."""
    wanted = [each for each in keywords if each.strip("* ")]
    spaced = "|".join(_keyword_pattern(each) for each in wanted if not any(map(is_unspaced, each)))
    unspaced = "|".join(_keyword_pattern(each.strip("*")) for each in wanted if any(map(is_unspaced, each)))
    forms = [rf"[^\pL\pN]({spaced})[^\pL\pN]"] * bool(spaced) + [f"({unspaced})"] * bool(unspaced)
    return _compile("|".join(forms))


@lru_cache(maxsize=1024)
def _pattern(pattern: str) -> Any:
    try:
        return _compile(pattern)
    except re2.error:  # the few things that AutoMod's dialect has and RE2 lacks
        return None


def _keyword_spans(keywords: tuple[str, ...], text: str) -> Iterator[tuple[int, int]]:
    if not any(each.strip("* ") for each in keywords):
        return
    padded = f" {text} "
    position = 0
    while match := _keywords(keywords).search(padded, position):
        start, position = match.span(match.lastindex)
        yield start - 1, position - 1


def _spans(rule: KeywordRule, text: str) -> Iterator[tuple[int, int]]:
    found = list(_keyword_spans(rule.keywords, text))
    for pattern in filter(None, map(_pattern, rule.patterns)):
        found += [match.span() for match in pattern.finditer(text) if match.group()]
    allowed = list(_keyword_spans(rule.allowed, text)) if found else []
    return (span for span in found if not any(start <= span[0] and span[1] <= end for start, end in allowed))


class WordFilter:
    def __init__(self, profile: Profile, role_ids: Sequence[int] = ()) -> None:
        context = {*role_ids, *profile.place.lineage}
        automod = map(KeywordRule.model_validate, profile.automod)
        self._rules = [rule for rule in automod if rule.exempt_ids.isdisjoint(context)]
        if profile.server.blocked_words:
            self._rules.append(KeywordRule(keywords=profile.server.blocked_words))

    async def blocks(self, text: str) -> bool:
        return await self.masked([text]) != [self._plain(text)]

    async def masked(self, texts: Sequence[str]) -> list[str]:
        """Compiling a thousand keywords takes long enough to be kept off the event loop."""
        return await asyncio.to_thread(list, map(self._mask, texts)) if self._rules else list(texts)

    def _mask(self, text: str) -> str:
        text = self._plain(text)
        kept, position = [], 0
        for start, end in sorted(span for rule in self._rules for span in _spans(rule, text)):
            if start >= position:
                kept += [text[position:start], MASK]
            position = max(position, end)
        return "".join([*kept, text[position:]])

    def _plain(self, text: str) -> str:
        """Invisible characters are not spoken, so they must not hide a word."""
        if not self._rules:
            return text
        return "".join(each for each in unicodedata.normalize("NFC", text) if unicodedata.category(each) != "Cf")
