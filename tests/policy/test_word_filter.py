import pytest

from bot.place import Place
from bot.policy.profile import Profile
from bot.policy.word_filter import MASK, WordFilter


def filtering(**rule):
    return WordFilter(Profile(Place(channel_id=1), 2, automod=[rule]))


@pytest.mark.parametrize(
    ("keyword", "text", "expected"),
    [
        ("cat", "Cat, cat cat. Catalogue, bobcat", "_, _ _. Catalogue, bobcat"),
        ("cat*", "Catalogue bobcat", "_ bobcat"),
        ("*cat", "Catalogue bobcat", "Catalogue _"),
        ("*cat*", "Education!", "_!"),
        ("the mat", "On THE, mat.", "On _."),
        ("c.t", "cat c.t", "cat _"),
        ("don't", "I don’t", "I _"),
        ("café", "Un CAFE\u0301", "Un _"),
        ("cat", "ｃａｔ c\u00adat", "_ _"),
        ("猫", "我的猫，很好", "我的_，很好"),
        ("कम", "कमी कम", "कमी _"),
        ("*", "anything", "anything"),
        ("cat", "می\u200cخواهم don’t", "می\u200cخواهم don’t"),
    ],
)
async def test_keywords_match_as_automod_describes_and_leave_other_text_alone(keyword, text, expected):
    word_filter = filtering(keywords=[keyword])

    assert await word_filter.masked([text]) == [expected.replace("_", MASK)]
    assert await word_filter.blocks(text) == ("_" in expected)


async def test_a_rule_as_large_as_automod_allows_works():
    word_filter = filtering(keywords=[f"*word{number}x*" for number in range(1000)])

    assert await word_filter.masked(["A sword999xy."]) == [f"A {MASK}."]


async def test_a_pattern_that_cannot_be_read_does_not_disable_the_others():
    word_filter = filtering(patterns=["(unclosed", "(a+)+b", "x*"])

    assert await word_filter.masked(["aab " + "a" * 5000]) == [f"{MASK} " + "a" * 5000]
