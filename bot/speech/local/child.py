"""The program that an engine's process runs. `process.py` is the other end of its pipes."""

import inspect
import os
import pickle
import pkgutil
import queue
import signal
import struct
import threading
import traceback
from collections.abc import Callable
from typing import Any, BinaryIO

from bot.errors import SetupError
from bot.speech.errors import Failure, SpeechError

LENGTH = struct.Struct("!Q")


def frame(*message: Any) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(body)) + body


class _Server:
    def __init__(self, requests: BinaryIO, answers: BinaryIO) -> None:
        self._requests = requests
        self._answers = answers
        self._calls: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        self._cancelled = threading.Event()
        self._engine: Any = None

    def listen(self) -> None:
        """The pipe closes however the parent ends, `kill -9` included, and we end with it."""
        try:
            while header := self._requests.read(LENGTH.size):
                message = pickle.loads(self._requests.read(*LENGTH.unpack(header)))
                if message == ("cancel",):
                    self._cancelled.set()
                else:
                    self._cancelled.clear()
                    self._calls.put(message)
        finally:
            os._exit(0)

    def serve(self) -> None:
        while True:
            try:
                self._send("result", self._perform(*self._calls.get()))
            except SpeechError as error:
                self._send("refusal", (error.failure, error.detail))
            except SetupError as error:
                self._send("error", error)
            except Exception as error:
                # Its message could quote a script or a transcript, so only the place is reported.
                place = "".join(traceback.format_tb(error.__traceback__))
                self._send("bug", place + type(error).__name__)

    def _perform(self, kind: str, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        function: Callable[..., Any]
        function = getattr(self._engine, name) if kind == "method" else pkgutil.resolve_name(name)
        result = function(*args, **options)
        if kind == "load":
            self._engine = result
            return None
        if not inspect.isgenerator(result):
            return result
        try:
            while not self._cancelled.is_set():
                self._send("partial", next(result))
        except StopIteration as stop:
            return stop.value
        raise SpeechError(Failure.TIMEOUT)

    def _send(self, kind: str, value: Any) -> None:
        self._answers.write(frame(kind, value))
        self._answers.flush()


def main() -> None:
    # A service manager signals every process, but the parent needs its engines while it drains.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    server = _Server(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # a library that prints must not write into the answers
    threading.Thread(target=server.listen, daemon=True).start()
    try:
        server.serve()
    except BrokenPipeError:
        os._exit(0)


if __name__ == "__main__":
    main()
