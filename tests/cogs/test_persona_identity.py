"""Posting as a persona."""

import pytest

from tests.harness import hosted_only
from tests.speaking import GENERATE, click, manage, picture, run


@pytest.fixture
async def bot(start_bot, guild, alice, voices):
    bot = await start_bot(**hosted_only(voices, "voice-clone"))
    await manage(bot, guild, "create", name="Ada", avatar=picture("red"))
    return bot


async def speak(bot, member, channel, persona="Ada"):
    return await run(bot, member, channel, GENERATE, text="Hello.", persona=persona)


async def test_personas_share_one_webhook_a_channel_also_in_threads_and_forum_posts(bot, discord, guild, alice):
    await manage(bot, guild, "create", name="Eve")
    forum, foreign = guild.add_forum(), guild.general.add_webhook()
    worn = []
    discord.on_request("execute_webhook", lambda _: worn.append(bool(guild.general.webhooks[1].avatar)), times=4)

    for channel, name in ((guild.general, "Ada"), (guild.general.add_thread(), "Eve"), (forum.add_thread(), "Ada")):
        await speak(bot, alice, channel, name)
        voice, caption = channel.posts
        assert voice.voice and voice.author.name == caption.author.name == name
        assert alice.mention in caption.content and not caption.pinged

    assert worn == [True, True, False, False]
    assert len(forum.webhooks) == 1 and len(guild.general.webhooks) == 2 and foreign.avatar is None
    assert {request.query["wait"] for request in discord.requests_to("execute_webhook")} == {"true"}


async def test_a_deleted_webhook_is_made_again(bot, guild, alice):
    await speak(bot, alice, guild.general)
    guild.general.webhooks[0].delete()

    await speak(bot, alice, guild.general)

    [webhook] = guild.general.webhooks
    assert webhook.avatar and [each.webhook for each in guild.general.posts[2:]] == [webhook, webhook]


async def test_the_bot_posts_and_names_the_persona_where_no_webhook_can(bot, discord, guild, alice, voices):
    discord.webhook_voice = "refuse"
    bare = guild.add_channel()
    bare.overwrite(guild.me, manage_webhooks=False)
    await run(bot, alice, discord.dm(alice), "persona create", name="Ada")

    for channel in (bare, guild.general, discord.dm(alice)):
        receipt = await speak(bot, alice, channel)
        voice, caption = channel.posts
        assert voice.voice and voice.author is caption.author is discord.bot
        assert f"Ada · Requested by {alice.mention}" in caption.content
        assert ("Manage Webhooks" in receipt.text) == bool(channel.guild)
    assert len(voices.calls) == 3


async def test_a_lost_answer_gives_one_message_and_an_unprovable_one_is_left_to_the_member(
    bot, discord, guild, alice, voices
):
    discord.fail("execute_webhook", "store_then_502")
    assert "Posted" in (await speak(bot, alice, guild.general)).text
    assert len(guild.general.posts) == 2

    blind = guild.add_channel()
    blind.overwrite(guild.me, read_message_history=False)
    discord.fail("execute_webhook", "drop")
    receipt = await speak(bot, alice, blind)
    assert "unconfirmed" in receipt.text and not blind.posts

    await click(bot, alice, receipt.original, "Resend")
    assert [each.author.name for each in blind.posts] == ["Ada", "Ada"] and len(voices.calls) == 2
    assert "Posted" in receipt.text
