"""A prepared voice in memory. Each call uses one core; `engine.py` runs several at once."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from piper import PiperConfig, PiperVoice

CONFIG = "config.json"
SENTENCE = "sentence.onnx"
STRETCH = "stretch.onnx"  # absent when SENTENCE is the whole published voice

Sound = NDArray[np.float32]

_STRETCH_ROWS = 384  # about half a second
_MOST_PHONEMES = 300  # attention's memory grows with the square, and voices slur beyond this


class Voice:
    def __init__(self, folder: Path, *, steady: bool = False) -> None:
        """`steady` takes away the randomness that makes each reading different."""
        self._config = config = PiperConfig.from_dict(json.loads((folder / CONFIG).read_bytes()))
        self._sentence = _session(folder / SENTENCE)
        self._stretch = _session(folder / STRETCH) if (folder / STRETCH).exists() else None
        self._reach = int(self._stretch.get_modelmeta().custom_metadata_map["reach"]) if self._stretch else 0
        self._piper = PiperVoice(self._sentence, config)
        noise = (0, 0) if steady else (config.noise_scale, config.noise_w_scale)
        self._scales = np.array([noise[0], config.length_scale, noise[1]], np.float32)
        self.rate: int = config.sample_rate

    def sentences(self, text: str) -> Iterator[list[int]]:
        """As phoneme ids. Piper would take text in double brackets for phonemes, and log unknown ones."""
        for line in text.replace("[", "(").replace("]", ")").splitlines():
            for phonemes in self._piper.phonemize(line):
                known = [phoneme for phoneme in phonemes if phoneme in self._config.phoneme_id_map]
                if any(map(str.isalpha, known)):
                    yield from map(self._piper.phonemes_to_ids, breaths(known))

    def stretches(self, ids: list[int], multiple_of: int = 1) -> list[Callable[[], Sound]]:
        """Does the work that needs the whole sentence, and returns the rest as independent jobs."""
        inputs = {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": self._scales}
        if self._config.num_speakers > 1:
            inputs["sid"] = np.array([self._config.default_speaker_id])
        rows = self._sentence.run(None, inputs)[0]
        if self._stretch is None:
            return [rows.ravel]
        count = -(-len(rows) // (_STRETCH_ROWS * multiple_of)) * multiple_of
        bounds = sorted({len(rows) * part // count for part in range(count + 1)})
        return [partial(self._sound, rows, first, last) for first, last in pairwise(bounds)]

    def _sound(self, rows: Sound, first: int, last: int) -> Sound:
        assert self._stretch
        before = min(first, self._reach)
        wider = rows[first - before : last + self._reach]
        sound: Sound = self._stretch.run(None, {"rows": wider})[0]
        return sound.reshape(len(wider), -1)[before : before + last - first].ravel()


def breaths(phonemes: list[str]) -> Iterator[list[str]]:
    """An overlong sentence in parts, cut at a comma if there is one, or else between words."""
    start = 0
    while len(phonemes) - start > _MOST_PHONEMES:
        reach = min(_MOST_PHONEMES, (len(phonemes) - start) * 2 // 3)
        cuts = range(start + reach, start + reach // 3, -1)
        end = max(cuts, key=lambda cut: (phonemes[cut - 1] == " ") * (1 + (phonemes[cut - 2] in ",;:")))
        yield phonemes[start:end]
        start = end
    yield phonemes[start:]


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length ever spoken
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
