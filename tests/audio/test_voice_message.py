import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.audio.errors import AudioError, AudioProblem
from bot.audio.loudness import CEILING, Leveller
from bot.audio.voice_message import PcmStream, encode_voice_message
from tests import sounds

TONE = sounds.tone(2)
WAV = sounds.wav(TONE)
SENTENCE = "The quick brown fox jumps over the lazy dog, and then goes home."


async def encode(audio, max_bytes=10 * 2**20):
    return await encode_voice_message(audio, max_bytes=max_bytes)


def stream(samples, size):
    async def chunks():
        data = sounds.pcm(samples)
        for start in range(0, len(data), size):
            yield data[start : start + size]

    return PcmStream(sounds.RATE, chunks())


def decibels(ogg):
    return 10 * np.log10(np.mean(sounds.samples(ogg) ** 2))


@pytest.mark.parametrize(
    ("extension", "options"),
    [
        ("wav", ("-ar", 24_000)),
        ("wav", ("-ar", 22_050, "-ac", 2)),
        ("wav", ("-ar", 96_000, "-c:a", "pcm_f32le")),
        ("mp3", ("-ar", 44_100, "-ac", 2, "-b:a", "128k")),
        ("ogg", ("-c:a", "libvorbis")),
        ("opus", ("-ar", 24_000)),
    ],
)
async def test_whatever_comes_in_mono_48_khz_opus_of_the_same_length_goes_out(extension, options):
    message = await encode(sounds.convert(TONE, extension, *options))
    assert message.ogg.startswith(b"OggS")
    assert struct.unpack_from("<8sxBxxI", message.ogg, 28) == (b"OpusHead", 1, 48_000)
    assert message.duration == pytest.approx(2, abs=0.02)
    assert sounds.duration(message.ogg) == pytest.approx(message.duration, abs=0.002)
    assert np.abs(np.fft.rfft(sounds.samples(message.ogg))).argmax() / 2 == pytest.approx(440, abs=1)


@pytest.mark.parametrize("length", [0, 4096, 0xFFFF_FFFF])
async def test_a_false_length_in_a_wav_header_is_ignored(length):
    riff = struct.pack("<I", min(length + 36, 0xFFFF_FFFF))
    assert (await encode(WAV[:4] + riff + WAV[8:40] + struct.pack("<I", length) + WAV[44:])).duration == 2


@pytest.mark.parametrize("level", [0.9, 0.03])
async def test_the_waveform_follows_the_sound_even_when_quiet(level):
    tone = sounds.tone(1, level=level)
    waveform = (await encode(sounds.wav(np.concatenate([tone, sounds.silence(1), tone])))).waveform
    assert len(waveform) == 30
    assert min(waveform[:10] + waveform[20:]) > 240
    assert not any(waveform[10:20])


@pytest.mark.parametrize(("seconds", "points"), [(0.004, 1), (0.25, 2), (2, 20), (40, 256)])
async def test_silence_is_flat_and_stays_silent(seconds, points):
    message = await encode(sounds.wav(sounds.silence(seconds)))
    assert message.waveform == bytes(points)
    assert not np.abs(sounds.samples(message.ogg, 48_000)).round(4).any()


async def test_speech_is_equally_loud_however_it_came_and_never_clips():
    speech = sounds.samples(sounds.spoken(SENTENCE))
    messages = [await encode(sounds.wav(speech * gain)) for gain in (0.02, 0.3, 1.4)]
    messages.append(await encode(stream(speech * 0.1, 10**6)))
    levels = [decibels(message.ogg) for message in messages]
    assert max(levels) - min(levels) < 1
    assert -21 < levels[0] < -17
    for message in messages:
        assert np.abs(sounds.samples(message.ogg, 48_000)).max() < 1
        assert len(message.ogg) * 8 / message.duration >= 48_000


async def test_a_click_does_not_keep_quiet_speech_quiet():
    sound = sounds.tone(5, level=0.02)
    sound[1000] = 1
    assert decibels((await encode(sounds.wav(sound))).ogg) == pytest.approx(-18, abs=1.5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 3000), st.floats(0, 1)), min_size=1, max_size=6))
def test_the_leveller_keeps_every_sample_and_never_passes_its_ceiling(chunks):
    leveller = Leveller(22_050)
    for count, level in chunks:
        samples = (level * np.random.default_rng(count).uniform(-1, 1, count) ** 21).astype(np.float32)
        leveller.hear(samples)
        levelled = leveller.level(samples)
        assert len(levelled) == count
        assert np.abs(levelled).max() <= CEILING * 1.001


@pytest.mark.parametrize("size", [999, 50_001, 10**6])
async def test_a_stream_may_be_cut_anywhere(size):
    message = await encode(stream(sounds.tone(3.217), size))
    assert message.duration == 3.217
    assert sounds.duration(message.ogg) == pytest.approx(3.217, abs=0.002)
    assert min(message.waveform) > 220


async def test_a_streams_failure_comes_through():
    async def chunks():
        yield sounds.pcm(TONE)
        raise LookupError

    with pytest.raises(LookupError):
        await encode(PcmStream(sounds.RATE, chunks()))


async def test_an_endless_stream_is_stopped_and_closed():
    closed = []

    async def chunks():
        try:
            while True:
                yield sounds.pcm(TONE)
        finally:
            closed.append(True)

    with pytest.raises(AudioError, match="too big"):
        await encode(PcmStream(sounds.RATE, chunks()), max_bytes=50_000)
    assert closed


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: b"", AudioProblem.EMPTY),
        (lambda: stream(sounds.silence(0), 1), AudioProblem.EMPTY),
        (lambda: sounds.wav(sounds.silence(0)), AudioProblem.EMPTY),
        (lambda: WAV[:20_000], AudioProblem.TRUNCATED),
        (lambda: sounds.convert(TONE, "mp3")[:3000], AudioProblem.TRUNCATED),
        (lambda: b'{"error": "out of credit"}', AudioProblem.NOT_AUDIO),
        (lambda: sounds.wav(sounds.noise(9)), AudioProblem.TOO_BIG),
    ],
)
async def test_bad_audio_is_refused(make, problem):
    with pytest.raises(AudioError) as caught:
        await encode(make(), max_bytes=50_000)
    assert caught.value.problem is problem
