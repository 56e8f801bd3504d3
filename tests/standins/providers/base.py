"""What all stand-ins share: a loopback server, a record of requests, and trouble on demand."""

import asyncio
import functools
import io
import json
import math
import secrets
import wave
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import numpy as np
from aiohttp import web
from multidict import MultiDict

from bot.speech.contracts import Endpoint
from bot.speech.errors import Failure

TRANSPORT_FAILURES = (Failure.TIMEOUT, Failure.NETWORK, Failure.MALFORMED, Failure.ADDRESS)


@functools.cache
def tone(seconds=1.0, rate=24_000):
    """A WAV file."""
    samples = 8000 * np.sin(2 * np.pi * 220 * np.arange(int(seconds * rate)) / rate)
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(samples.astype("<i2").tobytes())
    return file.getvalue()


def container(audio):
    return {b"OggS": "ogg", b"RIFF": "wav", b"fLaC": "flac"}.get(bytes(audio[:4]))


def seconds_of(audio):
    if container(audio) == "ogg":
        last_page = audio.rfind(b"OggS")
        return int.from_bytes(audio[last_page + 6 : last_page + 14], "little") / 48_000
    with wave.open(io.BytesIO(audio)) as reader:
        return reader.getnframes() / reader.getframerate()


def spread(text, seconds):
    """Each word with a start and an end."""
    words = text.split()
    step = seconds / max(len(words), 1)
    return [(index * step, (index + 1) * step, word) for index, word in enumerate(words)]


@dataclass
class Received:
    method: str
    path: str
    query: Any
    headers: Any
    raw: web.Request = field(repr=False)
    json: Any = None
    form: MultiDict = field(default_factory=MultiDict)
    audio: bytes = field(default=b"", repr=False)
    filename: str | None = None
    status: int | None = None


class ErrorAnswer(Exception):
    def __init__(self, status, body, headers=None):
        self.status, self.body, self.headers = status, body, headers or {}


