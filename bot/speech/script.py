"""Turns a chat message into text that can be read aloud."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from types import MappingProxyType

from babel import dates
from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.speech.language import find_locale

_MENTION = r"<(?:@[!&]?|#)(?P<id>\d{1,20})>"
_DISCORD_MARKUP = re.compile(
    rf"{_MENTION}|</(?P<command>[\w -]{{1,100}}):\d+>|<t:(?P<time>-?\d{{1,13}})(?::(?P<style>[a-zA-Z]))?>"
    r"|<a?:\w{1,32}:\d+>|<id:[\w:-]{1,40}>|<sound:\d+:\d+>"
)
_THOUGHT_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)  # Discord lets one start in mid-line
_SMALL_TEXT_OR_QUOTE = re.compile(r"^[ \t]*(?:> )?(?:(?:-# |>>> )[ \t]*)+", re.MULTILINE)
_SPOILER = re.compile(r"\|\|(?=[^|])([^|]+)\|\|")
_URL = re.compile(r"<?(?<![a-z0-9.])(?:https?://(?:www\.)?|www\.(?=\w))([^\s<>\]，。、！？]+)>?", re.IGNORECASE)
_PICTURES = re.compile(
    "[\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u231a-\u23ff\ufe0e\ufe0f\u20e3\u200b\ufeff"
    "\U000e0020-\U000e007f]+(?:\u200d(?=[\U0001f000-\U0001faff\u2600-\u27bf]))?"
    r"|(?<![\w:]):[a-z][a-z0-9_]{1,31}:(?![\w:])"
)
_TAG = re.compile(r"(?<![\w\]])\[[^\W\d_][^\W\d]*(?:[ ,'-]+[^\W\d]+){0,3}\](?!\w)")
_PRODUCT = re.compile(r"(?<=[0-9)])\*\*?(?=[0-9a-zA-Z(])|(?<=[a-zA-Z])\*(?=[0-9a-zA-Z(])")
_PUNCTUATED = re.compile(r"[.!?…:;,。！？：；，、؟।][\"'”’»」』)\]]*$|\]$")

_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_markdown.disable(["code", "reference", "lheading", "autolink"])  # Discord has none of these


def mentioned_ids(text: str) -> list[int]:
    """Of the members, roles and channels whose names `clean_script` will want."""
    return list(dict.fromkeys(int(found["id"]) for found in re.finditer(_MENTION, text)))


def clean_script(
    text: str, *, names: Mapping[int, str] = MappingProxyType({}), locale: str = "en", now: datetime | None = None
) -> str:
    """One line for each paragraph, list item or table row; "" when nothing is left to say.

    Directions such as `[laughs]` stay, for voices that act them.
    """

    def say(markup: re.Match[str]) -> str:
        if markup["time"]:
            words = _time(int(markup["time"]), markup["style"] or "f", locale, now or datetime.now(UTC))
        else:
            words = markup["command"] or names.get(int(markup["id"] or 0), "")
        return _as_text(words) or " "

    text = _CODE_BLOCK.sub("\n", without_thoughts(text.replace("\r\n", "\n")))
    text = _SMALL_TEXT_OR_QUOTE.sub("\n", _SPOILER.sub(r"\1", text))
    text = _PRODUCT.sub(lambda stars: _as_text(stars[0]), _DISCORD_MARKUP.sub(say, text))
    return _joined(map(_plain, _lines(_markdown.parse(_URL.sub(_site, text)))))


def _joined(untidy: Iterable[str]) -> str:
    """A full stop makes every voice pause where the layout did."""
    tidied = (re.sub(r" ([,.])(?= |$)", r"\1", " ".join(line.split())).lstrip(", ") for line in untidy)
    lines = [line for line in tidied if any(map(str.isalnum, line))]
    ended = [line if _PUNCTUATED.search(line[-4:]) else f"{line}." for line in lines[:-1]]
    return "\n".join([*ended, *lines[-1:]])


def loses_content(text: str) -> bool:
    """Whether it has a code block or a link, neither of which can be taken from speech."""
    return bool(_CODE_BLOCK.search(text) or _URL.search(text))


def without_tags(script: str) -> str:
    """A capital letter marks a label to be read, as in "[Update]"."""
    return _joined(_TAG.sub(lambda tag: tag[0] if tag[0][1].isupper() else "", script).split("\n"))


def without_thoughts(text: str) -> str:
    """Models also leave out the opening tag, or are cut off before the closing one."""
    kept: list[str] = []
    position, is_thinking = 0, False
    for tag in _THOUGHT_TAG.finditer(text):
        began_in_thought = tag[1] and not position
        if not is_thinking and not began_in_thought:
            kept.append(text[position : tag.start()])
        position, is_thinking = tag.end(), not tag[1]
    return " ".join(kept if is_thinking else [*kept, text[position:]])


def _as_text(words: str) -> str:
    """So that Markdown leaves it alone."""
    return re.sub(r"[*_~`|\[\]\\<>&#]", lambda mark: f"&#{ord(mark[0])};", " ".join(words.split()))


def _site(url: re.Match[str]) -> str:
    """A link is read as its site. Punctuation after it belongs to the sentence."""
    address = url[1].rstrip(".,;:!?*_~|'\")]`")
    after = url[1][len(address) :].replace(")", "", max(0, address.count("(") - address.count(")")))
    host = re.split(r"[/?#]", address)[0].rpartition("@")[2].partition(":")[0]
    return host + after


def _time(seconds: int, style: str, locale: str, now: datetime) -> str:
    """In the zone of `now`, since each listener has a zone of their own. Clock times name it."""
    language = find_locale(locale)
    try:
        moment = datetime.fromtimestamp(seconds, now.tzinfo or UTC)
    except (OverflowError, OSError, ValueError):
        return ""
    if style == "R":
        return dates.format_timedelta(moment - now.astimezone(UTC), add_direction=True, locale=language)
    day = dates.format_date(moment, "full" if style == "F" else "long", language)
    length = "medium" if style in "TS" else "short"
    clock = f"{dates.format_time(moment, length, moment.tzinfo, language)} {moment.tzname()}"
    return {"d": day, "D": day, "t": clock, "T": clock}.get(style, f"{day}, {clock}")


def _lines(tokens: Sequence[Token]) -> Iterator[str]:
    cells: list[str] | None = None
    number = ""
    for token in tokens:
        if token.type == "tr_open":
            cells = []
        elif token.type == "tr_close":
            yield ", ".join(filter(None, cells or ()))
            cells = None
        elif token.type == "list_item_open" and token.info:
            yield number
            number = f"{token.info}{token.markup} "
        elif token.type == "inline":
            words = number + _words(token.children or ())
            number = ""
            if cells is None:
                yield from _unwrapped(words.split("\n"))
            else:
                cells.append(words)
    yield number


def _unwrapped(lines: list[str]) -> Iterator[str]:
    """A line that goes on in lower case is the same sentence."""
    sentence: list[str] = []
    for line in lines:
        if not line[:1].islower():
            yield " ".join(sentence)
            sentence = []
        sentence.append(line)
    yield " ".join(sentence)


def _words(tokens: Sequence[Token]) -> str:
    words = []
    for token in tokens:
        if token.type in ("softbreak", "hardbreak"):
            words.append("\n")
        elif token.type == "code_inline":
            words.append(html.unescape(token.content))
        elif token.type == "image":
            words.append(_words(token.children or ()))
        else:
            words.append(token.content)
    return "".join(words)


def _plain(line: str) -> str:
    line = re.sub(r"^\[[ xX]\] ", "", line)
    line = re.sub(r"@(everyone|here)\b", r"\1", _PICTURES.sub(" ", line))
    return "".join(" " if unicodedata.category(letter) in ("Cc", "Cs") else letter for letter in line)
