import numpy as np
import pytest

from bot.audio import decode
from bot.audio.errors import AudioError, AudioProblem
from tests import sounds

SOUND = sounds.tone(4) + sounds.noise(4)
STREAMED = ("-write_xing", 0, "-id3v2_version", 0)


def mp3(*options):
    return sounds.convert(SOUND, "mp3", *options)


async def heard(data, max_seconds=60):
    async with decode.decode_bytes(data, decode.NATIVE_RATES, max_seconds=max_seconds) as track:
        return track.rate, track.read(0, track.frames)


async def heard_the_ordinary_way(data, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(decode, "is_plain_mp3", lambda _: False)
        return await heard(data)


@pytest.mark.parametrize(
    "options", [("-ar", 44_100), ("-ar", 48_000, "-ac", 2), ("-ar", 24_000, *STREAMED), ("-q:a", 4)]
)
async def test_a_services_mp3_takes_the_quick_way_to_the_same_samples(options, monkeypatch):
    data = mp3(*options)
    expected = await heard_the_ordinary_way(data, monkeypatch)
    monkeypatch.delattr(decode, "_decode")
    np.testing.assert_equal(await heard(data), expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda: mp3() + mp3(),
        lambda: mp3(*STREAMED) + mp3("-ar", 24_000, *STREAMED),
        lambda: mp3(*STREAMED) + mp3("-ac", 2, *STREAMED),
        lambda: mp3(*STREAMED)[:5000] + b"\xff\xf3" * 300 + mp3(*STREAMED)[5600:],
        lambda: mp3(*STREAMED)[:-50],
    ],
    ids=["joined", "two rates", "mono then stereo", "damaged", "cut in a frame"],
)
async def test_an_unusual_mp3_loses_nothing(make, monkeypatch):
    np.testing.assert_equal(await heard(make()), await heard_the_ordinary_way(make(), monkeypatch))


async def test_a_cut_or_overlong_mp3_is_refused():
    data = mp3()
    for cut, limit, problem in ((0.9, 60, AudioProblem.TRUNCATED), (1, 1, AudioProblem.TOO_LONG)):
        with pytest.raises(AudioError) as caught:
            await heard(data[: int(len(data) * cut)], limit)
        assert caught.value.problem is problem
