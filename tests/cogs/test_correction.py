"""The speaker's buttons: Correct, Other language and Remove."""

from bot.speech.errors import Failure
from tests.cogs.as_member import SAID
from tests.sounds import convert
from tests.standins.discord import File


async def test_the_buttons_work_after_a_restart(scene, discord, alice, hosted):
    await scene.start()
    note = await scene.note()
    (post,) = note.replies
    await scene.start()

    await scene.press(alice, post, "Correct", {"Transcript": "  Hello **all** @everyone "})
    assert post.content == "Hello \\*\\*all\\*\\* @\u200beveryone\n-# Edited" and not post.pinged
    assert note.jump_url in await scene.search(alice, "all")
    assert "Nothing was found" in await scene.search(alice, "stand")

    hosted.transcript = "Hallo zusammen."
    await scene.press(alice, post, "Other language", {"Language": " GERMAN "})
    assert post.content == "Hallo zusammen." and hosted.calls[-1].form["language"] == "de"

    await scene.press(alice, post, "Remove")
    assert discord.posts == [] and await scene.tables_holding("zusammen") == set()


async def test_a_stale_form_does_not_overwrite_newer_text_and_hands_back_what_was_typed(scene, discord, alice):
    await scene.start()
    (post,) = (await scene.note()).replies
    stale = await discord.click(alice, post, "Correct")
    assert stale.modal["Transcript"]["value"] == SAID
    await scene.press(alice, post, "Correct", {"Transcript": "Newer."})

    refusal = await (await stale.submit({"Transcript": "Older."})).answer()
    await scene.bot.idle()

    assert "was not saved" in refusal.content and refusal.attachment.data == b"Older."
    assert post.content.startswith("Newer.")


async def test_only_the_speaker_changes_it_and_a_moderator_may_also_remove_it(scene, discord, guild, alice, bob):
    moderator = guild.add_member("moderator", roles=[guild.add_role(manage_messages=True)])
    await scene.start()
    note = await scene.note()
    (post,) = note.replies

    for member, label in [(bob, "Correct"), (bob, "Other language"), (bob, "Remove"), (moderator, "Correct")]:
        assert "Only the speaker" in (await scene.press(member, post, label)).text
    await scene.press(moderator, post, "Remove")

    assert post.deleted
    assert "only the sender can ask" in (await scene.right_click(bob, note)).content
    assert (await scene.right_click(alice, note)).content == SAID


async def test_bad_input_and_a_failed_redo_leave_the_transcript_as_it_is(scene, alice, hosted):
    await scene.start()
    (post,) = (await scene.note()).replies

    assert "Klingon" in (await scene.press(alice, post, "Other language", {"Language": "Klingon"})).text
    assert "is empty" in (await scene.press(alice, post, "Correct", {"Transcript": " \n "})).text
    hosted.fail(Failure.MALFORMED)
    assert "Not transcribed" in (await scene.press(alice, post, "Other language", {"Language": "fr"})).text
    assert post.content == SAID

    alice.time_out()
    assert "timed out" in (await scene.press(alice, post, "Correct")).text


async def test_changing_a_private_copy_does_not_publish_it(scene, discord, guild, alice, hosted, speech):
    await scene.start(auto_file_seconds=0.5)
    long_file = discord.send(guild.general, alice, attachments=[File(convert(speech, "mp3"), "talk.mp3")])
    offer = await discord.wait_for_reply(long_file, text="on request")
    private = await scene.right_click(alice, long_file)

    await scene.press(alice, private, "Correct", {"Transcript": "For my eyes."})
    assert private.content.startswith("For my eyes.")
    hosted.transcript = "Pour mes yeux."
    await scene.press(alice, private, "Other language", {"Language": "français"})
    assert private.content == "Pour mes yeux." and "on request" in offer.content

    await scene.press(alice, private, "Share")
    assert discord.posts == [offer] and offer.content == "Pour mes yeux."


async def test_a_long_correction_grows_and_shrinks_the_posted_messages(scene, discord, alice):
    await scene.start()
    note = await scene.note()
    paragraphs = [f"{word} " * 300 for word in ("one", "two", "six")]

    await scene.press(alice, note.replies[0], "Correct", {"Transcript": "\n\n".join(paragraphs)})
    assert len(discord.posts) == 3 and sum(each.content.count("six") for each in discord.posts) == 300
    await scene.press(alice, discord.posts[-1], "Correct", {"Transcript": "Short."})
    assert [each.content for each in discord.posts] == ["Short.\n-# Edited"]


async def test_with_no_text_kept_the_form_starts_from_the_post_and_nobody_overwrites_it(scene, discord, alice, bob):
    said = "2 * 3 is <six> \\ @here"
    await scene.start(retention_days=0)
    note = await scene.note(said)
    (post,) = note.replies

    assert (await discord.click(alice, post, "Correct")).modal["Transcript"]["value"] == said
    await scene.press(alice, post, "Correct", {"Transcript": "Mine."})
    for _ in range(2):
        private = await scene.right_click(bob, note)
        assert "six" in private.content and "Share" not in private.buttons
    assert post.content.startswith("Mine.") and await scene.tables_holding("Mine.") == set()
