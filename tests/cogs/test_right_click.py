"""Right-click Transcribe, and sharing its answer."""

import asyncio

import pytest

from bot.speech.errors import Failure
from tests.cogs.as_member import SAID
from tests.harness import instance_target
from tests.sounds import convert, video
from tests.standins.discord import File


async def test_the_answer_is_private_until_it_is_shared_and_is_transcribed_once(scene, discord, alice, bob, hosted):
    await scene.start()
    await scene.config("transcription", mode="on-request")
    note = await scene.note()

    first, second = await scene.right_click(bob, note), await scene.right_click(alice, note)
    assert first.ephemeral and first.content == second.content == SAID
    assert discord.posts == [] and first.buttons == ["Share"] and "Correct" in second.buttons

    await scene.press(bob, first, "Share")
    assert [each.content for each in note.replies] == [SAID]
    assert (first.content, first.buttons) == ("Shared.", [])
    assert "in the channel already" in (await scene.press(alice, second, "Share")).text
    assert "Share" not in (await scene.right_click(bob, note)).buttons
    assert len(discord.posts) == len(hosted.calls) == 1


async def test_a_video_and_each_of_several_files_get_an_answer(scene, discord, guild, alice, speech):
    await scene.start(max_attachments=2)
    await scene.config("transcription", audio_files="off")
    film = discord.send(guild.general, alice, attachments=[File(video(speech), "clip.mp4")])
    files = [File(convert(speech, "mp3"), f"{name}.mp3") for name in ("one", "two", "three")]
    several = discord.send(guild.general, alice, attachments=files)
    plain = discord.send(guild.general, alice, "Just text.")

    assert (await scene.right_click(alice, film)).content == SAID
    assert (await scene.right_click(alice, plain)).content == "That message has no audio or video."
    answers = (await scene.right_click(alice, several)).interaction
    await answers.wait_for("two.mp3")
    await answers.wait_for("one.mp3")
    await scene.bot.idle()
    assert answers.text.count(SAID) == 2 and "Only 2 attachments" in answers.text
    assert discord.posts == []


@pytest.mark.parametrize("where", ["direct", "group", "server"])
async def test_a_members_own_install_works_where_the_bot_is_not(scene, discord, where):
    reader, speaker = discord.add_user("reader", installed=True), discord.add_user("speaker")
    elsewhere = discord.add_guild(joined=False)
    elsewhere.add_member(reader), elsewhere.add_member(speaker)
    places = {"direct": discord.dm(reader, speaker), "group": discord.group_dm(reader, speaker)}
    channel = places.get(where, elsewhere.general)
    await scene.start()
    note = await scene.note(channel=channel, member=speaker)

    private = await scene.right_click(reader, note)
    assert private.ephemeral and private.content.startswith(SAID) and channel.posts == []
    await scene.press(reader, private, "Share")
    (shared,) = channel.posts
    assert shared.content.startswith(SAID) and note.jump_url in shared.content
    assert note.jump_url in await scene.search(reader, "hello", channel)

    await scene.press(speaker, shared, "Correct", {"Transcript": "Put right."})
    assert shared.content.startswith("Put right.")
    await scene.press(speaker, shared, "Remove")
    assert channel.posts == [] and await scene.tables_holding("Put right") == set()


async def test_a_shared_copy_that_was_out_of_reach_can_still_be_removed(scene, discord):
    speaker = discord.add_user("speaker", installed=True)
    channel = discord.group_dm(speaker, discord.add_user("other"))
    await scene.start()
    note = await scene.note(channel=channel, member=speaker)
    (await scene.press(speaker, await scene.right_click(speaker, note), "Share")).expire()
    (shared,) = channel.posts

    private = await scene.right_click(speaker, note)
    await scene.press(speaker, private, "Remove")
    assert "press its Remove button" in private.content and not shared.deleted
    await scene.press(speaker, shared, "Remove")
    assert shared.deleted


async def test_without_message_content_it_works_on_request_and_in_direct_messages(scene, discord, alice):
    discord.message_content = False
    await scene.start(message_content=False)

    note, direct = await scene.note(), await scene.note(channel=discord.dm(alice))
    assert note.replies == [] and [each.content for each in direct.replies] == [SAID]
    await scene.press(alice, await scene.right_click(alice, note), "Share")
    assert [each.content for each in note.replies] == [SAID]
    assert "only on request" in (await scene.config("transcription", mode="automatic")).text

    await scene.bot.pool.execute("UPDATE notes SET url = NULL")
    assert "has expired" in (await scene.press(alice, note.replies[0], "Other language")).text


async def test_nothing_is_shared_for_a_member_who_could_not_post_it(scene, discord, guild, bob):
    await scene.start()
    await scene.config("transcription", style="quiet")
    private = await scene.right_click(bob, await scene.note())

    guild.general.overwrite(bob, send_messages=False)
    assert "Send Messages" in (await scene.press(bob, private, "Share")).text
    guild.general.overwrite(bob, send_messages=None)
    bob.time_out()
    assert "timed out" in (await scene.press(bob, private, "Share")).text
    assert discord.posts == []


async def test_a_private_failure_can_be_retried_and_stays_private(scene, discord, bob, hosted):
    await scene.start()
    await scene.config("transcription", mode="on-request")
    note = await scene.note()
    hosted.fail(Failure.MALFORMED)

    private = await scene.right_click(bob, note)
    assert "Not transcribed" in private.content
    await scene.press(bob, private, "Retry")
    assert private.content == SAID and "Share" in private.buttons and discord.posts == []


async def test_a_generated_message_shows_its_script_without_being_transcribed(scene, discord, alice, bob, voices):
    await scene.start(**instance_target(voices, "voice-clone"))
    await scene.command(alice, "generate voice-message", text="The kettle is on.")
    spoken = await discord.wait_for_message(voice=True)
    await scene.bot.idle()

    assert (await scene.right_click(bob, spoken)).content == "The kettle is on.\n-# Generated"
    found = await scene.search(bob, "kettle")
    assert spoken.jump_url in found and "Generated" in found and alice.mention in found
    assert scene.hosted.calls == []


async def test_members_who_ask_at_once_share_one_transcription(scene, discord, alice, bob, hosted):
    await scene.start()
    await scene.config("transcription", mode="on-request")
    note = await scene.note()

    asked = await asyncio.gather(*(discord.context_menu(each, note, "Transcribe") for each in (alice, bob) * 3))
    await scene.bot.idle()
    assert [each.text for each in asked] == [SAID] * 6 and len(hosted.calls) == 1

    await asyncio.gather(*(discord.click(each.user, each.original, "Share") for each in asked))
    await scene.bot.idle()
    assert len(discord.posts) == 1
