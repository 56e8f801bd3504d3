"""Notes sent while the bot was away are found in history, within bounds, and once."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.harness import hosted_only


def hours_ago(hours):
    return datetime.now(UTC) - timedelta(hours=hours)


@pytest.fixture
async def old_installation(storage):
    await storage.pool.execute("UPDATE instance SET created_at = now() - interval '30 days'")


async def answered(discord, bot, *notes):
    await discord.until(lambda: all(note.replies for note in notes), 30)
    await bot.idle()
    return sorted((post.reference for post in discord.posts), key=lambda note: note.id)


async def test_notes_sent_while_it_was_down_are_answered_once(start_bot, discord, guild, alice, speech, hosted):
    bot = await start_bot(**hosted_only(hosted))
    seen = [discord.send_voice_note(place, alice, speech) for place in (guild.general, discord.dm(alice))]
    await answered(discord, bot, *seen)
    await bot.stop()
    places = (guild.general, guild.general.add_thread(), guild.add_voice_channel(), discord.dm(alice))
    missed = [discord.send_voice_note(place, alice, speech) for place in places]

    bot = await start_bot(**hosted_only(hosted))

    assert await answered(discord, bot, *missed) == seen + missed
    assert len(hosted.calls) == 6


async def test_notes_sent_while_it_was_disconnected_are_answered(start_bot, discord, guild, alice, speech, hosted):
    bot = await start_bot(**hosted_only(hosted))
    discord.gateway.disconnect(resumable=False, hold=True)
    await discord.until(lambda: not discord.gateway.connected)
    note = discord.send_voice_note(guild.general, alice, speech)
    discord.gateway.release()

    assert await answered(discord, bot, note) == [note]


async def test_nothing_from_before_the_window_or_before_it_joined(old_installation, start_bot, discord, speech, hosted):
    old, new = discord.add_guild(), discord.add_guild(joined_at=hours_ago(2))
    discord.send_voice_note(old.general, old.owner, speech, at=hours_ago(25))
    discord.send_voice_note(new.general, new.owner, speech, at=hours_ago(3))
    wanted = [
        discord.send_voice_note(old.general, old.owner, speech, at=hours_ago(23)),
        discord.send_voice_note(new.general, new.owner, speech, at=hours_ago(1)),
    ]
    old.add_channel("idle")

    bot = await start_bot(**hosted_only(hosted))

    assert await answered(discord, bot, *wanted) == wanted
    assert len(discord.requests_to("history")) == 2


async def test_a_backlog_beyond_the_queues_limit_is_all_answered(
    old_installation, start_bot, discord, guild, alice, speech, hosted
):
    notes = [discord.send_voice_note(guild.general, alice, speech, at=hours_ago(9 - hour)) for hour in range(8)]

    bot = await start_bot(**hosted_only(hosted), max_waiting_per_member=4)

    assert await answered(discord, bot, *notes) == notes
    assert {post.content for post in discord.posts} == {hosted.transcript}


async def test_a_missed_note_that_someone_read_privately_first_is_still_answered(
    start_bot, discord, guild, alice, speech, hosted
):
    bot = await start_bot(**hosted_only(hosted))
    await bot.stop()
    note = discord.send_voice_note(guild.general, alice, speech)
    slow = discord.fail("history", "hang")
    bot = await start_bot(**hosted_only(hosted))
    await (await discord.context_menu(guild.owner, note, "Transcribe")).wait_for(hosted.transcript)
    slow.release()

    assert await answered(discord, bot, note) == [note]
    assert len(hosted.calls) == 1


async def test_a_transcript_deleted_by_a_moderator_does_not_come_back(start_bot, discord, guild, alice, speech, hosted):
    bot = await start_bot(**hosted_only(hosted))
    discord.delete(await discord.wait_for_reply(discord.send_voice_note(guild.general, alice, speech)))
    await bot.stop()
    later = discord.send_voice_note(guild.general, alice, speech)

    bot = await start_bot(**hosted_only(hosted))

    assert await answered(discord, bot, later) == [later]
