import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.speech.contracts import Slot, SourceKind
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.registry import PROVIDERS, find_provider, key_hint, normalize_key, normalize_url
from tests.speech.providers.support import fails_as
from tests.standins.providers.google import service_account


def test_a_provider_is_found_by_name_or_label_in_any_case():
    for provider in PROVIDERS.values():
        assert find_provider(f" {provider.name.upper()} ") is find_provider(provider.label) is provider
    assert find_provider("Eleven Labs") is PROVIDERS["elevenlabs"]
    assert find_provider("nobody") is find_provider("") is None


def test_only_openai_chat_serves_chat():
    assert [name for name, provider in PROVIDERS.items() if Slot.CHAT in provider.serves] == ["openai-chat"]


@pytest.mark.parametrize(
    ("name", "model", "slots"),
    [
        ("elevenlabs", "", {"transcription": "scribe_v2", "voice-clone": "eleven_v3"}),
        ("elevenlabs", " Eleven_V4 ", {"transcription": "scribe_v2", "voice-clone": "eleven_v4"}),
        ("elevenlabs", "scribe_v9", {"transcription": "scribe_v9", "voice-clone": "eleven_v3"}),
        ("gemini", "gemini-9-tts", {"transcription": "gemini-3.5-transcribe", "voice-design": "gemini-9-tts"}),
        ("openai-compatible", "Systran/Whisper", {"transcription": "Systran/Whisper"}),
        ("openai-speech", "", {"voice-clone": ""}),
        ("tts-clone", "", {"voice-design": "auto", "voice-clone": "auto"}),
        ("tts-clone", "Clone", {"voice-clone": "clone"}),
        ("tts-clone", "voice-design", {"voice-design": "design"}),
    ],
)
def test_a_typed_model_goes_to_its_slot(name, model, slots):
    assert PROVIDERS[name].slots(model) == slots


@pytest.mark.parametrize(
    ("name", "model", "acts_tags"),
    [
        ("elevenlabs", "", True),
        ("elevenlabs", "eleven_flash_v2_5", False),
        ("openrouter", "fish-audio/s2.1-pro", True),
        ("tts-clone", "auto", False),
    ],
)
def test_tags_are_for_the_models_that_act_them(name, model, acts_tags):
    assert PROVIDERS[name].abilities(Slot.VOICE_CLONE, model).tags is acts_tags


def test_a_mode_limits_the_abilities():
    provider = PROVIDERS["tts-clone"]
    assert provider.abilities(Slot.VOICE_CLONE, "auto").sources == {SourceKind.CLONE}
    assert not provider.abilities(Slot.VOICE_CLONE, "design").sources


@pytest.mark.parametrize(
    ("name", "typed", "expected"),
    [
        *(
            ("openai-compatible", typed, "https://stt.example/v1")
            for typed in (
                "stt.example",
                "stt.example:443",
                " HTTPS://STT.Example/V1/ ",
                "<https://stt.example/v1/v1>",
                "https://stt.example//v1/audio/transcriptions/",
                "https://stt.example/v1/models#top",
            )
        ),
        ("openai-compatible", "localhost:8000", "http://localhost:8000/v1"),
        ("openai-compatible", "[::1]:8080/inference", "http://[::1]:8080/inference"),
        ("openai-compatible", "https://stt.example/proxy/", "https://stt.example/proxy/v1"),
        ("openai-compatible", "stt.example/audio/transcriptions", "https://stt.example/audio/transcriptions"),
        ("openai-compatible", "api.groq.com", "https://api.groq.com/openai/v1"),
        ("openai-chat", "openrouter.ai", "https://openrouter.ai/api/v1"),
        ("openai-chat", "llm.example/v1beta/openai/chat/completions", "https://llm.example/v1beta/openai"),
        ("tts-clone", "http://tts.example:8011/v1/", "http://tts.example:8011"),
        ("tts-clone", "tts.example:8011/synthesize", "http://tts.example:8011"),
        ("whisperlive", "whisper:9090", "ws://whisper:9090"),
        ("whisperlive", "https://live.example/", "wss://live.example"),
        ("deepgram", "ws://kit.example:8000/v1/listen", "ws://kit.example:8000/v1"),
        ("deepgram", "wss://api.deepgram.com", "wss://api.deepgram.com/v1"),
        ("deepgram", "api.deepgram.com/v1/listen", None),
        ("deepgram", "  ", None),
        ("elevenlabs", "https://api.elevenlabs.io/v1/", None),
    ],
)
def test_urls_as_people_type_them(name, typed, expected):
    assert normalize_url(PROVIDERS[name], typed) == expected
    assert normalize_url(PROVIDERS[name], expected) == expected


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("elevenlabs", "https://api.elevenlabs.io.example"),
        ("elevenlabs", "http://api.elevenlabs.io"),
        ("openai-compatible", None),
        ("openai-compatible", "https://me:secret@stt.example"),
        ("openai-compatible", "https://stt.example/v1?key=secret"),
        ("openai-compatible", "ftp://stt.example"),
        ("openai-compatible", "ws://stt.example"),
        ("openai-compatible", "https://stt.example:99999"),
        ("openai-compatible", "my speech server"),
        ("openai-compatible", "http://"),
    ],
)
def test_a_bad_url_is_refused_without_repeating_it(name, typed):
    with fails_as(Failure.INPUT) as caught:
        normalize_url(PROVIDERS[name], typed)
    assert caught.value.detail.endswith(".")
    assert "secret" not in caught.value.detail


_URL_PARTS = ["http://", "wss://", "a.example", "[::1]", "ü", "/v1", "/", "/models", "..", *":8@%[ #\0.-"]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.sampled_from(list(PROVIDERS.values())), st.lists(st.sampled_from(_URL_PARTS)).map("".join))
def test_any_text_is_refused_or_has_a_stable_form(provider, typed):
    try:
        url = normalize_url(provider, typed)
    except SpeechError as error:
        assert error.failure is Failure.INPUT
    else:
        assert normalize_url(provider, url) == url


@pytest.mark.parametrize("typed", ["sk-abc", ' "sk-abc"\n', "Bearer sk-abc", "\ufeffsk-abc\u200b"])
def test_keys_as_people_paste_them(typed):
    assert normalize_key(PROVIDERS["openai"], typed) == "sk-abc"


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("openai", " "),
        ("openai", '""'),
        ("openai", "sk\r\nX-Other: 1"),
        ("openai", "sk-…"),
        ("vertex", "AIzaSyExample"),
        ("vertex", "[]"),
    ],
)
def test_a_bad_key_is_refused(name, typed):
    with fails_as(Failure.INPUT):
        normalize_key(PROVIDERS[name], typed)


def test_a_key_file_cannot_choose_an_address():
    assert "token_uri" not in normalize_key(PROVIDERS["vertex"], service_account())
    with fails_as(Failure.INPUT):
        normalize_key(PROVIDERS["vertex"], service_account(project_id="a/../../other"))


def test_a_hint_gives_little_away():
    keys = ("", "abc", "password", "sk-0123456789abcdef")
    assert [key_hint(PROVIDERS["openai-chat"], key) for key in keys] == ["", "", "rd", "cdef"]
    account = service_account()
    assert key_hint(PROVIDERS["vertex"], account) == json.loads(account)["private_key_id"][-4:]
