import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.audio import opus_note
from bot.audio.decode import decode
from bot.audio.errors import AudioError, AudioProblem
from bot.audio.ogg import checksum
from bot.audio.opus_note import decode_lazily
from tests import sounds

SOUND = np.concatenate([sounds.silence(0.5), sounds.tone(1.2345), sounds.silence(0.5)])
NOTE = sounds.voice_note(SOUND)


async def opened(folder, data, reader=decode_lazily, max_seconds=60):
    """Whether ffmpeg was spared, and the samples."""
    (path := folder / "note").write_bytes(data)
    async with reader(path, max_seconds=max_seconds) as recording:
        return isinstance(recording.track, opus_note._OpusTrack), recording.samples()


def with_last_position(data, position):
    start = data.rfind(b"OggS")
    page = bytearray(data[start:])
    page[6:14] = struct.pack("<q", position)
    page[22:26] = struct.pack("<I", checksum(bytes(page)))
    return data[:start] + page


@pytest.mark.parametrize("options", [(), ("-application", "voip", "-b:a", "12k"), ("-frame_duration", "60")])
async def test_it_hears_what_ffmpeg_hears(tmp_path, options):
    note = sounds.convert(SOUND, "ogg", "-ar", 48_000, "-c:a", "libopus", *options)
    (is_lazy, ours), (_, reference) = await opened(tmp_path, note), await opened(tmp_path, note, decode)
    count = min(len(ours), len(reference))

    assert is_lazy and abs(len(ours) - len(reference)) <= 1
    assert np.corrcoef(ours[:count], reference[:count])[0, 1] > 0.95


async def test_stretches_can_be_read_in_any_order(tmp_path):
    _, whole = await opened(tmp_path, NOTE)
    async with decode_lazily(tmp_path / "note", max_seconds=60) as recording:
        for first, last in ((0, 0), (9000, 9100), (100, 12_000), (30_000, 99_000), (5, 20_000)):
            assert np.array_equal(recording.track.read(first, last), whole[first:last])


async def test_anything_unusual_is_left_to_ffmpeg(tmp_path):
    middle = len(NOTE) // 2
    unusual = [
        sounds.convert(SOUND, "ogg", "-ac", 2, "-c:a", "libopus"),
        sounds.convert(SOUND, "ogg", "-c:a", "libvorbis"),
        sounds.wav(SOUND),
        NOTE + NOTE,
        NOTE[:middle] + bytes([NOTE[middle] ^ 1]) + NOTE[middle + 1 :],
        with_last_position(NOTE, 48_000),
    ]
    assert [(await opened(tmp_path, data))[0] for data in unusual] == [False] * len(unusual)


@pytest.mark.parametrize(
    ("data", "max_seconds", "problem"),
    [(b"", 60, AudioProblem.EMPTY), (NOTE[:-20], 60, AudioProblem.TRUNCATED), (NOTE, 1, AudioProblem.TOO_LONG)],
    ids=["empty", "truncated", "too long"],
)
async def test_a_bad_file_gets_its_usual_reason(tmp_path, data, max_seconds, problem):
    with pytest.raises(AudioError) as raised:
        await opened(tmp_path, data, max_seconds=max_seconds)
    assert raised.value.problem is problem


@settings(max_examples=200)
@given(at=st.integers(0, len(NOTE) - 1), removed=st.integers(0, 300), added=st.binary(max_size=40))
def test_a_damaged_file_is_never_taken(tmp_path_factory, at, removed, added):
    folder, data = tmp_path_factory.getbasetemp(), NOTE[:at] + added + NOTE[at + removed :]
    (path := folder / "damaged.ogg").write_bytes(data)
    with (folder / "spool").open("w+b") as spool:
        assert opus_note._open(path, spool) is None or NOTE.startswith(data)
