import csv
import struct

import numpy as np
import pytest

from bot.audio.decode import decode
from bot.audio.errors import AudioError, AudioProblem
from bot.audio.sniff import HEAD_BYTES, sniff
from tests import sounds

SOUND = sounds.tone(4) + sounds.noise(4)
CONTAINERS = {
    "wav": (),
    "aiff": (),
    "caf": (),
    "flac": (),
    "mp3": (),
    "ogg": (),
    "opus": (),
    "aac": (),
    "m4a": (),
    "mp4": ("-movflags", "+faststart"),
    "mov": ("-movflags", "frag_keyframe+empty_moov"),
    "webm": (),
    "mka": (),
    "wma": (),
    "avi": (),
    "amr": ("-ar", 8000),
}


def rms(samples):
    return float(np.sqrt(np.mean(samples**2)))


async def problem(opening):
    with pytest.raises(AudioError) as caught:
        async with opening:
            pass
    return caught.value.problem


async def test_files_from_real_devices_have_their_listed_length(shared):
    folder = shared / "audio" / "formats"
    lines = (folder / "manifest.tsv").read_text().splitlines()
    for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
        path = folder / row["file"]
        assert sniff(path.read_bytes()[:HEAD_BYTES]), path.name
        if row["channels"] == "0":
            assert await problem(decode(path, max_seconds=60)) is AudioProblem.NO_SOUND
            continue
        async with decode(path, max_seconds=60) as recording:
            assert recording.duration == pytest.approx(float(row["seconds"]), abs=0.002), path.name
            assert recording.has_video == ("+video" in row["codec"]), path.name


@pytest.mark.parametrize("extension", CONTAINERS)
async def test_the_bytes_decide_and_a_cut_file_is_refused(decoded, extension):
    data = sounds.convert(SOUND, extension, *CONTAINERS[extension])
    assert sniff(data[:HEAD_BYTES])
    async with decoded(data, "NOTE: a|b.TXT") as recording:
        assert recording.duration == pytest.approx(4, abs=0.2)
        assert rms(recording.samples(1, 2)) == pytest.approx(rms(SOUND), rel=0.3)
        assert recording.is_ogg_opus == (extension == "opus")
        assert not recording.has_video
    for share in (0.31, 0.83):
        assert await problem(decoded(data[: int(len(data) * share)])) is AudioProblem.TRUNCATED


async def test_samples_are_read_by_time(decoded):
    async with decoded(sounds.wav(SOUND)) as recording:
        assert recording.samples(1, 1.5).dtype == np.float32
        np.testing.assert_allclose(recording.samples(1, 1.5), SOUND[16_000:24_000], atol=1e-4)
        assert len(recording.samples(-1, 99)) == len(SOUND)
        assert len(recording.samples(5, 6)) == 0


async def test_a_long_m4a_with_its_index_at_the_end(decoded):
    data = sounds.convert(np.resize(SOUND, 65 * 16_000), "m4a", "-aac_coder", "fast")
    assert data.index(b"moov") > data.index(b"mdat")
    async with decoded(data) as recording:
        assert recording.duration == pytest.approx(65, abs=0.1)
        assert rms(recording.samples(63, 64)) > 0.2


@pytest.mark.parametrize(("left", "right"), [(1, 0), (0, 1), (1, -1), (1, 1), (-0.9, 1)])
async def test_stereo_keeps_its_level_whatever_the_channels_do(decoded, left, right):
    async with decoded(sounds.wav(np.stack([left * SOUND, right * SOUND], axis=1))) as recording:
        assert rms(recording.samples()) == pytest.approx(rms(SOUND), rel=0.06)


async def test_two_speakers_on_a_channel_each_are_both_heard(decoded):
    first = np.concatenate([sounds.tone(1), sounds.silence(1)])
    async with decoded(sounds.wav(np.stack([first, 0.05 * first[::-1]], axis=1))) as recording:
        assert rms(recording.samples(0, 1)) > 0.15
        assert rms(recording.samples(1, 2)) > 0.007


@pytest.mark.parametrize("length", [0, 0xFFFF_FFFF, 0x7FFF_FFFF, 2_000_000_000, 4096])
async def test_a_streamed_wav_with_a_false_length(decoded, length):
    data = bytearray(sounds.wav(SOUND))
    struct.pack_into("<I", data, 4, min(length + 36, 0xFFFF_FFFF))
    struct.pack_into("<I", data, 40, length)
    async with decoded(data) as recording:
        assert recording.duration == 4


@pytest.mark.parametrize("form", ["webm", "flac", "mp3", "caf", "ogg", "wav"])
async def test_a_file_written_to_a_pipe_has_no_length_and_is_fine(decoded, form):
    async with decoded(sounds.ffmpeg("-f", "lavfi", "-i", "sine=d=2", "-f", form, "-")) as recording:
        assert recording.duration == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("extension", ["wav", "mp3", "opus", "flac", "m4a"])
