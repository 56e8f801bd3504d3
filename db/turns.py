"""Conversation turns, and the channels where speaking keeps failing."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from db import work
from db.access import Db, Json, row_as


@dataclass(frozen=True)
class Turn:
    id: int
    message_id: int
    guild_id: int | None
    channel_id: int
    user_id: int
    step: int
    details: Json | None = field(repr=False)
    created_at: datetime


async def add(
    db: Db, message_id: int, guild_id: int | None, channel_id: int, user_id: int, details: Json
) -> Turn | None:
    """None when this message has had its turn."""
    record = await db.fetchrow(
        """INSERT INTO turns (message_id, guild_id, channel_id, user_id, details) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT DO NOTHING RETURNING *""",
        *(message_id, guild_id, channel_id, user_id, details),
    )
    return row_as(Turn, record)


async def get(db: Db, turn_id: int) -> Turn | None:
    return row_as(Turn, await db.fetchrow("SELECT * FROM turns WHERE id = $1", turn_id))


async def advance(db: Db, turn: Turn, claim: UUID, details: Json | None) -> Turn | None:
    """Take one step, exactly once. None: it was taken already, or the turn was cancelled."""
    record = await db.fetchrow(
        f"""UPDATE turns SET step = step + 1, details = $4
        WHERE id = $1 AND step = $2 AND details IS NOT NULL AND {work.holds("$3")} RETURNING *""",
        *(turn.id, turn.step, claim, details),
    )
    return row_as(Turn, record)


async def is_open(db: Db, message_id: int) -> bool:
    return bool(await db.fetchval("SELECT details IS NOT NULL FROM turns WHERE message_id = $1", message_id))


async def wake_waiting_for(db: Db, message_id: int) -> None:
    turn_id = await db.fetchval("SELECT id FROM turns WHERE message_id = $1 AND details IS NOT NULL", message_id)
    if turn_id is not None:
        await work.wake(db, work.Kind.TURN, turn_id, work.Lane.HOSTED)


async def cancel(db: Db, message_ids: list[int]) -> None:
    await db.execute("UPDATE turns SET details = NULL WHERE message_id = ANY($1)", message_ids)


async def voice_is_off(db: Db, channel_id: int) -> bool:
    return bool(await db.fetchval("SELECT off_until > now() FROM voice_failures WHERE channel_id = $1", channel_id))


async def count_voice_failure(db: Db, channel_id: int, limit: int, off_seconds: int) -> bool:
    """True when this failure is the one that turns voice off."""
    return bool(
        await db.fetchval(
            """INSERT INTO voice_failures AS old VALUES ($1, 1) ON CONFLICT (channel_id) DO UPDATE
            SET failures = (old.failures + 1) % $2,
                off_until = CASE WHEN old.failures + 1 = $2 THEN now() + make_interval(secs => $3)
                    ELSE old.off_until END
            RETURNING failures = 0""",
            *(channel_id, limit, off_seconds),
        )
    )


async def clear_voice_failures(db: Db, channel_id: int) -> None:
    await db.execute("DELETE FROM voice_failures WHERE channel_id = $1", channel_id)


async def prune(db: Db) -> None:
    await db.execute("DELETE FROM turns WHERE created_at < now() - interval '8 days'")
