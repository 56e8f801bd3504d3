import asyncio
import errno
import sys
from pathlib import Path

import psutil
import pytest

from bot.audio import decode, ffmpeg
from bot.audio.errors import AudioError, AudioProblem
from tests import sounds

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def children():
    return [child for child in psutil.Process().children() if child.name().startswith("ffmpeg")]


async def test_version():
    assert any(map(str.isdigit, await ffmpeg.ffmpeg_version()))


@linux_only
async def test_a_child_is_capped_sees_no_secret_and_dies_with_its_caller(monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", "secret")
    started = asyncio.Event()

    async def endless():
        yield sounds.wav(sounds.tone(2))
        started.set()
        await asyncio.Event().wait()

    task = asyncio.create_task(ffmpeg.encode(endless(), format="flac"))
    await started.wait()
    (child,) = children()
    assert child.rlimit(psutil.RLIMIT_DATA) == (ffmpeg.MEMORY_CAP, ffmpeg.MEMORY_CAP)
    assert "DISCORD_TOKEN" not in child.environ()
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
    assert not children()


async def test_the_time_cap(decoded, monkeypatch):
    monkeypatch.setattr(decode, "BASE_TIMEOUT", 0.002)
    monkeypatch.setattr(decode, "TIMEOUT_PER_SECOND", 0)
    with pytest.raises(AudioError) as caught:
        async with decoded(sounds.voice_note(sounds.noise(20))):
            pass
    assert caught.value.problem is AudioProblem.TOO_COSTLY
    assert not children()


@linux_only
@pytest.mark.parametrize("megabytes", [1, 12, 20])
async def test_running_out_of_memory_is_not_called_bad_audio(decoded, monkeypatch, megabytes):
    monkeypatch.setattr(ffmpeg, "MEMORY_CAP", megabytes * 2**20)
    with pytest.raises((AudioError, OSError), match="memory"):
        async with decoded(sounds.voice_note(sounds.noise(2))):
            pass


@linux_only
@pytest.mark.parametrize("seconds", [0.1, 20])
async def test_a_full_disk_is_not_blamed_on_the_audio(decoded, monkeypatch, seconds):
    wav = sounds.wav(sounds.tone(seconds))

    async def blocks():
        yield wav

    monkeypatch.setattr("tempfile.TemporaryFile", lambda: Path("/dev/full").open("r+b"))  # noqa: SIM115
    for attempt in (decoded(wav).__aenter__, lambda: ffmpeg.encode(blocks(), format="flac")):
        with pytest.raises(OSError, match="No space") as caught:
            await attempt()
        assert caught.value.errno == errno.ENOSPC
