"""The limit on waiting jobs, and a new job's place in the queue."""

from bot.messages.wording import Refusal
from bot.place import Place
from bot.settings import Settings
from db import work
from db.access import Transaction
from db.work import Kind, Lane, Waiting

_BEHIND_LIVE_WORK = 1_000_000


async def take_place(db: Transaction, settings: Settings, place: Place, user_id: int) -> Waiting:
    """Raises `Refusal` when the queue is full. The lock makes jobs that arrive together count one another."""
    await db.execute("SELECT pg_advisory_xact_lock($1)", place.owner_for(user_id))
    waiting = await work.waiting(db, place.server_id, user_id)
    if waiting.member >= settings.max_waiting_per_member:
        raise Refusal(
            "{limit} jobs are waiting for one member already, which is the limit.",
            limit=settings.max_waiting_per_member,
        )
    if waiting.server >= settings.max_waiting_per_server:
        raise Refusal(
            "{limit} jobs are waiting in this server already, which is the limit.",
            limit=settings.max_waiting_per_server,
        )
    return waiting


async def enqueue(
    db: Transaction,
    kind: Kind,
    row_id: int,
    lane: Lane,
    waiting: Waiting,
    place: Place,
    user_id: int,
    *,
    late: bool = False,
) -> None:
    priority = waiting.priority - _BEHIND_LIVE_WORK * late
    await work.wake(db, kind, row_id, lane, priority=priority, guild_id=place.server_id, user_id=user_id)
