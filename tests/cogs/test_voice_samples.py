"""The sample library, and the consent that it rests on."""

import pytest

from tests import sounds
from tests.harness import hosted_only, instance_target
from tests.speaking import (
    CONSENT,
    GENERATE,
    add_sample,
    choose,
    click,
    finished,
    manage,
    picture,
    recording,
    run,
    submit,
)
from tests.standins.discord import File
from tests.standins.providers import TtsClone

SENTENCE = "The meeting starts at nine in the small room, as it always does."


@pytest.fixture
async def cloner():
    async with TtsClone() as service:
        yield service


@pytest.fixture
async def bot(start_bot, guild, alice, hosted, cloner):
    return await start_bot(**hosted_only(cloner, "voice-clone") | instance_target(hosted))


async def offer(bot, guild, file, values=CONSENT):
    form = await run(bot, guild.owner, guild.general, "persona sample add", file=file)
    return (await submit(bot, form, values) if form.modal else form).text


async def withdraw(bot, guild):
    listed = await (await bot.discord.command(guild.owner, guild.general, "personal samples")).answer()
    await (await bot.discord.click(guild.owner, listed, "Withdraw Mine")).wait_for("withdrawn")


async def test_any_ordinary_file_becomes_a_transcribed_sample_that_can_be_corrected(bot, guild, cloner):
    for extension in ("m4a", "mp3"):
        await offer(bot, guild, File(sounds.convert(sounds.spoken(SENTENCE), extension), f"Me.{extension.upper()}"))
    listed = await manage(bot, guild, "sample list")
    assert "**Me**" in listed and "**Me 2**" in listed and listed.count("Hello from the stand-in.") == 2

    form = await run(bot, guild.owner, guild.general, "persona sample transcript", sample="me")
    await submit(bot, form, {"What is said in it": SENTENCE})
    await manage(bot, guild, "create", name="Ada", sample="Me")
    await run(bot, guild.owner, guild.general, GENERATE, text="Hello.", persona="Ada")

    assert cloner.calls[0].json["ref_text"] == SENTENCE
    assert "Synthetic cloned voice" in guild.general.posts[1].content
    await manage(bot, guild, "sample remove", sample="Me")
    assert "Sample: none" in await manage(bot, guild, "show", persona="Ada")


async def test_a_sample_that_will_not_do_is_refused_rather_than_trimmed(bot, guild):
    for file, reason in [
        (recording(2), "at least 3 seconds"),
        (recording(131), "limit of 130 seconds"),
        (File(b"x", "big.wav", size=11 << 20), "limit of 10 MiB"),
        (File(b"just some text", "notes.mp3"), "not audio"),
    ]:
        assert reason in await offer(bot, guild, file)
    assert "only once you confirm" in await offer(bot, guild, recording(), {})
    assert not await bot.pool.fetchval("SELECT count(*) FROM consents")


async def test_only_ones_own_voice_note_becomes_a_sample(bot, discord, guild, alice):
    async def right_click(member, message):
        return await finished(bot, await discord.context_menu(member, message, "Use as voice sample"))

    note = discord.send_voice_note(guild.general, alice, sounds.spoken(SENTENCE))
    assert "needs Manage Server" in (await right_click(alice, note)).text
    await choose(bot, guild, clone_roles=[guild.id])
    photo = discord.send(guild.general, guild.owner, attachments=[picture("red")])
    for message in (note, discord.forward(guild.general, guild.owner, note), photo):
        assert "that you sent yourself" in (await right_click(guild.owner, message)).text

    assert "Added alice" in (await submit(bot, await right_click(alice, note), CONSENT)).text
    assert [tuple(row) for row in await bot.pool.fetch("SELECT owner_id, user_id FROM consents")] == [
        (guild.id, alice.id)
    ]


async def test_withdrawing_deletes_the_sample_and_whatever_was_not_posted_yet(bot, discord, guild, alice, cloner):
    await add_sample(bot, guild)
    await manage(bot, guild, "create", name="Ada", sample="Mine", description="Warm")
    preview = (await run(bot, alice, guild.general, GENERATE, text="One.", persona="Ada", preview=True)).original
    cloner.hang()
    under_way = await discord.command(alice, guild.general, GENERATE, text="Two.", persona="Ada")
    await discord.until(lambda: len(cloner.calls) == 2)

    await withdraw(bot, guild)
    cloner.release()

    assert "withdrawn" in (await finished(bot, under_way)).text
    assert "sent, replaced or discarded" in (await click(bot, alice, preview, "Send")).text
    assert not discord.posts and not await bot.pool.fetchval("SELECT count(*) FROM samples")
    assert await bot.pool.fetchval("SELECT withdrawn_at FROM consents")
    assert await bot.pool.fetchval("SELECT description FROM personas") == "Warm"
