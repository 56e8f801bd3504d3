"""Deepgram's file and stream routes, and WhisperLiveKit's copy of the stream."""

import asyncio
import json
from types import MappingProxyType

from aiohttp import WSMsgType, web

from bot.speech.errors import Failure
from tests.standins.providers.base import ErrorAnswer, StandIn, spread

_OPTIONS = "smart_format mip_opt_out language detect_language language_hint keyterm keywords"
_WORDS_A_RESULT = 3


def _error(status, code, message):
    return status, {"err_code": code, "err_msg": message, "request_id": "r1"}


class Deepgram(StandIn):
    """Files through `origins`; streams with `endpoint(url=service.socket_url)`."""

    provider = "deepgram"
    hosted = True
    is_kit = False
    errors = MappingProxyType(
        {
            Failure.KEY: _error(401, "INVALID_AUTH", "Invalid credentials."),
            Failure.QUOTA: _error(402, "ASR_PAYMENT_REQUIRED", "Project does not have enough credits."),
            Failure.RATE_LIMIT: _error(429, "TOO_MANY_REQUESTS", "Too many requests."),
            Failure.SERVER: (503, "Service Unavailable"),
            Failure.REJECTED: _error(422, "ASR_UNPROCESSABLE_ENTITY", "The upload was interrupted."),
        }
    )

    def prepare(self):
        self.word_delay = 0
        self.goes_on = asyncio.Event()
        self.goes_on.set()

    @property
    def socket_url(self):
        return f"ws://127.0.0.1:{self.port}"

    def routes(self):
        return [
            ("POST", "/v1/listen", self.transcribe, True),
            ("GET", "/v1/listen", self.stream, True),
            ("GET", "/v1/auth/token", self.describe_key, False),
        ]

    def is_authorized(self, request):
        return not self.key or request.headers.get("Authorization") == f"Token {self.key}"

    def invalid(self, message):
        return ErrorAnswer(*_error(400, "Bad Request", message), {"dg-error": message})

    async def describe_key(self, request):
        return {"scopes": ["usage:write"]}

    async def transcribe(self, request):
        self.check_options(request.query, "")
        text, seconds = self.hear(request)
        channel = {"alternatives": [self._alternative(spread(text, seconds))]}
        if "detect_language" in request.query:
            channel["detected_language"] = self.language
        return {"metadata": {"request_id": "r1", "duration": seconds}, "results": {"channels": [channel]}}

    def check_options(self, query, stream_options):
        self.require_fields(query, f"model {stream_options}", _OPTIONS)
        wrong = "keywords" if query["model"].startswith("nova-3") else "keyterm"
        self.require(wrong not in query, f"`{wrong}` is not supported for this model.")
        self.require(sum(map(len, query.getall("keyterm", ()))) <= 1500, "Keyterm limit exceeded.")
        self.require(not (stream_options and "detect_language" in query), "Streams cannot detect language.")

    async def stream(self, request):
        self.check_options(request.query, "encoding sample_rate channels interim_results")
        self.require((request.query["encoding"], request.query["sample_rate"]) == ("linear16", "16000"), "PCM")
        socket = web.WebSocketResponse()
        await socket.prepare(request.raw)
        if self.is_kit:
            await socket.send_json({"type": "Metadata", "duration": 0})
        async for frame in socket:
            if frame.type is WSMsgType.BINARY and frame.data:
                request.audio += frame.data
            elif frame.data and json.loads(frame.data) == {"type": "CloseStream"}:
                await self._finish(socket, len(request.audio) / 32_000)
            else:
                await socket.close(code=4400)
        return socket

    async def _finish(self, socket, seconds):
        words = spread(self.next_transcript(), seconds)
        await socket.send_json({"type": "SpeechStarted", "channel": [0, 1], "timestamp": 0})
        for first in range(0, len(words), _WORDS_A_RESULT):
            if self.break_after is not None and first >= self.break_after:
                await socket.close(code=1011, message=b"NET-0000")
                return
            await asyncio.sleep(self.word_delay * _WORDS_A_RESULT)
            group = words[first : first + _WORDS_A_RESULT]
            for heard, is_final in ((group[:1], False), (group, True)):
                timing = {"start": heard[0][0], "duration": heard[-1][1] - heard[0][0]}
                if self.is_kit and not (first or is_final):
                    timing = {"start": seconds, "duration": 0}
                channel = {"alternatives": [self._alternative(heard)]}
                await socket.send_json({"type": "Results", "is_final": is_final, "channel": channel, **timing})
            await self.goes_on.wait()
        await socket.send_json({"type": "UtteranceEnd", "channel": [0, 1], "last_word_end": seconds})
        await socket.send_json({"type": "Metadata", "duration": seconds})
        await socket.close()

    def _alternative(self, words):
        return {
            "transcript": " ".join(word for _, _, word in words),
            "confidence": self.confidence if words else 0,
            "words": [
                {"word": word.lower(), "punctuated_word": word, "start": start, "end": end}
                for start, end, word in words
            ],
        }


class WhisperLiveKit(Deepgram):
    hosted = False
    is_kit = True

    def routes(self):
        return [("GET", "/v1/listen", self.stream, True)]

    def check_options(self, query, stream_options):
        self.require(query.get("language") != "multi", "Unknown language.")
