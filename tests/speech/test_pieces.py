import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

from bot.audio.decode import decode
from bot.speech.pieces import speech_pieces
from tests import sounds

SENTENCE = "The ferry leaves the harbour at seven in the morning."


@pytest.fixture(scope="module")
def sentence():
    return sounds.samples(sounds.spoken(SENTENCE))


@pytest.fixture
def cut(tmp_path):
    async def pieces(samples, **options):
        (tmp_path / "note").write_bytes(sounds.wav(samples))
        async with decode(tmp_path / "note", max_seconds=3600) as recording:
            return [clip async for clip in speech_pieces(recording, **options)]

    return pieces


def seconds(samples):
    return len(samples) / sounds.RATE


@pytest.mark.parametrize("decibels", [0, -45])
async def test_a_short_note_is_one_whole_clip_at_any_level(cut, sentence, decibels):
    note = np.concatenate([sounds.silence(5), sentence * 10 ** (decibels / 20), sounds.silence(3)])
    (clip,) = await cut(note, max_seconds=28)
    assert (clip.start, clip.end) == (0, seconds(note))
    assert clip.speech[0][0] == pytest.approx(5, abs=0.4)
    assert clip.speech[-1][1] == pytest.approx(5 + seconds(sentence), abs=0.4)


@pytest.mark.parametrize(
    "sound",
    [sounds.silence(0.01), sounds.silence(70), sounds.tone(5), sounds.noise(40), sounds.noise(5, 0.0005)],
    ids=["instant", "silence", "tone", "noise", "faint noise"],
)
async def test_no_speech_gives_no_clip(cut, sound):
    assert await cut(sound, max_seconds=28) == []


async def test_a_bang_does_not_hide_quiet_speech(cut, sentence):
    note = np.concatenate([sounds.noise(0.3, 0.4), sounds.silence(2), sentence / 150])
    (clip,) = await cut(note, max_seconds=28)
    assert sum(end - start for start, end in clip.speech) > seconds(sentence) - 0.8


@pytest.mark.parametrize("max_seconds", [9, 28, 60])
async def test_each_sentence_lies_whole_in_one_piece(cut, sentence, max_seconds):
    parts, sentences = [], []
    for pause in [0, 0.8, 1, 45, 0.7, 2, 0.9, 1.5, 7, 0.8, 1, 1]:
        start = sum(map(seconds, parts)) + pause
        sentences.append((start + 0.15, start + seconds(sentence) - 0.25))
        parts += [sounds.silence(pause), sentence]
    clips = await cut(np.concatenate(parts), max_seconds=max_seconds)
    assert all(clip.speech and clip.duration <= max_seconds + 1e-6 for clip in clips)
    assert all(before.end <= after.start for before, after in pairwise(clips))
    for start, end in sentences:
        assert any(clip.start <= start and end <= clip.end for clip in clips)


async def test_speech_without_a_pause_is_covered_and_can_be_resumed(cut, sentence):
    note = np.tile(sentence[3000:-5000], 12)
    clips = await cut(note, max_seconds=10)
    assert all(before.end == after.start for before, after in pairwise(clips))
    assert (clips[0].start, clips[-1].end) == (0, seconds(note))
    resumed = await cut(note, start=clips[1].end, max_seconds=10)
    assert (resumed[0].start, resumed[-1].end) == (clips[1].end, seconds(note))
    assert await cut(note, start=seconds(note), max_seconds=10) == []


async def test_the_first_piece_needs_only_the_start_of_a_long_recording(sentence):
    class Endless:
        duration, furthest = 3600, 0

        def samples(self, start, end):
            self.furthest = max(self.furthest, end)
            return sentence[np.arange(round(start * sounds.RATE), round(end * sounds.RATE)) % len(sentence)]

    recording = Endless()
    assert (await anext(speech_pieces(recording, max_seconds=28))).speech
    assert recording.furthest < 60


async def test_real_sounds_give_nothing_and_whispers_count(cut, shared):
    for path in (shared / "audio/nonspeech").glob("*.ogg"):
        assert not await cut(sounds.samples(path.read_bytes()), max_seconds=28), path.name
    for path in (shared / "audio/speech").glob("*whisper*.ogg"):
        assert await cut(sounds.samples(path.read_bytes()), max_seconds=28), path.name


def test_the_bot_imports_no_engine():
    script = (
        "import sys, bot.speech.local.transcriber as t; t.vad.model();"
        "print(sorted({'av', 'ctranslate2', 'faster_whisper', 'onnx', 'tokenizers'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
