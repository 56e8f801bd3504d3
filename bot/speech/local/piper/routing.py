"""Which language a script is to be read in."""

from collections.abc import Collection

from bot.speech.language import LANGUAGES, language_name, language_odds, writing_system

# Short texts look like many languages, so the odds are weighted by what is likely to be typed.
_WIDESPREAD = frozenset(("ar", "de", "en", "es", "fr", "hi", "it", "ja", "ko", "pt", "ru", "zh"))
_WIDESPREAD_WEIGHT = 4.0
_EXPECTED_WEIGHT = 10.0
_UNVOICED_WEIGHT = 0.1
_SURE = 0.7
_RULED_OUT = 0.02
_PLAUSIBLE = 0.1  # of the best language's odds
_LONGEST_NAME = 3


def reading_languages(text: str, expected: Collection[str], voiced: Collection[str]) -> list[str]:
    """The languages that would do, best first. `expected` are the requester's and the default voice's."""
    system = writing_system(text)
    if system is None:
        return [code for code in expected if code in voiced]
    fitting = [code for code in expected if system == writing_system(language_name(code, code))]
    usable = [code for code in fitting if code in voiced]
    odds = language_odds(text, {*LANGUAGES, *voiced})
    for code in odds:
        if code in fitting:
            odds[code] *= _EXPECTED_WEIGHT
        elif code in _WIDESPREAD:
            odds[code] *= _WIDESPREAD_WEIGHT
        elif code not in voiced:
            odds[code] *= _UNVOICED_WEIGHT
    best = max(odds, key=odds.__getitem__)
    total = sum(odds.values())
    likeliest = max((odds.get(code, 0) for code in usable), default=0)
    # A text that is torn between two foreign languages is still foreign.
    is_clear = odds[best] >= _SURE * total or likeliest < _RULED_OUT * total
    if not usable or (is_clear and not _could_be_a_name(text, system)):
        return [best]
    return [code for code in usable if odds.get(code, 0) >= _PLAUSIBLE * likeliest]


def _could_be_a_name(text: str, system: str) -> bool:
    words = text.split()
    return system == "LATIN" and len(words) <= _LONGEST_NAME and not any(word.islower() for word in words)
