import numpy as np
import pytest

from bot.speech.local.parakeet.ending import without_guess
from bot.speech.local.parakeet.search import Choice, Emission, Word

TOKENS = (".", "?", "!", " and")


def word(*tokens, stop=-20):
    """Tokens as (text, log-probability). `stop` is that of a full stop in the word's place."""
    scores = np.array([stop, -30, -30, tokens[0][1]], np.float32)
    return Word(Choice(None, scores, 1), [Emission(text, 0, 4, sureness) for text, sureness in tokens])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([word((" home", 0)), word((" and", -1.2), stop=-2.4)], " home."),
        ([word((" home", 0), (",", -0.7)), word((" and", -0.8))], " home."),
        ([word((" home", 0), (".", 0), ("x", -1))], " home."),
        ([word((" home", 0)), word((" and", -0.1), stop=-2.4)], " home and"),
        ([word((" home", 0)), word((" and", -1.2))], " home and"),
        ([word((" home", 0), (",", 0)), word((" and", -0.8))], " home, and"),
        ([word((" home", 0)), word((" now", -1.2), (".", 0), stop=-2)], " home now."),
        ([word((" yes", -1.2), stop=-2)], " yes"),
        ([], ""),
    ],
)
def test_only_a_guess_in_place_of_the_full_stop_is_dropped(words, expected):
    assert "".join(word.text for word in without_guess(words, TOKENS)) == expected
