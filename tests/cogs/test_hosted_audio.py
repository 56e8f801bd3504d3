"""What a service is sent, and how its text is shown."""

import numpy as np
import pytest

from bot.audio import decode
from bot.transcription import progress
from tests import sounds
from tests.cogs import provider_steps
from tests.cogs.provider_steps import WORDS, plain
from tests.harness import hosted_only
from tests.standins.discord import File
from tests.standins.providers import Deepgram, OpenAI, Speaches
from tests.standins.providers.base import container, seconds_of

steps = provider_steps.steps


@pytest.fixture
def quick_progress(monkeypatch):
    monkeypatch.setattr(progress, "INTERVAL_SECONDS", 0.05)


def sentences(count, pause=1.5):
    return np.concatenate([sounds.samples(sounds.spoken(WORDS)), sounds.silence(pause)] * count)


async def test_a_voice_note_goes_up_as_it_came_and_starts_no_ffmpeg(start_bot, steps, alice, hosted, monkeypatch):
    await start_bot(**hosted_only(hosted))
    monkeypatch.delattr(decode, "running")

    assert hosted.transcript in await steps.note(alice)

    assert [call.audio for call in hosted.calls] == [sounds.spoken(WORDS)]


async def test_an_upload_is_named_for_what_it_is(start_bot, steps, discord, guild, alice, hosted):
    await start_bot(**hosted_only(hosted))
    ogg = sounds.spoken(WORDS)
    for file in (File(ogg, "a.opus"), File(ogg, "a.oga"), File(sounds.convert(ogg, "m4a"), "a.ogg")):
        assert hosted.transcript in plain(await steps.reply(discord.send(guild.general, alice, attachments=[file])))
    assert [call.filename for call in hosted.calls] == ["audio.ogg", "audio.ogg", "audio.wav"]

    hosted.calls.clear()
    hosted.refuses_ogg = True
    assert hosted.transcript in await steps.note(alice)
    assert hosted.transcript in await steps.note(alice)
    assert [container(call.audio) for call in hosted.calls] == ["ogg", "wav", "wav"]
    assert sounds.duration(hosted.calls[-1].audio) == pytest.approx(sounds.duration(ogg), abs=0.01)


async def test_silence_and_noise_are_never_sent_but_quiet_or_late_speech_is(start_bot, steps, alice, hosted):
    bot = await start_bot(**hosted_only(hosted))
    for sound in (sounds.silence(3), sounds.noise(5), sounds.tone(2)):
        assert "No speech" in await steps.note(alice, sounds.voice_note(sound))
    assert not hosted.requests and await bot.pool.fetchval("SELECT count(*) FROM budget_use") == 0

    for sound in (sentences(1) * 0.005, np.concatenate([sounds.silence(8), sentences(1)])):
        assert hosted.transcript in await steps.note(alice, sounds.voice_note(sound))


async def test_long_audio_goes_in_pieces_cut_at_pauses(start_bot, steps, alice, hosted):
    hosted.transcript = [f"Piece {number}." for number in range(1, 10)]
    await start_bot(**hosted_only(hosted), hosted_piece_seconds=10)

    text = await steps.note(alice, sounds.voice_note(sentences(5)))

    count = len(hosted.calls)
    assert count >= 3 and text.split() == " ".join(f"Piece {number}." for number in range(1, count + 1)).split()
    assert all(seconds_of(call.audio) <= 10 for call in hosted.calls)
    assert all(np.abs(sounds.samples(call.audio)[-800:]).max() < 0.02 for call in hosted.calls)


async def test_languages_and_the_glossary_reach_the_service(start_bot, steps, guild, alice):
    async with OpenAI() as service:
        await start_bot(builtin_engines=False, origins=service.origins)
        await steps.add(service)
        await steps.note(alice)
        await steps.run("config server", language="German")
        glossary = await steps.form("config glossary")
        await (await glossary.submit({glossary.modal.labels[0]: "Earshot\nZaphod"})).answer()
        await steps.note(alice)
        await steps.run("personal settings", alice, languages="english, ES")
        assert "ncertain" not in await steps.note(alice)
        service.language = "ko"
        assert "ncertain" in await steps.note(alice)

    asked = [call.form.getall("languages[]", []) for call in service.calls]
    assert asked == [[], ["de"], ["en", "es"], ["en", "es"]]
    assert service.calls[-1].form.getall("keywords[]") == ["Earshot", "Zaphod"]


async def test_phantom_phrases_go_and_real_thanks_stay(start_bot, steps, alice, hosted):
    await start_bot(**hosted_only(hosted))
    hosted.transcript = "It starts at nine. Subtitles by the Amara.org community"
    assert await steps.note(alice) == "It starts at nine."
    hosted.transcript = "Thank you for watching."
    assert await steps.note(alice, sounds.spoken("Thank you for watching.")) == "Thank you for watching."
    hosted.transcript = f"{WORDS} {WORDS} Thanks for watching!"
    assert "Thanks" not in await steps.note(alice, sounds.spoken("Hello there."))


@pytest.mark.parametrize("break_after", [None, 5])
async def test_a_stream_is_shown_in_one_message_and_a_broken_one_repeats_no_word(
    start_bot, steps, discord, alice, hosted, quick_progress, break_after
):
    async with Deepgram(word_delay=0.03, break_after=break_after) as stream:
        hosted.transcript = stream.transcript
        bot = await start_bot(**hosted_only(hosted))
        discord.rate_limits.enforce(limit=5, per=1)
        await steps.add(stream, url=stream.socket_url)
        stream.goes_on.clear()

        note = steps.send(alice)
        shown = await discord.wait_for_reply(note, 30, text="The quick")
        assert "Transcribing…" in shown.text and "dog" not in shown.text
        stream.goes_on.set()
        assert await steps.reply(note) is shown
        await bot.idle()

    assert discord.posts == [shown] and plain(shown) == stream.transcript
    assert all(each.text.count("quick") <= 1 for each in shown.edits)
    assert len(hosted.calls) == (1 if break_after else 0)


async def test_pieces_are_shown_as_they_come_without_spaces_in_japanese(
    start_bot, steps, discord, alice, quick_progress
):
    class OneAtATime(Speaches):
        def next_transcript(self):
            self.hang()
            return super().next_transcript()

    async with OneAtATime(transcript=["今日は 会議が", "あります。"], language="ja") as service:
        await start_bot(**hosted_only(service), hosted_piece_seconds=6)
        note = steps.send(alice, sounds.voice_note(sentences(2, pause=0.6)))

        await discord.wait_for_reply(note, 30, text="今日は会議が\n")
        service.release()

        assert (await steps.reply(note)).text == "今日は会議があります。"


async def test_the_built_in_engines_pieces_are_shown_as_they_come(start_bot, steps, alice, quick_progress):
    await start_bot()

    reply = await steps.reply(steps.send(alice, sounds.voice_note(sentences(14))))

    assert 0 < reply.edits[0].text.count("small room") < reply.text.count("small room") == 14