class StandIn:
    provider = ""
    hosted = False
    errors = MappingProxyType({})  # Failure -> (status, body)
    headers = MappingProxyType({})

    def __init__(self, **settings):
        self.key = f"sk-{secrets.token_hex(16)}"
        self.transcript = "The quick brown fox jumps over the lazy dog."
        self.language = "en"
        self.confidence = 0.95
        self.audio = tone()
        self.audio_type = "audio/wav"
        self.delay = 0
        self.refuses_ogg = False
        self.break_after = None
        self.requests = []
        self.calls = []
        self._troubles = []
        self._running = asyncio.Event()
        self._running.set()
        self.prepare()
        for name, value in settings.items():
            getattr(self, name)
            setattr(self, name, value)

    def prepare(self):
        """Sets a service's own attributes."""

    def routes(self):
        """(method, path, handler, whether it does work)"""
        raise NotImplementedError

    def is_authorized(self, request):
        return not self.key or request.headers.get("Authorization") == f"Bearer {self.key}"

    def invalid(self, message):
        """The service's answer to a request that breaks its contract."""
        return ErrorAnswer(400, {"detail": message})

    def no_route(self):
        return ErrorAnswer(404, {"detail": "Not Found"})

    async def __aenter__(self):
        app = web.Application(client_max_size=64 * 2**20)
        for method, path, handler, is_work in self.routes():
            app.router.add_route(method, path, functools.partial(self._serve, handler, is_work))
        app.router.add_route("*", "/{path:.*}", functools.partial(self._serve, None, False))
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01, max_line_size=65_536)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def origins(self):
        return {self.provider: self.url} if self.hosted else {}

    @property
    def failures(self):
        return (*self.errors, *TRANSPORT_FAILURES)

    def endpoint(self, model="", **changes):
        fields = {"url": None if self.hosted else self.url, "model": model, "key": self.key}
        return Endpoint(self.provider, **fields | changes)

    def fail(self, failure, times=1):
        assert failure in self.failures, f"{type(self).__name__} has no error of class {failure}"
        self._troubles.append([failure, math.inf if times is None else times])

    def reply_with(self, status, body, headers=None, times=1):
        self._troubles.append([ErrorAnswer(status, body, headers), times])

    def recover(self):
        self._troubles.clear()
        self.release()

    def hang(self):
        self._running.clear()

    def release(self):
        self._running.set()

    def error(self, failure):
        return ErrorAnswer(*self.errors[failure])

    def require(self, condition, message):
        if not condition:
            raise self.invalid(message)

    def require_fields(self, given, required, optional=""):
        for name in required.split():
            self.require(name in given, f"{name} is required")
        for name in given:
            self.require(name in f"{required} {optional}".split(), f"unknown parameter {name}")

    def hear(self, request, declared=None):
        """The text and length of an upload, which has to be what it is declared to be."""
        actual = container(request.audio)
        is_usable = actual and declared in (None, actual) and not (self.refuses_ogg and actual == "ogg")
        self.require(is_usable, "Invalid file format: the audio is corrupt or unsupported.")
        return self.next_transcript(), seconds_of(request.audio)

    def next_transcript(self):
        if isinstance(self.transcript, str):
            return self.transcript
        return self.transcript.pop(0) if len(self.transcript) > 1 else self.transcript[0]

    def speech(self, **headers):
        return web.Response(body=self.audio, content_type=self.audio_type, headers=headers)

    async def _serve(self, handler, is_work, raw):
        request = await _read(raw)
        self.requests.append(request)
        try:
            if is_work:
                self.calls.append(request)
            if handler is None:
                raise self.no_route()
            if not self.is_authorized(request):
                raise self.error(Failure.KEY)
            if is_work:
                await self._make_trouble(raw)
            response = await handler(request)
        except ErrorAnswer as answer:
            response = _response(answer.body, answer.status, answer.headers)
        if not isinstance(response, web.StreamResponse):
            response = _response(response)
        if not response.prepared:
            response.headers.update(self.headers)
        if response.headers.get("Connection") == "close":
            response.force_close()
        request.status = response.status
        return response

    async def _make_trouble(self, raw):
        trouble = None
        if self._troubles:
            trouble = self._troubles[0][0]
            self._troubles[0][1] -= 1
            if self._troubles[0][1] <= 0:
                self._troubles.pop(0)
        await asyncio.sleep(self.delay)
        await self._running.wait()
        match trouble:
            case ErrorAnswer():
                raise trouble
            case Failure.TIMEOUT:
                await asyncio.Event().wait()
            case Failure.NETWORK:
                raw.transport.abort()
                raise ErrorAnswer(500, "")
            case Failure.MALFORMED:
                raise ErrorAnswer(200, "<html>It works!</html>", {"Content-Type": "text/html"})
            case Failure.ADDRESS:
                raise ErrorAnswer(307, "", {"Location": f"{self.url}/elsewhere"})
            case Failure():
                raise self.error(trouble)


async def _read(raw):
    request = Received(raw.method, raw.path, raw.query, raw.headers, raw)
    if raw.content_type == "application/json" and raw.can_read_body:
        request.json = await raw.json()
    elif raw.content_type in ("multipart/form-data", "application/x-www-form-urlencoded"):
        for name, value in (await raw.post()).items():
            if isinstance(value, web.FileField):
                with value.file:
                    request.audio, request.filename = value.file.read(), value.filename
                value = value.filename
            request.form.add(name, value)
    elif raw.method == "POST":
        request.audio = await raw.read()
    return request


def _response(body, status=200, headers=None):
    is_json = not isinstance(body, str | bytes)
    headers = {"Content-Type": "application/json" if is_json else "text/plain", **(headers or {})}
    return web.Response(body=json.dumps(body) if is_json else body, status=status, headers=headers)
