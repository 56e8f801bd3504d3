"""`/generate voice-message` with stock voices: what is posted, and what the receipt makes of it."""

import struct

import numpy as np
import pytest

from tests import sounds
from tests.harness import hosted_only
from tests.speaking import GENERATE, click, run, submit


@pytest.fixture
async def bot(start_bot, guild, alice, voices):
    return await start_bot(**hosted_only(voices, "voice-clone"))


async def spoken_from(bot, guild, alice, voices, audio, audio_type="audio/wav"):
    voices.audio, voices.audio_type = audio, audio_type
    receipt = await run(bot, alice, guild.general, GENERATE, text="Hello.")
    assert "Posted" in receipt.text
    return guild.general.posts[-2].attachment


async def test_a_bare_voice_message_is_followed_by_its_caption(bot, discord, guild, alice):
    interaction = await run(bot, alice, guild.general, GENERATE, text="Good morning.")

    voice, caption = discord.posts
    assert voice.flags == 8192 and not voice.content and voice.interaction is None
    assert voice.attachment.content_type == "audio/ogg"
    assert caption.content == f"Good morning.\n-# Requested by {alice.mention}"
    assert caption.reference is voice and not caption.pinged
    [receipt] = interaction.responses
    assert receipt.ephemeral and voice.jump_url in receipt.content
    assert "stock voice" in receipt.content and "operator's key" in receipt.content
    posted = await bot.pool.fetch(
        "SELECT message_id FROM posts JOIN deliveries ON id = delivery_id WHERE kind = 'voice'"
    )
    assert {row[0] for row in posted} == {voice.id, caption.id}


async def test_the_waveform_follows_the_sound_even_when_it_is_quiet(bot, guild, alice, voices):
    for level in (0.5, 0.5 * 10 ** (-30 / 20)):
        beep = sounds.tone(1, level=level)
        audio = sounds.wav(np.concatenate([beep, sounds.silence(1), beep]))
        points = (await spoken_from(bot, guild, alice, voices, audio)).waveform
        assert len(points) == 30
        assert min(points[1:9] + points[21:29]) > 128 and max(points[11:19]) < 10

    assert set((await spoken_from(bot, guild, alice, voices, sounds.wav(sounds.silence(2)))).waveform) == {0}
    assert len((await spoken_from(bot, guild, alice, voices, sounds.wav(sounds.tone(30)))).waveform) == 256


async def test_any_provider_audio_becomes_mono_48_khz_opus_of_its_true_length(bot, guild, alice, voices):
    beep = sounds.tone(2)
    streamed = bytearray(sounds.wav(beep))
    streamed[4:8] = streamed[40:44] = b"\xff\xff\xff\xff"
    for audio, audio_type in [
        (sounds.convert(beep, "wav", "-ar", 24_000), "audio/wav"),
        (bytes(streamed), "audio/wav"),
        (sounds.convert(beep, "mp3", "-ar", 44_100, "-ac", 2, "-b:a", "128k"), "audio/mpeg"),
        (sounds.convert(beep, "ogg", "-c:a", "libvorbis"), "audio/ogg"),
        (sounds.convert(beep, "ogg", "-c:a", "libopus", "-ar", 24_000), "audio/ogg; codecs=opus"),
    ]:
        posted = await spoken_from(bot, guild, alice, voices, audio, audio_type)
        assert struct.unpack_from("<8sxB2xI", posted.data, 28) == (b"OpusHead", 1, 48_000)
        assert posted.duration == pytest.approx(2, abs=0.02)
        assert posted.duration == pytest.approx(sounds.duration(posted.data), abs=0.02)


async def test_the_script_is_cleaned_and_mentions_are_spoken_as_names(bot, discord, guild, alice, voices):
    bob, crew = guild.add_member("bob", nick="Bobby"), guild.add_role("Crew")
    hidden = guild.add_channel("secret-plans")
    hidden.overwrite(alice, view_channel=False)
    typed = f"<think>hm</think>**Hi** {bob.mention} and {crew.mention} in {guild.general.mention} {hidden.mention}"

    await run(bot, alice, guild.general, GENERATE, text=f"{typed} <:wave:1> at https://example.com/a ```x = 1```")

    assert voices.calls[0].json["input"] == "Hi Bobby and Crew in general at example.com"
    assert discord.posts[1].content.startswith("Hi Bobby and Crew in general at example.com\n")


async def test_a_script_with_nothing_to_say_or_too_much_is_refused(bot, discord, guild, alice, voices):
    for text, reason in (("```only code``` 🎉", "Nothing is left to say"), ("a " * 1001, "limit of 2000")):
        assert reason in (await run(bot, alice, guild.general, GENERATE, text=text)).text
    assert not voices.calls and not discord.posts


