"""Failures to order, and hooks on requests."""

import asyncio
import math
import random

from .routing import matcher

BEFORE_STORING = ("refuse", "rate_limit", "global_rate_limit", "error", "drop", "hang")
AFTER_STORING = ("store_then_502", "store_then_drop", "no_id", "store_then_hang")
CHAOS = ("refuse", "rate_limit", "error", "store_then_502", "store_then_drop")


class Rule:
    """Applies to matching requests `times` times, or without end when that is None."""

    def __init__(self, match, times):
        self.matches, self.left = matcher(match), math.inf if times is None else times
        self.hits = []

    def claims(self, request):
        if self.left <= 0 or not self.matches(request):
            return False
        self.left -= 1
        self.hits.append(request)
        return True

    def cancel(self):
        self.left = 0


class Hook(Rule):
    def __init__(self, match, times, callback, after):
        super().__init__(match, times)
        self.callback, self.after = callback, after


class Fault(Rule):
    def __init__(self, discord, match, kinds, times, *, rate=1.0, seed=0, status=None, code=None, retry_after=0.2):
        unknown = set(kinds) - {*BEFORE_STORING, *AFTER_STORING}
        assert not unknown, f"unknown fault {unknown}; there are {BEFORE_STORING + AFTER_STORING}"
        self._random, matches = random.Random(seed), matcher(match)
        super().__init__(lambda request: matches(request) and self._random.random() < rate, times)
        self.discord, self.kinds = discord, kinds
        self.status, self.code, self.retry_after = status, code, retry_after
        self.released, self.stores = asyncio.Event(), True

    def pick(self):
        return self._random.choice(self.kinds)

    async def reached(self, count=1, timeout=10):
        """Wait until this fault has met `count` requests, and return the last of them."""
        await self.discord.until(lambda: len(self.hits) >= count, timeout, what=f"a request to meet {self.kinds}")
        return self.hits[count - 1]

    def release(self, store=True):
        """Let hung requests go on. With `store=False`, one not yet stored is dropped instead."""
        self.stores = store
        self.released.set()
