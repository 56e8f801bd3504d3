"""Which messages are transcribed, and how the answer reads."""

import re

import numpy as np
import pytest

from db.notes import forget_expired_links
from tests import sounds
from tests.harness import hosted_only
from tests.standins.discord import File

HEARD = "Hello from the stand-in."


@pytest.fixture
async def bot(start_bot, guild, hosted):
    return await start_bot(**hosted_only(hosted))


def unescaped(text):
    return re.sub(r"\\(.)", r"\1", text).replace("\u200b", "")


def body(message):
    return unescaped(message.content.partition("\n-# ")[0])


async def test_every_kind_of_channel_gets_one_reply_that_pings_nobody(bot, discord, guild, alice, speech):
    places = [
        guild.general,
        guild.general.add_thread(),
        guild.general.add_thread(private=True, members=[alice, guild.me]),
        guild.add_forum().add_thread(),
        guild.add_voice_channel(),
        discord.dm(alice),
    ]
    notes = [discord.send_voice_note(place, alice, speech) for place in places]
    await bot.idle()

    assert [[reply.content for reply in note.replies] for note in notes] == [[HEARD]] * len(places)
    assert not any(post.pinged for post in discord.posts)


async def test_several_attachments_are_each_answered_by_name(bot, discord, guild, alice, speech):
    files = [File(speech, "one.ogg"), File(b"notes", "notes.txt"), File(sounds.convert(speech, "mp3"), "two_*.mp3")]
    message = discord.send(guild.general, alice, "Listen", files)
    await bot.idle()

    assert sorted(unescaped(reply.content) for reply in message.replies) == [
        f"{HEARD}\n-# one.ogg",
        f"{HEARD}\n-# two_*.mp3",
    ]


async def test_a_forwarded_note_is_marked(bot, discord, guild, alice, speech):
    original = discord.send_voice_note(guild.add_channel(), guild.add_member("bob"), speech)
    forward = discord.forward(guild.general, alice, original)
    await bot.idle()

    assert [reply.content for reply in forward.replies] == [f"{HEARD}\n-# Forwarded"]


async def test_the_bytes_decide_when_type_and_name_do_not(bot, discord, guild, alice, speech):
    m4a = sounds.convert(speech, "m4a")
    files = [
        File(speech, "voice-message.ogg", None, duration=2.0),
        File(speech, "recording", "application/octet-stream"),
        File(m4a, "NOTE.M4A", None),
        File(m4a, "a.ogg", "audio/ogg"),
        File(sounds.convert(speech, "mp3"), "minutes.txt", "text/plain"),
        File(sounds.convert(speech, "webm"), "recording.webm", "video/webm"),
    ]
    messages = [discord.send(guild.general, alice, attachments=[file]) for file in files]
    await discord.until(lambda: all(message.replies for message in messages))
    await bot.idle()

    assert [[reply.content for reply in message.replies] for message in messages] == [[HEARD]] * len(files)


async def test_bots_webhooks_documents_and_videos_are_left_alone(bot, discord, guild, alice, speech, hosted):
    discord.send_voice_note(guild.general, guild.add_member("other bot", bot=True), speech)
    discord.send_voice_note(guild.general, guild.general.add_webhook(), speech)
    discord.send(guild.general, alice, "Plain text", [File(b"%PDF-1.7 " * 100, "paper.pdf")])
    discord.send(guild.general, alice, attachments=[File(sounds.video(speech), "holiday.mp4")])
    last = discord.send_voice_note(guild.general, alice, speech)
    await discord.wait_for_reply(last)
    await bot.idle()

    assert discord.posts == last.replies
    assert len(hosted.calls) == 1


async def test_with_only_videos_on_the_picture_decides(bot, discord, guild, alice, speech):
    switches = {"videos": "on", "audio_files": "off"}
    await (await discord.command(guild.owner, guild.general, "config transcription", **switches)).answer()
    files = [File(sounds.video(speech, "mkv"), "film.mkv", "video/x-matroska"), File(speech, "a.webm", "video/webm")]
    film, _ = (discord.send(guild.general, alice, attachments=[file]) for file in files)
    await bot.idle()

    assert [(post.reference, post.content) for post in discord.posts] == [(film, HEARD)]


async def test_nothing_is_paid_for_where_the_reply_could_not_be_posted(bot, discord, guild, alice, speech, hosted):
    guild.general.overwrite(guild.me, send_messages=False)
    discord.send_voice_note(guild.general, alice, speech)
    in_thread = discord.send_voice_note(guild.general.add_thread(), alice, speech)
    await bot.idle()

    assert discord.posts == in_thread.replies != [] and len(hosted.calls) == 1


async def test_a_message_without_audio_costs_no_query(bot, discord, guild, alice, monkeypatch):
    services = bot.services
    for service in (services.admission, services.turns):
        monkeypatch.setattr(service, "_pool", None)  # any use would be logged as an error

    discord.send(guild.general, alice, "Just talking", [File(b"%PDF-1.7", "paper.pdf")])
    await bot.idle()

    assert discord.posts == []


