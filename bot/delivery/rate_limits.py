"""Discord's rate limits, as its headers state them."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

_GLOBAL_PER_SECOND = 45  # Discord allows 50, and discord.py needs some of them
_BUCKETS_BEFORE_PRUNING = 2000


@dataclass
class Bucket:
    """One request at a time, so that each knows what the one before it was told."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    remaining: int = 1
    resets_at: float = 0

    def wait(self, *, spare: int) -> float:
        """Seconds until a request may go while leaving `spare` others for more urgent ones."""
        return max(0, self.resets_at - time.monotonic()) if self.remaining <= spare else 0

    def update(self, headers: Mapping[str, str]) -> None:
        if "X-RateLimit-Remaining" in headers:
            self.remaining = int(headers["X-RateLimit-Remaining"])
            self.resets_at = time.monotonic() + float(headers.get("X-RateLimit-Reset-After", 0))

    def exhaust(self, seconds: float) -> None:
        self.remaining, self.resets_at = 0, time.monotonic() + seconds


class RateLimits:
    def __init__(self) -> None:
        self._buckets: dict[tuple[str, str], Bucket] = {}
        self._shared_names: dict[str, str] = {}
        self._starts: deque[float] = deque(maxlen=_GLOBAL_PER_SECOND)
        self.everything = Bucket()

    def bucket(self, route: str, major: str) -> Bucket:
        if len(self._buckets) > _BUCKETS_BEFORE_PRUNING:
            now = time.monotonic()
            self._buckets = {
                key: each for key, each in self._buckets.items() if each.turn.locked() or each.resets_at > now
            }
        own = self._buckets.setdefault((route, major), Bucket())
        return self._buckets.setdefault((self._shared_names.get(route, route), major), own)

    def learn(self, route: str, headers: Mapping[str, str]) -> None:
        """Routes that Discord gives the same bucket name share their limit."""
        if name := headers.get("X-RateLimit-Bucket"):
            self._shared_names[route] = name

    async def pace(self) -> None:
        now = time.monotonic()
        start = max(now, self._starts[0] + 1) if len(self._starts) == _GLOBAL_PER_SECOND else now
        self._starts.append(start)
        if start > now:
            await asyncio.sleep(start - now)
