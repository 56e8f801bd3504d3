"""Voices that Google stores for us: made once, and always deleted again."""

import asyncio
import os
import random
import sys

import pytest

from bot.generation.stored_voices import request_cleanup
from bot.speech.errors import Failure
from tests.harness import environment
from tests.speaking import GENERATE, connect, finished, manage, run, submit
from tests.standins.providers import Gemini, Vertex

SETTINGS = {"builtin_engines": False, "drain_seconds": 0.1}
DEEP = {"voice_design": "Deep"}
# `earshot worker` itself cannot be pointed away from Google's own address.
WORKER = """
import asyncio, sys
from bot.process import serve
from bot.services import open_services
from bot.settings import Settings

async def main():
    async with open_services(Settings(_env_file=None), {"gemini": sys.argv[1]}) as services:
        await serve(services, asyncio.Event(), gateway=False)

asyncio.run(main())
"""


@pytest.fixture
async def google(request):
    async with getattr(request, "param", Gemini)() as service:
        yield service


@pytest.fixture
async def bot(start_bot, guild, alice, google):
    bot = await start_bot(origins=google.origins, **SETTINGS)
    await connect(bot, guild, google)
    await manage(bot, guild, "create", name="Ada", description="Warm")
    return bot


def descriptions(google):
    return sorted(voice["prompted"]["input"] for voice in google.voices.values())


async def speak(bot, guild, **options):
    return (await run(bot, guild.owner, guild.general, GENERATE, text="Hello.", **options or {"persona": "Ada"})).text


async def until_left(bot, google, *wanted):
    await bot.discord.until(lambda: descriptions(google) == [*wanted], 30, what=lambda: descriptions(google))


@pytest.mark.parametrize("google", [Gemini, Vertex], indirect=True)
async def test_one_voice_under_a_race_until_its_description_or_persona_goes(
    bot, start_bot, discord, guild, alice, google
):
    await start_bot(gateway=False, origins=google.origins, **SETTINGS)
    assert google.created == 0
    hold = google.hold_creation()
    racing = [await discord.command(alice, guild.general, GENERATE, text="Hi.", persona="Ada") for _ in range(5)]
    await discord.until(lambda: bot.pool.fetchval("SELECT count(*) = 5 FROM attempts"))
    hold.release()
    for interaction in racing:
        await interaction.wait_for("Posted", 30)
    await manage(bot, guild, "edit", persona="Ada", name="Eve", first="stock")
    await speak(bot, guild, persona="Eve", direction="loudly")
    assert google.created == 1

    await manage(bot, guild, "edit", persona="Eve", description="Cold")
    await until_left(bot, google)
    await speak(bot, guild, persona="Eve")
    assert descriptions(google) == ["Cold"]
    await manage(bot, guild, "delete", persona="Eve")
    await until_left(bot, google)


async def test_it_is_made_again_once_when_missing_or_expired_and_for_nothing_else(bot, guild, google):
    await speak(bot, guild)
    google.fail(Failure.QUOTA)
    assert "quota" in await speak(bot, guild) and google.created == 1

    google.voices.clear()
    assert "Posted" in await speak(bot, guild) and google.created == 2
    await bot.pool.execute("UPDATE stored_voices SET expires_at = now()")
    assert "Posted" in await speak(bot, guild) and google.created == 3
    await until_left(bot, google, "Warm")

    class Forgetful(dict):
        def __contains__(self, voice_id):
            return False

    google.voices = Forgetful()
    assert "No voice message was made" in await speak(bot, guild) and google.created == 4


async def test_a_failed_creation_is_not_repeated(bot, guild, google):
    google.fail(Failure.SERVER)
    assert "No voice message was made" in await speak(bot, guild) and len(google.calls) == 1
    assert "Posted" in await speak(bot, guild)


async def test_a_voice_goes_with_its_key_and_is_deleted_with_that_key(bot, guild, google):
    await speak(bot, guild)
    form = await run(bot, guild.owner, guild.general, "config provider add", provider="gemini")

    await submit(bot, form, {form.modal.text_inputs[0]["label"]: "a-key-of-another-account"})

    await until_left(bot, google)
    assert {each.headers["x-goog-api-key"] for each in google.requests if each.method == "DELETE"} == {google.key}
    await connect(bot, guild, google)
    await speak(bot, guild)
    await run(bot, guild.owner, guild.general, "config provider remove", provider="gemini")
    await until_left(bot, google)


