"""The published voices that we can speak with, and the choice among them."""

import json
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from babel.core import get_global

from bot.speech.contracts import Option

REPOSITORY = "rhasspy/piper-voices"

# These need phonemizers that piper-tts leaves to optional packages. The list does not say which.
_UNSPEAKABLE = ("ja_", "th_", "zh_CN-chaowen", "zh_CN-xiao_ya", "lt_")
_QUALITIES = ("medium", "high", "low", "x_low")  # "high" takes several times as long
_PREFERRED = ("de_DE-thorsten-medium", "en_US-ljspeech-medium", "fr_FR-siwis-medium")


@dataclass(frozen=True)
class Entry:
    id: str
    name: str
    language: str
    model: str  # its path in the repository
    megabytes: int
    rank: tuple[int, ...]  # the lowest is a language's default


class Catalogue:
    def __init__(self, path: Path) -> None:
        listed = json.loads(path.read_bytes())
        entries = [_entry(key, voice) for key, voice in listed.items() if not key.startswith(_UNSPEAKABLE)]
        self.options = [Option(entry.id, entry.name) for entry in sorted(entries, key=lambda e: e.name)]
        best_last = sorted(entries, key=lambda entry: (entry.rank, entry.id), reverse=True)
        self.by_language = {entry.language: entry for entry in best_last}
        self._by_name = {
            _fold(name): entry
            for entry in best_last
            for name in (entry.id, entry.name, entry.id.rpartition("-")[0], entry.id.split("-")[1])
        }

    def find(self, typed: str) -> Entry | None:
        """By id, by displayed name or by the speaker's name alone, in any letter case."""
        return self._by_name.get(_fold(typed))


def _entry(key: str, voice: dict[str, Any]) -> Entry:
    language, quality = voice["language"], voice["quality"]
    model = next(name for name in voice["files"] if name.endswith(".onnx"))
    speaker = voice["name"].replace("_", " ").title()
    main_region = get_global("likely_subtags").get(language["family"], "").rpartition("_")[2]
    return Entry(
        id=key,
        name=f"{speaker} ({language['name_english']}, {language['country_english']}, {quality})",
        language=language["family"],
        model=model,
        megabytes=voice["files"][model]["size_bytes"] // 1_000_000,
        rank=(
            key not in _PREFERRED,
            _QUALITIES.index(quality) if quality in _QUALITIES else len(_QUALITIES),
            language["region"] != main_region,
            voice["num_speakers"] > 1,
        ),
    )


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").replace("-", " ").split())
