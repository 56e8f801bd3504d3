"""Words as search sees them: case and accents folded, and scripts without spaces cut into pairs."""

import re
import unicodedata
from collections.abc import Collection

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
    "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f"  # kana, Han, Hangul
)
_INDIC_MARKS = "\u0900-\u0963\u0966-\u0dff"
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_RUN = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|(?:(?![{_UNSPACED}])[^\W_]|[{_INDIC_MARKS}])+")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_UNCOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_LONGEST_WORD = 60


def is_unspaced(character: str) -> bool:
    return _UNSPACED_CHARACTER.match(character) is not None


def fold(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_UNCOMPOSED)


def name_key(name: str) -> str:
    """What makes two typed names the same name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def query_words(text: str) -> list[str]:
    words: list[str] = []
    for run in _RUN.finditer(fold(text)):
        if run["unspaced"] and len(run[0]) > 1:
            words += [run[0][start : start + 2] for start in range(len(run[0]) - 1)]
        else:
            words.append(run[0][:_LONGEST_WORD])
    return words


def index_words(text: str) -> list[str]:
    """Single characters too, since one alone can be a word in Chinese or Japanese."""
    return list({*query_words(text), *_UNSPACED_CHARACTER.findall(fold(text))})


def first_place(text: str, words: Collection[str]) -> int:
    """About where the first of these query words stands in `text`; 0 if none does."""
    for piece in re.finditer(r"\S+", text):
        if not set(index_words(piece[0])).isdisjoint(words):
            folded = fold(piece[0])
            return piece.start() + min(folded.index(word) for word in words if word in folded)
    return 0