async def test_a_long_caption_keeps_every_word_and_pings_nobody(bot, discord, guild, alice, voices):
    words = [f"a_{number}" for number in range(340)]
    form = await run(bot, alice, guild.general, GENERATE)
    await submit(bot, form, {"Script": " ".join(["@everyone", *words])})

    _, *captions = discord.posts
    shown = " ".join(each.content.rpartition("\n")[0] for each in captions).replace("\\", "")
    assert len(captions) == 2 and shown.split() == ["everyone", *words] == voices.calls[0].json["input"].split()
    assert all(alice.mention in each.content and not each.pinged for each in captions)


async def test_a_refused_voice_message_becomes_a_plain_attachment(bot, discord, guild, alice, voices):
    guild.general.refuses_voice = True

    receipt = await run(bot, alice, guild.general, GENERATE, text="Hello.")

    audio, _ = discord.posts
    assert not audio.voice and audio.attachment.data.startswith(b"OggS")
    assert "plain attachment" in receipt.text and len(voices.calls) == 1


async def test_an_undelivered_message_is_resent_without_speaking_again(bot, discord, guild, alice, voices):
    discord.fail("create_message", "refuse", code=50013, times=2)
    receipt = await run(bot, alice, guild.general, GENERATE, text="Hello.")
    assert "could not be posted" in receipt.text and not discord.posts

    await click(bot, alice, receipt.responses[0], "Resend")

    assert discord.posts[0].voice and len(discord.posts) == 2 and len(voices.calls) == 1
    assert discord.posts[0].jump_url in receipt.text


async def test_a_lost_caption_is_reported_and_a_blocked_one_takes_its_audio_along(bot, discord, guild, alice):
    def is_caption(request):
        return request.method == "POST" and "Requested by" in str(request.json)

    discord.fail(is_caption, "refuse", code=200000)
    blocked = await run(bot, alice, guild.general, GENERATE, text="Something rude.")
    assert "AutoMod blocked it" in blocked.text and not discord.posts

    discord.fail(is_caption, "refuse", code=50013)
    receipt = await run(bot, alice, guild.general, GENERATE, text="Hello.")
    assert "Posted" in receipt.text and "caption could not be posted" in receipt.text
    await click(bot, alice, receipt.responses[0], "Resend")
    assert [each.voice for each in discord.posts] == [True, False] and "caption" not in receipt.text


async def test_only_its_requester_or_a_moderator_removes_a_message(bot, discord, guild, alice):
    for remover in (alice, guild.owner):
        await run(bot, alice, guild.general, GENERATE, text="Hello.")
        caption = discord.posts[1]
        assert "Only whoever asked" in (await click(bot, guild.add_member("bob"), caption, "Remove")).text

        await click(bot, remover, caption, "Remove")

        assert not discord.posts and not await bot.pool.fetchval("SELECT count(*) FROM transcripts")


async def test_a_user_install_speaks_through_public_follow_ups(bot, discord):
    carol, dave = discord.add_user("carol", installed=True), discord.add_user("dave")
    elsewhere = discord.add_guild(joined=False)
    elsewhere.add_member(carol)

    for channel in (elsewhere.general, discord.dm(carol, dave), discord.group_dm(carol, dave)):
        interaction = await run(bot, carol, channel, GENERATE, text="Hello.")
        voice, caption = channel.posts
        assert voice.voice and carol.mention in caption.content and not caption.buttons
        assert interaction.original.ephemeral and voice.jump_url in interaction.original.content

    elsewhere.general.overwrite(elsewhere.everyone, use_external_apps=False)
    assert "Use External Apps" in (await run(bot, carol, elsewhere.general, GENERATE, text="Hello.")).text
    assert not discord.requests_to("create_message")


@pytest.mark.parametrize("flag", ["drop", "refuse"])
async def test_the_receipt_says_when_a_follow_up_lost_its_voice_bubble(bot, discord, flag):
    carol = discord.add_user("carol", installed=True)
    channel = discord.dm(carol, discord.add_user("dave"))
    discord.followup_voice = flag

    receipt = await run(bot, carol, channel, GENERATE, text="Hello.")

    assert [bool(each.attachments) for each in channel.posts] == [True, False]
    assert "plain attachment" in receipt.text


async def test_built_in_voices_are_offered_and_follow_the_language(start_bot, discord, guild, alice):
    bot = await start_bot()

    async def offered():
        return await discord.autocomplete(alice, guild.general, GENERATE, "voice", "LJSpeech medium")

    [choice] = await discord.until(offered, 60)
    for typed in (choice["value"], choice["name"].upper(), " en_us-ljspeech-medium "):
        assert "Posted" in (await run(bot, alice, guild.general, GENERATE, text="Hello.", voice=typed)).text
    unknown = await run(bot, alice, guild.general, GENERATE, text="Hello.", voice="nobody at all")
    foreign = await run(bot, alice, guild.general, GENERATE, text="明日の会議は九時から始まります。")

    assert "no voice called nobody at all" in unknown.text
    assert "no voice for Japanese" in foreign.text and len(discord.posts) == 6
