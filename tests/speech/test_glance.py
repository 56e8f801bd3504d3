import numpy as np

from bot.audio.opus_note import decode_lazily
from bot.speech.glance import service_pieces, with_speech
from bot.speech.pieces import speech_pieces
from tests import sounds


async def test_speech_is_placed_only_when_that_is_asked_for(tmp_path):
    said = sounds.samples(sounds.spoken("Hello there, how are you?"))
    (path := tmp_path / "note.ogg").write_bytes(sounds.voice_note(np.concatenate([said, sounds.silence(3)])))
    async with decode_lazily(path, max_seconds=60) as recording:
        (clip,) = [each async for each in service_pieces(recording, start=0, max_seconds=60)]
        (examined,) = [each async for each in speech_pieces(recording, max_seconds=60)]

        assert clip.is_whole and not clip.speech
        assert await with_speech(clip) == examined
        assert [each async for each in service_pieces(recording, start=clip.end, max_seconds=60)] == []


async def test_no_real_noise_passes_that_a_full_look_would_stop(shared):
    paths = sorted((shared / "audio" / "nonspeech").glob("*.ogg"))
    assert paths
    for path in paths:
        async with decode_lazily(path, max_seconds=60) as recording:
            found = [
                len([each async for each in pieces(recording, start=0, max_seconds=60)])
                for pieces in (service_pieces, speech_pieces)
            ]
        assert found[0] == found[1], path.name
