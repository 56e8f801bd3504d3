"""Counts for `/status` and the metrics endpoint."""

from dataclasses import dataclass

from db.access import Db


@dataclass(frozen=True)
class Owed:
    kind: str
    state: str
    reason: str | None
    number: int


@dataclass(frozen=True)
class Failures:
    scope: str
    provider: str
    outcome: str
    number: int


@dataclass(frozen=True)
class Pace:
    """Medians over the newest notes of the last day, in seconds."""

    notes: int
    waiting: float | None
    transcribing: float | None
    posting: float | None


def _within(guild_id: int | None, member_column: str) -> str:
    """A server's rows, or outside a server the member's own."""
    return "guild_id = $1" if guild_id else f"guild_id IS NULL AND {member_column} = $1"


_OWED = """SELECT kind, state, reason, count(*) AS number FROM deliveries
    WHERE (state IN ('owed', 'unconfirmed') OR state = 'failed' AND ended_at > now() - interval '1 day')"""


async def owed_everywhere(db: Db) -> list[Owed]:
    return [Owed(**record) for record in await db.fetch(f"{_OWED} GROUP BY 1, 2, 3")]


async def owed(db: Db, guild_id: int | None, user_id: int) -> list[Owed]:
    records = await db.fetch(
        f"{_OWED} AND {_within(guild_id, 'user_id')} GROUP BY 1, 2, 3 ORDER BY 4 DESC", guild_id or user_id
    )
    return [Owed(**record) for record in records]


async def failures(db: Db, guild_id: int | None, user_id: int) -> list[Failures]:
    records = await db.fetch(
        f"""SELECT scope, provider, outcome, count(*) AS number FROM attempts
        WHERE {_within(guild_id, "user_id")} AND outcome <> 'ok' AND outcome <> 'started'
        AND started_at > now() - interval '1 day' GROUP BY 1, 2, 3 ORDER BY 4 DESC LIMIT 5""",
        guild_id or user_id,
    )
    return [Failures(**record) for record in records]


async def pace(db: Db, guild_id: int | None, user_id: int) -> Pace:
    def median(interval: str) -> str:
        return f"percentile_cont(0.5) WITHIN GROUP (ORDER BY greatest(0, extract(epoch FROM {interval})))"

    record = await db.fetchrow(
        f"""SELECT count(*) AS notes, {median("started_at - queued_at")} AS waiting,
            {median("finished_at - started_at")} AS transcribing, {median("ended_at - owed_since")} AS posting
        FROM (
            SELECT * FROM notes WHERE {_within(guild_id, "sender_id")} AND state = 'done'
            AND queued_at > now() - interval '1 day' ORDER BY queued_at DESC LIMIT 200
        ) newest LEFT JOIN deliveries ON key = 'note:' || newest.id""",
        guild_id or user_id,
    )
    assert record is not None
    return Pace(**record)
