import re

from hypothesis import given
from hypothesis import strategies as st

from bot.messages.markup import escape, length, split

AWKWARD = ["*", "_", "`", "||", "~~", "\\", "\n", "\n\n", " ", "# ", "> ", "- ", "1. ", "<@1>", "@everyone", "字", "😀"]
texts = st.lists(st.sampled_from([*AWKWARD, "word", "Stop. ", "https://example.com", "[a](b)"]), max_size=200).map(
    "".join
)


def shown(markup):
    return re.sub(r"\\(.)", r"\1", markup, flags=re.DOTALL).replace("\u200b", "")


@given(texts)
def test_escaped_text_shows_as_it_was_and_nothing_in_it_is_live(text):
    escaped = escape(text)
    unescaped = re.sub(r"\\.", "x", escaped, flags=re.DOTALL)

    assert shown(escaped) == text
    assert not re.search(r"[*_`|~<\[]|@everyone|://|^ *([#>-]|\d+\. )", unescaped, re.MULTILINE)


@given(texts, st.integers(20, 300))
def test_parts_fit_and_hold_every_character(text, limit):
    parts = split(text, limit)

    assert all(0 < length(part) <= limit for part in parts)
    assert "".join("".join(map(shown, parts)).split()) == "".join(text.split())
