import io
import wave

import numpy as np
import pytest

from bot.audio.errors import AudioError, AudioProblem
from bot.audio.sample import prepare_sample
from tests import sounds


@pytest.mark.parametrize("extension", ["wav", "mp3", "opus"])
async def test_a_sample_is_a_plain_wav_with_a_true_header(extension):
    stereo = sounds.wav(np.stack([sounds.tone(3), sounds.silence(3)], axis=1))
    sample = await prepare_sample(sounds.convert(stereo, extension), min_seconds=3, max_seconds=3)
    with wave.open(io.BytesIO(sample.wav)) as reader:
        assert reader.getparams()[:3] == (1, 2, 22_050)
        assert reader.getnframes() == (len(sample.wav) - 44) / 2 == round(sample.duration * 22_050)
    assert sample.duration == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("rate", [16_000, 22_050])
@pytest.mark.parametrize(("seconds", "problem"), [(2, AudioProblem.TOO_SHORT), (9, AudioProblem.TOO_LONG)])
async def test_a_wrong_length_is_refused_not_trimmed(rate, seconds, problem):
    with pytest.raises(AudioError) as caught:
        await prepare_sample(sounds.wav(sounds.tone(seconds, rate=rate), rate), min_seconds=3, max_seconds=5)
    assert caught.value.problem is problem
