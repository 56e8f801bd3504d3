"""Turning anyone's text into Discord messages that show exactly that text."""

import re

MESSAGE_LIMIT = 2000

_LIVE = re.compile(
    r"""[\\*_~|`<\[]                    # inline Markdown, mentions, emoji, timestamps and masked links
    | :(?=//)                           # a bare link
    | (?<=discord\.gg)/                 # an invite
    | ^(?P<indent>[ \t]*)(?P<block>[>\#+-])
    | ^(?P<number>[ \t]*\d+)\.(?=\s)""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_BREAKS = (r"\n\n", r"\n", r"[.!?…]\s|[。！？]", r"\s|[、，]")


def _escaped(match: re.Match[str]) -> str:
    if match["block"]:
        return f"{match['indent']}\\{match['block']}"
    return f"{match['number']}\\." if match["number"] else f"\\{match[0]}"


def escape(text: str) -> str:
    return re.sub("@(?=everyone|here)", "@\u200b", _LIVE.sub(_escaped, text))


def length(text: str) -> int:
    """In UTF-16 units, the stricter of the ways that Discord counts."""
    return len(text.encode("utf-16-le")) // 2


def _fitting(text: str, limit: int) -> int:
    """How many characters of `text` fit in `limit` once escaped, ending at the best break in the later half."""
    end = min(len(text), limit)
    while (excess := length(escape(text[:end])) - limit) > 0:
        end -= (excess + 1) // 2
    if end < len(text):
        for pattern in _BREAKS:
            if breaks := list(re.compile(pattern).finditer(text, end // 2, end)):
                return breaks[-1].end()
    return end


def split(text: str, limit: int) -> list[str]:
    """`text`, escaped, in parts no longer than `limit`."""
    parts = []
    rest = text.strip()
    while rest:
        end = _fitting(rest, limit)
        parts.append(escape(rest[:end].rstrip()))
        rest = rest[end:].lstrip()
    return parts


def excerpt(text: str, limit: int) -> str:
    """The start of `text`, escaped, with an ellipsis if there is more."""
    text = text.strip()
    end = _fitting(text, limit - 2)
    return escape(text[:end].rstrip()) + (" …" if end < len(text) else "")


def storable(text: str) -> str:
    """Without what neither PostgreSQL nor UTF-8 can hold."""
    return re.sub("[\0\ud800-\udfff]", "", text)


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
