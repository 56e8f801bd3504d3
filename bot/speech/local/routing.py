"""Decides whose words to believe. Parakeet is never told a language and never refuses one."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.speech.contracts import Hints
from bot.speech.local.heard import Heard
from bot.speech.local.parakeet.model import LANGUAGES

_NON_LATIN = {"bg": "CYRILLIC", "ru": "CYRILLIC", "uk": "CYRILLIC", "el": "GREEK"}

# Mean log-probabilities of Parakeet's tokens
_CERTAIN = -0.1
_TRUSTED = -0.25
_TRUSTED_IF_EXPECTED = -0.35
_FAIR = -0.5
_HOPELESS = -0.8

_SHORT_SECONDS = 2.5
_FEWEST_TOKENS_A_SECOND = 1.5  # speech has about five
_PLAUSIBLE = 0.02
_RECOGNISABLE = 0.9


def skips_parakeet(hints: Hints) -> bool:
    return bool(hints.forced or (hints.languages and LANGUAGES.isdisjoint(hints.languages)))


def likeliest(odds: Mapping[str, float], hints: Hints) -> str:
    """The best of the allowed languages, leaning to the likely one and then to English."""
    allowed = [code for code in hints.languages if code in odds] or list(odds)
    return max(allowed, key=lambda code: odds[code] * (8 if code == hints.likely else 3 if code == "en" else 1))


@dataclass(frozen=True)
class Draft:
    """Parakeet's answer, with what its text looks like."""

    heard: Heard
    speech_seconds: float
    text_odds: Mapping[str, float]  # for each of Parakeet's languages
    writing: str | None
    hints: Hints

    @property
    def language(self) -> str:
        odds = {code: self.text_odds.get(code, 0) * self._in_script(code) for code in sorted(LANGUAGES)}
        return likeliest(odds, self.hints)

    @property
    def is_trusted(self) -> bool:
        """Whether it stands without a second opinion."""
        if not self.reads_as(self.language) or self._is_sparse:
            return False
        if self.speech_seconds < _SHORT_SECONDS:
            if not self._is_expected:
                return self.writing == "LATIN" and self._is_recognisable and self.heard.confidence > _CERTAIN
            if not LANGUAGES.issuperset(filter(None, (*self.hints.languages, self.hints.likely))):
                return self._is_recognisable and self.heard.confidence > _CERTAIN
        return self.heard.confidence > (_TRUSTED_IF_EXPECTED if self._is_expected else _TRUSTED)

    @property
    def is_fair(self) -> bool:
        """Doubtful, but not enough to keep a note waiting for a download."""
        is_readable = self._is_expected and self._is_recognisable and not self._is_sparse
        return is_readable and self.heard.confidence > _FAIR and self.speech_seconds >= 1

    @property
    def is_better_than_nothing(self) -> bool:
        if not self.reads_as(self.language):
            return False
        if self._is_expected:
            return self.heard.confidence > _HOPELESS
        return self._is_recognisable and self.heard.confidence > _TRUSTED_IF_EXPECTED

    @property
    def is_uncertain(self) -> bool:
        return self.heard.confidence < _TRUSTED_IF_EXPECTED or self._is_sparse

    def reads_as(self, language: str) -> bool:
        return self._in_script(language) and self.text_odds.get(language, 0) >= _PLAUSIBLE

    def stands_in(self, language: str) -> bool:
        """Whether to keep it, now that the language is known."""
        return self.reads_as(language) and not self._is_sparse and self.heard.confidence > _HOPELESS

    @property
    def evidence_of_speech(self) -> float:
        """From 0 to 1: how much surer than usual Whisper must be to call this noise."""
        if not self.heard.tokens or self.heard.confidence < _HOPELESS:
            return 0
        return 1 if self.heard.confidence > _TRUSTED else 0.2

    def weighted(self, spoken_odds: Mapping[str, float]) -> dict[str, float]:
        """Whisper often takes an accent for the speaker's first language. Readable text says otherwise."""
        weight = 10 if self._is_recognisable and self.heard.confidence > _FAIR else 1
        return {**spoken_odds, self.language: spoken_odds[self.language] * weight}

    def _in_script(self, language: str) -> bool:
        return self.writing in (None, _NON_LATIN.get(language, "LATIN")) and bool(self.heard.tokens)

    @property
    def _is_expected(self) -> bool:
        return self.language in (self.hints.languages or ("en", self.hints.likely))

    @property
    def _is_recognisable(self) -> bool:
        return self.text_odds.get(self.language, 0) >= _RECOGNISABLE

    @property
    def _is_sparse(self) -> bool:
        return self.heard.tokens < _FEWEST_TOKENS_A_SECOND * (self.speech_seconds - 1)
