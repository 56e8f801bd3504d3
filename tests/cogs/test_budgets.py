"""Budgets, the usage view, the operator's lists and sponsorship."""

import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from PIL import Image

from bot.speech.errors import Failure
from tests import sounds
from tests.cogs import provider_steps
from tests.cogs.provider_steps import WORDS, plain
from tests.harness import hosted_only
from tests.standins.providers import Groq, OpenRouter

steps = provider_steps.steps

SKU = 4242


@pytest.fixture(scope="module")
def third_of_a_minute():
    """Just under, so that three fit in a minute and four do not."""
    return sounds.voice_note(np.resize(sounds.samples(sounds.spoken(WORDS)), 19 * sounds.RATE))


async def used(bot):
    return await bot.pool.fetchval("SELECT coalesce(sum(seconds), 0) FROM budget_use WHERE user_id = 0")


async def test_notes_at_once_on_two_workers_cannot_overspend(
    start_bot, steps, discord, guild, hosted, third_of_a_minute
):
    members = [guild.add_member(f"member{number}") for number in range(10)]
    bot = await start_bot(builtin_engines=False)
    await start_bot(builtin_engines=False, gateway=False)
    await steps.add(hosted)
    await steps.run("config budget", minutes=1, member_minutes=1)
    hosted.hang()

    notes = [steps.send(member, third_of_a_minute) for member in members]
    await discord.until(lambda: sum("budget of 1 minute" in each.text for each in guild.general.posts) == 7, 30)
    assert await used(bot) == pytest.approx(57)  # reserved, though no call has ended
    hosted.release()

    assert sum([hosted.transcript in plain(await steps.reply(note)) for note in notes]) == len(hosted.calls) == 3
    await bot.idle()
    (notice,) = steps.direct_messages(guild.owner)
    assert "/config budget" in notice.text


async def test_past_a_members_share_the_built_in_engine_serves(
    start_bot, steps, guild, alice, hosted, third_of_a_minute
):
    bot = await start_bot(budget_minutes=2)
    await steps.add(hosted)

    assert hosted.transcript in await steps.note(alice, third_of_a_minute)
    assert "in the small room" in await steps.note(alice, third_of_a_minute)
    assert hosted.transcript in await steps.note(guild.owner, third_of_a_minute)

    await bot.pool.execute("UPDATE budget_use SET month = month - interval '1 month'")
    assert hosted.transcript in await steps.note(alice, third_of_a_minute)
    assert not steps.direct_messages(guild.owner)


async def test_a_failed_call_and_a_members_own_key_cost_no_budget(start_bot, steps, guild, alice, hosted):
    async with Groq() as groq:
        bot = await start_bot(builtin_engines=False, origins=groq.origins)
        await steps.add(hosted)
        await steps.add(groq, alice)
        hosted.fail(Failure.KEY)
        assert "refused the key" in await steps.note(guild.owner)
        assert await used(bot) == 0

        await steps.run("config budget", minutes=0)
        assert "budget of 0 minutes" in await steps.note(guild.owner)
        assert groq.transcript in await steps.note(alice)


async def test_characters_are_budgeted(start_bot, steps, discord, guild, alice, voices):
    await start_bot(builtin_engines=False)
    await steps.add(voices)
    await steps.run("config budget", characters=1000, member_characters=30)

    for expected in ("Posted", "budget of 30 characters for one member"):
        asked = await discord.command(alice, guild.general, "generate voice-message", text="Twenty characters ok")
        await asked.wait_for(expected, 30)

    assert len(voices.calls) == 1


async def test_the_usage_view(start_bot, steps, guild, alice, hosted, third_of_a_minute):
    async with OpenRouter() as router:
        await start_bot(origins=router.origins, **hosted_only(hosted))
        empty = await steps.answer("config usage")
        assert "Budget: 600 min and 100,000 characters" in empty.text and "120 min and 20,000" in empty.text
        assert "Nothing yet" in empty.text and not empty.attachments
        await steps.note(guild.owner, third_of_a_minute)
        await steps.add(router)
        for _ in range(3):
            await steps.note(alice, third_of_a_minute)
        router.cost = None
        await steps.note(alice, third_of_a_minute)

        view = await steps.answer("config usage")

    assert f"{alice.mention}: 1.3 min" in view.text and view.ephemeral and not view.pinged
    assert "server's key: 1.3 min and 0 characters (calls: 4) · $0.0045 for 3 of the calls" in plain(view)
    assert "operator's key: 0.3 min and 0 characters (calls: 1) · cost unknown" in plain(view)
    today = np.array(Image.open(io.BytesIO(view.attachment.data)))[:170, -35].tolist()
    assert today.count([0x58, 0x65, 0xF2]) / today.count([0xEB, 0x45, 0x9E]) == pytest.approx(4, abs=0.5)


