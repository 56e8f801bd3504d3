"""Parakeet learned from recordings cut in mid-sentence, so it sometimes guesses at what follows the last word."""

from dataclasses import replace

from bot.speech.local.parakeet.search import Word

_STOPS = (".", "?", "!")
# Log-probabilities. A word that was really said is nearly always above -0.1.
_UNSURE = -0.3
_LESS_THAN_EVEN = -0.7
_CLOSE_RIVAL = 3.0


def without_guess(words: list[Word], tokens: tuple[str, ...]) -> list[Word]:
    if words and _has_stray_letter(last := words[-1]):
        return [*words[:-1], replace(last, tokens=last.tokens[:-1])]
    if len(words) < 2 or len(words[-1].tokens) > 1:
        return words
    *earlier, last, guess = words
    *spoken, mark = last.tokens
    (guessed,) = guess.tokens
    if mark.text == "," and max(mark.log_probability, guessed.log_probability) < _UNSURE:
        return [*earlier, replace(last, tokens=[*spoken, replace(mark, text=".")])]
    scores = guess.choice.scores
    score, stop = max((scores[tokens.index(stop)], stop) for stop in _STOPS)
    if guessed.log_probability < _LESS_THAN_EVEN and scores.max() - score < _CLOSE_RIVAL:
        return [*earlier, replace(last, tokens=[*last.tokens, replace(guessed, text=stop)])]
    return words


def _has_stray_letter(word: Word) -> bool:
    """One that the last frames add well after the final full stop."""
    if len(word.tokens) < 2:
        return False
    stop, letter = word.tokens[-2:]
    return stop.text in _STOPS and len(letter.text) == 1 and letter.text.isalpha() and stop.frames > 2
