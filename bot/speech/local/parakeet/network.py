"""Runs Parakeet's graphs."""

from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from threading import Lock

import numpy as np
import onnxruntime

from bot.speech.local.checkpoint import Floats
from bot.speech.local.features import parakeet_features
from bot.speech.local.parakeet.model import BLANK, MELS, PREDICTOR_WIDTH

_STEPS_A_FRAME = 8
_STEPS_AT_ONCE = 20 * _STEPS_A_FRAME


@dataclass(frozen=True)
class Context:
    """What the predictor makes of the tokens so far."""

    prediction: Floats
    state: Floats


class Network:
    """May be used by as many Python threads at once as it has `threads`."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._subsampler = _session(folder / "subsampler.onnx", threads)
        self._encoder = _session(folder / "encoder.onnx", threads)
        # A step is over before a second thread would wake.
        self._predictor = _session(folder / "predictor.onnx", 1)
        self._joint = _session(folder / "joint.onnx", 1)
        self._spreading = Lock()
        nothing = np.zeros((1, 4 * PREDICTOR_WIDTH), np.float32)
        self.start = self.after(Context(nothing, nothing), BLANK)

    def encode(self, samples: Floats) -> Floats:
        """Shape (frames, 1, width)."""
        features = parakeet_features(samples, MELS)
        parts = [self._subsample(features, start) for start in range(0, len(features), _STEPS_AT_ONCE)]
        frames = self._run_encoder({"subsampled": np.concatenate(parts, axis=1)})
        return np.reshape(frames, (-1, 1, PREDICTOR_WIDTH))

    def _run_encoder(self, inputs: dict[str, Floats]) -> Floats:
        """A clip alone is spread over all the session's threads. Each further one takes a thread over.

        A thread to a clip gets more done, since none ever waits for another between two operators.
        """
        if self._spreading.acquire(blocking=False):
            try:
                return np.asarray(self._encoder.run(None, inputs)[0])
            finally:
                self._spreading.release()
        answers: SimpleQueue[tuple[list[Floats], str]] = SimpleQueue()
        self._encoder.run_async(None, inputs, lambda outputs, _, error: answers.put((outputs, error)), None)
        outputs, error = answers.get()
        if error:
            raise RuntimeError(error)
        return outputs[0]

    def _subsample(self, features: Floats, start: int) -> Floats:
        """A stretch at a time, since the first convolution's output is 3 MB a second."""
        overlap = min(start, 1)  # a frame also hears the one before it
        stretch = features[start - overlap * _STEPS_A_FRAME : start + _STEPS_AT_ONCE]
        return np.asarray(self._subsampler.run(None, {"features": stretch[None, None]})[0][:, overlap:])

    def after(self, context: Context, token: int) -> Context:
        return Context(*self._predictor.run(None, {"token": np.array([token]), "state": context.state}))

    def scores(self, frame: Floats, context: Context) -> tuple[Floats, int]:
        """A score for each token, and how many frames to move on."""
        scores = self._joint.run(None, {"frame": frame, "prediction": context.prediction})[0][0]
        return scores[: BLANK + 1], int(scores[BLANK + 1 :].argmax())


def _session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # no two clips have the same length
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    slower = ["SkipLayerNormFusion"]  # its fused kernel is not vectorised
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"], disabled_optimizers=slower)
