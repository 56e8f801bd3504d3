import pytest

from bot.speech.contracts import Hints
from bot.speech.language import language_odds, writing_system
from bot.speech.local.heard import Heard, Phrase
from bot.speech.local.parakeet.model import LANGUAGES
from bot.speech.local.routing import Draft, likeliest, skips_parakeet

ENGLISH = "I will be there in about ten minutes, so please wait for me."
GERMAN = "Ich bin in zehn Minuten da, also warte bitte auf mich."
GIBBERISH = "Ma Pirmananungi, Campuno has reno dentu din kyatomot."


def draft(text, confidence, seconds=4, **hints):
    heard = Heard((Phrase(0, seconds, text),), confidence, len(text) // 3)
    odds = language_odds(text, LANGUAGES) if text else {}
    return Draft(heard, seconds, odds, writing_system(text), Hints(**hints))


@pytest.mark.parametrize(
    ("text", "confidence", "seconds", "hints", "language"),
    [
        (ENGLISH, -0.3, 4, {}, "en"),
        (ENGLISH, -0.05, 4, {"likely": "ja"}, "en"),
        (GERMAN, -0.05, 4, {}, "de"),
        ("Nine.", -0.15, 0.6, {}, "en"),
        ("Да, конечно.", -0.1, 1, {"likely": "ru"}, "ru"),
        ("Sí, claro.", -0.1, 1, {"languages": ("es", "de")}, "es"),
    ],
)
def test_a_clear_draft_needs_no_second_opinion(text, confidence, seconds, hints, language):
    clear = draft(text, confidence, seconds, **hints)
    assert (clear.is_trusted, clear.language, clear.is_uncertain) == (True, language, False)


@pytest.mark.parametrize(
    ("text", "confidence", "seconds", "hints"),
    [
        (GIBBERISH, -0.39, 4, {}),
        ("", 0, 4, {}),
        ("Хау ар ю?", -0.02, 1, {}),
        ("Хау ар ю?", -0.02, 4, {"languages": ("en",)}),
        (GERMAN, -0.02, 4, {"languages": ("en", "nl")}),
        ("Hi.", -0.05, 0.5, {"likely": "ja"}),
        ("Washington.", -0.05, 12, {}),
    ],
)
def test_a_doubtful_draft_gets_one(text, confidence, seconds, hints):
    doubtful = draft(text, confidence, seconds, **hints)
    assert not doubtful.is_trusted
    assert not doubtful.is_fair


def test_english_in_cyrillic_is_never_kept():
    cyrillic = draft("Хау ар ю?", -0.4, 1)
    assert not cyrillic.stands_in("en")
    assert not cyrillic.is_better_than_nothing


def test_an_accent_does_not_outvote_readable_text_but_gibberish_has_no_vote():
    spoken = dict.fromkeys(LANGUAGES, 0.0) | {"zh": 0.8, "en": 0.1}
    assert likeliest(draft(ENGLISH, -0.4).weighted(spoken), Hints()) == "en"
    assert likeliest(draft(GIBBERISH, -0.8).weighted(spoken), Hints()) == "zh"


def test_hints_steer_the_choice():
    odds = {"ja": 0.5, "ko": 0.2, "en": 0.01}
    assert likeliest(odds, Hints()) == "ja"
    assert likeliest(odds, Hints(likely="ko")) == "ko"
    assert likeliest(odds, Hints(languages=("en",), likely="ko")) == "en"
    assert skips_parakeet(Hints(forced="de"))
    assert not skips_parakeet(Hints(languages=("ja", "en")))
