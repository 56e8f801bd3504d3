"""Facts about this installation that all of its processes share."""

from dataclasses import dataclass
from datetime import datetime

from db.access import Db


@dataclass(frozen=True)
class Instance:
    tag: str
    created_at: datetime
    bot_id: int | None
    commands_digest: str | None
    paused_seconds: float


PAUSED_SECONDS = "greatest(0, extract(epoch FROM paused_until - now()))::float AS paused_seconds"


async def get(db: Db) -> Instance:
    record = await db.fetchrow(f"SELECT tag, created_at, bot_id, commands_digest, {PAUSED_SECONDS} FROM instance")
    assert record is not None
    return Instance(**record)


async def set_bot_id(db: Db, bot_id: int) -> None:
    await db.execute("UPDATE instance SET bot_id = $1", bot_id)


async def set_commands_digest(db: Db, digest: str) -> None:
    await db.execute("UPDATE instance SET commands_digest = $1", digest)


async def pause_requests(db: Db, seconds: float) -> None:
    await db.execute(
        "UPDATE instance SET paused_until = greatest(paused_until, now() + make_interval(secs => $1))",
        seconds,
    )
