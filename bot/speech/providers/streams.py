"""Reading a provider's websocket."""

from typing import Any

import aiohttp

from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.answers import need, parse_json


async def next_message(socket: aiohttp.ClientWebSocketResponse) -> dict[str, Any] | None:
    """None once the socket is closed."""
    message = await socket.receive()
    if message.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
        return need(dict, parse_json(message.data))
    return None


def broken(socket: aiohttp.ClientWebSocketResponse) -> SpeechError:
    code = socket.close_code or 1006
    failure = {1006: Failure.NETWORK, 1008: Failure.REJECTED, 1009: Failure.MALFORMED}.get(code, Failure.SERVER)
    return SpeechError(failure, f"The stream closed before its end, with code {code}.")