async def test_a_one_off_voice_is_deleted_after_success_failure_and_cancellation(bot, discord, guild, google):
    assert "Posted" in await speak(bot, guild, voice_design="Deep") and not google.voices

    for trouble in (lambda: google.fail(Failure.REFUSAL), google.hang):
        hold = google.hold_creation()
        interaction = await discord.command(guild.owner, guild.general, GENERATE, text="Hi.", voice_design="Deep")
        await hold.reached.wait()
        calls = len(google.calls)
        trouble()
        hold.release()
        await discord.until(lambda calls=calls: len(google.calls) > calls)
        await (bot.stop() if trouble == google.hang else finished(bot, interaction))
        assert not google.voices
    assert google.created == 3


async def test_the_cleanup_retries_and_finds_our_orphans_and_no_others(bot, guild, google):
    await speak(bot, guild)
    [label] = [voice["display_name"] for voice in google.voices.values()]
    google.add_voice("My own narrator", "Theirs")
    google.add_voice("earshot-0123456789ab-0123456789abcdef", "Another instance's")
    google.add_voice(f"{label.rpartition('-')[0]}-lost", "Orphan")
    await request_cleanup(bot.pool)
    await until_left(bot, google, "Another instance's", "Theirs", "Warm")

    google.fail_deletions = 3
    assert "Posted" in await speak(bot, guild, voice_design="Deep")

    await until_left(bot, google, "Another instance's", "Theirs", "Warm")
    assert google.fail_deletions == 0


async def test_killing_a_worker_at_any_point_leaves_no_voice(start_bot, discord, guild, alice, google, bot_settings):
    bot = await start_bot(worker=False, origins=google.origins, **SETTINGS)
    await connect(bot, guild, google)
    await (await discord.command(guild.owner, guild.general, "persona create", name="Ada", description="Warm")).answer()
    # One job is cut off with its voice stored, one before that, and one while it speaks.
    stored, late, speaking = google.hold_creation(), google.hold_creation(is_stored=False), google.hold_creation()
    env = os.environ | environment(bot_settings | SETTINGS)
    worker = await asyncio.create_subprocess_exec(sys.executable, "-c", WORKER, google.url, env=env)
    try:
        asked = []
        for hold, options in ((stored, {"persona": "Ada"}), (late, DEEP), (speaking, DEEP)):
            asked.append(await discord.command(alice, guild.general, GENERATE, text="Hi.", **options))
            await discord.until(hold.reached.is_set, 60)
        google.hang()
        speaking.release()
        await discord.until(lambda: len(google.calls) == 4)
    finally:
        worker.kill()
        await worker.wait()
    google.release()

    await start_bot(gateway=False, origins=google.origins, **SETTINGS)
    for interaction in asked:
        await interaction.wait_for("Posted", 60)
    late.release()
    await discord.until(lambda: google.created == 6)

    await until_left(bot, google, "Warm")
    await manage(bot, guild, "delete", persona="Ada")
    await until_left(bot, google)
    await discord.until(lambda: bot.pool.fetchval("SELECT count(*) = 0 FROM stored_voices"), 30)
    assert len(discord.posts) == 6


async def test_edits_racing_with_speech_and_failing_deletions_leave_no_voice(bot, discord, guild, alice, google):
    chance = random.Random(5)
    google.delay, google.fail_deletions = 0.02, 4

    async def act(number):
        await asyncio.sleep(chance.random() / 2)
        if number % 3 == 0:
            edit = discord.command(
                guild.owner, guild.general, "persona edit", persona="Ada", description=f"No. {number}"
            )
            return await (await edit).answer()
        options = DEEP if number % 4 == 0 else {"persona": "Ada"}
        return await (await discord.command(alice, guild.general, GENERATE, text="Hi.", **options)).answer(60)

    await asyncio.gather(*map(act, range(18)))
    await manage(bot, guild, "delete", persona="Ada")

    await until_left(bot, google)
    await discord.until(lambda: bot.pool.fetchval("SELECT count(*) = 0 FROM stored_voices"), 30)
    assert google.created > 3
