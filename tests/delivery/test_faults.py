"""Whatever Discord does with a post, it appears once, or its requester is told why not."""

import pytest

from bot.delivery.upkeep import abandon_overdue, expire_tokens
from tests.harness import hosted_only, instance_target

UNCERTAIN = ("store_then_502", "store_then_drop", "no_id", "error", "drop")


@pytest.fixture
def services(hosted, voices):
    return hosted_only(hosted) | instance_target(voices, "voice-clone")


@pytest.fixture
async def bot(start_bot, guild, services):
    return await start_bot(**services)


async def generate(discord, guild, member, text="Good morning."):
    return await discord.command(member, guild.general, "generate voice-message", text=text)


async def stored_payloads(bot):
    return await bot.pool.fetchval("SELECT count(*) FROM posts WHERE body IS NOT NULL OR file IS NOT NULL")


async def post_as_speaker(discord, guild):
    await (await discord.command(guild.owner, guild.general, "config transcription", style="as-speaker")).answer()


@pytest.mark.parametrize("settled_by", ["nonce", "echo", "history"])
async def test_a_lost_answer_gives_one_message_and_one_synthesis(
    start_bot, services, discord, guild, alice, voices, settled_by
):
    bot = await start_bot(**services, nonce_seconds=60 if settled_by == "nonce" else 0.001)
    discord.drop_echoes = settled_by != "echo"
    if settled_by != "nonce":
        discord.nonce_window = 0
    for number, kind in enumerate(UNCERTAIN, 1):
        discord.fail("create_message", kind)
        await (await generate(discord, guild, alice)).wait_for("Posted")
        await bot.idle()

        assert [post.voice for post in discord.posts] == [True, False] * number, kind
        assert len(voices.calls) == number
    assert await stored_payloads(bot) == 0


@pytest.mark.parametrize("echoes", [True, False])
async def test_an_uncertain_webhook_post_is_looked_for_before_it_is_repeated(
    bot, discord, guild, alice, speech, echoes
):
    await post_as_speaker(discord, guild)
    discord.drop_echoes = not echoes
    for number, kind in enumerate(UNCERTAIN, 1):
        discord.fail("execute_webhook", kind)
        discord.send_voice_note(guild.general, alice, speech)
        await bot.idle()

        assert [post.author.name for post in discord.posts] == ["alice"] * number, kind


async def test_what_cannot_be_settled_is_unconfirmed_until_a_person_resends_it(bot, discord, guild, alice, speech):
    await post_as_speaker(discord, guild)
    guild.general.overwrite(guild.me, read_message_history=False)
    discord.fail("execute_webhook", "error")
    discord.send_voice_note(guild.general, alice, speech)
    notice = await discord.wait_for_message(discord.dm(alice), text="unconfirmed")
    await bot.idle()
    assert guild.general.posts == []
    await (await discord.command(alice, guild.general, "status")).wait_for(lambda message: "Resend" in message.buttons)

    await (await discord.click(alice, notice, "Resend")).wait_for("Sending it again")
    await (await discord.click(alice, notice, "Resend")).wait_for("nothing left")
    await bot.idle()

    assert len(guild.general.posts) == 1


async def test_redelivery_sends_the_stored_bytes(bot, discord, guild, alice, voices):
    refusal = discord.fail("create_message", "refuse", code=50013, times=None)
    receipt = await (await generate(discord, guild, alice)).wait_for("not permitted")
    refusal.cancel()

    await discord.click(alice, receipt, "Resend")
    voice = await discord.wait_for_message(guild.general, voice=True)
    await bot.idle()

    assert {file.data for request in refusal.hits for file in request.files.values()} == {voice.attachment.data}
    assert len(voices.calls) == 1 and await stored_payloads(bot) == 0


async def test_a_refused_voice_message_falls_back_to_a_plain_attachment(bot, discord, guild, alice):
    discord.fail("create_message", "refuse", code=50173)
    await (await generate(discord, guild, alice)).wait_for("plain attachment")
    await bot.idle()

    audio, caption = discord.posts
    assert not audio.voice and audio.attachment.data.startswith(b"OggS")
    assert caption.reference is audio


async def test_a_refusal_that_is_not_discords_own_is_tried_again_as_it_was(bot, discord, guild, alice):
    discord.fail("create_message", "refuse", code=0, status=403, times=2)
    await (await generate(discord, guild, alice)).wait_for("Posted")

    assert [post.voice for post in discord.posts] == [True, False]


