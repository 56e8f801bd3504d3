"""The instance's own targets, set by environment, from the command line."""

import json

import pytest

from bot.errors import SetupError
from bot.settings import Settings
from bot.speech.errors import Failure
from bot.targets.order import Order
from tests import sounds
from tests.harness import hosted_only, instance_target


async def transcribed(spawn_bot, files, **settings):
    process = await spawn_bot("transcribe", "--json", *files, wait=False, **settings)
    status = await process.ended(120)
    lines = [json.loads(line) for line in process.output.splitlines() if line.startswith('{"file"')]
    return status, lines, process.output


@pytest.fixture
def note(tmp_path, speech):
    (path := tmp_path / "note.ogg").write_bytes(speech)
    return path


async def test_transcribe_uses_the_service_and_shows_its_error_without_the_key(spawn_bot, hosted, note, tmp_path):
    (silent := tmp_path / "silent.ogg").write_bytes(sounds.voice_note(sounds.silence(2)))
    hosted.reply_with(401, {"detail": f"{hosted.key} has expired."})

    status, (failed, heard, empty), output = await transcribed(spawn_bot, [note, note, silent], **hosted_only(hosted))

    assert status == 1 and "refused the key" in failed["error"] and "[key] has expired." in failed["error"]
    assert (heard["text"], empty["text"], len(hosted.calls)) == (hosted.transcript, "", 2)
    assert hosted.key not in output


async def test_a_fallback_to_the_built_in_engine_is_not_silent(spawn_bot, hosted, note):
    hosted.fail(Failure.QUOTA)

    status, (line,), output = await transcribed(spawn_bot, [note], **instance_target(hosted))

    assert status == 0 and "how are you" in line["text"].lower() and "quota" in output


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"transcription_provider": "tts-clone"}, "EARSHOT_TRANSCRIPTION_PROVIDER must be one of"),
        ({"transcription_provider": "Groq"}, "needs a key"),
        ({"voice_clone_provider": "tts-clone"}, "EARSHOT_VOICE_CLONE_URL"),
        ({"chat_provider": "openai-chat", "chat_url": "api.openai.com"}, "EARSHOT_CHAT_MODEL"),
    ],
)
def test_a_wrong_target_names_its_setting(settings, named):
    with pytest.raises(SetupError, match=named):
        Order(Settings(_env_file=None, **settings), None)