async def test_the_operators_lists(start_bot, steps, discord, guild, alice, hosted):
    listed = discord.add_guild("listed")
    friend, guest = guild.add_member("friend"), listed.add_member(alice.user)
    bot = await start_bot(**hosted_only(hosted), allowed_servers=f"{listed.id}", allowed_users=f" {friend.id}, ")

    unserved = [steps.send(alice), steps.send(alice, channel=discord.dm(alice))]
    for member, channel in ((friend, guild.general), (friend, discord.dm(friend)), (guest, listed.general)):
        assert hosted.transcript in await steps.note(member, channel=channel)
    await bot.idle()

    assert len(hosted.calls) == 3 and not any(hosted.transcript in plain(each) for n in unserved for each in n.replies)
    assert "limited this bot" in await steps.run("config show")
    assert "limited this bot" in await steps.run("personal provider add", alice, provider="groq")
    assert "opted out" in await steps.run("personal settings", alice, privacy="opt-out")


async def test_direct_messages_have_a_budget_for_each_user(
    start_bot, steps, discord, guild, alice, hosted, third_of_a_minute
):
    await start_bot(**hosted_only(hosted), direct_budget_minutes=1)

    answers = [await steps.note(alice, third_of_a_minute, discord.dm(alice)) for _ in range(4)]

    assert [hosted.transcript in each for each in answers] == [True, True, True, False]
    assert "budget of 1 minute" in answers[-1]
    assert hosted.transcript in await steps.note(guild.owner, third_of_a_minute, discord.dm(guild.owner))
    assert hosted.transcript in await steps.note(alice, third_of_a_minute)


async def test_whoever_asks_or_forwards_pays_and_needs_the_sponsorship(start_bot, steps, discord, guild, alice, hosted):
    sponsored, stranger = (discord.add_user(name, installed=True) for name in ("sponsored", "stranger"))
    group = discord.group_dm(sponsored, stranger)
    bot = await start_bot(**hosted_only(hosted) | {"sponsored": f"{sponsored.id},{guild.id}"})

    for asker, speaker, expected in ((sponsored, stranger, hosted.transcript), (stranger, sponsored, "they sponsor")):
        asked = await discord.context_menu(asker, steps.send(speaker, channel=group), "Transcribe")
        await asked.wait_for(expected, 30)
    await steps.reply(note := steps.send(alice))
    await steps.reply(discord.forward(guild.general, guild.owner, note))

    spent = await bot.pool.fetch("SELECT account_id, user_id FROM budget_use WHERE user_id <> 0")
    assert set(map(tuple, spent)) == {(sponsored.id, sponsored.id), (guild.id, alice.id), (guild.id, guild.owner.id)}


async def test_sponsorship_by_list_has_the_operators_budget(
    start_bot, steps, discord, guild, alice, hosted, third_of_a_minute
):
    other = discord.add_guild("other")
    friend = other.add_member("friend")
    await start_bot(**hosted_only(hosted) | {"sponsored": f"{guild.id},{friend.id}", "budget_minutes": 2})

    assert "that they sponsor" in await steps.note(other.owner, channel=other.general)
    assert "that they sponsor" in await steps.note(alice, channel=discord.dm(alice))
    assert hosted.transcript in await steps.note(friend, channel=other.general)
    await steps.run("config budget", minutes=1000, member_minutes=1000)
    assert hosted.transcript in await steps.note(alice, third_of_a_minute)
    assert "budget of 0.4 minutes for one member" in await steps.note(alice, third_of_a_minute)


async def test_sponsorship_by_entitlement_is_checked_again_before_the_call(
    start_bot, steps, discord, guild, alice, hosted
):
    bought_earlier = discord.add_entitlement(SKU, guild)
    discord.add_entitlement(SKU + 1, guild)
    discord.add_entitlement(SKU, alice, ends_at=datetime.now(UTC) - timedelta(days=1))
    bot = await start_bot(**hosted_only(hosted) | {"sponsored": "", "sponsor_skus": f"{SKU}"})

    def has_entitlement(entitlement, expected=True):
        async def holds():
            live = "SELECT count(*) FROM entitlements WHERE id = $1 AND coalesce(ends_at > now(), true)"
            return await bot.pool.fetchval(live, entitlement.id) == expected

        return discord.until(holds)

    await has_entitlement(bought_earlier)
    assert hosted.transcript in await steps.note(alice)

    note = steps.send(alice)
    note.attachment.failures = [503]  # so the job, which has begun, asks for a new link
    held = discord.fail(f"GET .*/messages/{note.id}", "hang")
    await held.reached()
    bought_earlier.delete()
    await has_entitlement(bought_earlier, False)
    held.release()
    assert "that they sponsor" in plain(await steps.reply(note))

    own = discord.add_entitlement(SKU, alice)
    await has_entitlement(own)
    assert hosted.transcript in await steps.note(alice)
    own.end()
    await has_entitlement(own, False)
    assert "that they sponsor" in await steps.note(alice)
    assert len(hosted.calls) == 2
