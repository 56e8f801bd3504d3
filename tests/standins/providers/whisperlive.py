"""Collabora's WhisperLive. Like the real one, it never says that it has finished."""

import asyncio
import json
from types import MappingProxyType

import numpy as np
from aiohttp import web

from bot.speech.errors import Failure
from tests.standins.providers.base import StandIn, spread

_BYTES_A_SECOND = 64_000
_WORDS_A_SEGMENT = 3


class WhisperLive(StandIn):
    """Each frame of audio is heard as one `transcript`."""

    provider = "whisperlive"
    errors = MappingProxyType(
        {
            Failure.KEY: (401, "Unauthorized"),
            Failure.RATE_LIMIT: (429, "Too Many Requests"),
            Failure.SERVER: (502, "Bad Gateway"),
        }
    )

    def prepare(self):
        self.word_delay = 0
        self.greeting = {"message": "SERVER_READY", "backend": "faster_whisper"}

    def routes(self):
        return [("GET", "/", self.stream, True)]

    async def stream(self, request):
        socket = web.WebSocketResponse(max_msg_size=2**20)
        await socket.prepare(request.raw)
        completed = []
        async for frame in socket:
            if request.json is None:
                request.json = json.loads(frame.data)
                if not {"uid", "language", "task", "model"} <= set(request.json):
                    break
                await socket.send_json({"uid": request.json["uid"], **self.greeting})
            elif frame.data == b"END_OF_AUDIO":
                break
            elif len(frame.data) >= _BYTES_A_SECOND:
                offset = len(request.audio) / _BYTES_A_SECOND
                request.audio += frame.data
                await self._hear(socket, request.json, completed, offset, _sound_seconds(frame.data))
        await socket.close()
        return socket

    async def _hear(self, socket, options, completed, offset, seconds):
        uid, words = options["uid"], spread(self.next_transcript(), seconds)
        if options["language"] is None and not completed:
            await socket.send_json({"uid": uid, "language": self.language, "language_prob": 0.98})
        for first in range(0, len(words), _WORDS_A_SEGMENT):
            if self.break_after is not None and first >= self.break_after:
                await socket.close(code=1011)
                return
            await asyncio.sleep(self.word_delay * _WORDS_A_SEGMENT)
            group = words[first : first + _WORDS_A_SEGMENT]
            times = {"start": f"{offset + group[0][0]:.3f}", "end": f"{offset + group[-1][1]:.3f}"}
            guess = {**times, "text": f" {group[0][2]}", "completed": False}
            await socket.send_json({"uid": uid, "segments": [*completed[-10:], guess]})
            completed.append({**times, "text": "".join(f" {word}" for *_, word in group), "completed": True})
            await socket.send_json({"uid": uid, "segments": completed[-10:]})


def _sound_seconds(frame):
    loud = np.flatnonzero(np.abs(np.frombuffer(frame, "<f4")) > 0.02)
    return (loud[-1] + 1) / 16_000 if loud.size else 0
