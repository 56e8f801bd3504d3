"""A server's AutoMod keyword rules and its own blocked words, applied to what the bot would say for a member."""

import asyncio
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import re2
from pydantic import BaseModel

from bot.policy.profile import Profile
from bot.speech.words import is_unspaced
from db.transcripts import StoredText

MASK = "▇▇▇"
_REST_OF_WORD = r"[\pL\pM\pN]*"
_EDGE = r"[^\pL\pM\pN]"


class KeywordRule(BaseModel, frozen=True):
    keywords: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    exempt_ids: frozenset[int] = frozenset()  # roles and channels


def _literal(keyword: str) -> str:
    words = map(re2.escape, _normal(keyword).strip("* ").split())
    return r"[\s,]+".join(words)


def _normal(text: str) -> str:
    """As it would be spoken: invisible characters and look-alike forms must not hide a word."""
    visible = (each for each in text if unicodedata.category(each) != "Cf")
    plain = "".join(unicodedata.normalize("NFKC", each) if each.isalpha() else each for each in visible)
    return unicodedata.normalize("NFC", plain).replace("’", "'")


def _compile(pattern: str) -> Any:
    """RE2, like AutoMod's own engine, takes linear time whatever pattern an admin wrote."""
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.longest_match = False, False, True
    options.max_mem = 64 << 20
    return re2.compile(pattern, options)


@lru_cache(maxsize=256)
def _keywords(keywords: tuple[str, ...]) -> Any:
    """Whole words, or with AutoMod's wildcards `cat*`, `*cat` and `*cat*`. Scripts without spaces match anywhere."""
    unspaced: list[str] = []
    by_wildcards: dict[tuple[bool, bool], list[str]] = defaultdict(list)  # each wildcard is a large program
    for keyword in filter(_literal, keywords):
        ends = keyword.startswith("*"), keyword.endswith("*")
        (unspaced if any(map(is_unspaced, keyword)) else by_wildcards[ends]).append(_literal(keyword))
    spaced = "|".join(
        f"{_REST_OF_WORD * before}(?:{'|'.join(words)}){_REST_OF_WORD * after}"
        for (before, after), words in by_wildcards.items()
    )
    forms = [f"{_EDGE}({spaced}){_EDGE}"] * bool(spaced) + [f"({'|'.join(unspaced)})"] * bool(unspaced)
    return _compile("|".join(forms))


@lru_cache(maxsize=1024)
def _pattern(pattern: str) -> Any:
    try:
        return _compile(pattern)
    except re2.error:  # the few things that AutoMod's dialect has and RE2 lacks
        return None


def _keyword_spans(keywords: tuple[str, ...], text: str) -> Iterator[tuple[int, int]]:
    if not any(map(_literal, keywords)):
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
        return await self.masked([text]) != [text]

    async def masked(self, texts: Sequence[str]) -> list[str]:
        """Compiling a thousand keywords takes long enough to be kept off the event loop."""
        return await asyncio.to_thread(list, map(self._mask, texts)) if self._rules else list(texts)

    async def masked_text(self, text: StoredText) -> StoredText:
        tidied, *masked = await self.masked([text.tidied or "", *(each["text"] for each in text.paragraphs)])
        paragraphs = [each | {"text": words} for each, words in zip(text.paragraphs, masked, strict=True)]
        return replace(text, paragraphs=paragraphs, tidied=tidied or None)

    def _mask(self, original: str) -> str:
        text = _normal(original)
        kept, position = [], 0
        for start, end in sorted(span for rule in self._rules for span in _spans(rule, text)):
            if start >= position:
                kept += [text[position:start], MASK]
            position = max(position, end)
        return "".join([*kept, text[position:]]) if kept else original
