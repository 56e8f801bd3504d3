"""`earshot transcribe` and `earshot doctor`, as whole processes."""

import json

from bot.administration.probe import RECORDING
from bot.settings import Settings
from tests import sounds
from tests.harness import START_SECONDS


async def run(spawn_bot, *arguments, **settings):
    process = await spawn_bot(*arguments, wait=False, **settings)
    return await process.ended(START_SECONDS), process.output


async def test_transcribe_gives_one_json_line_a_file_in_order(spawn_bot, tmp_path):
    contents = {
        "note one.ogg": sounds.spoken("Please bring the blue folder tomorrow."),
        "empty.ogg": b"",
        "silence.wav": sounds.wav(sounds.silence(2)),
        "letter.mp3": b"Dear all, this is not audio. " * 20,
    }
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    names = [*contents, "missing.ogg", "."]

    status, output = await run(spawn_bot, "transcribe", *names, "--json", discord_token=None, database_url=None)

    note, empty, silence, *bad = lines = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert status == 1 and [line["file"] for line in lines] == names
    assert set(note) == {"file", "text", "language", "duration", "elapsed"}
    assert "blue folder" in note["text"] and note["language"] == "en"
    assert (silence["text"], silence["duration"], "error" in silence) == ("", 2, False)
    assert all(line["error"] for line in (empty, *bad))
    assert not (tmp_path / "data").exists()


async def test_doctor_needs_no_token(spawn_bot):
    status, output = await run(spawn_bot, "doctor", discord_token=None, database_url=None)

    passed = [line.split()[1] for line in output.splitlines() if line.startswith("ok")]
    assert (status, passed) == (0, ["ffmpeg", "database", "engines", "speak", "transcribe", "heard"])
    assert "quick brown fox" in output and "x real time" in output


async def test_the_engines_leave_no_telemetry(spawn_bot, monkeypatch, tmp_path):
    """ONNX Runtime's uploader keeps a device id and its events in the cache folder."""
    models = Settings().model_dir
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))

    status, _ = await run(spawn_bot, "transcribe", RECORDING, model_dir=models)

    assert status == 0 and not (tmp_path / ".cache" / "Microsoft").exists()


async def test_doctor_reports_which_routes_keep_the_voice_flag(spawn_bot, discord, guild):
    discord.webhook_voice = "drop"

    status, output = await run(spawn_bot, "doctor", "--channel", guild.general.id)

    findings = {line.split()[1]: line for line in output.splitlines() if line.startswith(("ok", "FAILED"))}
    assert status == 0
    assert "kept the voice flag" in findings["bot"] and "no second message" in findings["nonce"]
    assert "flag was dropped" in findings["webhook"]
    assert guild.general.webhooks == [] and discord.violations == []
