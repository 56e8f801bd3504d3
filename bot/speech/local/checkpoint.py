"""Reads a publisher's `model.safetensors` one tensor at a time."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Floats = NDArray[np.float32]


class Checkpoint:
    def __init__(self, path: Path, prefix: str = "") -> None:
        self._path = path
        self._prefix = prefix

    def __getitem__(self, name: str) -> Floats:
        # Opened anew each time: a mapping that stays open keeps every page it has read resident.
        with safe_open(self._path, "np") as file:
            return np.asarray(file.get_tensor(self._prefix + name), np.float32)

    def under(self, prefix: str) -> "Checkpoint":
        return Checkpoint(self._path, f"{self._prefix}{prefix}.")
