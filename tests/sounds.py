"""Sounds for tests. Arrays are mono float32 at `RATE` unless a rate is given; files are bytes."""

import hashlib
import io
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from filelock import FileLock

from bot.settings import Settings
from bot.speech.local.model_files import download

RATE = 16_000
_CACHE = Settings().model_dir / "test-sounds"
_AS_DISCORD_RECORDS = ("-ac", "1", "-ar", "48000", "-c:a", "libopus", "-b:a", "32k")


def tone(seconds, hertz=440, level=0.5, rate=RATE):
    return (level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def silence(seconds, rate=RATE):
    return np.zeros(round(seconds * rate), np.float32)


def noise(seconds, level=0.05, rate=RATE):
    return np.random.default_rng(0).normal(0, level, round(seconds * rate)).astype(np.float32)


def pcm(samples):
    return np.rint(np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def wav(samples, rate=RATE):
    """`samples` may have a column for each channel."""
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((samples.shape[1] if samples.ndim == 2 else 1, 2, rate, 0, "NONE", ""))
        writer.writeframes(pcm(samples))
    return file.getvalue()


def ffmpeg(*arguments):
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-nostdin", "-v", "error", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def convert(audio, extension, *options):
    """A file or an array in another container, such as "mp3" or "m4a". `options` are ffmpeg's."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "source"), Path(folder, f"target.{extension}")
        source.write_bytes(audio if isinstance(audio, bytes) else wav(audio))
        ffmpeg("-i", source, *options, "-fflags", "+bitexact", target)
        return target.read_bytes()


def video(audio=None, extension="mp4"):
    """With `audio` as its sound track, or one second without any."""
    picture = ("-f", "lavfi", "-i", "color=size=64x64:rate=5")
    if audio is None:
        return convert(silence(1), extension, *picture, "-an", "-t", 1)
    return convert(audio, extension, *picture, "-t", duration(convert(audio, "wav")))


def voice_note(audio):
    """A file or an array as Discord's clients record: mono 48 kHz Ogg Opus at 32 kbit/s."""
    return convert(audio, "ogg", *_AS_DISCORD_RECORDS)


def samples(audio, rate=RATE):
    """A file's sound, decoded without any of Earshot's code."""
    return np.frombuffer(convert(audio, "raw", "-f", "f32le", "-ac", 1, "-ar", rate), np.float32)


def duration(audio):
    return len(samples(audio, 48_000)) / 48_000


def spoken(text, voice="en_US-ljspeech-medium"):
    """A voice note that says `text`, the same every time. "en_US-john-medium" is a second speaker."""
    note = _CACHE / f"{hashlib.sha256(f'{voice} {text}'.encode()).hexdigest()[:24]}.ogg"
    _CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(note.with_suffix(".lock")):
        if not note.exists():
            command = [
                sys.executable,
                "-m",
                "piper",
                "-m",
                stock_voice(voice),
                "-f",
                note.with_suffix(".wav"),
            ]
            steady = ["--noise-scale", "0", "--noise-w-scale", "0"]
            subprocess.run([*command, *steady], input=" ".join(text.split()).encode(), check=True)
            speech = samples(note.with_suffix(".wav").read_bytes(), 48_000)
            margin = silence(0.25, 48_000)
            padded = wav(np.concatenate([margin, 0.7 * speech, margin]), 48_000)
            note.with_suffix(".wav").write_bytes(voice_note(padded))
            note.with_suffix(".wav").rename(note)
    return note.read_bytes()


def stock_voice(voice):
    """The path of a Piper voice as it is published."""
    locale, name, quality = voice.split("-")
    model = f"{locale.split('_')[0]}/{locale}/{name}/{quality}/{voice}.onnx"
    _CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(_CACHE / "download.lock"):
        download("rhasspy/piper-voices", f"{model}.json", _CACHE)
        return download("rhasspy/piper-voices", model, _CACHE)
