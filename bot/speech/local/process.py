"""A child process for heavy work: it never holds the bot's GIL, and ending it frees all its memory."""

import asyncio
import logging
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, Literal, Self

import psutil

from bot.settings import MIB
from bot.speech.errors import Failure, SpeechError
from bot.speech.local import child

log = logging.getLogger(__name__)

_CANCEL_GRACE_SECONDS = 30
_ENDED = ("ended", None)


class ChildProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._requests, self._answers = process, process.stdin, process.stdout
        self._numbers = count()
        self._inboxes: dict[int, asyncio.Queue[tuple[str, Any]]] = {}
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def start(cls, at_once: int = 1) -> Self:
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "OPENBLAS_NUM_THREADS": "1",  # numpy's idle threads would spin on the engine's cores
            "MALLOC_ARENA_MAX": "1",  # otherwise each thread keeps its own largest heap
            "TOKENIZERS_PARALLELISM": "false",
        }
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", child.__name__, str(at_once)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=environment,
            start_new_session=True,
            limit=MIB,
        )
        return cls(process)

    @property
    def alive(self) -> bool:
        return self._process.returncode is None and not self._reader.done()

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
        on_partial: Callable[[Any], None] | None = None,
    ) -> Any:
        """Cancelled, it asks a generator to end at its next `yield`, and waits until the engine is free.

        Loading and plain functions are not waited for: their caller stops the process.
        """
        number = next(self._numbers)
        inbox = self._inboxes[number] = asyncio.Queue()
        if self.alive:
            self._requests.write(child.frame(number, kind, name, args, options or {}))
        else:
            inbox.put_nowait(_ENDED)
        answer: tuple[str, Any] = ("partial", None)
        try:
            while (answer := await inbox.get())[0] == "partial":
                if on_partial:
                    on_partial(answer[1])
        finally:
            if answer[0] == "partial" and kind == "method":
                await self._wind_down(number, inbox)
            del self._inboxes[number]
        outcome, value = answer
        if outcome == "ended":
            log.error("A built-in engine's process ended with status %s", await self._process.wait())
            raise SpeechError(Failure.SERVER, "The engine stopped. It may be out of memory.")
        if outcome == "bug":
            log.error("A built-in engine failed in %s:\n%s", name, value)
            raise SpeechError(Failure.SERVER, "The engine failed. The bot's log says where.")
        if outcome == "refusal":
            raise SpeechError(*value)
        if outcome == "error":
            raise value
        return value

    async def stop(self) -> None:
        self._kill()
        await self._process.wait()
        await asyncio.wait([self._reader])

    async def _wind_down(self, number: int, inbox: "asyncio.Queue[tuple[str, Any]]") -> None:
        """Waiting spares a reload, unless the engine hangs."""
        if self.alive:
            self._requests.write(child.frame(number, "cancel"))
        deadline = asyncio.get_running_loop().call_later(_CANCEL_GRACE_SECONDS, self._kill)
        try:
            while (await inbox.get())[0] == "partial":
                pass
        finally:
            deadline.cancel()

    def _kill(self) -> None:
        if self.alive:
            with suppress(ProcessLookupError):
                self._process.kill()

    async def _read(self) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    (length,) = child.LENGTH.unpack(await self._answers.readexactly(child.LENGTH.size))
                    number, outcome, value = pickle.loads(await self._answers.readexactly(length))
                    if (inbox := self._inboxes.get(number)) is not None:
                        inbox.put_nowait((outcome, value))
        finally:
            self._requests.close()  # which also ends a child that is still running
            for inbox in self._inboxes.values():
                inbox.put_nowait(_ENDED)
