"""Structured logs that cannot carry what members said, or any secret."""

import json
import logging
import re
import sys
import traceback
from datetime import UTC, datetime

from bot.settings import Settings

_OURS = ("bot", "cogs", "db")
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_URL = re.compile(r"(\w+://[^/\s]*)\S*|/(?:webhooks|interactions)/\S+")


def _frames(error: BaseException) -> list[str]:
    """Where it happened and what class it was. An exception's own text may quote its input, so that is left out."""
    frames = [f"{each.filename}:{each.lineno} {each.name}" for each in traceback.extract_tb(error.__traceback__)]
    causes = [*getattr(error, "exceptions", ()), *filter(None, [error.__cause__])]
    return [line for cause in causes for line in _frames(cause)] + [*frames, type(error).__name__]


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.partition(".")[0] in _OURS
        # A library's arguments and later lines can hold payloads, so only its numbers are filled in.
        if not ours and isinstance(record.args, tuple):
            record.args = tuple(each if isinstance(each, int | float) else "…" for each in record.args)
        event = record.getMessage() if ours else _URL.sub(r"\1/…", record.getMessage().partition("\n")[0])
        fields = {name: value for name, value in vars(record).items() if name not in _STANDARD and ours}
        trace = _frames(record.exc_info[1]) if record.exc_info and record.exc_info[1] else []
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        if self._as_json:
            entry = {"time": time, "level": record.levelname.lower(), "logger": record.name, "event": event}
            return json.dumps(entry | fields | ({"trace": trace} if trace else {}), default=str)
        pairs = [f"{name}={value}" for name, value in fields.items()]
        return "\n    ".join([" ".join([time[11:19], record.levelname.lower(), event, *pairs]), *trace])


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    as_json = settings.log_format == "json" or (settings.log_format == "auto" and not sys.stderr.isatty())
    handler.setFormatter(_Formatter(as_json=as_json))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("pgqueuer").setLevel(logging.CRITICAL)  # in an outage it repeats what the worker says once
    for name in _OURS:
        logging.getLogger(name).setLevel(settings.log_level.upper())
