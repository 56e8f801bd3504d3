"""Members take turns, and the queue is bounded and visible."""

import numpy as np
import pytest

from bot.jobs import job, upkeep
from bot.transcription import job as note_job
from db.work import Lane
from tests import sounds
from tests.harness import hosted_only


@pytest.fixture(autouse=True)
def one_at_a_time(monkeypatch):
    monkeypatch.setitem(job.CAPACITY, Lane.HOSTED, 1)


async def admitted(discord, bot, count):
    await discord.until(lambda: bot.pool.fetchval("SELECT count(*) = $1 FROM notes", count), 30)


async def test_one_members_flood_does_not_hold_up_another(start_bot, discord, guild, alice, speech, hosted):
    bot = await start_bot(**hosted_only(hosted))
    hosted.hang()
    hosted.transcript = [f"Number {number}." for number in range(1, 22)]
    flood = [discord.send_voice_note(guild.general, alice, speech) for _ in range(20)]
    await admitted(discord, bot, 20)
    other = discord.send_voice_note(guild.general, guild.add_member("bob"), speech)
    await admitted(discord, bot, 21)
    await (await discord.command(alice, guild.general, "status")).wait_for("21 jobs are in the queue")
    hosted.release()
    await bot.idle()

    assert [reply.content for reply in other.replies] == ["Number 2."]
    assert [len(note.replies) for note in flood] == [1] * 20


async def test_a_busy_server_does_not_hold_up_a_quiet_one(start_bot, discord, guild, speech, hosted):
    quiet = discord.add_guild()
    bot = await start_bot(**hosted_only(hosted))
    hosted.hang()
    hosted.transcript = [f"Number {number}." for number in range(1, 10)]
    for number in range(8):
        discord.send_voice_note(guild.general, guild.add_member(f"member{number}"), speech)
    await admitted(discord, bot, 8)
    other = discord.send_voice_note(quiet.general, quiet.owner, speech)
    await admitted(discord, bot, 9)
    hosted.release()
    await bot.idle()

    assert [reply.content for reply in other.replies] == ["Number 2."]


async def test_a_long_recording_yields_between_pieces(start_bot, discord, guild, alice, speech, hosted, monkeypatch):
    monkeypatch.setattr(note_job, "_TURN_SECONDS", 0)
    bot = await start_bot(**hosted_only(hosted), hosted_piece_seconds=5)
    hosted.hang()
    hosted.transcript = ["One.", "Short.", "Two.", "Three."]
    audio = np.concatenate([sounds.samples(speech), sounds.silence(5)] * 3)
    long = discord.send_voice_note(guild.general, alice, sounds.voice_note(audio))
    await discord.until(lambda: hosted.calls)
    short = discord.send_voice_note(guild.general, guild.add_member("bob"), speech)
    await admitted(discord, bot, 2)
    hosted.release()
    await bot.idle()

    assert [reply.content for reply in short.replies] == ["Short."]
    assert [reply.content.split() for reply in long.replies] == [["One.", "Two.", "Three."]]


async def test_a_note_asked_for_by_several_is_one_job(start_bot, discord, guild, alice, speech, hosted):
    await start_bot(**hosted_only(hosted))
    hosted.hang()
    note = discord.send_voice_note(guild.general, alice, speech)
    asks = [await discord.context_menu(member, note, "Transcribe") for member in (guild.owner, alice)]
    hosted.release()

    for ask in asks:
        await ask.wait_for(hosted.transcript)
    await discord.wait_for_reply(note, text=hosted.transcript)
    assert len(hosted.calls) == 1 and len(discord.posts) == 1


async def test_a_note_that_waits_shows_as_queued_and_that_message_becomes_its_transcript(
    start_bot, discord, guild, alice, speech, hosted, monkeypatch
):
    monkeypatch.setattr(upkeep, "QUEUED_AFTER_SECONDS", 0.2)
    bot = await start_bot(**hosted_only(hosted))
    hosted.hang()
    note = discord.send_voice_note(guild.general, alice, speech)
    queued = await discord.wait_for_reply(note, text="Queued")
    hosted.release()
    await bot.idle()

    assert discord.posts == [queued] and queued.content == hosted.transcript


async def test_past_the_limit_on_waiting_jobs_a_note_is_refused_and_can_be_retried(
    start_bot, discord, guild, alice, speech, hosted
):
    bot = await start_bot(**hosted_only(hosted), max_waiting_per_member=2)
    hosted.hang()
    notes = [discord.send_voice_note(guild.general, alice, speech) for _ in range(3)]
    refusal = await discord.wait_for_message(text="2 jobs are waiting")
    hosted.release()
    await bot.idle()

    await discord.click(alice, refusal, "Retry")
    await discord.until(lambda: refusal.content == hosted.transcript)
    assert [len(note.replies) for note in notes] == [1, 1, 1]