async def test_a_transcript_in_parts_resumes_at_the_missing_part(bot, discord, guild, alice, speech, hosted):
    hosted.transcript = " ".join(f"word{number}" for number in range(600))
    discord.fail(lambda request: "2/3" in str(request.json), "error", times=3)
    discord.send_voice_note(guild.general, alice, speech)
    await bot.idle()

    assert [post.content[-3:] for post in discord.posts] == ["1/3", "2/3", "3/3"]
    assert sum("1/3" in str(request.json) for request in discord.requests_to("create_message")) == 1


async def test_rate_limits_are_obeyed(bot, discord, guild, alice, speech):
    discord.rate_limits.enforce(limit=2, per=0.5)
    discord.fail("create_message", "global_rate_limit", retry_after=0.6)
    notes = [discord.send_voice_note(guild.general, alice, speech) for _ in range(7)]
    await bot.idle()

    assert [len(note.replies) for note in notes] == [1] * 7
    assert sum(request.status == 429 for request in discord.requests_to("create_message")) == 1


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        (lambda thread, guild: thread.edit(locked=True, archived=True), "locked"),
        (lambda thread, guild: guild.general.overwrite(guild.me, send_messages_in_threads=False), "not permitted"),
    ],
    ids=["locked", "permission"],
)
async def test_a_place_that_closes_ends_the_attempts_with_a_reason(
    bot, discord, guild, alice, speech, hosted, mishap, reason
):
    thread = guild.general.add_thread()
    hosted.hang()
    discord.send_voice_note(thread, alice, speech)
    await discord.until(lambda: hosted.calls)
    mishap(thread, guild)
    hosted.release()
    await bot.idle()

    assert discord.posts == [] and len(discord.requests_to("post")) == 1
    await (await discord.command(alice, guild.general, "status")).wait_for(reason)


@pytest.mark.parametrize(("refusals", "shown"), [(1, ["-# Not transcribed. AutoMod blocked the transcript."]), (2, [])])
async def test_a_transcript_that_automod_blocks_leaves_a_reason(bot, discord, guild, alice, speech, refusals, shown):
    discord.fail("create_message", "refuse", code=200000, times=refusals)
    note = discord.send_voice_note(guild.general, alice, speech)
    await bot.idle()

    assert [reply.content for reply in note.replies] == shown


async def test_a_deleted_channel_ends_the_attempts(bot, discord, guild, alice, voices):
    channel = guild.add_channel()
    discord.on_request("create_message", lambda _: channel.delete())
    await discord.command(alice, channel, "generate voice-message", text="Anyone there?")
    await discord.until(lambda: channel.deleted)
    await bot.idle()

    assert len([each for each in discord.requests_to("create_message") if each.files]) == 1
    assert await stored_payloads(bot) == 0


@pytest.mark.parametrize("limit", [{"undelivered_days": 1e-9}, {"undelivered_mib": 0.001}], ids=["age", "size"])
async def test_undelivered_audio_is_dropped_past_a_limit_and_its_requester_told(bot, discord, guild, alice, limit):
    outage = discord.fail("create_message", "rate_limit", times=None, retry_after=0.5)
    interaction = await generate(discord, guild, alice)
    await outage.reached()

    await abandon_overdue(bot.pool, bot.settings.model_copy(update=limit))

    assert (await interaction.wait_for("undelivered for too long")).buttons == []
    await bot.idle()
    assert discord.posts == [] and await stored_payloads(bot) == 0


async def test_a_receipt_that_would_outlive_its_token_comes_as_a_direct_message(bot, discord, guild, alice, voices):
    voices.hang()
    interaction = await generate(discord, guild, alice)
    await discord.until(lambda: voices.calls)
    await bot.pool.execute("UPDATE deliveries SET token_expires_at = now() + interval '1 minute'")

    await expire_tokens(bot.pool)
    await interaction.wait_for("direct message")
    voices.release()

    await discord.wait_for_message(discord.dm(alice), text="Posted")
    await bot.pool.execute("UPDATE deliveries SET token_expires_at = now() - interval '1 second'")
    await expire_tokens(bot.pool)
    assert await bot.pool.fetchval("SELECT count(token_encrypted) FROM deliveries") == 0


async def test_a_member_who_lost_the_right_meanwhile_is_not_posted_for(bot, discord, guild, alice):
    outage = discord.fail("create_message", "rate_limit", retry_after=1.2)
    interaction = await generate(discord, guild, alice)
    await outage.reached()
    alice.time_out()
    await bot.pool.execute("UPDATE deliveries SET owed_since = owed_since - interval '1 minute'")

    await interaction.wait_for("may no longer post")
    assert discord.posts == []
