"""Listening privately, then Send, Again or Discard."""

import asyncio

import pytest

from tests.harness import hosted_only
from tests.speaking import GENERATE, choose, click, run
from tests.standins.providers import tone


@pytest.fixture
async def bot(start_bot, guild, alice, voices):
    return await start_bot(**hosted_only(voices, "voice-clone"))


async def previewed(bot, member, channel):
    return (await run(bot, member, channel, GENERATE, text="Hello.", preview=True)).original


async def test_send_posts_the_very_bytes_last_heard_and_only_once(bot, discord, guild, alice, voices):
    preview = await previewed(bot, alice, guild.general)
    assert preview.ephemeral and preview.buttons == ["Send", "Again", "Discard"] and not discord.posts
    first = preview.attachment.data

    voices.audio = tone(2)
    voices.hang()
    await (await discord.click(alice, preview, "Again")).wait_for("Speaking…")
    assert not preview.buttons
    voices.release()
    await bot.idle()
    heard = preview.attachment.data
    await asyncio.gather(*(discord.click(alice, preview, "Send") for _ in range(2)))
    await discord.until(lambda: "Posted" in preview.content)
    await bot.idle()

    voice, _ = discord.posts
    assert voice.voice and voice.attachment.data == heard != first
    assert len(voices.calls) == 2 and not preview.buttons and not preview.attachments


async def test_discard_leaves_nothing(bot, discord, guild, alice):
    preview = await previewed(bot, alice, guild.general)

    await click(bot, alice, preview, "Discard")

    assert preview.content == "Discarded." and not preview.attachments and not discord.posts
    assert await bot.pool.fetchval("SELECT preview IS NULL AND request IS NULL FROM generations")


async def test_send_checks_again_and_works_after_a_restart(bot, start_bot, discord, guild, alice, voices):
    preview = await previewed(bot, alice, guild.general)
    await bot.stop()
    await discord.until(lambda: not discord.gateway.connected)
    bot = await start_bot(**hosted_only(voices, "voice-clone"))

    await choose(bot, guild, blocked_words=["hello"])
    assert "this server blocks" in (await click(bot, alice, preview, "Send")).text
    await choose(bot, guild, blocked_words=[])
    await click(bot, alice, preview, "Send")

    assert len(discord.posts) == 2 and len(voices.calls) == 1


async def test_a_preview_is_sent_through_a_user_install(bot, discord):
    carol = discord.add_user("carol", installed=True)
    channel = discord.dm(carol, discord.add_user("dave"))
    preview = await previewed(bot, carol, channel)
    heard = preview.attachment.data

    await click(bot, carol, preview, "Send")

    assert channel.posts[0].voice and channel.posts[0].attachment.data == heard and "Posted" in preview.content
