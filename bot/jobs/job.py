"""What a handler is given, and how it asks to be run again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from uuid import UUID

from db.work import Lane

CRASHES_BEFORE_ISOLATION = 2
CRASHES_BEFORE_GIVING_UP = 4

CAPACITY = {
    Lane.ENGINE: 4,
    Lane.LONG: 2,
    Lane.VOICE: 2,
    Lane.HOSTED: 16,
    Lane.DELIVERY: 16,
    Lane.UPKEEP: 2,
    Lane.SUSPECT: 1,  # alone, so that a file that kills its worker takes no bystander down with it
}


class Again(Exception):
    """Leave the work unfinished and have it run again, after `delay` seconds and perhaps in another lane."""

    def __init__(self, delay: float = 0, lane: Lane | None = None) -> None:
        self.delay = delay
        self.lane = lane


class Slots:
    """How much of each lane's capacity this process is using."""

    def __init__(self, lanes: frozenset[Lane]) -> None:
        self.used = dict.fromkeys(lanes, 0)
        self.closed: set[Lane] = set()

    def free_lanes(self) -> set[Lane]:
        return {lane for lane, used in self.used.items() if used < CAPACITY[lane]} - self.closed


@dataclass
class Job:
    row_id: int
    claim: UUID
    lane: Lane
    crashes: int
    slots: Slots

    @property
    def exhausted(self) -> bool:
        """It has crashed so often that the handler should give up and say so."""
        return self.crashes >= CRASHES_BEFORE_GIVING_UP

    def try_move(self, lane: Lane) -> bool:
        """Carry on in another lane's capacity, if it has any to spare."""
        if self.lane in (lane, Lane.SUSPECT):
            return True
        if lane not in self.slots.free_lanes():
            return False
        self.slots.used[self.lane] -= 1
        self.slots.used[lane] += 1
        self.lane = lane
        return True


Handler = Callable[[Job], Awaitable[None]]
