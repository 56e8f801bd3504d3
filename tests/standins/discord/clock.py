"""Ids and timestamps, taken from the real clock as Discord's are."""

import itertools
import time
from datetime import UTC, datetime

EPOCH_MS = 1420070400000
_increment = itertools.count()


def now():
    return datetime.now(UTC)


def iso(moment):
    return moment and moment.isoformat()


def snowflake(at=None):
    milliseconds = int((at.timestamp() if at else time.time()) * 1000)
    return (milliseconds - EPOCH_MS) << 22 | next(_increment) % (1 << 22)


def id_text(thing):
    return str(thing.id) if thing else None