async def test_a_broken_note_gets_its_reason_and_is_not_taken_for_silence(bot, discord, guild, alice, speech, hosted):
    m4a = sounds.convert(speech, "m4a")
    reasons = {
        b"": "empty",
        b"This is a letter, not a recording. " * 40: "not audio",
        sounds.video(): "no sound track",
        m4a[: len(m4a) // 2]: "truncated",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nsegment.ts\n#EXT-X-ENDLIST\n": "playlist",
    }
    notes = {reason: discord.send_voice_note(guild.general, alice, data) for data, reason in reasons.items()}
    await bot.idle()

    for reason, note in notes.items():
        (reply,) = note.replies
        assert reason in reply.content
    assert hosted.calls == []


async def test_a_silent_note_gets_a_notice_and_an_upload_without_speech_none(bot, discord, guild, alice, hosted):
    silent = discord.send_voice_note(guild.general, alice, sounds.voice_note(sounds.silence(3)))
    tune = np.concatenate([sounds.tone(0.5, hertz) for hertz in (262, 330, 392, 523)])
    discord.send(guild.general, alice, attachments=[File(sounds.convert(tune, "mp3"), "song.mp3")])
    await bot.idle()

    assert [(post.reference, post.content) for post in discord.posts] == [(silent, "-# No speech was heard.")]
    assert hosted.calls == []


@pytest.mark.parametrize(
    "text",
    [
        "word " * 400 + "x",
        "字" * 4500,
        "@everyone <@1234567890123456789> `code` **bold** ||spoiler|| [a](https://example.com) > # " * 30 + "end",
    ],
    ids=["just over", "no spaces", "markup"],
)
async def test_a_long_transcript_is_split_and_loses_no_word(bot, discord, guild, alice, speech, hosted, text):
    hosted.transcript = text
    discord.send_voice_note(guild.general, alice, speech)
    await bot.idle()

    assert len(discord.posts) > 1
    assert "".join("".join(map(body, discord.posts)).split()) == "".join(text.split())
    assert not any(post.pinged for post in discord.posts)


async def test_a_very_long_transcript_is_attached_with_times(bot, discord, guild, alice, speech, hosted):
    words = [f"word{number}" for number in range(1500)]
    hosted.transcript = " ".join(words)
    discord.send_voice_note(guild.general, alice, speech)
    await bot.idle()

    (reply,) = discord.posts
    attached = reply.attachment.data.decode()
    assert attached.startswith("[0:00] word0")
    assert re.findall(r"word\d+", attached) == words


async def test_without_attach_files_a_very_long_transcript_is_all_in_messages(
    bot, discord, guild, alice, speech, hosted
):
    guild.general.overwrite(guild.me, attach_files=False)
    hosted.transcript = " ".join(f"word{number}" for number in range(1500))
    discord.send_voice_note(guild.general, alice, speech)
    await bot.idle()

    assert " ".join(map(body, discord.posts)).split() == hosted.transcript.split()


async def test_a_long_upload_is_offered_and_transcribed_on_a_click(start_bot, discord, guild, alice, speech, hosted):
    bot = await start_bot(**hosted_only(hosted), auto_file_seconds=1)
    upload = discord.send(guild.general, alice, attachments=[File(speech, "lecture.ogg")])
    offer = await discord.wait_for_reply(upload, text="on request")
    assert hosted.calls == []

    await discord.click(guild.owner, offer, "Transcribe")
    await bot.idle()

    assert [reply.content for reply in upload.replies] == [HEARD]


async def test_limits_hold_while_downloading_and_decoding(start_bot, discord, guild, alice, speech, hosted):
    bot = await start_bot(**hosted_only(hosted), max_file_mb=1, max_audio_minutes=2, max_attachments=2)
    declared = discord.send_voice_note(guild.general, alice, speech, size=2_000_000)
    endless = discord.send_voice_note(guild.general, alice, speech)
    endless.attachment.endless = True
    hour = sounds.convert(sounds.silence(1), "flac", "-af", "apad=whole_dur=3600")
    understated = discord.send_voice_note(guild.general, alice, hour, duration=3)
    crowded = discord.send(guild.general, alice, attachments=[File(speech, f"{name}.ogg") for name in "abc"])
    await bot.idle()

    assert "limit of 1 MB" in declared.replies[0].content and declared.attachment.downloads == 0
    assert "limit of 1 MB" in endless.replies[0].content and endless.attachment.bytes_served < 20_000_000
    assert "limit of 2 minutes" in understated.replies[0].content
    assert sorted("Only 2 attachments" in reply.content for reply in crowded.replies) == [False, False, True]

    await bot.pool.execute("UPDATE notes SET queued_at = queued_at - interval '25 hours'")
    await forget_expired_links(bot.pool)
    assert await bot.pool.fetchval("SELECT count(url) FROM notes") == 0  # of refused notes too
