"""Model folders that are made once. A folder that exists is complete, and using it needs no network."""

import errno
import os
import pkgutil
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bot.errors import SetupError
from bot.speech.errors import SpeechError
from bot.speech.local.process import ChildProcess


async def prepare(folder: Path, builder: str, *args: Any, megabytes: int = 0) -> Path:
    """`prepare_once` in a child process, for the builder named "package.module:function"."""
    if folder.is_dir():  # noqa: ASYNC240
        return folder
    process = await ChildProcess.start()
    try:
        await process.request("function", f"{__name__}:_prepare_named", (folder, builder, args, megabytes))
    except SpeechError:
        raise SetupError(
            f"Preparing the model {folder.name} stopped unexpectedly. "
            "Check that 1.5 GB of memory is free, then try again."
        ) from None
    finally:
        await process.stop()
    return folder


def _prepare_named(folder: Path, builder: str, args: tuple[Any, ...], megabytes: int) -> None:
    prepare_once(folder, pkgutil.resolve_name(builder), *args, megabytes=megabytes)


def prepare_once(folder: Path, build: Callable[..., object], *args: Any, megabytes: int = 0) -> Path:
    """Calls `build(output, downloads, *args)` unless `folder` exists, then renames `output` to it.

    `downloads` outlasts an interruption and is deleted on success. `megabytes` is the disk space
    that both need together.
    """
    if folder.is_dir():
        return folder
    from filelock import FileLock

    output, downloads, lock = (
        folder.with_name(f".{folder.name}.{suffix}") for suffix in ("partial", "downloads", "lock")
    )
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            if not folder.is_dir():
                shutil.rmtree(output, ignore_errors=True)
                output.mkdir()
                downloads.mkdir(exist_ok=True)
                _check_space(downloads, megabytes)
                try:
                    build(output, downloads, *args)
                    _flush(output)
                    output.rename(folder)
                finally:
                    shutil.rmtree(output, ignore_errors=True)
            shutil.rmtree(downloads, ignore_errors=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _disk_full(folder.parent, megabytes) from None
        raise SetupError(
            f"Cannot write the models to {folder.parent}: {error.strerror or type(error).__name__}. "
            "Set EARSHOT_MODEL_DIR to a folder that this user may write to."
        ) from None
    return folder


def download(repository: str, name: str, into: Path) -> Path:
    """One file from the model hub, with a progress bar. It lands at `into / name`."""
    if (into / name).is_file():
        return into / name
    from huggingface_hub import errors, hf_hub_download

    for leftover in into.rglob("*.incomplete"):
        leftover.unlink()
    print(f"Downloading {repository}: {name}", file=sys.stderr)
    try:
        return Path(hf_hub_download(repository, name, local_dir=into))
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError, errors.HFValidationError):
        raise SetupError(f"The model hub has no {name} in {repository}. Check the model's name.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES):
            raise
        raise SetupError(
            f"Could not download {name} of {repository} ({type(error).__name__}). Check the network "
            "connection and try again, or copy a prepared EARSHOT_MODEL_DIR from another machine."
        ) from None


def _check_space(downloads: Path, megabytes: int) -> None:
    fetched = sum(file.stat().st_size for file in downloads.rglob("*") if file.is_file())
    if shutil.disk_usage(downloads).free + fetched < megabytes * 1_000_000:
        raise _disk_full(downloads.parent, megabytes)


def _disk_full(folder: Path, megabytes: int) -> SetupError:
    amount = f"{megabytes:,} MB" if megabytes else "some space"
    return SetupError(
        f"The disk holding {folder} is too full to prepare a model. "
        f"Free {amount} there, or set EARSHOT_MODEL_DIR to a folder on another disk."
    )


def _flush(output: Path) -> None:
    """Otherwise a power cut could leave the final name on files that were never written."""
    for path in output.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
