"""Health, metrics and logs."""

import json

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.speech.errors import Failure
from tests.harness import free_port, hosted_only, instance_target, until_idle
from tests.standins.discord import File


@pytest.fixture
def port():
    return free_port()


async def get(port, path):
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
        return response.status, await response.text()


async def metrics(port):
    families = text_string_to_metric_families((await get(port, "/metrics"))[1])
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


async def test_health_follows_the_gateway(start_bot, discord, port):
    await start_bot(builtin_engines=False, health_port=port)

    async def answers(status):
        return (await get(port, "/health"))[0] == status

    await discord.until(lambda: answers(200))
    discord.gateway.disconnect(hold=True)
    await discord.until(lambda: answers(503))

    assert json.loads((await get(port, "/health"))[1]) == {"database": True, "worker": True, "gateway": False}
    discord.gateway.release()
    await discord.until(lambda: answers(200), 30)


async def test_metrics_and_status_show_queue_stages_failures_and_what_is_owed(
    spawn_bot, discord, guild, alice, speech, hosted, port
):
    await spawn_bot(**hosted_only(hosted), health_port=port)
    hosted.fail(Failure.SERVER)
    outage = discord.fail("create_message", "rate_limit", times=None)
    discord.send_voice_note(guild.general, alice, speech)
    await outage.reached()
    hosted.hang()
    discord.send_voice_note(guild.general, alice, speech)
    await discord.until(lambda: len(hosted.calls) == 3)

    seen = await metrics(port)
    status = await (await discord.command(alice, guild.general, "status")).answer()

    assert seen["earshot_queue_depth", "hosted"] == 1 and seen["earshot_queue_oldest_seconds", "hosted"] > 0
    assert seen["earshot_deliveries_owed", "transcript", "owed"] >= 1
    assert seen["earshot_target_failures_total", "server", "openai-compatible", "instance"] == 1
    assert all(seen["earshot_stage_seconds_count", stage] for stage in ("queue", "download", "decode", "transcribe"))
    for words in ("in the queue", "Waiting to be posted", "internal error"):
        assert words in status.content


async def test_nothing_said_and_no_secret_reaches_a_log_a_metric_or_the_job_tables(
    spawn_bot, discord, guild, alice, speech, hosted, voices, port, storage
):
    hosted.transcript = "The canary-transcript sings."
    services = hosted_only(hosted) | instance_target(voices, "voice-clone")
    bot = await spawn_bot(**services, log_level="debug", health_port=port)
    hosted.reply_with(500, {"error": {"message": f"Failed on canary-transcript with {hosted.key}"}})
    discord.fail("create_message", "store_then_drop")
    discord.fail("edit_response", "error")
    note = discord.send(guild.general, alice, "canary-text", [File(speech, "canary-name.ogg")])
    note.attachment.failures = [500]
    discord.send(guild.general, alice, attachments=[File(b"canary-bytes" * 20, "canary-broken.ogg")])
    spoken = await discord.command(alice, guild.general, "generate voice-message", text="A canary-script.")
    await spoken.wait_for("Posted")
    await until_idle(discord, storage.pool)
    await storage.pool.execute("ALTER TABLE generations ADD CHECK (false) NOT VALID")  # its error quotes the row
    failed = await discord.command(alice, guild.general, "generate voice-message", text="Another canary-script.")
    await failed.wait_for("Something went wrong")

    tables = [await storage.pool.fetch(f"SELECT * FROM {name}") for name in ("pgqueuer", "pgqueuer_log", "work")]
    exposed = (await get(port, "/metrics"))[1] + repr(tables)
    await bot.stop()

    assert "canary-transcript" in note.replies[0].content and "CheckViolationError" in bot.output
    secrets = ["canary", discord.token, hosted.key, voices.key, spoken.token, failed.token, note.attachment.signature]
    assert [secret for secret in secrets if secret and secret in bot.output + exposed] == []
    assert all(json.loads(line)["event"] for line in bot.output.splitlines() if not line.startswith("Invite"))
