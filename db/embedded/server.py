"""Shares the embedded server among Earshot's processes: the first in starts it, the last out stops it."""

import asyncio
import fcntl
import logging
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from urllib.parse import quote

from db.embedded.cluster import SOCKET, USER, Cluster
from db.errors import DatabaseSetupError
from db.files import is_locked, locked, opened, rename_durably

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.5
_RETRY_SECONDS = 5
_MAX_SOCKET_PATH = 100


class EmbeddedServer:
    """This process's share in the server of one data folder. Every method blocks."""

    def __init__(self, data_dir: Path) -> None:
        self.cluster = Cluster(data_dir / "postgres")
        self._data_dir = data_dir
        self._replaced = data_dir / ".being-replaced"
        # The kernel drops both locks when a process dies, however it dies.
        self._turn_lock = data_dir / "turn.lock"
        self._users_lock = data_dir / "users.lock"
        self._held: ExitStack | None = None
        self._socket_folder = str(self.cluster.path)

    def url(self, database: str = "postgres") -> str:
        host = quote(self._socket_folder, safe="")
        return f"postgresql://{USER}@/{database}?host={host}&port=5432"

    def exists(self) -> bool:
        return self.cluster.path.exists() or self._replaced.exists()

    def join(self) -> None:
        with self._turn():
            self._held = ExitStack()
            self._held.enter_context(locked(self._users_lock, fcntl.LOCK_SH))
            self.cluster.prepare()
            direct = os.fsencode(self.cluster.path / SOCKET)
            if len(direct) > _MAX_SOCKET_PATH or b"," in direct:
                # A socket address must be short and without commas. This alias of the folder is both.
                folder = self._held.enter_context(opened(self.cluster.path))
                self._socket_folder = f"{Path('/proc/self').resolve()}/fd/{folder}"
            self.cluster.start(self._socket_folder)

    def revive(self) -> None:
        with self._turn():
            self.cluster.start(self._socket_folder)

    def leave(self) -> None:
        if self._held is None:
            return
        with self._turn():
            self._held.close()
            self._held = None
            if not is_locked(self._users_lock):
                self.cluster.stop()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keep the server stopped and every other process out."""
        with self._turn():
            if is_locked(self._users_lock):
                raise DatabaseSetupError(f"Earshot is running on {self._data_dir}. Stop it first.")
            self.cluster.stop()
            yield

    def take_over(self, other: "EmbeddedServer") -> None:
        """While `alone`, replace this database with a stopped one from the same disk."""
        if self.cluster.path.exists():
            rename_durably(self.cluster.path, self._replaced)
        rename_durably(other.cluster.path, self.cluster.path)
        self._settle_replacement()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self._data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self._turn_lock):
            self._settle_replacement()
            yield

    def _settle_replacement(self) -> None:
        if not self._replaced.exists():
            return
        if self.cluster.path.exists():
            shutil.rmtree(self._replaced)
        else:
            rename_durably(self._replaced, self.cluster.path)


@asynccontextmanager
async def embedded_database(data_dir: Path) -> AsyncIterator[str]:
    """Keep the server running, and yield its address."""
    server = EmbeddedServer(data_dir)
    loop = asyncio.get_running_loop()
    # One thread, so that leaving comes after a start that was cancelled but is still under way.
    thread = ThreadPoolExecutor(1, thread_name_prefix="embedded-database")

    async def watch() -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            try:
                if not await loop.run_in_executor(thread, server.cluster.alive):
                    log.warning("The embedded database stopped. Starting it again.")
                    await loop.run_in_executor(thread, server.revive)
            except (DatabaseSetupError, OSError) as error:
                log.error("%s", error)
                await asyncio.sleep(_RETRY_SECONDS)

    try:
        await loop.run_in_executor(thread, server.join)
        watcher = asyncio.create_task(watch())
        try:
            yield server.url()
        finally:
            watcher.cancel()
    finally:
        left = loop.run_in_executor(thread, server.leave)
        thread.shutdown(wait=False)
        await asyncio.shield(left)
