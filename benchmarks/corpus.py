"""A folder of recordings with a `manifest.tsv`, and how transcripts of them are scored.

The manifest's columns are `file`, `language`, `seconds` and `text`.
"""

import csv
import re
import subprocess
import unicodedata
import wave
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

RATE = 16_000
Samples = NDArray[np.float32]
Half = Literal["tune", "report", "all"]
VARIANTS = ("clean", "noise", "reverberation")
GROUPS = {"en": {"en"}, "de/es/fr/pt": {"de", "es", "fr", "pt"}, "ja/zh": {"ja", "zh"}}

_UNSPACED = {"ja", "zh"}
_TITLES = {"mr": "mister", "mrs": "missus", "dr": "doctor", "ok": "okay"}
_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


@dataclass(frozen=True)
class Note:
    path: Path
    language: str
    seconds: float
    text: str

    def samples(self, variant: str = "clean") -> Samples:
        """Mono at 16 kHz. A variant is the same on every run."""
        samples = read_audio(self.path)
        random = np.random.default_rng(zlib.crc32(self.path.name.encode()))
        if variant == "clean":
            return samples
        return {"noise": add_noise, "reverberation": add_reverberation}[variant](samples, random)


def load(folder: Path, half: Half = "all") -> list[Note]:
    """By file name, alternate notes are for tuning and for reporting."""
    with (folder / "manifest.tsv").open(encoding="utf-8", newline="") as file:
        rows = sorted(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE), key=lambda row: row["file"])
    notes = [Note(folder / row["file"], row["language"], float(row["seconds"]), row["text"]) for row in rows]
    return {"tune": notes[0::2], "report": notes[1::2], "all": notes}[half]


def read_audio(path: Path) -> Samples:
    output = ["-f", "f32le", "-ac", "1", "-ar", str(RATE), "-"]
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-i", str(path), *output]
    return np.frombuffer(subprocess.run(command, capture_output=True, check=True).stdout, np.float32)


def write_wav(path: Path, samples: Samples) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
    return path


def add_noise(samples: Samples, random: np.random.Generator, decibels_below: float = 10) -> Samples:
    """Pink noise from 100 Hz up."""
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    spectrum = np.fft.rfft(random.standard_normal(len(samples))) * (hertz > 100) / np.sqrt(hertz + 1)
    noise = np.fft.irfft(spectrum, len(samples))
    return _at_level_of(samples, samples + noise * samples.std() / noise.std() * 10 ** (-decibels_below / 20))


def add_reverberation(samples: Samples, random: np.random.Generator, decay_seconds: float = 0.5) -> Samples:
    """A room whose echo is as strong as the direct sound and falls by 60 dB in `decay_seconds`."""
    time = np.arange(int(decay_seconds * RATE)) / RATE
    response = random.standard_normal(len(time)) * 10 ** (-3 * time / decay_seconds)
    response /= np.linalg.norm(response)
    response[0] = 1
    size = len(samples) + len(response)
    return _at_level_of(samples, np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size), size))


def _at_level_of(original: Samples, changed: NDArray[np.floating]) -> Samples:
    return np.asarray(changed * np.abs(original).max() / np.abs(changed).max(), np.float32)


def units(text: str, language: str) -> list[str]:
    """Words, or characters in Japanese and Chinese, without case or punctuation."""
    text = re.sub(r"['’]|(?<=\d),(?=\d{3})", "", unicodedata.normalize("NFKC", text).casefold())
    if language == "en":
        text = re.sub(r"\b\d{1,6}\b", lambda digits: _spelled(int(digits[0])), text)
    words = re.findall(r"[^\W_]+", text)
    if language in _UNSPACED:
        return list("".join(words))
    return [_TITLES.get(word, word) for word in words] if language == "en" else words


def _spelled(number: int) -> str:
    if number < 20:
        return _ONES.split()[number]
    if number < 100:
        head, rest = _TENS.split()[number // 10 - 2], number % 10
    elif 1100 <= number < 2000 and number % 100 >= 10:  # a year
        head, rest = _spelled(number // 100), number % 100
    else:
        size, name = (100, "hundred") if number < 1000 else (1000, "thousand")
        head, rest = f"{_spelled(number // size)} {name}", number % size
    return f"{head} {_spelled(rest)}" if rest else head


def error_rate(results: Iterable[tuple[Note, str]]) -> float:
    """Errors as a share of all the reference's units: the word or the character error rate."""
    pairs = [(units(note.text, note.language), units(text, note.language)) for note, text in results]
    return sum(Levenshtein.distance(*pair) for pair in pairs) / sum(len(reference) for reference, _ in pairs)


def error_rates(results: Iterable[tuple[Note, str]]) -> dict[str, float]:
    """For each of `GROUPS` that has notes."""
    results = list(results)
    groups = {name: [pair for pair in results if pair[0].language in codes] for name, codes in GROUPS.items()}
    return {name: error_rate(pairs) for name, pairs in groups.items() if pairs}
