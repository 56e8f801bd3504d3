import subprocess
from contextlib import AsyncExitStack, asynccontextmanager

import imageio_ffmpeg
import pytest

from bot.audio.clip import Clip
from bot.audio.decode import decode
from bot.settings import Settings
from bot.speech.contracts import Hints
from bot.speech.providers.service import Providers
from tests.standins.providers import tone


@pytest.fixture(scope="session")
def note(tmp_path_factory):
    """Three seconds of Ogg Opus, under a name that some providers refuse."""
    path = tmp_path_factory.mktemp("note") / "note.opus"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-i", "-", "-c:a", "libopus", path]
    subprocess.run(command, input=tone(3), check=True)
    return path


@pytest.fixture
async def clip(note):
    async with decode(note, max_seconds=60) as recording:
        yield Clip(recording, 0, recording.duration)


@pytest.fixture
async def long_recording(tmp_path):
    (tmp_path / "long.wav").write_bytes(tone(70, 16_000))
    async with decode(tmp_path / "long.wav", max_seconds=100) as recording:
        yield recording


@pytest.fixture
async def start():
    """Starts a stand-in, and gives it `providers` that reach it and a `write_down` through them."""

    @asynccontextmanager
    async def running(service, settings):
        settings = Settings(_env_file=None, **{"allowed_private_hosts": ("127.0.0.1",), **settings})
        async with service, Providers(settings, origins=service.origins) as service.providers:
            yield service

    async def start(service, **settings):
        async def transcribe(clip, hints=None, **endpoint):
            service.shown = []
            transcriber = service.providers.transcriber(service.endpoint(**endpoint))
            return await transcriber.transcribe(clip, hints or Hints(), service.shown.append)

        service.write_down = transcribe
        return await stack.enter_async_context(running(service, settings))

    async with AsyncExitStack() as stack:
        yield start
