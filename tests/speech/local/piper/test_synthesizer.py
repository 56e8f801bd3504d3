import subprocess
import sys

import pytest

from bot.audio.voice_message import encode_voice_message
from bot.errors import SetupError
from bot.settings import Settings
from bot.speech.contracts import DesignedVoice, SpeechRequest, StockVoice
from bot.speech.errors import Failure, SpeechError
from bot.speech.local.host import EngineHost
from bot.speech.local.piper import synthesizer as module
from bot.speech.local.piper.synthesizer import PiperSynthesizer

LJSPEECH = "Ljspeech (English, United States, medium)"


@pytest.fixture
async def host():
    async with EngineHost(Settings()) as host:
        yield host


@pytest.fixture
async def piper(host):
    synthesizer = PiperSynthesizer(host, Settings())
    await synthesizer.prepare()
    return synthesizer


@pytest.fixture
def offline(piper, host, monkeypatch):
    """The voices that were asked of the model hub, which is out of reach."""
    asked = []

    async def unreachable(folder, *args, **options):
        asked.append(folder.name)
        raise SetupError("Could not download")

    monkeypatch.setattr(host, "prepare", unreachable)
    return asked


async def say(piper, text, **options):
    speech = await piper.synthesize(SpeechRequest(text, **options))
    return speech.voice_name, await encode_voice_message(speech.audio, max_bytes=10**7)


async def failure(piper, text, **options):
    with pytest.raises(SpeechError) as caught:
        await say(piper, text, **options)
    return caught.value


async def test_a_script_becomes_a_voice_message_with_no_network(piper, host, offline):
    await piper.warm()
    assert host.loaded
    name, message = await say(piper, "Hello there. This is the second sentence of the message.")
    assert name == LJSPEECH
    assert 2.5 < message.duration < 6
    assert max(message.waveform) == 255
    assert not offline


async def test_a_chosen_voice_is_fetched_when_first_needed(piper):
    name, message = await say(piper, "Good morning.", voice=StockVoice("EN_US-JOHN-MEDIUM"))
    assert name.startswith("John")
    assert 0.4 < message.duration < 3


async def test_tags_are_not_read_out(piper):
    _, message = await say(piper, "[laughs very loudly indeed] [sighs rather deeply now] No.")
    assert message.duration < 1.5
    assert (await failure(piper, "[laughs] ...")).failure is Failure.INPUT


async def test_a_language_with_no_voice_is_not_read_in_english(piper, offline):
    error = await failure(piper, "明日は雨が降るそうです。")
    assert (error.failure, error.detail) == (Failure.LANGUAGE, "ja")


async def test_nor_is_one_whose_voice_cannot_be_fetched(piper, offline, tmp_path):
    piper._folder = tmp_path
    assert (await failure(piper, "Der Zug kommt heute leider später.")).failure is Failure.NETWORK
    assert offline == ["de_DE-thorsten-medium"]


async def test_an_unclear_script_is_spoken_even_if_the_requesters_voice_cannot_be_fetched(piper, offline):
    name, _ = await say(piper, "OK", language="sq")
    assert (offline, name) == (["sq_AL-edon-medium"], LJSPEECH)


@pytest.mark.parametrize("voice", [StockVoice("alloy"), StockVoice("../catalogue"), DesignedVoice("deep")])
async def test_unknown_voices(piper, offline, voice):
    assert (await failure(piper, "Hello", voice=voice)).failure is Failure.VOICE


async def test_voices_fit_discords_autocomplete_and_resolve_by_either_name(piper, offline):
    voices = await piper.voices()
    assert len({voice.name for voice in voices}) == len(voices) > 100
    assert not any(voice.id.startswith(("ja_", "th_")) for voice in voices)
    for voice in voices:
        assert len(voice.name) <= 100
        assert await piper.resolve(f" {voice.name.upper()} ") == await piper.resolve(voice.id.lower()) == voice.id
    assert await piper.resolve("john") == "en_US-john-medium"
    assert await piper.resolve("nobody") is None


async def test_a_mistyped_default_voice_names_its_setting(host):
    with pytest.raises(SetupError, match="EARSHOT_DEFAULT_VOICE"):
        await PiperSynthesizer(host, Settings(default_voice="nobody")).prepare()


def test_the_bot_itself_loads_no_model_library():
    check = f"import sys, {module.__name__}; sys.exit(bool({{'piper', 'onnxruntime'}} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
