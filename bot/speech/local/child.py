"""The program that an engine's process runs. `process.py` is the other end of its pipes."""

import inspect
import os
import pickle
import pkgutil
import signal
import struct
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, BinaryIO

from bot.errors import SetupError
from bot.speech.errors import Failure, SpeechError

LENGTH = struct.Struct("!Q")


def frame(*message: Any) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(body)) + body


class _Server:
    def __init__(self, requests: BinaryIO, answers: BinaryIO, at_once: int) -> None:
        self._requests = requests
        self._answers = answers
        self._writing = threading.Lock()
        self._workers = ThreadPoolExecutor(at_once)
        self._wanted: set[int] = set()
        self._engine: Any = None

    def listen(self) -> None:
        """Returns when the pipe closes, which it does however the parent ends, `kill -9` included."""
        while header := self._requests.read(LENGTH.size):
            number, *request = pickle.loads(self._requests.read(*LENGTH.unpack(header)))
            if request == ["cancel"]:
                self._wanted.discard(number)
            else:
                self._wanted.add(number)
                self._workers.submit(self._answer, number, request)

    def _answer(self, number: int, request: list[Any]) -> None:
        try:
            self._send(number, "result", self._perform(number, *request))
        except SpeechError as error:
            self._send(number, "refusal", (error.failure, error.detail))
        except SetupError as error:
            self._send(number, "error", error)
        except BaseException as error:
            # Its message could quote a script or a transcript, so only the place is reported.
            self._send(number, "bug", "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__)
        finally:
            self._wanted.discard(number)

    def _perform(self, number: int, kind: str, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        function = getattr(self._engine, name) if kind == "method" else pkgutil.resolve_name(name)
        result = function(*args, **options)
        if kind == "load":
            self._engine = result
            return None
        if not inspect.isgenerator(result):
            return result
        with closing(result):
            try:
                while number in self._wanted:
                    self._send(number, "partial", next(result))
            except StopIteration as stop:
                return stop.value
        raise SpeechError(Failure.TIMEOUT)

    def _send(self, *message: Any) -> None:
        with self._writing:
            self._answers.write(frame(*message))
            self._answers.flush()


def main() -> None:
    # A service manager signals every process, but the parent needs its engines while it drains.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    server = _Server(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), int(sys.argv[1]))
    os.dup2(2, 1)  # a library that prints must not write into the answers
    try:
        server.listen()
    finally:
        os._exit(0)  # without waiting for the work in hand


if __name__ == "__main__":
    main()
