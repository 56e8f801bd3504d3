import numpy as np
import pytest

from bot.audio.clip import Clip
from tests import sounds

SOUND = np.concatenate([sounds.silence(1), sounds.tone(2)])


async def test_a_whole_voice_note_goes_up_as_it_came_under_its_true_name(decoded):
    note = sounds.voice_note(SOUND)
    async with decoded(note, "note.opus") as recording:
        upload = await Clip(recording, 0, recording.duration).upload(["wav", "ogg"])
    assert (upload.data, upload.filename, upload.mime) == (note, "audio.ogg", "audio/ogg")


async def test_a_refused_voice_note_is_sent_again_in_another_container(decoded):
    async with decoded(sounds.voice_note(SOUND)) as recording:
        upload = await Clip(recording, 0, recording.duration).upload(["ogg", "wav"], convert=True)
    assert (upload.format, upload.data[:4]) == ("wav", b"RIFF")


@pytest.mark.parametrize(("form", "magic"), [("ogg", b"OggS"), ("wav", b"RIFF"), ("mp3", b"ID3"), ("flac", b"fLaC")])
async def test_a_piece_is_converted_once(decoded, form, magic):
    async with decoded(sounds.voice_note(SOUND)) as recording:
        clip = Clip(recording, 1, 2.5)
        upload = await clip.upload([form])
        assert (await clip.upload([form])).data is upload.data
    assert upload.data.startswith(magic)
    assert upload.filename == f"audio.{form}"
    assert sounds.duration(upload.data) == pytest.approx(1.5, abs=0.02)
    assert np.abs(sounds.samples(upload.data)[:4000]).max() > 0.3


async def test_mp4_named_ogg_is_not_passed_on(decoded):
    async with decoded(sounds.convert(SOUND, "m4a"), "note.ogg") as recording:
        upload = await Clip(recording, 0, recording.duration).upload(["ogg"])
    assert upload.data.startswith(b"OggS")


async def test_channels_that_a_service_would_cancel_are_mixed_by_us(decoded):
    stereo = sounds.convert(sounds.wav(np.stack([SOUND, -SOUND], axis=1)), "opus")
    async with decoded(stereo) as recording:
        upload = await Clip(recording, 0, recording.duration).upload(["ogg"])
    assert np.abs(sounds.samples(upload.data)).max() > 0.3
