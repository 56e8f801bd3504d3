"""Reading what a provider answered, without trusting its shape."""

import base64
import json
import math
from collections.abc import AsyncIterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bot.settings import MIB
from bot.speech.contracts import Option
from bot.speech.errors import Failure, SpeechError

MAX_AUDIO_BYTES = 10 * MIB
MAX_JSON_BYTES = 4 * MIB
MAX_JSON_WITH_AUDIO_BYTES = MAX_AUDIO_BYTES * 4 // 3 + MIB
MAX_OPTIONS = 5000
MAX_NAME_CHARACTERS = 200
_UNLABELLED_AUDIO = ("application/octet-stream", "application/ogg")

T = TypeVar("T")


def malformed(what: str) -> SpeechError:
    return SpeechError(Failure.MALFORMED, what)


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    body: bytes = field(repr=False)

    def json(self) -> Any:
        return parse_json(self.body)

    def audio(self) -> bytes:
        return checked_audio(self.body, self.headers.get("content-type", ""))


async def read_bounded(chunks: AsyncIterable[bytes], limit: int) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > limit:
            raise too_big(limit)
    return bytes(body)


def too_big(limit: int) -> SpeechError:
    return malformed(f"The answer is larger than {limit // MIB} MiB.")


def parse_json(body: bytes | str) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise malformed("The answer is not JSON. Check the URL and the kind of provider.") from None


def checked_audio(audio: bytes, content_type: str) -> bytes:
    if not content_type.lower().startswith(("audio/", *_UNLABELLED_AUDIO)):
        raise malformed(f"The answer is {content_type or 'of no type'}, not audio.")
    if not audio:
        raise malformed("The answer holds no audio.")
    if len(audio) > MAX_AUDIO_BYTES:
        raise too_big(MAX_AUDIO_BYTES)
    return audio


def base64_audio(data: str, content_type: str) -> bytes:
    try:
        audio = base64.b64decode(data + "=" * (-len(data) % 4), altchars="-_", validate=True)
    except ValueError:
        raise malformed("The audio in the answer is not base64.") from None
    return checked_audio(audio, content_type)


def find(kind: type[T], data: Any, *path: str | int) -> T | None:
    """The value at a path into JSON, if it is there and of that kind."""
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            return None
    if isinstance(data, str):  # NUL and half a surrogate pair can be neither stored nor posted
        data = data.replace("\0", "").encode(errors="ignore").decode()
    return data if isinstance(data, kind) else None


def need(kind: type[T], data: Any, *path: str | int) -> T:
    value = find(kind, data, *path)
    if value is None:
        raise malformed(f"The answer has no {'.'.join(map(str, path)) or kind.__name__}.")
    return value


def each(data: Any, *path: str | int) -> list[Any]:
    return find(list, data, *path) or []


def number(data: Any, *path: str | int) -> float | None:
    """A finite number, also when it is written as a string."""
    value: Any = find(object, data, *path)
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(float(value)):
            return float(value)
    return None


def amount(data: Any, *path: str | int) -> float | None:
    """A measure of usage. One that cannot be true must not reach a budget."""
    value = number(data, *path)
    return value if value is not None and 0 <= value < 1e9 else None


def count(data: Any, *path: str | int) -> int | None:
    value = amount(data, *path)
    return None if value is None else round(value)


def options(entries: list[Any], id_field: str) -> list[Option]:
    found = {
        key: Option(key, (find(str, entry, "name") or key)[:MAX_NAME_CHARACTERS])
        for entry in entries[:MAX_OPTIONS]
        if (key := find(str, entry) or find(str, entry, id_field)) and len(key) <= MAX_NAME_CHARACTERS
    }
    return list(found.values())
