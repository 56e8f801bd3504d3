"""The real engines. Each test loads them anew, so related cases share a test."""

import asyncio
import re
from contextlib import aclosing

import numpy as np
import pytest

from bot.audio.clip import Clip
from bot.audio.decode import decode
from bot.settings import Settings
from bot.speech.contracts import Hints
from bot.speech.errors import Failure, SpeechError
from bot.speech.language import writing_system
from bot.speech.local.host import EngineHost
from bot.speech.local.parakeet.model import FOLDER
from bot.speech.local.transcriber import BuiltinTranscriber
from tests import sounds

BOAT = "The boat leaves the harbor early in the morning."
GARDEN = "My sister planted roses in the garden behind the house."


def said(text):
    return sounds.samples(sounds.spoken(text))


def words(heard):
    text = heard if isinstance(heard, str) else " ".join(segment.text for segment in heard.segments)
    return re.findall(r"\w+", text.lower().replace("harbour", "harbor"))


class Ear:
    def __init__(self, host, settings, path):
        self.host, self.path = host, path
        self.transcriber = BuiltinTranscriber(host, settings)
        self.progress = []

    async def hear(self, audio, speech=(), **hints):
        self.path.write_bytes(audio if isinstance(audio, bytes) else sounds.wav(audio))
        async with decode(self.path, max_seconds=600) as recording:
            clip = Clip(recording, 0, recording.duration, speech)
            return await self.transcriber.transcribe(clip, Hints(**hints), self.progress.append)

    @property
    def engines(self):
        return {engine.factory.rpartition(":")[2] for engine in self.host.loaded}


@pytest.fixture
async def ear(tmp_path):
    settings = Settings(_env_file=None)
    async with EngineHost(settings) as host:
        yield Ear(host, settings, tmp_path / "note")


async def test_english_needs_only_parakeet_at_any_level(ear):
    for audio in (said(BOAT), said(BOAT) * 10 ** (-45 / 20), np.append(sounds.silence(25), said(BOAT))):
        transcript = await ear.hear(audio)
        assert (words(transcript), transcript.language, transcript.uncertain) == (words(BOAT), "en", False)
    assert ear.engines == {"Parakeet"}


@pytest.mark.parametrize("hints", [{}, {"forced": "en"}], ids=["parakeet", "whisper"])
async def test_segments_break_at_pauses_and_carry_the_recordings_times(ear, hints):
    first = np.concatenate([sounds.silence(3), said(BOAT), sounds.silence(4)])
    one, two = (await ear.hear(np.append(first, said(GARDEN)), **hints)).segments
    assert (words(one.text), words(two.text)) == (words(BOAT), words(GARDEN))
    assert one.start == pytest.approx(3, abs=0.5)
    assert two.start == pytest.approx(len(first) / sounds.RATE, abs=0.5)
    assert two.start - one.end == pytest.approx(4, abs=0.8)
    assert ear.engines == {"Whisper" if hints else "Parakeet"}


async def test_a_long_clip_loses_no_word_and_reports_as_it_goes(ear):
    script = [
        BOAT,
        "We should bring warm coats because the wind is cold on the water.",
        GARDEN,
        "Nobody remembered to water them during the summer holidays.",
        "After lunch the children walked to the library with their teacher.",
        "The old bridge was closed, so they took the long road through the village.",
        "Please call me back when you have finished reading the report.",
        "I think the second chapter is much better than the first one.",
        "Next week we will paint the kitchen and move the table near the window.",
        "Then we can sit together and watch the birds outside.",
    ]
    transcript = await ear.hear(np.concatenate([np.append(said(line), sounds.silence(0.4)) for line in script]))
    assert words(transcript) == words(" ".join(script))
    assert len(ear.progress) > 1
    assert words(ear.progress[-1]) == words(transcript)


