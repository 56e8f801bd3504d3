"""Whisper, as it runs in an engine process: one encoder pass gives both the language and the text."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2
from tokenizers import Tokenizer

from bot.speech.contracts import Hints
from bot.speech.errors import Failure, SpeechError
from bot.speech.local.checkpoint import Floats
from bot.speech.local.features import HOP, RATE, whisper_features
from bot.speech.local.heard import Heard, Phrase, Verdict
from bot.speech.local.routing import Draft, likeliest

# Whisper was trained on 30 s windows. A shorter one is several times faster, and nearly always as good.
_FULL_STEPS = 3000
_FEWEST_STEPS = 1000
_SPARE_STEPS = 200

_BEAMS = 3
_MOST_TOKENS = 448
_TOKENS_A_SECOND = 25  # Indian scripts take several tokens a letter
_VOCABULARY_TOKENS = 120
_TIMESTAMP_SECONDS = 0.02
_SNAP_SECONDS = 0.8

_SURE = -0.7
_UNINTELLIGIBLE = -1.0
_NO_SPEECH = 0.6
_REPETITIVE = 2.4  # times smaller when compressed


@dataclass(frozen=True)
class _Attempt:
    heard: Heard
    no_speech: float
    is_broken: bool  # it looped, or never reached an end


class Whisper:
    def __init__(self, folder: Path, *, threads: int) -> None:
        self._model = ctranslate2.models.Whisper(str(folder), compute_type="int8", intra_threads=threads)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._id = self._tokenizer.token_to_id
        self._end_of_text = self._id("<|endoftext|>")
        self._no_timestamps = self._id("<|notimestamps|>")

    def recognise(
        self, samples: Floats, pauses: tuple[float, ...], hints: Hints, draft: Draft | None
    ) -> Verdict:
        """Up to 30 seconds. A draft that turns out to be in the right language is kept."""
        steps = min(max(len(samples) // HOP + _SPARE_STEPS, _FEWEST_STEPS), _FULL_STEPS)
        encoded = self._encode(samples, steps)
        language = hints.forced or self._identify(encoded, hints, draft)
        if draft and draft.stands_in(language):
            if draft.is_uncertain and draft.is_noise(self._no_speech(encoded, language)):
                return Verdict(Heard(), None)
            return Verdict(draft.heard, language, draft.is_uncertain)

        seconds = len(samples) / RATE
        attempt = self._decode(encoded, language, seconds, pauses, hints.vocabulary)
        if draft and draft.is_noise(attempt.no_speech) and attempt.heard.confidence < _SURE:
            return Verdict(Heard(), None)
        if attempt.is_broken or attempt.heard.confidence < _UNINTELLIGIBLE:
            attempt = self._decode(self._encode(samples, _FULL_STEPS), language, seconds, pauses, (), 1.2)
        heard = attempt.heard
        if not heard.text or (attempt.no_speech > _NO_SPEECH and heard.confidence < _UNINTELLIGIBLE):
            return Verdict(Heard(), None)
        return Verdict(heard, language, attempt.is_broken or heard.confidence < _SURE)

    def _encode(self, samples: Floats, steps: int) -> Any:
        features = whisper_features(samples, self._model.n_mels, steps)
        return self._model.encode(ctranslate2.StorageView.from_array(features[None]))

    def _identify(self, encoded: Any, hints: Hints, draft: Draft | None) -> str:
        odds = {token[2:-2]: probability for token, probability in self._model.detect_language(encoded)[0]}
        odds["jv"] = odds.pop("jw")
        odds.setdefault("yue", odds["zh"] / 100)
        return likeliest(draft.weighted(odds) if draft else odds, hints)

    def _prompt(self, language: str) -> list[int]:
        """Models before large-v3 know Cantonese only as Chinese."""
        own = self._id(f"<|{language}|>") or self._id({"jv": "<|jw|>", "yue": "<|zh|>"}.get(language, "<||>"))
        if own is None:
            raise SpeechError(Failure.LANGUAGE, "The built-in engines do not know that language.")
        return [self._id("<|startoftranscript|>"), own, self._id("<|transcribe|>")]

    def _no_speech(self, encoded: Any, language: str) -> float:
        prompt = [*self._prompt(language), self._no_timestamps]
        results = self._model.generate(
            encoded, [prompt], beam_size=1, max_length=4, return_no_speech_prob=True
        )
        return float(results[0].no_speech_prob)

    def _decode(
        self,
        encoded: Any,
        language: str,
        seconds: float,
        pauses: tuple[float, ...],
        vocabulary: tuple[str, ...],
        repetition_penalty: float = 1,
    ) -> _Attempt:
        prompt = [*self._earlier_text(vocabulary), *self._prompt(language)]
        if not pauses:
            prompt.append(self._no_timestamps)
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
        tokens = result.sequences_ids[0]
        heard = Heard(self._phrases(tokens, seconds, pauses), result.scores[0], len(tokens))
        text = heard.text.encode()
        is_broken = len(tokens) >= most or len(text) > _REPETITIVE * len(zlib.compress(text))
        return _Attempt(heard, result.no_speech_prob, is_broken)

    def _earlier_text(self, vocabulary: tuple[str, ...]) -> list[int]:
        """Whisper favours the spellings of what it believes was said just before."""
        tokens: list[int] = []
        for term in vocabulary:
            ids = self._tokenizer.encode(f" {term},", add_special_tokens=False).ids
            if len(tokens) + len(ids) <= _VOCABULARY_TOKENS and max(ids) < self._end_of_text:
                tokens += ids
        return [self._id("<|startofprev|>"), *tokens] if tokens else []

    def _phrases(self, tokens: list[int], seconds: float, pauses: tuple[float, ...]) -> tuple[Phrase, ...]:
        """Whisper's times are rough, so they only choose which words go before each known pause."""
        stretches: list[tuple[float, list[int]]] = [(0.0, [])]
        for token in tokens:
            if token < self._end_of_text:
                stretches[-1][1].append(token)
            elif token > self._no_timestamps and pauses and stretches[-1][1]:
                time = (token - self._no_timestamps - 1) * _TIMESTAMP_SECONDS
                pause = min(pauses, key=lambda pause: abs(pause - time))
                if abs(pause - time) <= _SNAP_SECONDS and pause > stretches[-1][0]:
                    stretches.append((pause, []))
        ends = [*(start for start, _ in stretches[1:]), seconds]
        return tuple(
            Phrase(start, end, self._tokenizer.decode(ids).replace("\N{REPLACEMENT CHARACTER}", ""))
            for (start, ids), end in zip(stretches, ends, strict=True)
        )
