import pytest

from bot.speech.local.piper.routing import reading_languages

VOICED = {"en", "de", "es", "fr", "it", "pt", "ru", "uk", "bg", "sr", "zh", "ko", "nl", "eu", "sv", "ca"}


@pytest.mark.parametrize(
    "text",
    [
        "Hello there",
        "OK",
        "42",
        "lol",
        "Maria Gonzalez",
        "Jean-Pierre Dubois",
        "Giovanni Rossi",
        "Happy birthday Giovanni!",
        "Pizza party at Luigi's",
        "Server restart in 5 minutes",
        "I am a robot",
        "hello world",
        "test",
        "no",
        "testing 1 2 3",
    ],
)
def test_short_english_and_names_stay_with_the_default_voice(text):
    assert reading_languages(text, ["en"], VOICED) == ["en"]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Bonjour tout le monde", "fr"),
        ("Hola, ¿cómo estás?", "es"),
        ("Ich bin gleich da", "de"),
        ("Danke schön", "de"),
        ("Obrigado pela ajuda", "pt"),
        ("Привет", "ru"),
        ("你好", "zh"),
        ("こんにちは", "ja"),
        ("今日はDiscordで話しましょう", "ja"),
        ("안녕", "ko"),
        ("สวัสดีครับ", "th"),
    ],
)
def test_the_voice_follows_the_script(text, language):
    assert reading_languages(text, ["en"], VOICED) == [language]


@pytest.mark.parametrize(
    ("text", "requester", "languages"),
    [
        ("OK", "de", ["de", "en"]),
        ("Guten Morgen", "de", ["de"]),
        ("Hola amigos", "es", ["es", "en"]),
        ("Hello there", "de", ["en"]),
        ("OK", "ru", ["en"]),
        ("OK", "ja", ["en"]),
        ("42", "ja", ["en"]),
    ],
)
def test_the_requesters_language_settles_what_is_unclear(text, requester, languages):
    assert reading_languages(text, [requester, "en"], VOICED) == languages
