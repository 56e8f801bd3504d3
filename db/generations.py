"""Voice messages that were asked for, from the request to the receipt."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from db import work
from db.access import Db, Json, assigning, inserting, row_as


@dataclass(frozen=True)
class Generation:
    id: int
    key: str
    guild_id: int | None
    channel_id: int
    user_id: int
    turn_id: int | None
    sample_id: int | None
    state: str
    take: int
    request: Json | None = field(repr=False)
    result: Json | None = field(repr=False)
    preview: bytes | None = field(repr=False)
    token_encrypted: bytes | None = field(repr=False)
    token_expires_at: datetime | None
    created_at: datetime


async def add(db: Db, columns: Json) -> Generation | None:
    """None when a request with this key is known already."""
    record = await db.fetchrow(
        f"INSERT INTO generations {inserting(columns)} ON CONFLICT DO NOTHING RETURNING *", *columns.values()
    )
    return row_as(Generation, record)


async def get(db: Db, generation_id: int, *, lock: bool = False) -> Generation | None:
    record = await db.fetchrow(f"SELECT * FROM generations WHERE id = $1 {'FOR UPDATE' * lock}", generation_id)
    return row_as(Generation, record)


async def advance(db: Db, generation: Generation, claim: UUID | None, **columns: object) -> Generation | None:
    """Change it only if it is still in the state and take that the caller saw."""
    record = await db.fetchrow(
        f"""UPDATE generations SET {assigning(columns, 5)}
        WHERE id = $1 AND state = $2 AND take = $3 AND ($4::uuid IS NULL OR {work.holds("$4")}) RETURNING *""",
        *(generation.id, generation.state, generation.take, claim, *columns.values()),
    )
    return row_as(Generation, record)


async def unsent_with_sample(db: Db, sample_id: int) -> list[int]:
    records = await db.fetch(
        "SELECT id FROM generations WHERE request IS NOT NULL AND sample_id = $1 AND state <> 'sent'", sample_id
    )
    return [record[0] for record in records]


async def answers_among(db: Db, generation_ids: Sequence[int]) -> set[int]:
    """Those that a conversation turn wrote, rather than a member."""
    records = await db.fetch("SELECT id FROM generations WHERE id = ANY($1) AND key LIKE 'turn:%'", generation_ids)
    return {record[0] for record in records}


async def ids_of_member(db: Db, user_id: int) -> list[int]:
    return [record[0] for record in await db.fetch("SELECT id FROM generations WHERE user_id = $1", user_id)]


async def erase(db: Db, generation_ids: Sequence[int]) -> None:
    await db.execute(
        """UPDATE generations SET state = 'discarded', request = NULL, result = NULL, preview = NULL,
            token_encrypted = NULL WHERE id = ANY($1)""",
        generation_ids,
    )
    await db.execute("DELETE FROM transcripts WHERE generation_id = ANY($1)", generation_ids)


async def prune(db: Db, preview_hours: int, undelivered_days: float) -> None:
    await db.execute(
        """UPDATE generations SET request = NULL, result = NULL, preview = NULL,
            state = CASE WHEN state = 'preview' THEN 'discarded' ELSE state END
        WHERE request IS NOT NULL AND created_at < now() - CASE WHEN state = 'preview'
            THEN make_interval(hours => $1) ELSE ($2::float + 1) * interval '1 day' END""",
        *(preview_hours, undelivered_days),
    )
    await db.execute(
        "UPDATE generations SET token_encrypted = NULL WHERE token_encrypted IS NOT NULL AND token_expires_at < now()"
    )
