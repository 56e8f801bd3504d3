import numpy as np
import pytest

from bot.audio.decode import RATE
from bot.speech.local.gaps import without_gaps
from bot.speech.local.heard import Heard, Phrase


def heard(text, confidence=-0.05):
    """A word or a dash every half second."""
    words = [Phrase(at / 2, at / 2 + 0.5, f" {word}") for at, word in enumerate(text.split()) if word != "-"]
    return Heard(tuple(words), confidence, len(words))


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([heard("a b - - - - g h"), heard("c d e f")], "a b c d e f g h"),
        ([heard("- - - - e f g h"), heard("a b c d")], "a b c d e f g h"),
        ([heard("a b c d - - - -"), heard("D. f g h")], "a b c d f g h"),
        ([heard("a - - - - - - -"), heard("- - - - f g h"), heard("b c d e")], "a b c d e f g h"),
        ([heard("a b - - - - g h"), heard("- oh well -")], "a b g h"),
        ([heard("a b - - - - g h"), heard("c d e f", -0.3)], "a b g h"),
        ([heard("a b - - - f g h")], "a b f g h"),
        ([heard("a b - - - - g h", -0.6)], "a b g h"),
        ([Heard()], ""),
    ],
)
async def test_a_skipped_stretch_is_heard_again_and_kept_if_it_is_clear_speech(answers, expected):
    waiting = list(answers)

    async def recognise(_):
        return waiting.pop(0)

    result = await without_gaps(recognise, np.zeros(4 * RATE, np.float32))
    assert (result.text, waiting) == (expected, [])
    assert [phrase.start for phrase in result.phrases] == ["abcdefgh".index(word) / 2 for word in expected.split()]
