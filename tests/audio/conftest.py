import itertools

import pytest

from bot.audio.decode import decode


@pytest.fixture
def decoded(tmp_path):
    """`async with decoded(data)`, from a file whose name says nothing unless one is given."""
    numbers = itertools.count()

    def open_recording(data, name="", max_seconds=3600):
        path = tmp_path / (name or f"attachment{next(numbers)}")
        path.write_bytes(data)
        return decode(path, max_seconds=max_seconds)

    return open_recording
