"""The record of every call to a target, and the health that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from db.access import Db, Json, assigning, inserting, row_as

FAILURES_BEFORE_REST = 3
FIRST_REST_SECONDS = 30
LONGEST_REST_SECONDS = 1800


@dataclass(frozen=True)
class Health:
    failures: int
    last_failure: str
    rest_seconds: float


@dataclass(frozen=True)
class FailedAttempt:
    scope: str
    owner_id: int | None
    outcome: str
    detail_encrypted: bytes | None = field(repr=False)


async def add(db: Db, columns: Json) -> int:
    attempt_id: int = await db.fetchval(f"INSERT INTO attempts {inserting(columns)} RETURNING id", *columns.values())
    return attempt_id


async def finish(db: Db, attempt_id: int, columns: Json) -> bool:
    """False when it was finished already."""
    return bool(
        await db.fetchval(
            f"""UPDATE attempts SET {assigning(columns, 2)}
            WHERE id = $1 AND outcome IN ('started', 'interrupted') RETURNING true""",
            *(attempt_id, *columns.values()),
        )
    )


async def delete(db: Db, attempt_id: int) -> bool:
    return bool(await db.fetchval("DELETE FROM attempts WHERE id = $1 RETURNING true", attempt_id))


async def count_interrupted(db: Db, subject: str) -> int:
    """How many calls for this subject never ended. They are recorded as interrupted."""
    records = await db.fetch(
        """UPDATE attempts SET outcome = 'interrupted'
        WHERE subject = $1 AND outcome IN ('started', 'interrupted') RETURNING id""",
        subject,
    )
    return len(records)


async def get(db: Db, attempt_id: int) -> FailedAttempt | None:
    record = await db.fetchrow(
        "SELECT scope, owner_id, outcome, detail_encrypted FROM attempts WHERE id = $1", attempt_id
    )
    return row_as(FailedAttempt, record)


async def health(db: Db, targets: Sequence[str]) -> dict[str, Health]:
    records = await db.fetch(
        """SELECT target, failures, last_failure, greatest(0, extract(epoch FROM rest_until - now()))::float
        FROM target_health WHERE target = ANY($1)""",
        targets,
    )
    return {record[0]: Health(record[1], record[2], record[3]) for record in records}


async def mark_healthy(db: Db, target: str) -> None:
    await db.execute("DELETE FROM target_health WHERE target = $1", target)


async def begin_trial(db: Db, target: str, seconds: float) -> bool:
    """True for one caller once the rest is over. For the others it goes on, until `end_trial` or for `seconds`."""
    return bool(
        await db.fetchval(
            """UPDATE target_health SET rest_until = now() + make_interval(secs => $2)
            WHERE target = $1 AND rest_until <= now() RETURNING true""",
            *(target, seconds),
        )
    )


async def end_trial(db: Db, target: str) -> None:
    await db.execute("UPDATE target_health SET rest_until = now() WHERE target = $1 AND rest_until > now()", target)


async def mark_failed(db: Db, target: str, failure: str, *, counts: bool) -> Health:
    """Calls that were in flight together lengthen the rest once, not each."""
    record = await db.fetchrow(
        f"""INSERT INTO target_health AS old (target, failures, last_failure) VALUES ($1, $3::bool::int, $2)
        ON CONFLICT (target) DO UPDATE SET last_failure = $2, failed_at = now(),
            failures = old.failures + ($3 AND coalesce(old.rest_until <= now(), true))::int,
            rest_until = CASE
                WHEN old.rest_until > now() OR NOT $3 THEN old.rest_until
                WHEN old.failures + 1 >= {FAILURES_BEFORE_REST} THEN now() + make_interval(secs => least(
                    {FIRST_REST_SECONDS} * 2 ^ least(old.failures + 1 - {FAILURES_BEFORE_REST}, 16),
                    {LONGEST_REST_SECONDS})) END
        RETURNING failures, last_failure, greatest(0, extract(epoch FROM rest_until - now()))::float AS rest_seconds""",
        *(target, failure, counts),
    )
    assert record is not None
    return Health(**record)


async def first_telling(db: Db, target: str, failure: str) -> bool:
    """True once for each class of failure, until the target works again."""
    return bool(
        await db.fetchval(
            "UPDATE target_health SET told = told || $2::text WHERE target = $1 AND $2 <> ALL(told) RETURNING true",
            *(target, failure),
        )
    )


async def prune(db: Db, days: int) -> None:
    await db.execute("DELETE FROM attempts WHERE started_at < now() - make_interval(days => $1)", days)
    await db.execute("DELETE FROM target_health WHERE failed_at < now() - make_interval(days => $1)", days)
    # A provider's error can quote what was sent to it, so it is kept only as long as it is useful.
    await db.execute(
        """UPDATE attempts SET detail_encrypted = NULL
        WHERE outcome <> 'ok' AND detail_encrypted IS NOT NULL AND started_at < now() - interval '3 days'"""
    )
