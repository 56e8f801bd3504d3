"""Whisper, as it runs in an engine process: one encoder pass gives both the language and the text."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import ctranslate2
from tokenizers import Tokenizer

from bot.speech.contracts import Hints
from bot.speech.errors import Failure, SpeechError
from bot.speech.local.checkpoint import Floats
from bot.speech.local.features import HOP, RATE, whisper_features
from bot.speech.local.heard import UNSPACED, Heard, Phrase, Verdict
from bot.speech.local.routing import Draft, likeliest

# Whisper was trained on 30 s windows. A shorter one is several times faster, and nearly always as good.
_FULL_STEPS = 3000
_FEWEST_STEPS = 1000
_SPARE_STEPS = 200

_BEAMS = 3
_MOST_TOKENS = 448
_TOKENS_A_SECOND = 25  # Indian scripts take several tokens a letter
_VOCABULARY_TOKENS = 120
_FRAME_SECONDS = 0.02
_PUNCTUATION_PULL = 0.4
_SNAP_SECONDS = 0.8

_SURE = -0.7
_UNINTELLIGIBLE = -1.0
_NO_SPEECH = 0.6
_PERHAPS_NO_SPEECH = 0.3
_CLEAR = 0.5
_LANGUAGE_OF_NOISE = "nn"  # Whisper calls most sounds Nynorsk
_REPETITIVE = 2.4  # times smaller when compressed

_NOTHING = Verdict(Heard(), None)


@dataclass(frozen=True)
class _Attempt:
    encoded: Any
    language: str
    tokens: list[int]
    heard: Heard
    no_speech: float
    is_broken: bool  # it looped, or never reached an end

    @property
    def is_invented(self) -> bool:
        is_garbled = self.is_broken or self.heard.confidence < _UNINTELLIGIBLE
        return is_garbled and self.no_speech > _NO_SPEECH


class Whisper:
    def __init__(self, folder: Path, *, threads: int) -> None:
        self._model = ctranslate2.models.Whisper(str(folder), compute_type="int8", intra_threads=threads)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._id = cast("Callable[[str], Any]", self._tokenizer.token_to_id)
        self._end_of_text: int = self._id("<|endoftext|>")
        self._no_timestamps = self._id("<|notimestamps|>")

    def recognise(self, samples: Floats, pauses: tuple[float, ...], hints: Hints, draft: Draft | None) -> Verdict:
        """Up to 30 seconds. A draft that turns out to be in the right language is kept."""
        steps = min(max(len(samples) // HOP + _SPARE_STEPS, _FEWEST_STEPS), _FULL_STEPS)
        encoded = self._encode(samples, steps)
        odds = self._language_odds(encoded)
        if self._is_noise(encoded, odds, draft):
            return _NOTHING
        language = hints.forced or likeliest(draft.weighted(odds) if draft else odds, hints)
        if draft and draft.stands_in(language):
            return Verdict(draft.heard, language, draft.is_uncertain)

        seconds = len(samples) / RATE
        attempt = self._decode(encoded, language, seconds, hints.vocabulary)
        if attempt.is_broken or attempt.heard.confidence < _UNINTELLIGIBLE:
            attempt = self._decode(self._encode(samples, _FULL_STEPS), language, seconds, (), 1.2)
        heard = attempt.heard
        if not any(map(str.isalnum, heard.text)) or attempt.is_invented:
            return _NOTHING
        heard = self._split(attempt, pauses) if pauses else heard
        return Verdict(heard, language, attempt.is_broken or heard.confidence < _SURE)

    def _encode(self, samples: Floats, steps: int) -> Any:
        features = whisper_features(samples, self._model.n_mels, steps)
        return self._model.encode(ctranslate2.StorageView.from_array(features[None]))

    def _language_odds(self, encoded: Any) -> dict[str, float]:
        odds = {token[2:-2]: probability for token, probability in self._model.detect_language(encoded)[0]}
        odds["jv"] = odds.pop("jw")
        odds.setdefault("yue", odds["zh"] / 100)
        return odds

    def _prompt(self, language: str) -> list[int]:
        """Models before large-v3 know Cantonese only as Chinese."""
        own = self._id(f"<|{language}|>") or self._id({"jv": "<|jw|>", "yue": "<|zh|>"}.get(language, "<||>"))
        if own is None:
            raise SpeechError(Failure.LANGUAGE, "The built-in engines do not know that language.")
        return [self._id("<|startoftranscript|>"), own, self._id("<|transcribe|>")]

    def _is_noise(self, encoded: Any, odds: dict[str, float], draft: Draft | None) -> bool:
        """Whisper's own sign of no speech also fires on real speech, but that has a clear language."""
        if any(share >= _CLEAR for code, share in odds.items() if code != _LANGUAGE_OF_NOISE):
            return False
        prompt = [*self._prompt("en"), self._no_timestamps]
        (result,) = self._model.generate(encoded, [prompt], beam_size=1, max_length=4, return_no_speech_prob=True)
        return bool(result.no_speech_prob > _PERHAPS_NO_SPEECH + (draft.evidence_of_speech if draft else 0))

    def _decode(
        self,
        encoded: Any,
        language: str,
        seconds: float,
        vocabulary: tuple[str, ...],
        repetition_penalty: float = 1,
    ) -> _Attempt:
        prompt = [*self._earlier_text(vocabulary), *self._prompt(language), self._no_timestamps]
        most = min(int(seconds * _TOKENS_A_SECOND) + 16, _MOST_TOKENS // 2)
        (result,) = self._model.generate(
            encoded,
            [prompt],
            beam_size=_BEAMS,
            max_length=min(max(2 * most, len(prompt) + most), _MOST_TOKENS),
            repetition_penalty=repetition_penalty,
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = [token for token in result.sequences_ids[0] if token < self._end_of_text]
        phrase = Phrase(0, seconds, _whole(self._tokenizer.decode(tokens)))
        heard = Heard((phrase,), result.scores[0], len(tokens))
        text = heard.text.encode()
        is_broken = len(tokens) >= most or len(text) > _REPETITIVE * len(zlib.compress(text))
        return _Attempt(encoded, language, tokens, heard, result.no_speech_prob, is_broken)

    def _earlier_text(self, vocabulary: tuple[str, ...]) -> list[int]:
        """Whisper favours the spellings of what it believes was said just before."""
        tokens: list[int] = []
        for term in vocabulary:
            ids = self._tokenizer.encode(f" {term},", add_special_tokens=False).ids
            if len(tokens) + len(ids) <= _VOCABULARY_TOKENS and max(ids) < self._end_of_text:
                tokens += ids
        return [self._id("<|startofprev|>"), *tokens] if tokens else []

    def _split(self, attempt: _Attempt, pauses: tuple[float, ...]) -> Heard:
        """At the word that begins nearest to each pause, by the times that the decoder's attention shows."""
        tokens, decode = attempt.tokens, self._tokenizer.decode
        text, seconds = decode(tokens), attempt.heard.phrases[0].end
        steps = int(seconds * RATE / HOP)
        (aligned,) = self._model.align(attempt.encoded, self._prompt(attempt.language), [tokens], steps)
        starts = {index: frame * _FRAME_SECONDS for index, frame in reversed(aligned.alignments)}
        places = []
        for index in range(1, len(tokens)):
            before = decode(tokens[:index])
            following = text[len(before) :][:1]
            is_word = following == " " or (attempt.language in UNSPACED and following.isalpha())
            if is_word and text.startswith(before) and index in starts:
                places.append((starts[index], 0 if before[-1:].isalnum() else _PUNCTUATION_PULL, len(before)))
        cuts = [(0.0, 0)]
        for pause in pauses:
            distance, offset = min(((abs(at - pause) - pull, offset) for at, pull, offset in places), default=(0, 0))
            if offset > cuts[-1][1] and distance < _SNAP_SECONDS:
                cuts.append((pause, offset))
        bounds = pairwise([*cuts, (seconds, len(text))])
        phrases = (Phrase(start, end, _whole(text[first:last])) for (start, first), (end, last) in bounds)
        return replace(attempt.heard, phrases=tuple(phrases))


def _whole(text: str) -> str:
    """Without characters of which only some bytes were written."""
    return text.replace("\N{REPLACEMENT CHARACTER}", "")
