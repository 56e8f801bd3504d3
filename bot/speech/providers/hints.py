"""Hints, cut to what a provider's fields can hold."""

import re

from bot.speech.contracts import Hints

# Whisper reads 224 tokens of prompt. Names take about 2.5 bytes a token.
PROMPT_BYTES = 500
# faster-whisper puts hotwords and the prompt into the one context that the text also needs.
HOTWORDS_BYTES = 250


def only_language(hints: Hints) -> str | None:
    """For a field that turns detection off. A member with several languages must keep detection."""
    if hints.forced or not hints.languages:
        return hints.forced or hints.likely
    return hints.languages[0] if len(set(hints.languages)) == 1 else None


def candidate_languages(hints: Hints) -> list[str]:
    """For a field that takes several, the likeliest first."""
    if only := only_language(hints):
        return [only]
    return sorted(dict.fromkeys(hints.languages), key=lambda language: language != hints.likely)


def terms(
    hints: Hints, *, most: int = 100, total_bytes: int = 10_000, longest: int = 100, banned: str = ""
) -> list[str]:
    """The first terms that fit, each whole."""
    kept: list[str] = []
    for entry in hints.vocabulary:
        term = " ".join(re.sub(f"[\\x00-\\x1f{re.escape(banned)}]", " ", entry).split())
        size = len(term.encode()) + len(", ")
        if term and term not in kept and len(term) <= longest and size <= total_bytes and len(kept) < most:
            kept.append(term)
            total_bytes -= size
    return kept


def prompt(hints: Hints, total_bytes: int = PROMPT_BYTES) -> str:
    return ", ".join(terms(hints, total_bytes=total_bytes))
