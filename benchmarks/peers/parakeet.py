"""Runs the stock export that `parakeet_export.py` writes, with ONNX Runtime's defaults and greedy search."""

from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from benchmarks.corpus import Samples
from bot.speech.local.features import parakeet_features
from bot.speech.local.parakeet.model import BLANK, MELS, PREDICTOR_WIDTH

_TOKENS_A_FRAME = 10


class ParakeetPeer:
    def __init__(self, export: Path, threads: int, precision: Literal["int8", "float32"] = "int8") -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Otherwise the two sessions' idle threads fight over the cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._encoder = onnxruntime.InferenceSession(export / precision / "encoder.onnx", options)
        self._step = onnxruntime.InferenceSession(export / precision / "step.onnx", options)
        self._tokenizer = Tokenizer.from_file(str(export / "tokenizer.json"))

    def transcribe(self, samples: Samples) -> str:
        (frames,) = self._encoder.run(None, {"features": parakeet_features(samples, MELS)[None]})
        output = cell = np.zeros((2, 1, PREDICTOR_WIDTH), np.float32)
        tokens, position, stalled = [BLANK], 0, 0
        while position < frames.shape[1]:
            inputs = {"frame": frames[:, position : position + 1], "token": np.array([tokens[-1:]])}
            scores, *state = self._step.run(None, {**inputs, "output": output, "cell": cell})
            token, skip = int(scores[0, 0, : BLANK + 1].argmax()), int(scores[0, 0, BLANK + 1 :].argmax())
            if token != BLANK:
                tokens.append(token)
                output, cell = state
            stalled = 0 if skip else stalled + 1
            if not skip and (token == BLANK or stalled == _TOKENS_A_FRAME):
                skip, stalled = 1, 0
            position += skip
        return str(self._tokenizer.decode(tokens[1:]))


def load(export: Path, precision: Literal["int8", "float32"], *, threads: int) -> ParakeetPeer:
    """As `EngineHost` calls a factory."""
    return ParakeetPeer(export, threads, precision)
