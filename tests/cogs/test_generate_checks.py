"""Who may have the bot say what, and the record of it."""

import asyncio

import pytest

from bot.generation import job
from tests.harness import hosted_only
from tests.speaking import GENERATE, choose, connect, finished, manage, recording, run
from tests.standins.providers import TtsClone


@pytest.fixture
async def bot(start_bot, guild, alice, voices):
    guild.bot_role.set(manage_guild=True)
    return await start_bot(**hosted_only(voices, "voice-clone"))


async def told(bot, member, channel, text="Hello.", **options):
    return (await run(bot, member, channel, GENERATE, text=text, **options)).text


async def test_missing_permissions_are_named_before_anything_is_paid_for(bot, discord, guild, alice, voices):
    for who, opening in ((alice, "You need"), (guild.me, "I need")):
        for permission in ("Send Messages", "Attach Files", "Send Voice Messages"):
            channel = guild.add_channel()
            channel.overwrite(who, **{permission.lower().replace(" ", "_"): False})
            refusal = await told(bot, alice, channel, override=True)
            assert refusal.startswith(opening) and permission in refusal

    locked = guild.general.add_thread()
    locked.edit(locked=True)
    assert "locked" in await told(bot, alice, locked)
    alice.time_out()
    assert "timed out" in await told(bot, alice, guild.general, override=True)
    assert not voices.calls and not discord.posts


async def test_roles_decide_who_generates_designs_and_clones(bot, guild, alice):
    channel, role = guild.general, guild.add_role("Speakers")
    bob = guild.add_member("bob", roles=[role])
    async with TtsClone() as service:
        await connect(bot, guild, service)
        assert "Posted" in await told(bot, alice, channel, voice_design="Deep")
        assert "Cloning a voice needs Manage Server" in await told(bot, bob, channel, voice_sample=recording())

        await choose(bot, guild, design_roles=[role.id], clone_roles=[role.id])
        assert "may design voices" in await told(bot, alice, channel, voice_design="Deep")
        assert "Posted" in await told(bot, alice, channel)
        assert "Posted" in await told(bot, bob, channel, voice_design="Deep")
        assert (await run(bot, bob, channel, GENERATE, voice_sample=recording())).modal

        await choose(bot, guild, generate_roles=[role.id])
        assert "may generate" in await told(bot, alice, channel)
        assert "may generate" in (await run(bot, alice, channel, GENERATE)).text
        assert "Posted" in await told(bot, bob, channel) and "Posted" in await told(bot, guild.owner, channel)


async def test_the_cooldown_lets_one_of_a_burst_through_and_spares_others(bot, discord, guild, alice, voices):
    await choose(bot, guild, cooldown_seconds=600)
    assert "Nothing is left" in await told(bot, alice, guild.general, "🎉")

    answers = await asyncio.gather(*(told(bot, alice, guild.general) for _ in range(4)))

    assert sorted(each.split()[0] for each in answers) == ["Please"] * 3 + ["Posted:"]
    assert "Please wait" in (await run(bot, alice, guild.general, GENERATE)).text
    assert "Posted" in await told(bot, guild.add_member("bob"), guild.general)
    assert "Posted" in await told(bot, alice, discord.dm(alice)) and len(voices.calls) == 3


async def test_automod_and_blocked_words_stop_a_script_however_it_is_written(bot, discord, guild, alice, voices):
    exempt, lounge = guild.add_role("Trusted"), guild.add_channel("lounge")
    guild.add_automod_rule(["turnip*"], regex=[r"\d{4}-\d{4}"], exempt_roles=[exempt], exempt_channels=[lounge])
    await discord.until(lambda: bot.pool.fetchval("SELECT automod <> '[]' FROM servers"))
    await choose(bot, guild, blocked_words=["parsnip", "red beet"])
    named = guild.add_member("bob", nick="Turnip")

    for text in ("TURNIPS!", "tur**ni**p", "tur\u00adnip", "call 1234-5678", "a Parsnip", f"Hi {named.mention}"):
        assert "this server blocks" in await told(bot, alice, guild.general, text), text
    assert "this server blocks" in await told(bot, alice, guild.general, "red [sighs] beet")
    assert "this server blocks" in await told(bot, alice, guild.general, direction="say turnip")
    assert not voices.calls

    assert "Posted" in await told(bot, alice, lounge, "turnip")
    assert "Posted" in await told(bot, guild.add_member("carol", roles=[exempt]), guild.general, "turnip")
    assert "this server blocks" in await told(bot, alice, lounge, "parsnip")


async def test_a_request_that_waited_is_checked_again(start_bot, discord, guild, alice, voices, monkeypatch):
    monkeypatch.setattr(job, "RECHECK_AFTER_SECONDS", -1)
    settings, bob = hosted_only(voices, "voice-clone"), guild.add_member("bob")
    bot = await start_bot(worker=False, **settings)
    first = await discord.command(alice, guild.general, GENERATE, text="Hello.")
    second = await discord.command(bob, guild.general, GENERATE, text="A turnip.")
    await discord.until(lambda: bot.pool.fetchval("SELECT count(*) = 2 FROM generations"))
    alice.time_out()
    await choose(bot, guild, blocked_words=["turnip"])

    await start_bot(gateway=False, **settings)

    assert "timed out" in (await finished(bot, first)).text
    assert "this server blocks" in (await finished(bot, second)).text
    assert not voices.calls and not discord.posts


async def test_the_log_channel_records_who_generated_what(bot, guild, alice):
    log = guild.add_channel("log")
    await manage(bot, guild, "create", name="Ada")
    await choose(bot, guild, log_channel_id=log.id)

    await told(bot, alice, guild.general, "Never sent.", preview=True)
    await told(bot, alice, guild.general, "For the record.", persona="Ada")

    [entry] = log.posts
    assert alice.mention in entry.content and guild.general.posts[0].jump_url in entry.content
    assert "Ada" in entry.content and "For the record." in entry.content and not entry.pinged


async def test_a_post_that_waited_is_checked_again(bot, discord, guild, alice, monkeypatch):
    monkeypatch.setattr("bot.delivery.job.RECHECK_AFTER_SECONDS", -1)
    bob = guild.add_member("bob")

    for member, change, reason in (
        (alice, lambda _: alice.time_out(), "may no longer post"),
        (bob, lambda _: choose(bot, guild, blocked_words=["hello"]), "settings changed"),
    ):
        discord.on_request("create_message", change)
        discord.fail("create_message", "rate_limit")
        assert reason in await told(bot, member, guild.general)
    assert not discord.posts
