"""Why a piece of audio cannot be used."""

from enum import StrEnum


class AudioProblem(StrEnum):
    EMPTY = "empty"
    NOT_AUDIO = "not_audio"
    NO_SOUND = "no_sound"
    TRUNCATED = "truncated"
    PLAYLIST = "playlist"
    TOO_LONG = "too_long"
    TOO_SHORT = "too_short"
    TOO_BIG = "too_big"
    TOO_COSTLY = "too_costly"


_SENTENCES = {
    AudioProblem.EMPTY: "The file is empty.",
    AudioProblem.NOT_AUDIO: "The file is not audio, or is too damaged to decode.",
    AudioProblem.NO_SOUND: "The video has no sound track.",
    AudioProblem.TRUNCATED: "The file is truncated: its end is missing.",
    AudioProblem.PLAYLIST: "The file is a playlist, not audio.",
    AudioProblem.TOO_LONG: "The audio is too long.",
    AudioProblem.TOO_SHORT: "The audio is too short.",
    AudioProblem.TOO_BIG: "The audio is too big.",
    AudioProblem.TOO_COSTLY: "Decoding the file took too much time or memory.",
}


class AudioError(Exception):
    """A fault of the audio itself, so trying again cannot help. `str()` is safe to log and to show."""

    def __init__(self, problem: AudioProblem, limit: float | None = None) -> None:
        super().__init__(problem, limit)
        self.problem = problem
        self.limit = limit  # bytes for TOO_BIG, otherwise seconds

    def __str__(self) -> str:
        sentence = _SENTENCES[self.problem]
        if self.limit is None:
            return sentence
        if self.problem is AudioProblem.TOO_BIG:
            return f"{sentence} The limit is {self.limit / 2**20:.3g} MiB."
        if self.limit > 60 and self.limit % 60 == 0:
            return f"{sentence} The limit is {self.limit / 60:g} minutes."
        return f"{sentence} The limit is {self.limit:g} s."
