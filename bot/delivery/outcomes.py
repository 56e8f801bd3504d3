"""How a step of a delivery ends when it does not succeed."""

from bot.delivery.rest import Answer
from bot.messages.reasons import Ending

UNKNOWN_CHANNEL = 10003
UNKNOWN_MESSAGE = 10008
UNKNOWN_WEBHOOK = 10015
CANNOT_REPLY = 160002

_ENDINGS = {
    UNKNOWN_CHANNEL: Ending.CHANNEL_GONE,
    10004: Ending.CHANNEL_GONE,
    50001: Ending.NO_PERMISSION,
    50013: Ending.NO_PERMISSION,
    50007: Ending.NO_PERMISSION,
    50173: Ending.NO_PERMISSION,
    50083: Ending.THREAD_CLOSED,
    160005: Ending.THREAD_CLOSED,
    200000: Ending.BLOCKED,
    200001: Ending.BLOCKED,
    40005: Ending.TOO_LARGE,
    50045: Ending.TOO_LARGE,
    50027: Ending.EXPIRED,
    UNKNOWN_WEBHOOK: Ending.EXPIRED,
    UNKNOWN_MESSAGE: Ending.SOURCE_GONE,
}
HOPELESS = (Ending.CHANNEL_GONE, Ending.SOURCE_GONE, Ending.THREAD_CLOSED, Ending.BLOCKED, Ending.TOO_LARGE)
"""No other way of posting would fare better, or should."""


class Ended(Exception):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class Setback(Exception):
    """A temporary failure: try again after `retry_after`, or else after a wait that grows."""

    def __init__(self, retry_after: float | None = None) -> None:
        self.retry_after = retry_after


def ending_of(answer: Answer) -> Ending:
    if isinstance(answer.body, dict) and "message_reference" in (answer.body.get("errors") or {}):
        return Ending.SOURCE_GONE
    by_status = {403: Ending.NO_PERMISSION, 413: Ending.TOO_LARGE}
    return _ENDINGS.get(answer.code) or by_status.get(answer.status, Ending.REFUSED)
