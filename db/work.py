"""What is unfinished, who holds it, and the PgQueuer jobs that point at it."""

from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from db.access import Db, row_as


class Kind(StrEnum):
    NOTE = "note"
    GENERATION = "generation"
    RECEIPT = "receipt"
    SAMPLE = "sample"
    TURN = "turn"
    DELIVERY = "delivery"
    HOUSEKEEPING = "housekeeping"
    VOICE_CLEANUP = "voice-cleanup"


class Lane(StrEnum):
    """A PgQueuer entrypoint. Each has its own capacity, so one sort of work never starves another."""

    ENGINE = "engine"
    LONG = "long"
    VOICE = "voice"
    HOSTED = "hosted"
    DELIVERY = "delivery"
    UPKEEP = "upkeep"
    SUSPECT = "suspect"


@dataclass(frozen=True)
class Claim:
    kind: str
    row_id: int
    lane: str
    token: UUID
    crashes: int


@dataclass(frozen=True)
class Waiting:
    member: int
    server: int

    @property
    def priority(self) -> int:
        """Everyone's first job goes before anyone's second; among equals, the quieter server's."""
        return -(self.member * 1000 + min(self.server, 999))


@dataclass(frozen=True)
class Backlog:
    lane: str
    depth: int
    oldest_seconds: float


_PAYLOAD = "convert_to(kind || ':' || row_id, 'UTF8')"


def _enqueue(rows: str) -> str:
    """A job that is still waiting is replaced, so that repeated wakes do not pile up."""
    return f""", replaced AS (
            DELETE FROM pgqueuer WHERE id IN (
                SELECT id FROM pgqueuer WHERE status = 'queued'
                AND payload IN (SELECT {_PAYLOAD} FROM {rows} WHERE due_at IS NOT NULL) FOR UPDATE SKIP LOCKED)
        )
        INSERT INTO pgqueuer (priority, status, entrypoint, payload, execute_after)
        SELECT priority, 'queued', lane, {_PAYLOAD}, due_at FROM {rows} WHERE due_at IS NOT NULL"""


def holds(token: str) -> str:
    """An SQL condition: the claim in `token` has been neither released nor taken over."""
    return f"EXISTS (SELECT FROM work WHERE work.claim = {token})"


async def wake(
    db: Db,
    kind: Kind,
    row_id: int,
    lane: Lane,
    *,
    priority: int = 0,
    guild_id: int | None = None,
    user_id: int | None = None,
    delay: float = 0,
) -> None:
    await db.execute(
        f"""WITH woken AS (
            INSERT INTO work (kind, row_id, lane, priority, guild_id, user_id, due_at)
            VALUES ($1, $2, $3, $4, $5, $6, now() + make_interval(secs => $7))
            ON CONFLICT (kind, row_id) DO UPDATE
            SET due_at = least(work.due_at, excluded.due_at), priority = excluded.priority
            RETURNING *
        ) {_enqueue("woken")}""",
        *(kind, row_id, lane, priority, guild_id, user_id, delay),
    )


async def claim(db: Db, kind: str, row_id: int, job_id: int) -> Claim | None:
    """Take due work, unless another job that is still running holds it. A claim left behind is a crash.

    It does not wait for the disk: whatever is committed under the claim makes the claim durable too.
    """
    record = await db.fetchrow(
        """UPDATE work SET claim = gen_random_uuid(), claim_job = $3, due_at = NULL,
            crashes = crashes + (claim IS NOT NULL)::int
        FROM set_config('synchronous_commit', 'off', true)
        WHERE kind = $1 AND row_id = $2 AND CASE WHEN claim IS NULL THEN due_at <= now() ELSE
            claim_job = $3 OR NOT EXISTS (SELECT FROM pgqueuer WHERE id = claim_job AND status = 'picked') END
        RETURNING kind, row_id, lane, claim AS token, crashes""",
        *(kind, row_id, job_id),
    )
    return row_as(Claim, record)


async def finish(db: Db, held: Claim) -> None:
    """Drop the work, unless it was woken again while it ran."""
    if not await db.fetchval("DELETE FROM work WHERE claim = $1 AND due_at IS NULL RETURNING true", held.token):
        await release(db, held, delay=None, lane=held.lane, crashes=0)


async def release(db: Db, held: Claim, *, delay: float | None, lane: str, crashes: int) -> None:
    await db.execute(
        f"""WITH released AS (
            UPDATE work SET claim = NULL, claim_job = NULL, lane = $3, crashes = $4,
                due_at = least(due_at, now() + make_interval(secs => $2))
            WHERE claim = $1 RETURNING *
        ) {_enqueue("released")}""",
        *(held.token, delay, lane, crashes),
    )


async def forgive_crashes(db: Db, token: UUID) -> None:
    await db.execute("UPDATE work SET crashes = 0 WHERE claim = $1 AND crashes > 0", token)


async def waiting(db: Db, guild_id: int | None, user_id: int) -> Waiting:
    record = await db.fetchrow(
        """SELECT count(*) FILTER (WHERE user_id = $2) AS member, count(*) FILTER (WHERE guild_id = $1) AS server
        FROM work WHERE user_id = $2 OR guild_id = $1""",
        *(guild_id, user_id),
    )
    assert record is not None
    return Waiting(**record)


async def others_wait(db: Db, lane: str, user_id: int) -> bool:
    return bool(
        await db.fetchval(
            "SELECT true FROM work WHERE lane = $1 AND user_id <> $2 AND claim IS NULL AND due_at <= now() LIMIT 1",
            *(lane, user_id),
        )
    )


async def recover(db: Db) -> None:
    """Free the jobs of workers whose connection is gone, and give a job to work that has none."""
    await db.execute(
        """DELETE FROM pgqueuer WHERE status = 'picked' AND updated < now() - interval '0.5 s'
        AND queue_manager_id::text NOT IN (
            SELECT application_name FROM pg_stat_activity WHERE application_name IS NOT NULL)"""
    )
    await db.execute(
        f"""WITH jobless AS (
            SELECT kind, row_id, lane, priority, CASE WHEN claim IS NULL THEN due_at ELSE now() END AS due_at
            FROM work
            WHERE {_PAYLOAD} NOT IN (SELECT payload FROM pgqueuer)
        ) {_enqueue("jobless")}"""
    )


async def prune_job_log(db: Db) -> None:
    await db.execute("DELETE FROM pgqueuer_log")


async def backlog(db: Db, guild_id: int | None = None, user_id: int | None = None) -> list[Backlog]:
    records = await db.fetch(
        """SELECT lane, count(*) AS depth, extract(epoch FROM now() - min(created_at))::float AS oldest_seconds
        FROM work WHERE lane <> 'upkeep' AND ($1::bigint IS NULL OR guild_id = $1)
        AND ($2::bigint IS NULL OR user_id = $2) GROUP BY lane""",
        *(guild_id, user_id),
    )
    return [Backlog(**record) for record in records]


async def send_to_back(db: Db, token: UUID, lane: str) -> None:
    """Rank the work behind what is waiting in `lane`, for when it is released."""
    await db.execute(
        """UPDATE work SET priority = least(priority, (SELECT min(priority) FROM work WHERE lane = $2))
        WHERE claim = $1""",
        *(token, lane),
    )


async def due_in(db: Db, lane: str) -> int:
    number: int = await db.fetchval("SELECT count(*) FROM work WHERE lane = $1 AND due_at <= now()", lane)
    return number