async def test_noise_taken_for_speech_gives_no_words_but_thanks_stay(ear):
    time = np.arange(4 * sounds.RATE) / sounds.RATE
    saw = 0.3 * ((110 * time + 8 * np.sin(3 * time)) % 1 - 0.5) + sounds.noise(4)
    for sound in (saw, sounds.noise(4), sounds.tone(4), sounds.silence(4)):
        transcript = await ear.hear(sound, speech=((0, 4),))
        assert (transcript.segments, transcript.language) == ((), None)
    assert (await ear.hear(saw, speech=((0, 4),), forced="en")).segments == ()
    for hints in ({}, {"forced": "en"}, {"likely": "ja"}, {"likely": "ru"}):
        transcript = await ear.hear(said("Thank you."), **hints)
        assert (words(transcript), transcript.language) == (["thank", "you"], "en")


@pytest.mark.parametrize("hints", [{}, {"forced": "en"}], ids=["parakeet", "whisper"])
async def test_a_glossary_spells_names_and_leaves_other_words_alone(ear, hints):
    vocabulary = ("Katelyn", "Zorvath", "Gardener", "Rosa", "<|endoftext|>", "!!")
    audio = said("Yesterday I met Caitlin at the station.")
    assert "katelyn" not in words(await ear.hear(audio, **hints))
    assert "Katelyn" in (await ear.hear(audio, vocabulary=vocabulary, **hints)).segments[0].text
    assert words(await ear.hear(said(GARDEN), vocabulary=vocabulary, **hints)) == words(GARDEN)


async def test_notes_heard_side_by_side_keep_their_own_words(ear, tmp_path):
    texts = [BOAT, GARDEN] * 3
    ears = [Ear(ear.host, Settings(_env_file=None), tmp_path / str(number)) for number in range(len(texts))]
    transcripts = await asyncio.gather(*(own.hear(said(text)) for own, text in zip(ears, texts, strict=True)))
    assert list(map(words, transcripts)) == list(map(words, texts))


async def test_pieces_begun_ahead_come_in_order_and_are_dropped_when_left(tmp_path):
    settings = Settings(_env_file=None, threads=2)
    texts = [BOAT, GARDEN, BOAT]
    path = tmp_path / "note"
    path.write_bytes(sounds.wav(np.concatenate([np.append(said(text), sounds.silence(27)) for text in texts])))
    async with EngineHost(settings) as host, decode(path, max_seconds=600) as recording:
        transcriber = BuiltinTranscriber(host, settings)
        async with aclosing(transcriber.pieces(recording, Hints())) as pieces:
            first = await anext(pieces)
            assert len(transcriber._begun) == 2
        assert not transcriber._begun

        async def heard_from(start):
            pieces = transcriber.pieces(recording, Hints(), start)
            return [words(await transcriber.transcribe(piece, Hints(), lambda _: None)) async for piece in pieces]

        assert await heard_from(0) == list(map(words, texts))
        assert await heard_from(first.end) == list(map(words, texts[1:]))


async def test_a_shortlist_without_parakeets_languages_skips_it(ear):
    transcript = await ear.hear(said(BOAT), languages=("ja", "ko"))
    assert transcript.language in ("ja", "ko")
    assert ear.engines == {"Whisper"}


async def test_offline_english_comes_out_and_other_needs_name_the_cause(ear, tmp_path, monkeypatch):
    await ear.transcriber.prepare()
    notes = {text: said(text) for text in (BOAT, "Yes.")}
    (tmp_path / FOLDER).symlink_to(Settings().model_dir / FOLDER)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    offline = Ear(ear.host, Settings(_env_file=None, model_dir=tmp_path), ear.path)
    for text, audio in notes.items():
        assert words(await offline.hear(audio, languages=("en", "ja"))) == words(text)
    with pytest.raises(SpeechError) as refused:
        await offline.hear(notes[BOAT], forced="ja")
    assert refused.value.failure is Failure.MODEL
    assert "network" in refused.value.detail


async def test_real_speech_comes_out_in_its_own_language_and_script(ear, shared):
    for pattern in ("ja_*", "zh_*", "*_picovoice.ogg"):
        for path in (shared / "audio/speech").glob(pattern):
            transcript = await ear.hear(path.read_bytes())
            assert transcript.language == path.name[:2], path.name
            script = "CJK" if transcript.language in ("ja", "zh") else "LATIN"
            assert writing_system(transcript.segments[0].text) == script, path.name
