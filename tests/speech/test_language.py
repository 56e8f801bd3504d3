import pytest

from bot.speech.language import LANGUAGES, detect_language, language_name, parse_language


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("I will be there in about ten minutes.", "en"),
        ("gg wp, see you tomorrow", "en"),
        ("DER ZUG KOMMT HEUTE LEIDER SPÄTER.", "de"),
        ("Nos vemos mañana en la estación.", "es"),
        ("明日は雨が降るそうです。", "ja"),
        ("今天天气很好，我们去公园散步吧。", "zh"),
        ("내일 만나요", "ko"),
        ("OK", None),
        ("Hello there", None),
        ("Maria Gonzalez", None),
        ("12345 67890 12345", None),
        ("", None),
    ],
)
def test_detection(text, language):
    assert detect_language(text) == language


def test_candidates_limit_detection_and_may_be_unknown_to_the_detector():
    assert detect_language("Nos vemos mañana en la estación.", ["pt", "ja", "haw"]) == "pt"
    assert detect_language("Nos vemos mañana en la estación.", ["haw"]) is None


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("de", ["de", " DE ", "deu", "ger", "de-AT", "de_DE", "German", "DEUTSCH"]),
        ("es", ["es-419", "spa", "Español", "espanol", "Spanish (Mexico)"]),
        ("zh", ["zh-Hant-TW", "cmn", "zho", "chi", "Mandarin", "中文"]),
        ("no", ["no", "nb", "nb-NO", "nob", "nor", "Norsk"]),
        ("tl", ["tl", "fil", "tgl", "Tagalog"]),
        ("he", ["iw", "heb", "עברית"]),
        ("jv", ["jw", "jav"]),
        (None, ["", "auto", "und", "xx", "Klingon", "en de", "-"]),
    ],
)
def test_languages_as_people_and_services_write_them(code, spellings):
    assert [parse_language(typed) for typed in spellings] == [code] * len(spellings)


def test_every_offered_language_is_found_by_code_and_by_name():
    for code in LANGUAGES:
        for typed in (code, language_name(code), language_name(code, code).upper()):
            assert parse_language(typed) == code


def test_names():
    assert language_name("ja") == language_name("ja", "nowhere") == "Japanese"
    assert language_name("de", "pt-BR") == "alemão"
    assert language_name("xx") == "xx"
