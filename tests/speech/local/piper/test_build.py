import shutil

import numpy as np
import onnx
import pytest
from piper import PiperVoice, SynthesisConfig

from bot.speech.local.piper import build
from bot.speech.local.piper.engine import PiperEngine
from bot.speech.local.piper.voice import CONFIG, SENTENCE, STRETCH, Voice, breaths
from tests import sounds

TEXT = "The train to the coast leaves at ten past nine."


def converted(folder):
    published = sounds.stock_voice("en_US-ljspeech-medium")
    shutil.copy(f"{published}.json", folder / CONFIG)
    build.convert(published, folder)
    return folder


def say(folder, multiple_of=1):
    voice = Voice(folder, steady=True)
    (ids,) = voice.sentences(TEXT)
    return np.concatenate([stretch() for stretch in voice.stretches(ids, multiple_of)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return converted(tmp_path_factory.mktemp("voice"))


@pytest.fixture(scope="module")
def stock():
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0, normalize_audio=False)
    (chunk,) = PiperVoice.load(sounds.stock_voice("en_US-ljspeech-medium")).synthesize(TEXT, steady)
    return chunk.audio_float_array


@pytest.mark.parametrize("multiple_of", [1, 32])
def test_the_rewritten_voice_sounds_as_published_however_it_is_cut(folder, stock, multiple_of):
    assert (folder / STRETCH).exists()
    ours = say(folder, multiple_of)
    assert len(ours) == len(stock)
    assert build.decibels_apart(ours, stock) < 1.2


def test_no_weights_can_saturate_a_processor_without_vnni(folder):
    tensors = [tensor for name in (SENTENCE, STRETCH) for tensor in onnx.load(folder / name).graph.initializer]
    matrices = [onnx.numpy_helper.to_array(t) for t in tensors if t.data_type == onnx.TensorProto.INT8]
    assert len(matrices) > 40
    for matrix in matrices:
        pairs = np.abs(matrix.astype(int)).reshape(-1, 2, matrix.shape[1]).sum(axis=1)
        assert 255 * pairs.max() < 2**15


def test_a_voice_that_the_rewrite_does_not_fit_is_kept_as_published(tmp_path, stock, monkeypatch):
    monkeypatch.setattr(build, "_MOST_DECIBELS_APART", 0)
    converted(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {CONFIG, SENTENCE}
    np.testing.assert_allclose(say(tmp_path), stock, atol=1e-3)


def test_threads_keep_the_sentences_in_order(folder):
    text = "One. This is the second and much longer sentence. Three!\nFour"
    alone, together = (list(PiperEngine(threads=n).speak(folder, text, steady=True)) for n in (1, 4))
    assert len(alone) == 4
    assert list(map(len, alone)) == list(map(len, together))


def test_double_brackets_are_read_as_words(folder):
    voice = Voice(folder)
    assert list(voice.sentences("[[hello]]")) == list(voice.sentences("hello"))


@pytest.mark.parametrize("text", ["word " * 400, "some words, " * 90, "x" * 1000, "short"])
def test_long_sentences_are_cut_between_words_and_lose_nothing(text):
    parts = ["".join(part) for part in breaths(list(text))]
    assert "".join(parts) == text
    assert max(map(len, parts)) <= 300
    ending = ", " if "," in text else " " if " " in text else ""
    assert all(part.endswith(ending) for part in parts[:-1])