async def test_a_tag_after_the_sound_is_not_damage(decoded, extension):
    async with decoded(sounds.convert(SOUND, extension) + b"TAG" + b"title".ljust(125)) as recording:
        assert recording.duration == pytest.approx(4, abs=0.05)


async def test_an_mp3_behind_megabytes_of_cover_art(decoded):
    padding = b"ID3\x03\x00\x00\x01\x40\x00\x00" + bytes(3 * 2**20)
    async with decoded(padding + sounds.convert(SOUND, "mp3", "-id3v2_version", 0)) as recording:
        assert recording.duration == pytest.approx(4, abs=0.1)


async def test_a_recording_whose_clock_starts_late(decoded):
    async with decoded(sounds.convert(SOUND, "opus", "-output_ts_offset", 7200)) as recording:
        assert recording.duration == pytest.approx(4, abs=0.05)


async def test_video(decoded):
    async with decoded(sounds.video(SOUND)) as recording:
        assert recording.has_video
        assert recording.duration == pytest.approx(4, abs=0.1)
    assert await problem(decoded(sounds.video())) is AudioProblem.NO_SOUND


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", AudioProblem.EMPTY),
        (sounds.wav(sounds.silence(0)), AudioProblem.EMPTY),
        (b"Dear diary,\n" * 200, AudioProblem.NOT_AUDIO),
        (b"\x89PNG\r\n\x1a\n" + bytes(500), AudioProblem.NOT_AUDIO),
        (np.random.default_rng(1).bytes(50_000), AudioProblem.NOT_AUDIO),
        (bytes(50_000), AudioProblem.NOT_AUDIO),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nreal.wav\n", AudioProblem.PLAYLIST),
        (b"\xef\xbb\xbf#EXTM3U\r\nreal.wav\r\n", AudioProblem.PLAYLIST),
        (b"ffconcat version 1.0\nfile real.wav\n", AudioProblem.PLAYLIST),
        (b"[playlist]\nFile1=real.wav\n", AudioProblem.PLAYLIST),
        (b'<?xml version="1.0"?>\n<MPD></MPD>', AudioProblem.PLAYLIST),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_what_is_not_sound_is_never_taken_for_silence(decoded, tmp_path, data, expected):
    (tmp_path / "real.wav").write_bytes(sounds.wav(SOUND))
    assert await problem(decoded(data, "song.mp3")) is expected


@pytest.mark.parametrize("output", [("-f", "flac"), ("-c:a", "flac", "-f", "matroska")])
@pytest.mark.parametrize("has_length", [True, False])
async def test_a_small_file_of_many_hours_is_refused(decoded, tmp_path, output, has_length):
    hours = ("-f", "lavfi", "-i", "anullsrc=r=1000:cl=mono:n=60000", "-t", 5 * 3600, "-frame_size", 60_000)
    piped = sounds.ffmpeg(*hours, *output, tmp_path / "hours" if has_length else "-")
    data = piped or (tmp_path / "hours").read_bytes()
    assert len(data) < 100_000
    assert await problem(decoded(data, max_seconds=60)) is AudioProblem.TOO_LONG


async def test_exactly_the_limit_is_allowed(decoded):
    async with decoded(sounds.voice_note(SOUND), max_seconds=4) as recording:
        assert recording.duration == 4
    assert await problem(decoded(sounds.voice_note(SOUND), max_seconds=3.5)) is AudioProblem.TOO_LONG


def test_errors_name_the_limit():
    assert str(AudioError(AudioProblem.TOO_LONG, 3600)) == "The audio is too long. The limit is 60 minutes."
    assert str(AudioError(AudioProblem.TOO_BIG, 10 * 2**20)).endswith("10 MiB.")


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b"\xff\xd8\xff\xe0\x00\x10JFIF",
        b"\xff\xfeh\x00i\x00",
        b"RIFF\x00\x00\x00\x00WEBPVP8 ",
        b"\x00\x00\x00\x18ftypheic",
        b"%PDF-1.7",
        b"PK\x03\x04",
        b"GIF89a",
        b"The free software licence",
    ],
)
def test_other_attachments_are_not_worth_downloading(head):
    assert not sniff(head)


@pytest.mark.parametrize("extension", ["ac3", "au", "w64", "wv", "flv", "ts", "mpg", "3gp"])
async def test_rarer_containers(decoded, extension):
    options = ("-ar", 44_100, *(("-c:a", "aac") if extension == "3gp" else ()))
    data = sounds.convert(SOUND, extension, *options)
    assert sniff(data[:HEAD_BYTES])
    async with decoded(data) as recording:
        assert recording.duration == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("extension", ["mp3", "opus"])
async def test_files_joined_end_to_end_are_read_whole(decoded, extension):
    part = sounds.convert(SOUND, extension)
    async with decoded(part + sounds.convert(SOUND[::-1], extension)) as recording:
        assert recording.duration == pytest.approx(8, abs=0.3)
