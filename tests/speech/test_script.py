from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.speech.script import clean_script, mentioned_ids, without_tags

NOW = datetime(2030, 5, 1, 12, tzinfo=UTC)
SOON = int(NOW.timestamp()) + 7200


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("**Bold**, *slanted*, __lined__, ~~gone~~ and ||hidden||", "Bold, slanted, lined, gone and hidden"),
        ("un**believ**able ***news***", "unbelievable news"),
        ("# Title\n-# small\n>>> quoted\nAnd more", "Title.\nsmall.\nquoted.\nAnd more"),
        ("- milk\n- eggs\n\n1. mix\n2. bake", "milk.\neggs.\n1. mix.\n2. bake"),
        ("A line that\nwas wrapped.", "A line that was wrapped."),
        ("Run `make all` now", "Run make all now"),
        ("Look:\n```py\nprint(1)\n```\nDone", "Look:\nDone"),
        ("Try ```x = 1``` today", "Try today"),
        ("Here:\n```\nnever closed", "Here:"),
        ("<think>\nhmm\n</think>\nYes.", "Yes."),
        ("hmm</THINK>Yes.", "Yes."),
        ("Yes. <thinking>cut off", "Yes."),
        ("| Name | Age |\n|---|---|\n| Ann | 7 |", "Name, Age.\nAnn, 7"),
        ("See [the docs](https://example.com/a_(b)?c=d).", "See the docs."),
        ("See [the docs](<https://example.com/a>)", "See the docs"),
        (
            "At https://www.example.com/a_b_c?key=1, or <http://u:p@example.org:80/x>.",
            "At example.com, or example.org.",
        ),
        ("(see https://example.com/x)", "(see example.com)"),
        ("Nice <:pog:123><a:wave:456> :smile: 👍🏽👩‍💻 work", "Nice work"),
        ("Hi <@1>, <@!1> and <@&2> in <#3>", "Hi Ann, Ann and *mods_1* in general"),
        ("Hi <@99>, use </persona create:5> @everyone", "Hi, use persona create everyone"),
        (f"Starts <t:{SOON}:R>", "Starts in 2 hours"),
        (f"<t:{SOON}:D>", "May 1, 2030"),
        (f"<t:{SOON}>", "May 1, 2030, 2:00 PM UTC"),
        ("At <t:9999999999999:t> then", "At then"),
        ("    indented words", "indented words"),
        ("1.", "1."),
    ],
)
def test_markup_is_made_speakable(text, said):
    assert clean_script(text, names={1: "Ann", 2: "*mods_1*", 3: "general"}, now=NOW) == said


@pytest.mark.parametrize(
    "text",
    [
        "2*3 and 4*5 is 2 * 13",
        "2**3 is not 3**2",
        "a*b*c",
        "snake_case_name and my_file.txt",
        "3 < 4 and 5 > 2, but x<y",
        "Meet at 10:30:15, ratio 1:2:3",
        "R&D costs $5 (50%) at AT&T",
        "C# and #1",
        "items[0] and [Update] and [1]",
        "ann@example.com",
        "awww.that is sweet",
        "-5 degrees, 20 °C",
        "a || b",
        "こんにちは。元気ですか？",
        "می‌خواهم",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert without_tags(clean_script(text)) == text


@pytest.mark.parametrize("text", ["", " \n", "```code```", "<:pog:1> 🎉", "<think>x</think>", "---", "***"])
def test_nothing_left_to_say(text):
    assert clean_script(text) == ""


def test_tags_stay_until_a_voice_cannot_act_them():
    script = clean_script("[whispers] **Hello** [laughs softly]\n\n[sighs]\n\nWell [coughs], an [Update]")
    assert script == "[whispers] Hello [laughs softly]\n[sighs]\nWell [coughs], an [Update]"
    assert without_tags(script) == "Hello.\nWell, an [Update]"
    assert without_tags("[sighs]") == ""


def test_times_are_said_in_the_locale():
    assert clean_script(f"<t:{SOON}:R>", locale="de", now=NOW) == "in 2 Stunden"


def test_mentioned_ids():
    assert list(mentioned_ids("<@1> <@!1> <@&2> <#3> <:x:4> </a:5>")) == [1, 2, 3]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"*_`~|<>[]()#-!\\\n :&a1", "<@1>", "http://", "<t:1:R>", "\0", "\ud800"])))
def test_any_markup_gives_words_or_nothing(pieces):
    said = clean_script("".join(pieces))
    assert said == said.strip()
    assert said.replace("\n", "").isprintable()
    assert not said or any(map(str.isalnum, said))
