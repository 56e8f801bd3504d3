"""Downloads a voice and prepares it. Runs once for each voice, in a process of its own."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from piper.phoneme_ids import phonemes_to_ids

from bot.speech.local.model_files import download
from bot.speech.local.piper.catalogue import REPOSITORY
from bot.speech.local.piper.graph import split_voice
from bot.speech.local.piper.voice import CONFIG, SENTENCE, STRETCH, Voice

_PROBE = "sala mino, esta peni ˈamo."
_MOST_DECIBELS_APART = 2.5


def build_catalogue(output: Path, downloads: Path) -> None:
    shutil.copy(download(REPOSITORY, "voices.json", downloads), output)


def build_voice(output: Path, downloads: Path, model_name: str) -> None:
    shutil.copy(download(REPOSITORY, f"{model_name}.json", downloads), output / CONFIG)
    convert(download(REPOSITORY, model_name, downloads), output)


def convert(published: Path, output: Path) -> None:
    """Voices come from many trainers. One that the rewrite does not fit is kept as it is, only slower."""
    folded = output / "folded.onnx"
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(output / SENTENCE)
    onnxruntime.InferenceSession(published, options)
    expected = _probe(output)
    (output / SENTENCE).rename(folded)
    try:
        for model, name in zip(split_voice(onnx.load(folded)), (SENTENCE, STRETCH), strict=True):
            onnx.save(model, output / name)
        fits = decibels_apart(_probe(output), expected) < _MOST_DECIBELS_APART
    except OSError:
        raise
    except Exception:  # ONNX Runtime's errors have no base class of their own
        fits = False
    if fits:
        folded.unlink()
    else:
        (output / STRETCH).unlink(missing_ok=True)
        folded.replace(output / SENTENCE)


def _probe(folder: Path) -> NDArray[np.float32]:
    symbols = json.loads((folder / CONFIG).read_bytes())["phoneme_id_map"]
    ids = phonemes_to_ids([phoneme for phoneme in _PROBE if phoneme in symbols], symbols)
    voice = Voice(folder, steady=True)
    return np.concatenate([stretch() for stretch in voice.stretches(ids)])


def decibels_apart(one: NDArray[np.float32], other: NDArray[np.float32]) -> float:
    """The mean difference between two sounds' spectrograms, which unlike their samples ignore phase."""

    def spectrogram(samples: NDArray[np.float32]) -> NDArray[np.float64]:
        frames = np.lib.stride_tricks.sliding_window_view(samples, 1024)[::256] * np.hanning(1024)
        powers = np.abs(np.fft.rfft(frames)[:, 1:]) ** 2
        return np.asarray(10 * np.log10(powers.reshape(len(frames), 32, -1).mean(axis=2) + 1e-9))

    return float(np.abs(spectrogram(one) - spectrogram(other)).mean())
