"""Kills, shutdowns and a database restart lose nothing and double nothing."""

import asyncio
import signal

import numpy as np
import pytest

from tests import sounds
from tests.harness import hosted_only, instance_target, until_idle

HEARD = "Hello from the stand-in."


@pytest.fixture
def services(hosted, voices, guild):
    return hosted_only(hosted) | instance_target(voices, "voice-clone")


async def test_a_kill_during_a_paid_call_repeats_it_once_and_records_that(
    spawn_bot, services, discord, guild, alice, speech, hosted, storage
):
    bot = await spawn_bot(**services)
    hosted.hang()
    note = discord.send_voice_note(guild.general, alice, speech)
    await discord.until(lambda: hosted.calls)
    await bot.kill()
    hosted.release()

    await spawn_bot(**services)
    await until_idle(discord, storage.pool)

    assert [reply.content for reply in note.replies] == [HEARD]
    outcomes = await storage.pool.fetch("SELECT outcome FROM attempts ORDER BY id")
    assert [row[0] for row in outcomes] == ["interrupted", "ok"]


@pytest.mark.parametrize("fault", ["hang", "store_then_hang"])
async def test_a_kill_during_a_post_gives_one_message_from_one_synthesis(
    spawn_bot, services, discord, guild, alice, voices, storage, fault
):
    bot = await spawn_bot(**services)
    discord.drop_echoes = True
    hung = discord.fail("create_message", fault)
    interaction = await discord.command(alice, guild.general, "generate voice-message", text="Good morning.")
    await hung.reached()
    await bot.kill()
    hung.release(store=False)

    await spawn_bot("worker", **services)
    await interaction.wait_for("Posted", 30)

    assert [post.voice for post in discord.posts] == [True, False]
    assert len(voices.calls) == 1


async def test_the_embedded_database_outlives_a_kill_and_stops_with_the_next_bot(
    spawn_bot, services, discord, guild, alice, speech, hosted, tmp_path
):
    bot = await spawn_bot(**services, database_url=None)
    hosted.hang()
    note = discord.send_voice_note(guild.general, alice, speech)
    await discord.until(lambda: hosted.calls)
    await bot.kill()
    hosted.release()

    bot = await spawn_bot(**services, database_url=None)
    await discord.wait_for_reply(note, 30, text=HEARD)

    assert await bot.stop() == 0
    assert len(discord.posts) == 1
    assert list(tmp_path.rglob("postmaster.pid")) == []


async def test_sigterm_finishes_and_posts_what_is_running(spawn_bot, services, discord, guild, alice, speech, hosted):
    bot = await spawn_bot(**services, drain_seconds=30)
    hosted.hang()
    note = discord.send_voice_note(guild.general, alice, speech)
    await discord.until(lambda: hosted.calls)
    bot.process.send_signal(signal.SIGTERM)
    await discord.until(lambda: not discord.gateway.connected)
    hosted.release()

    assert await bot.ended() == 0
    assert [reply.content for reply in note.replies] == [HEARD]


async def test_a_database_restart_is_ridden_out(
    start_bot, services, discord, guild, alice, speech, hosted, postgres, expected_errors
):
    expected_errors.add("Flush failed, requeuing %d items")  # PgQueuer's
    bot = await start_bot(**services)
    hosted.hang()
    before = discord.send_voice_note(guild.general, alice, speech)
    await discord.until(lambda: hosted.calls)

    await asyncio.to_thread(postgres.cluster.stop)
    hosted.release()
    during = discord.send_voice_note(guild.general, alice, speech)
    await (await discord.command(alice, guild.general, "status")).wait_for("database is not answering")
    await asyncio.to_thread(postgres.revive)
    after = discord.send_voice_note(guild.general, alice, speech)
    await discord.until(lambda: during.replies, 30)
    await bot.idle()

    assert [[reply.content for reply in note.replies] for note in (before, during, after)] == [[HEARD]] * 3
    assert len(hosted.calls) == 3


async def test_a_file_that_kills_its_worker_is_given_up_and_can_be_retried(
    start_bot, spawn_bot, services, discord, guild, alice, speech
):
    bot = await start_bot(**services, worker=False)
    note = discord.send_voice_note(guild.general, alice, speech)
    note.attachment.endless, note.attachment.delay = True, 0.5  # so that the kill falls while it holds the file

    def given_up():
        return next((reply for reply in note.replies if "gave up" in reply.content), None)

    for tries in range(1, 10):
        worker = await spawn_bot("worker", **services)
        await discord.until(lambda tries=tries: note.attachment.downloads == tries or given_up(), 30)
        if given_up():
            break
        await worker.kill()
    assert note.attachment.downloads == 4

    note.attachment.endless, note.attachment.delay = False, 0
    await discord.click(alice, given_up(), "Retry")
    await discord.wait_for_reply(note, text=HEARD)
    await bot.idle()
    assert len(discord.posts) == 1


async def test_a_long_note_goes_on_from_its_last_saved_piece(
    start_bot, services, discord, guild, alice, speech, hosted
):
    pieces = {"hosted_piece_seconds": 5, "drain_seconds": 0.1}
    bot = await start_bot(**services | pieces)

    def next_transcript():
        if len(hosted.calls) == 2:
            hosted.hang()
        return {1: "One.", 2: "Two."}.get(len(hosted.calls), "Three.")

    hosted.next_transcript = next_transcript
    audio = np.concatenate([sounds.samples(speech), sounds.silence(5)] * 3)
    note = discord.send_voice_note(guild.general, alice, sounds.voice_note(audio))
    await discord.until(lambda: len(hosted.calls) == 3)
    await bot.stop()
    hosted.release()

    bot = await start_bot(**services | pieces)
    await bot.idle()

    assert [reply.content.split() for reply in note.replies] == [["One.", "Two.", "Three."]]


async def test_a_waiting_note_gets_a_fresh_link_and_a_deleted_one_is_dropped(
    start_bot, services, discord, guild, alice, speech, hosted
):
    gateway = await start_bot(**services, worker=False)
    kept, deleted, deleted_unseen = (discord.send_voice_note(guild.general, alice, speech) for _ in range(3))
    await discord.until(lambda: gateway.pool.fetchval("SELECT count(*) = 3 FROM notes"))
    discord.expire_links()
    discord.delete(deleted)
    deleted_unseen.remove(announce=False)

    await start_bot(**services, gateway=False)
    await gateway.idle()

    assert [(post.reference, post.content) for post in discord.posts] == [(kept, HEARD)]
    assert len(hosted.calls) == 1
