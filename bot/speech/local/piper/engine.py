"""Speaks in an engine process, keeping every core busy and handing out sentences as they are ready."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from bot.audio.wav import to_pcm
from bot.speech.errors import Failure, SpeechError
from bot.speech.local.piper.voice import Sound, Voice

_VOICES_KEPT = 2
_PAUSE_SECONDS = 0.15


class PiperEngine:
    def __init__(self, *, threads: int) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads)
        self._voice = lru_cache(_VOICES_KEPT)(Voice)

    def speak(self, folder: Path, text: str, steady: bool = False) -> Iterator[bytes]:
        """16-bit PCM, a sentence at a time."""
        voice = self._voice(folder, steady=steady)
        sentences = (self._pool.submit(self._begin, voice, ids) for ids in voice.sentences(text))
        ahead = deque(islice(sentences, self._threads))
        if not ahead:
            raise SpeechError(Failure.INPUT, "There is nothing in the script that this voice can say.")
        while ahead:
            stretches = ahead.popleft().result()
            ahead.extend(islice(sentences, 1))
            sound = np.concatenate([stretch.result() for stretch in stretches])
            sound /= max(float(np.abs(sound).max()), 1e-3)
            yield to_pcm(sound) + bytes(2 * round(_PAUSE_SECONDS * voice.rate) if ahead else 0)

    def _begin(self, voice: Voice, ids: list[int]) -> list[Future[Sound]]:
        return [self._pool.submit(stretch) for stretch in voice.stretches(ids, self._threads)]
