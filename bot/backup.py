"""One archive holding the embedded database and its key file."""

import asyncio
import gzip
import shutil
import subprocess
import tarfile
import tempfile
import zlib
from pathlib import Path

from bot.database import setup_errors
from bot.errors import SetupError
from bot.secrets import KEY_FILE, NEXT_KEY_FILE, read_key, write_key
from bot.settings import Settings
from bot.storage import open_storage
from db.embedded import EmbeddedServer
from db.embedded.programs import clean_environment, installed
from db.files import private_file, rename_durably

_DUMP = "database.dump"


async def backup(settings: Settings, file: Path) -> None:
    """Write a snapshot of one moment. The bot may be running."""
    _require_embedded(settings, "pg_dump")
    with setup_errors(settings):
        if not EmbeddedServer(settings.data_dir).exists():
            raise SetupError(f"There is no database in {settings.data_dir}. Check EARSHOT_DATA_DIR.")
    # Opening the storage proves that the key fits, and keeps it from being rotated meanwhile.
    async with open_storage(settings) as storage:
        try:
            await asyncio.to_thread(_write_archive, settings, storage.dsn, file)
        except OSError as error:
            raise SetupError(f"The backup cannot be written to {file}: {error.strerror}.") from None


async def restore(settings: Settings, file: Path, *, replace: bool) -> None:
    """Build and check the archive's database beside the present one, and only then swap them."""
    _require_embedded(settings, "pg_restore")
    with setup_errors(settings):
        await asyncio.to_thread(_restore, settings, file, replace)


def _require_embedded(settings: Settings, tool: str) -> None:
    if settings.database_url:
        raise SetupError(
            f"This command is for the embedded database, and DATABASE_URL names another. Use {tool} for it, "
            f"together with the secret key (EARSHOT_SECRET_KEY, or {settings.data_dir / KEY_FILE})."
        )


def _run(program: str, dsn: str, *arguments: str | Path) -> None:
    command = [installed(program), "--no-owner", "--no-privileges", f"--dbname={dsn}", *arguments]
    result = subprocess.run(command, env=clean_environment(), capture_output=True, check=False)
    if result.returncode:
        # Later lines quote rows.
        cause = result.stderr.decode(errors="replace").partition("\n")[0]
        raise SetupError(f"{program} failed, and nothing was changed. {cause}")


def _write_archive(settings: Settings, dsn: str, file: Path) -> None:
    if file.exists() and not (file.is_file() and (not file.stat().st_size or _is_backup(file))):
        raise SetupError(f"{file} exists and is not an Earshot backup. Choose another file name.")
    with private_file(file) as output, tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        dump = Path(scratch, _DUMP)
        _run("pg_dump", dsn, "--format=custom", "--compress=0", "--file", dump)
        dump.chmod(0o600)
        with tarfile.open(fileobj=output, mode="w:gz", compresslevel=1, dereference=True) as archive:
            archive.add(dump, _DUMP)
            if not settings.secret_key:
                archive.add(settings.data_dir / KEY_FILE, KEY_FILE)


def _is_backup(file: Path) -> bool:
    try:
        with tarfile.open(file, "r:gz") as archive:
            return getattr(archive.next(), "name", None) == _DUMP
    except (tarfile.TarError, EOFError):
        return False


def _unpack(file: Path, folder: Path) -> None:
    try:
        with gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                if member.name in (_DUMP, KEY_FILE) and (content := archive.extractfile(member)):
                    with private_file(folder / member.name) as output:
                        shutil.copyfileobj(content, output)
            stream.read()  # The checksum is at the very end.
        whole = (folder / _DUMP).exists()
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
        whole = False
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise SetupError(f"{file} cannot be read: {error.strerror}.") from None
    if not whole:
        raise SetupError(f"{file} is not an Earshot backup, or is damaged. Nothing was changed.")


def _restore(settings: Settings, file: Path, replace: bool) -> None:
    present = EmbeddedServer(settings.data_dir)
    folder = settings.data_dir / ".being-restored"
    with present.alone():
        if not replace and (present.exists() or (settings.data_dir / KEY_FILE).exists()):
            raise SetupError(f"{settings.data_dir} already holds data. Add --replace to overwrite it.")
        _discard(folder)
        try:
            folder.mkdir(mode=0o700)
            _unpack(file, folder)
            _load(settings.model_copy(update={"data_dir": folder}), file)
            key = read_key(folder / KEY_FILE)
            if key:
                write_key(settings.data_dir / NEXT_KEY_FILE, key)
            present.take_over(EmbeddedServer(folder))
            if key:
                rename_durably(settings.data_dir / NEXT_KEY_FILE, settings.data_dir / KEY_FILE)
        finally:
            _discard(folder)


def _load(staged: Settings, file: Path) -> None:
    if not staged.secret_key and not (staged.data_dir / KEY_FILE).exists():
        raise SetupError(f"{file} was made with EARSHOT_SECRET_KEY set. Set it to the same key, and try again.")

    async def check_schema_and_key() -> None:
        async with open_storage(staged):
            pass

    server = EmbeddedServer(staged.data_dir)
    try:
        server.join()
        _run("pg_restore", server.url(), "--single-transaction", staged.data_dir / _DUMP)
        asyncio.run(check_schema_and_key())
    finally:
        server.leave()


def _discard(folder: Path) -> None:
    if folder.exists():
        with EmbeddedServer(folder).alone():  # A restore that was killed leaves its server running.
            shutil.rmtree(folder)
