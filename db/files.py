"""Locks and crash-safe writes in the data folder."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[int]:
    """Hold a lock on a file or folder. A child that inherits the descriptor holds it until it exits."""
    with opened(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT) as descriptor:
        fcntl.flock(descriptor, mode)
        yield descriptor


def is_locked(path: Path, mode: int = fcntl.LOCK_EX) -> bool:
    """Whether taking a lock of this mode would have to wait."""
    try:
        with locked(path, mode | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


def rename_durably(source: Path, target: Path) -> None:
    source.replace(target)
    with opened(target.parent) as folder:
        os.fsync(folder)


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that only its owner can read. It appears whole or not at all."""
    descriptor, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        rename_durably(Path(name), path)
    finally:
        Path(name).unlink(missing_ok=True)
