"""A child process for heavy work: it never holds the bot's GIL, and ending it frees all its memory."""

import asyncio
import logging
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, Self

import psutil

from bot.settings import MIB
from bot.speech.errors import Failure, SpeechError
from bot.speech.local import child

log = logging.getLogger(__name__)


class ChildProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._requests, self._answers = process, process.stdin, process.stdout

    @classmethod
    async def start(cls) -> Self:
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "OPENBLAS_NUM_THREADS": "1",  # numpy's idle threads would spin on the engine's cores
            "TOKENIZERS_PARALLELISM": "false",
        }
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", child.__name__),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=environment,
            start_new_session=True,
            limit=MIB,
        )
        return cls(process)

    @property
    def alive(self) -> bool:
        return self._process.returncode is None and not self._answers.at_eof()

    @property
    def megabytes(self) -> float:
        try:
            return psutil.Process(self._process.pid).memory_info().rss / MIB
        except psutil.NoSuchProcess:
            return 0

    async def request(
        self,
        kind: Literal["load", "method", "function"],
        name: str,
        args: tuple[Any, ...],
        options: dict[str, Any] | None = None,
        on_partial: Callable[[Any], None] = lambda _: None,
    ) -> Any:
        self._requests.write(child.frame(kind, name, args, options or {}))
        try:
            while (answer := await self._receive())[0] == "partial":
                on_partial(answer[1])
        except BaseException as error:
            await self.stop()  # its next answer would be taken for another request's
            if isinstance(error, asyncio.IncompleteReadError | ConnectionError):
                log.error("A built-in engine's process ended with status %s", self._process.returncode)
                raise SpeechError(Failure.SERVER, "The engine stopped. It may be out of memory.") from None
            raise
        outcome, value = answer
        if outcome == "bug":
            log.error("A built-in engine failed in %s:\n%s", name, value)
            raise SpeechError(Failure.SERVER, "The engine failed. The bot's log says where.")
        if outcome == "refusal":
            raise SpeechError(*value)
        if outcome == "error":
            raise value
        return value

    def cancel(self) -> None:
        """Asks a generator to end at its next `yield`."""
        if self.alive:
            self._requests.write(child.frame("cancel"))

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def stop(self) -> None:
        if not self._answers.at_eof():
            self.kill()
        self._requests.close()
        await self._process.wait()

    async def _receive(self) -> Any:
        (length,) = child.LENGTH.unpack(await self._answers.readexactly(child.LENGTH.size))
        return pickle.loads(await self._answers.readexactly(length))
