"""Which messages start a turn, and that each is answered once."""

from bot.speech.errors import Failure
from tests.harness import hosted_only
from tests.speaking import choose, heard_by, manage, posts_after, say_to_bot, talking
from tests.standins.discord import File


async def test_nothing_answers_until_the_chat_slot_is_filled(start_bot, discord, guild, alice, hosted, speech):
    bot = await start_bot(**hosted_only(hosted))
    await manage(bot, guild, "create", name="Ada")
    assert "stays silent" in await manage(bot, guild, "assign", persona="Ada")

    assert not await say_to_bot(bot, guild.general, alice)
    [transcript] = await posts_after(bot, discord.send_voice_note(discord.dm(alice), alice, speech))
    assert "Summarise" not in transcript.buttons and not await bot.pool.fetchval("SELECT count(*) FROM turns")


async def test_a_direct_message_a_mention_or_a_reply_starts_a_turn(bot, discord, guild, alice, chat, speech):
    chat.answers = ['"Nice to hear from you."']
    direct = discord.send(discord.dm(alice), alice, "Hi")
    [answer] = await posts_after(bot, direct)
    assert answer.content == "Nice to hear from you." and answer.reference is direct and not answer.pinged

    [answer] = await say_to_bot(bot, guild.general, alice)
    assert len(await posts_after(bot, discord.send(guild.general, alice, "And?", reply_to=answer, ping=False))) == 1

    [transcript] = await posts_after(bot, discord.send_voice_note(guild.general, alice, speech))
    discord.send(guild.general, alice, "Well said", reply_to=transcript)
    discord.send(guild.general, alice, "Just chatting, @everyone")
    for machine in (guild.add_member("other", bot=True), guild.general.add_webhook()):
        discord.send(guild.general, machine, "Hello?", mentions=[discord.bot])
    mute = guild.add_channel()
    mute.overwrite(guild.me, send_messages=False)
    await say_to_bot(bot, mute, alice)
    assert len(chat.calls) == 3


async def test_a_persona_answers_in_its_channel_and_replies_to_it_anywhere(bot, discord, guild, alice, chat):
    await manage(bot, guild, "create", name="Ada", prompt="A cheerful pirate.")
    await manage(bot, guild, "assign", persona="ada")

    for channel in (guild.general.add_thread(), guild.general):
        [answer] = await posts_after(bot, discord.send(channel, alice, "Ahoy"))
        assert answer.author.name == "Ada" and alice.mention in answer.content and not answer.pinged
    assert chat.calls[0].json["messages"][0]["content"].startswith("You are Ada. A cheerful pirate.")

    await manage(bot, guild, "assign")
    assert not await posts_after(bot, discord.send(guild.general, alice, "Anyone?"))
    [again] = await posts_after(bot, discord.send(guild.general, alice, "Ada?", reply_to=answer))
    [plain] = await say_to_bot(bot, guild.general, alice)
    assert again.author.name == "Ada" and plain.author is discord.bot


async def test_a_turn_waits_for_its_transcript_and_runs_once(
    bot, start_bot, discord, alice, chat, voices, hosted, speech
):
    await start_bot(gateway=False, **talking(chat, voices, hosted))
    hosted.hang()
    note = discord.send_voice_note(discord.dm(alice), alice, speech)
    await discord.until(lambda: bot.pool.fetchval("SELECT step FROM turns"))
    note.channel.dispatch("MESSAGE_CREATE", note.payload())
    assert not chat.calls
    hosted.release()

    posts = await posts_after(bot, note)

    assert heard_by(chat) == ['Voice message from "alice": "Hello from the stand-in."']
    assert len(chat.calls) == 1 and len(posts) == 3 and sum(each.voice for each in posts) == 1
    assert await bot.pool.fetchval("SELECT details IS NULL FROM turns")


async def test_without_a_transcript_only_typed_text_goes_on(start_bot, discord, alice, chat, voices, hosted, speech):
    bot, channel = await start_bot(turn_wait_seconds=0.1, **talking(chat, voices, hosted)), discord.dm(alice)
    hosted.fail(Failure.QUOTA, times=2)
    await posts_after(bot, discord.send_voice_note(channel, alice, speech))
    assert not chat.calls
    await posts_after(bot, discord.send(channel, alice, "It failed", [File(speech)]))

    hosted.hang()
    await discord.wait_for_reply(discord.send(channel, alice, "It hangs", [File(speech)]), text="Nice to hear")
    hosted.release()
    await bot.idle()

    assert heard_by(chat) == ['Message from "alice": "It failed"', 'Message from "alice": "It hangs"']
    assert len(chat.calls) == 2


async def test_a_turn_survives_a_restart_and_ends_with_its_message(
    bot, start_bot, discord, alice, chat, voices, hosted
):
    chat.hang()
    kept, deleted = (discord.send(discord.dm(alice), alice, text) for text in ("Keep", "Delete"))
    await discord.until(lambda: len(chat.calls) == 2)
    discord.delete(deleted)
    await discord.until(lambda: bot.pool.fetchval("SELECT count(*) FROM turns WHERE details IS NULL"))
    bot.settings.drain_seconds = 0.01
    await bot.stop()
    chat.release()

    bot = await start_bot(gateway=False, **talking(chat, voices, hosted))

    assert [each.reference for each in await posts_after(bot, kept)] == [kept]


async def test_a_failed_or_empty_answer_is_owned_up_to(bot, guild, alice, chat):
    chat.reply_with(402, {"error": {"message": "Account 12345 owes money", "code": "insufficient_quota"}})
    [notice] = await say_to_bot(bot, guild.general, alice)
    assert "could not answer" in notice.content and "quota" in notice.content and "12345" not in notice.content

    chat.answer = "<think>Hm.</think>"
    [notice] = await say_to_bot(bot, guild.general, alice)
    assert "gave no answer" in notice.content


async def test_an_answer_stays_text_and_obeys_the_blocked_words(bot, guild, alice, chat, voices):
    await choose(bot, guild, blocked_words=["turnip"], reply_mode="voice")
    chat.answer = f"@everyone {alice.mention} has a turnip\0"

    [answer] = await say_to_bot(bot, guild.general, alice)

    assert "turnip" not in answer.content and "has a" in answer.content and not answer.pinged and not voices.calls


async def test_with_no_retention_a_turn_still_hears_its_note(bot, discord, guild, alice, chat, hosted, speech):
    await choose(bot, guild, retention_days=0)
    await manage(bot, guild, "create", name="Ada")
    await manage(bot, guild, "assign", persona="Ada")

    await posts_after(bot, discord.send_voice_note(guild.general, alice, speech))

    assert hosted.transcript in heard_by(chat)[-1]
    assert not await bot.pool.fetchval("SELECT count(*) FROM transcripts")
