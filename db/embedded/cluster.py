"""One PostgreSQL data directory and the server process on it. Callers take turns; see `server`."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from db.embedded.programs import MAJOR, Launcher
from db.errors import DatabaseSetupError
from db.files import is_locked, locked, opened, rename_durably

USER = "earshot"
SOCKET = ".s.PGSQL.5432"
_POLL_SECONDS = 0.01
_START_SECONDS = 300
_STOP_SECONDS = 60
_SETTINGS = {
    # The only way in is a socket inside the data directory, which no other user can enter.
    "listen_addresses": "",
    "unix_socket_directories": ".",
    "unix_socket_permissions": "0700",
    "max_connections": "100",
    "shared_buffers": "32MB",
    "maintenance_work_mem": "32MB",
    "min_wal_size": "32MB",
    "max_wal_size": "256MB",
    "io_method": "sync",
    "max_parallel_workers_per_gather": "0",
    "max_logical_replication_workers": "0",
    # Shared memory in /dev/shm is scarce in containers, and systemd removes it at logout.
    "dynamic_shared_memory_type": "mmap",
    # Failed statements and their values stay out of the log: they can hold transcripts.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}
_CREATE_OPTIONS = [
    f"--username={USER}",
    "--auth-local=trust",
    "--auth-host=reject",
    "--encoding=UTF8",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    "--lc-ctype=C.UTF-8",
    "--text-search-config=simple",
    *(f"--set={name}={value}" for name, value in _SETTINGS.items()),
]


class Cluster:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._log = path.with_suffix(".log")
        self._child: subprocess.Popen[bytes] | None = None

    def prepare(self) -> None:
        """Create the directory if there is none, and refuse one that this PostgreSQL cannot read."""
        if not self.path.exists():
            self._create()
        try:
            major = (self.path / "PG_VERSION").read_text().strip()
        except FileNotFoundError:
            raise DatabaseSetupError(
                f"{self.path} is not a PostgreSQL data folder. Move it away, or restore a backup."
            ) from None
        if major != MAJOR:
            raise DatabaseSetupError(
                f"{self.path} was made by PostgreSQL {major}, and this Earshot runs PostgreSQL {MAJOR}. Run "
                "`earshot backup FILE` with the Earshot that made it, then `earshot restore FILE --replace`."
            )

    def _create(self) -> None:
        draft = self.path.with_name(".being-created")
        if draft.exists():
            with locked(draft):  # Waits for an initdb that outlived the process that started it.
                shutil.rmtree(draft)
        draft.mkdir(mode=0o700)
        if self._launch("initdb", draft, *_CREATE_OPTIONS).wait():
            shutil.rmtree(draft, ignore_errors=True)
            raise self._failure("could not be created")
        rename_durably(draft, self.path)

    def _launch(self, program: str, folder: Path, *arguments: str) -> subprocess.Popen[bytes]:
        launcher = Launcher.for_cluster(folder)
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
        with locked(folder) as lock, opened(self._log, flags) as log:
            return launcher.start(program, folder, *arguments, pass_fds=[lock], stdout=log, stderr=log)

    def alive(self) -> bool:
        """Every server process inherits a lock on the directory. Unlike a process id, it cannot be stale."""
        if self._child:
            self._child.poll()
        return self.path.exists() and is_locked(self.path, fcntl.LOCK_SH)

    def start(self, socket_folder: str) -> None:
        """Return once the server takes connections, whether it was running, starting, stopping or dead."""
        deadline = time.monotonic() + _START_SECONDS
        launched = False
        while not ((listening := _listening(socket_folder)) and self._pid_file()[7:8] == ["ready"]):
            if not listening and not self.alive():
                if launched:
                    raise self._failure("could not start")
                for stale in ("postmaster.pid", f"{SOCKET}.lock"):
                    (self.path / stale).unlink(missing_ok=True)
                self._child = self._launch("postgres", self.path)
                launched = True
            if time.monotonic() > deadline:
                raise self._failure(f"did not start in {_START_SECONDS} seconds")
            time.sleep(_POLL_SECONDS)

    def stop(self) -> None:
        if not self.alive():
            return
        with suppress(psutil.NoSuchProcess, IndexError):
            server = psutil.Process(int(self._pid_file()[0]))
            if server.name() == "postgres":
                server.send_signal(signal.SIGINT)
        deadline = time.monotonic() + _STOP_SECONDS
        while self.alive():
            if time.monotonic() > deadline:
                raise self._failure(f"did not stop in {_STOP_SECONDS} seconds")
            time.sleep(_POLL_SECONDS)
        if self._child:
            self._child.wait()

    def _pid_file(self) -> list[str]:
        try:
            return [line.strip() for line in (self.path / "postmaster.pid").read_text("latin-1").splitlines()]
        except FileNotFoundError:
            return []

    def _failure(self, what: str) -> DatabaseSetupError:
        log = self._log.read_text(errors="replace")
        if "No space left" in log or not shutil.disk_usage(self.path.parent).free:
            return DatabaseSetupError(
                f"The embedded database {what}: the disk holding {self.path.parent} is full. "
                "Free some space, or set EARSHOT_DATA_DIR to a folder on another disk."
            )
        causes = [line for line in log.splitlines() if any(w in line for w in ("FATAL", "PANIC", "error"))]
        return DatabaseSetupError(
            f"The embedded database {what}{': ' + causes[0] if causes else ''}. See {self._log}. "
            "If its files are damaged, restore a backup with `earshot restore FILE --replace`."
        )


def _listening(socket_folder: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(f"{socket_folder}/{SOCKET}") == 0
