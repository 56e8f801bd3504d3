"""Keeps the built-in engines loaded while they are used, and gives them the processor in turn."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Coroutine, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bot.settings import Settings
from bot.speech.local import model_files
from bot.speech.local.process import ChildProcess
from bot.speech.local.resources import engine_megabytes, engine_threads
from bot.speech.local.turns import Turns

_UPKEEP = "upkeep"


@dataclass(frozen=True)
class Engine:
    """Built in a process of its own as `factory(*args, threads=N)`. Equal values share that process."""

    factory: str  # "package.module:Class", so that the bot itself never imports it
    args: tuple[Hashable, ...] = ()
    megabytes: int = 0  # resident while working
    lane: str = ""  # lanes take turns, so a backlog in one holds up another by a single call
    at_once: int = 1  # calls that may run side by side, each in a thread


class EngineHost:
    """Arguments and results are pickled. An engine's `SpeechError` or `SetupError` arrives as itself;
    any other failure, a crash included, is `SpeechError(SERVER)`."""

    def __init__(self, settings: Settings) -> None:
        self.threads = engine_threads(settings)
        self.megabytes = engine_megabytes(settings)
        self.load_seconds = 0.0  # cumulative
        self._idle_seconds = settings.engine_idle_seconds
        self._processes: dict[Engine, ChildProcess] = {}
        self._last_used: dict[Engine, float] = {}
        self._turns = Turns()
        self._loading = asyncio.Lock()
        self._preparing: dict[Path, asyncio.Task[None]] = {}
        self._reserved_mb = 0
        self._tasks: set[asyncio.Task[Any]] = set()

    async def __aenter__(self) -> Self:
        if self._idle_seconds:
            self._spawn(self._unload_idle())
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, *map(self._unload, list(self._processes)), return_exceptions=True)

    @property
    def loaded(self) -> tuple[Engine, ...]:
        return tuple(engine for engine, process in self._processes.items() if process.alive)

    async def prepare(self, folder: Path, builder: str, *args: Any, disk_mb: int = 0, memory_mb: int = 0) -> None:
        """`model_files.prepare`, with memory set aside. It goes on if its caller gives up waiting."""
        if folder.is_dir():  # noqa: ASYNC240
            return
        task = self._preparing.get(folder)
        if task is None or task.done():
            task = self._preparing[folder] = self._spawn(self._prepare(folder, builder, args, disk_mb, memory_mb))
        await asyncio.wait([task])
        task.result()

    async def _prepare(self, folder: Path, builder: str, args: tuple[Any, ...], disk_mb: int, memory_mb: int) -> None:
        began = time.perf_counter()
        self._reserved_mb += memory_mb
        try:
            async with self._turns.take(_UPKEEP):
                await self._make_room(0)
            await model_files.prepare(folder, builder, *args, megabytes=disk_mb)
        finally:
            self._reserved_mb -= memory_mb
            self.load_seconds += time.perf_counter() - began

    def start_loading(self, engine: Engine) -> None:
        """A failure is left for the first call to meet again."""
        self._spawn(self.load(engine))

    async def load(self, engine: Engine) -> None:
        await self._submit(engine, None, (), None)

    async def call(
        self, engine: Engine, method: str, *args: Any, on_partial: Callable[[Any], None] | None = None
    ) -> Any:
        """The method's result. If it is a generator, what it yields goes to `on_partial`."""
        return await self._submit(engine, method, args, on_partial)

    async def stream(self, engine: Engine, method: str, *args: Any) -> AsyncGenerator[Any, None]:
        """What a generator method yields. The engine runs ahead and never waits for the reader."""
        items: asyncio.Queue[Any] = asyncio.Queue()
        task = asyncio.create_task(self.call(engine, method, *args, on_partial=items.put_nowait))
        task.add_done_callback(items.put_nowait)
        try:
            while (item := await items.get()) is not task:
                yield item
            task.result()
        finally:
            task.cancel()
            task.add_done_callback(self._forget)

    async def _submit(
        self, engine: Engine, method: str | None, args: tuple[Any, ...], on_partial: Callable[[Any], None] | None
    ) -> Any:
        """A cancelled caller leaves at once, while its task keeps the turn until the engine is free."""

        async def run() -> Any:
            async with self._turns.take(engine.lane, engine, engine.at_once):
                process = await self._resident(engine)
                try:
                    if method:
                        return await process.request("method", method, args, on_partial=on_partial)
                finally:
                    self._last_used[engine] = time.monotonic()

        task = self._spawn(run())
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        return task.result()

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # an abandoned call's failure concerns nobody

    async def _resident(self, engine: Engine) -> ChildProcess:
        async with self._loading:
            if engine in self.loaded:
                return self._processes[engine]
            began = time.perf_counter()
            await self._unload(engine)
            await self._make_room(engine.megabytes)
            process = await ChildProcess.start(engine.at_once)
            try:
                await process.request("load", engine.factory, engine.args, {"threads": self.threads})
            except BaseException:
                await process.stop()
                raise
            self._processes[engine], self._last_used[engine] = process, time.monotonic()
            self.load_seconds += time.perf_counter() - began
            return process

    async def _make_room(self, megabytes: float) -> None:
        """Least recently used first. An engine that is too large even alone is still tried."""
        sizes = {engine: max(engine.megabytes, child.megabytes) for engine, child in self._processes.items()}
        for engine in sorted(sizes, key=self._last_used.__getitem__):
            if sum(sizes.values()) + self._reserved_mb + megabytes > self.megabytes:
                del sizes[engine]
                await self._unload(engine)

    async def _unload(self, engine: Engine) -> None:
        if process := self._processes.pop(engine, None):
            await process.stop()

    async def _unload_idle(self) -> None:
        while True:
            await asyncio.sleep(self._idle_seconds / 10)
            async with self._turns.take(_UPKEEP):
                for engine in list(self._processes):
                    if time.monotonic() - self._last_used[engine] >= self._idle_seconds:
                        await self._unload(engine)
