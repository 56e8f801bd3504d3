"""A service needs to know only that a recording has speech, not where, and its first seconds usually show that."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bot.audio.clip import Clip
from bot.audio.decode import RATE, Recording
from bot.speech.local.vad import VoiceActivity, model
from bot.speech.pieces import speech_pieces

_GLANCE_SECONDS = 4
_FRAME, _OVERLAP = 512, 64  # what Silero's model takes
_STEP = 8 * _FRAME
_TARGET_LEVEL, _QUIET_LEVEL = 0.05, 0.005
# Far above what `VoiceActivity` asks for, so that it decides every doubtful case.
_SURE = 0.9
_SURE_FRAMES = 5


async def service_pieces(recording: Recording, *, start: float, max_seconds: float) -> AsyncGenerator[Clip]:
    """As `speech_pieces`, but a recording that goes up whole may come without its `speech`."""
    if not start and recording.duration <= max_seconds and await asyncio.to_thread(_opens_with_speech, recording):
        yield Clip(recording, 0, recording.duration)
        return
    async for clip in speech_pieces(recording, start=start, max_seconds=max_seconds):
        yield clip


async def with_speech(clip: Clip) -> Clip:
    """The same clip, with its `speech` found if that was left out."""
    if clip.speech:
        return clip
    activity = VoiceActivity(clip.recording, clip.start, clip.end)
    return replace(clip, speech=await asyncio.to_thread(activity.spans, clip.start, clip.end))


def _opens_with_speech(recording: Recording) -> bool:
    memory = [np.zeros((1, 1, 128), np.float32)] * 2
    before, loudest, run = np.zeros(_OVERLAP, np.float32), _QUIET_LEVEL, 0
    for first in range(0, min(recording.track.frames - _STEP, _GLANCE_SECONDS * RATE), _STEP):
        samples = np.concatenate([before, recording.track.read(first, first + _STEP)])
        frames = sliding_window_view(samples, _OVERLAP + _FRAME)[::_FRAME]
        before, loudest = samples[-_OVERLAP:], max(loudest, float(frames.std(axis=1).max()))
        inputs = {"input": frames * (_TARGET_LEVEL / loudest), "h": memory[0], "c": memory[1]}
        likelihoods, *memory = model().run(None, inputs)
        for likelihood in likelihoods.ravel():
            run = run + 1 if likelihood >= _SURE else 0
            if run == _SURE_FRAMES:
                return True
    return False
