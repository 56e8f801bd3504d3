"""Languages by code, by name and by the look of a text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from functools import cache

from babel import Locale, UnknownLocaleError
from babel.core import get_global

from bot.speech.local.text_detector import rank

# Whisper's languages, except that Javanese has its ISO code "jv" here and "jw" there.
LANGUAGES: tuple[str, ...] = tuple(
    re.findall(
        r"\w+",
        """af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi
        hr ht hu hy id is it ja jv ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc
        pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue
        zh""",
    )
)

_OTHER_NAMES = {
    "nb": "no",
    "fil": "tl",
    "bokmal": "no",
    "nynorsk": "nn",
    "bengali": "bn",
    "burmese": "my",
    "castellano": "es",
    "castilian": "es",
    "farsi": "fa",
    "filipino": "tl",
    "flemish": "nl",
    "haitian": "ht",
    "mandarin": "zh",
    "mandarin chinese": "zh",
    "moldavian": "ro",
    "myanmar": "my",
    "panjabi": "pa",
    "pushto": "ps",
    "sinhalese": "si",
    "slovene": "sl",
    "tagalog": "tl",
    "valencian": "ca",
    "bahasa indonesia": "id",
    "bahasa melayu": "ms",
    "汉语": "zh",
    "漢語": "zh",
    "普通话": "zh",
    "简体中文": "zh",
    "繁體中文": "zh",
}
# The detector knows these apart, but takes short texts in the main language for them.
_DIALECTS = {"pcm": "en", "wuu": "zh", "yue": "zh", "ary": "ar", "arz": "ar", "hbo": "he", "grc": "el"}
_MIN_WEIGHT = 12  # in UTF-8 bytes of letters: three or so words, or four Chinese characters
_MIN_PROBABILITY = 0.6
_ENOUGH_CHARACTERS = 1000


def detect_language(text: str, candidates: Collection[str] | None = None) -> str | None:
    """None when the text is too short to tell. The first call loads a model: make it off the loop."""
    if sum(len(letter.encode()) for letter in text[:_ENOUGH_CHARACTERS] if letter.isalpha()) < _MIN_WEIGHT:
        return None
    odds = language_odds(text, candidates or LANGUAGES)
    best = max(odds, key=odds.__getitem__, default=None)
    return best if best and odds[best] >= _MIN_PROBABILITY else None


def language_odds(text: str, candidates: Collection[str]) -> dict[str, float]:
    """The probability of each candidate that the detector knows, given that the text is in one of them."""
    odds: dict[str, float] = {}
    for label, probability in rank(text[:_ENOUGH_CHARACTERS]):
        for code in (_DIALECTS.get(label, label), label):
            if code in candidates:
                odds[code] = odds.get(code, 0) + probability
                break
    total = sum(odds.values())
    return {code: probability / total for code, probability in odds.items()} if total else {}


def writing_system(text: str) -> str | None:
    """Of most of the letters: "LATIN", "CYRILLIC", "CJK" (with kana), "HANGUL" and so on."""
    letters = filter(str.isalpha, unicodedata.normalize("NFKC", text[:_ENOUGH_CHARACTERS]))
    counts: Counter[str] = Counter()
    for letter in letters:
        system = re.split("[ -]", unicodedata.name(letter, ""))[0]
        counts["CJK" if system in ("HIRAGANA", "KATAKANA") else system] += len(letter.encode())
    return max(counts, key=counts.__getitem__, default=None)


def parse_language(typed: str) -> str | None:
    """One of `LANGUAGES`, from a code, a BCP 47 tag, or an English or native name."""
    text = _fold(typed)
    bare = text.partition("(")[0].strip()
    if tag := re.fullmatch(r"([a-z]{2,3})([-_]\w{1,8})*", bare):
        code = re.split("[-_]", get_global("language_aliases").get(tag[1], tag[1]))[0]
        code = _OTHER_NAMES.get(code, code)
        if code in LANGUAGES:
            return code
    return _english_names().get(bare) or _native_names().get(bare)


def language_name(code: str, locale: str = "en") -> str:
    names = find_locale(locale).languages
    return str(names.get(code) or find_locale("en").languages.get(code) or code)


@cache
def find_locale(tag: str) -> Locale:
    """Babel's data for a tag such as Discord's "pt-BR"; English when there is none."""
    try:
        return Locale.parse(tag.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        return Locale("en")


@cache
def _english_names() -> dict[str, str]:
    return {_fold(language_name(code)): code for code in LANGUAGES} | {
        _fold(name): code for name, code in _OTHER_NAMES.items()
    }


@cache
def _native_names() -> dict[str, str]:
    return {_fold(language_name(code, code)): code for code in LANGUAGES}


def _fold(text: str) -> str:
    """Case, accents and spacing do not matter."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join("".join(letter for letter in letters if not unicodedata.combining(letter)).split())
