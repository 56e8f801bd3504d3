"""Runs ffmpeg as a child process that is capped, sees no secrets and never outlives its caller."""

import asyncio
import errno
import os
import re
import sys
import tempfile
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import IO, Any

import ffmpeg
import imageio_ffmpeg
import psutil

MEMORY_CAP = 512 * 2**20
_ENCODER_PATIENCE = 300
_NOT_LOADED = 127
_LOG_KEPT = 64 * 1024  # of each end: a damaged file can log a line for every frame
_QUIET = ["-hide_banner", "-nostdin", "-nostats", "-loglevel", "level+info", "-filter_threads", "1"]

_executable: Callable[[], str] = cache(imageio_ffmpeg.get_ffmpeg_exe)


async def ffmpeg_version() -> str:
    return str(await asyncio.to_thread(imageio_ffmpeg.get_ffmpeg_version))


@asynccontextmanager
async def running(command: Any, stdin: IO[bytes] | int, stdout: IO[bytes]) -> AsyncIterator[asyncio.subprocess.Process]:
    """Start an ffmpeg-python command. Its own session keeps Ctrl-C from failing a job that is draining."""
    process = await asyncio.create_subprocess_exec(
        await asyncio.to_thread(_executable),
        *_QUIET,
        *command.get_args(),
        stdin=stdin,
        stdout=stdout,
        stderr=asyncio.subprocess.PIPE,
        env={},
        start_new_session=True,
    )
    try:
        if sys.platform == "linux":
            with suppress(psutil.NoSuchProcess):
                psutil.Process(process.pid).rlimit(psutil.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield process
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            if process.stdin:
                process.stdin.close()
            assert process.stderr
            await process.stderr.read()
            await process.wait()


async def finish(process: asyncio.subprocess.Process, watch: Callable[[str], None] | None = None) -> str:
    """Wait for the end and return the log. `watch` sees the log's beginning as it grows.

    What is the host's fault, and so worth another try, is raised as an `OSError`.
    """
    assert process.stderr
    head = tail = ""
    while block := await process.stderr.read(_LOG_KEPT):
        if len(head) < _LOG_KEPT:
            head += block.decode("latin-1")
            if watch:
                watch(head)
        else:
            tail = (tail + block.decode("latin-1"))[-_LOG_KEPT:]
    await process.wait()
    log = head + tail
    for code in (errno.ENOSPC, errno.EDQUOT):
        if re.search(rf"^\[out#.*\[error\].*{os.strerror(code)}", log, re.MULTILINE):
            raise OSError(code, os.strerror(code))
    if process.returncode == _NOT_LOADED or (process.returncode and "[error] pthread_create() failed" in log):
        raise OSError(errno.EAGAIN, "ffmpeg could not start: the host is short of memory or threads")
    return log


async def encode(wav: AsyncIterable[bytes], **options: Any) -> bytes:
    """Encode a WAV stream of our own making. The process starts before the first block is asked for."""
    source = ffmpeg.input("pipe:0", format="wav", probesize=32, max_size=65536, protocol_whitelist="pipe")
    command = source.output("fd:", fflags="+bitexact", **options)
    with tempfile.TemporaryFile() as output:
        async with running(command, asyncio.subprocess.PIPE, output) as process:
            assert process.stdin
            async for block in wav:
                try:
                    process.stdin.write(block)
                    await asyncio.wait_for(process.stdin.drain(), _ENCODER_PATIENCE)
                except ConnectionError:
                    break  # the log says why
            process.stdin.close()
            await asyncio.wait_for(finish(process), _ENCODER_PATIENCE)
        if process.returncode:
            raise OSError(f"ffmpeg could not encode audio (exit status {process.returncode})")
        output.seek(0)
        return await asyncio.to_thread(output.read)
