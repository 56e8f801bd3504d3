"""Who has the processor next."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field


@dataclass(eq=False)
class _Ticket:
    lane: str
    party: Hashable
    at_once: int
    called: asyncio.Event = field(default_factory=asyncio.Event)


class Turns:
    """First come, first served, except that no lane goes twice running while another waits."""

    def __init__(self) -> None:
        self._waiting: list[_Ticket] = []
        self._served: list[_Ticket] = []
        self._last_lane = ""

    @asynccontextmanager
    async def take(self, lane: str, party: Hashable = None, at_once: int = 1) -> AsyncIterator[None]:
        """Up to `at_once` of one party share a turn."""
        ticket = _Ticket(lane, party, at_once)
        self._waiting.append(ticket)
        self._call_next()
        try:
            await ticket.called.wait()
            yield
        finally:
            (self._served if ticket.called.is_set() else self._waiting).remove(ticket)
            self._call_next()

    def _call_next(self) -> None:
        while self._waiting:
            ticket = next((other for other in self._waiting if other.lane != self._last_lane), self._waiting[0])
            if len(self._served) >= ticket.at_once or any(other.party != ticket.party for other in self._served):
                return
            self._waiting.remove(ticket)
            self._served.append(ticket)
            self._last_lane = ticket.lane
            ticket.called.set()
