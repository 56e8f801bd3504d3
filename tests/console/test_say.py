"""`earshot say` with each source, against the instance's targets."""

import asyncio
import json
from functools import partial

import pytest

from bot import cli
from bot.console import say
from bot.speech.errors import Failure
from tests import sounds
from tests.harness import environment, hosted_only, instance_target
from tests.standins.providers import Gemini, TtsClone


@pytest.fixture
def earshot_say(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bot.logs.configure_logging", lambda settings: None)

    async def run(settings, *arguments, text="Good **morning**."):
        for name, value in environment(settings | {"allowed_private_hosts": "127.0.0.1", "data_dir": "data"}).items():
            monkeypatch.setenv(name, value)
        status = await asyncio.to_thread(cli.main, ["say", text, "-o", "out.ogg", "--json", *arguments])
        output = capsys.readouterr()
        result = json.loads(output.out)
        assert status == ("error" in result)
        return result | {"remarks": output.err}

    return run


async def test_the_built_in_voice_needs_no_settings(earshot_say, tmp_path):
    result = await earshot_say({})

    assert result["duration"] == pytest.approx(sounds.duration((tmp_path / "out.ogg").read_bytes()), abs=0.02)
    assert "ljspeech" in result["voice"].lower() and result["elapsed"] > 0
    assert "no voice for Japanese" in (await earshot_say({}, text="明日の会議は九時から始まります。"))["error"]


async def test_a_stock_voice_by_name_falls_back_to_the_built_in_one(earshot_say, voices):
    settings = instance_target(voices, "voice-clone")
    await earshot_say(settings, "--voice", "BM_George")
    assert (voices.calls[0].json["voice"], voices.calls[0].json["input"]) == ("bm_george", "Good morning.")

    voices.fail(Failure.QUOTA)
    result = await earshot_say(settings, "--voice", "bm_george")
    assert result["target"] == "the built-in engine" and "Fell back" in result["remarks"]


async def test_a_sample_is_transcribed_and_cloned(earshot_say, tmp_path, hosted):
    (tmp_path / "me.ogg").write_bytes(sounds.spoken("The meeting starts at nine in the small room, as it always does."))
    (tmp_path / "short.wav").write_bytes(sounds.wav(sounds.tone(1)))
    async with TtsClone() as service:
        settings = hosted_only(service, "voice-clone") | instance_target(hosted)

        assert "too short" in (await earshot_say(settings, "--voice-sample", "short.wav"))["error"]
        assert "gone.wav: No such file" in (await earshot_say(settings, "--voice-sample", "gone.wav"))["error"]
        await earshot_say(settings, "--voice-sample", "me.ogg", "--direction", "slowly")

        [call] = service.calls
        assert (call.json["ref_text"], call.json["instruct"]) == ("Hello from the stand-in.", "slowly")


async def test_a_designed_voice_is_deleted_again(earshot_say, database_url, monkeypatch):
    async with Gemini() as service:
        monkeypatch.setattr(say, "open_speech", partial(say.open_speech, origins=service.origins))
        settings = hosted_only(service, "voice-design") | {"database_url": database_url}

        result = await earshot_say(settings, "--voice-design", "A calm narrator")

        assert result["duration"] == 1 and service.created == 1 and not service.voices


async def test_what_cannot_work_is_refused_before_any_call(earshot_say, voices, tmp_path):
    settings = hosted_only(voices, "voice-clone")

    for arguments, reason in [
        (["--voice-design", "Deep"], "EARSHOT_VOICE_DESIGN_PROVIDER"),
        (["--voice-sample", "me.wav", "--voice", "af_heart"], "EARSHOT_VOICE_CLONE_PROVIDER"),
        (["--voice", "nobody"], "no voice called nobody"),
        (["-o", "missing/out.ogg"], "folder that exists"),
    ]:
        assert reason in (await earshot_say(settings, *arguments))["error"]
    assert "Nothing is left to say" in (await earshot_say(settings, text="🎉"))["error"]
    assert not voices.calls and not (tmp_path / "out.ogg").exists()
