"""The ledger's deliveries: what Discord should show, and how that ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from db import work
from db.access import Db, Json, Transaction, assigning, inserting, row_as
from db.instance import PAUSED_SECONDS

INTERIM_PRIORITY = -1


@dataclass(frozen=True)
class Delivery:
    id: int
    key: str
    kind: str
    guild_id: int | None
    channel_id: int | None
    parent_id: int | None
    user_id: int | None
    locale: str
    route: str
    identity: Json | None
    reply_to: int | None
    token_encrypted: bytes | None
    token_expires_at: datetime | None
    note_id: int | None
    generation_id: int | None
    interim: bool
    state: str
    reason: str | None
    version: int
    plain: bool
    unlinked: bool
    setbacks: int
    owed_since: datetime
    ended_at: datetime | None
    now: datetime
    bot_id: int | None
    paused_seconds: float

    @property
    def waited_seconds(self) -> float:
        return (self.now - self.owed_since).total_seconds()


_SELECT = f"SELECT deliveries.*, now(), bot_id, {PAUSED_SECONDS} FROM deliveries, instance"


async def _where(db: Db, condition: str, *values: object) -> list[Delivery]:
    return [Delivery(**record) for record in await db.fetch(f"{_SELECT} WHERE {condition}", *values)]


async def get(db: Db, delivery_id: int) -> Delivery | None:
    return row_as(Delivery, await db.fetchrow(f"{_SELECT} WHERE id = $1", delivery_id))


async def by_key(db: Db, key: str) -> Delivery | None:
    return row_as(Delivery, await db.fetchrow(f"{_SELECT} WHERE key = $1", key))


async def of_notes(db: Db, note_ids: Sequence[int]) -> list[Delivery]:
    return await _where(db, "note_id = ANY($1) ORDER BY id", note_ids)


async def of_generations(db: Db, generation_ids: Sequence[int]) -> list[Delivery]:
    return await _where(db, "generation_id = ANY($1) ORDER BY id", generation_ids)


async def of_messages(db: Db, message_ids: Sequence[int]) -> dict[int, Delivery]:
    records = await db.fetch(
        f"""SELECT message_id, found.* FROM posts JOIN ({_SELECT}) found ON found.id = delivery_id
        WHERE message_id = ANY($1)""",
        message_ids,
    )
    return {record[0]: Delivery(**dict(list(record.items())[1:])) for record in records}


async def unconfirmed(db: Db, guild_id: int | None, user_id: int | None) -> list[Delivery]:
    return await _where(
        db,
        """state = 'unconfirmed' AND guild_id IS NOT DISTINCT FROM $1 AND ($2::bigint IS NULL OR user_id = $2)
        ORDER BY id DESC LIMIT 5""",
        *(guild_id, user_id),
    )


async def add(db: Db, columns: Json) -> int:
    """The id of the delivery with this key, which keeps its destination if it exists already."""
    delivery_id: int = await db.fetchval(
        f"""INSERT INTO deliveries {inserting(columns)}
        ON CONFLICT (key) DO UPDATE SET key = excluded.key RETURNING id""",
        *columns.values(),
    )
    return delivery_id


async def set_content(
    db: Transaction, delivery_id: int, bodies: Sequence[Json], files: Sequence[bytes | None], *, interim: bool
) -> None:
    """Make these the delivery's posts, withdrawing any beyond them."""
    await reopen(db, delivery_id, interim=interim)
    await db.execute(
        """WITH withdrawn AS (
            UPDATE posts SET withdrawn = true, body = NULL, file = NULL, revision = revision + 1
            WHERE delivery_id = $1 AND position >= cardinality($3::bytea[])
        )
        INSERT INTO posts (delivery_id, position, body, file)
        SELECT $1, number - 1, $2::jsonb -> (number::int - 1), file
        FROM unnest($3::bytea[]) WITH ORDINALITY AS part (file, number)
        ON CONFLICT (delivery_id, position) DO UPDATE
        SET body = excluded.body, file = excluded.file, withdrawn = false, revision = posts.revision + 1""",
        *(delivery_id, list(bodies), files),
    )


async def reopen(db: Transaction, delivery_id: int, *, interim: bool = False) -> None:
    await db.execute(
        """UPDATE deliveries SET state = 'owed', reason = NULL, ended_at = NULL, setbacks = 0, interim = $2,
            version = version + 1, owed_since = now() WHERE id = $1""",
        *(delivery_id, interim),
    )
    priority = INTERIM_PRIORITY if interim else 0
    await work.wake(db, work.Kind.DELIVERY, delivery_id, work.Lane.DELIVERY, priority=priority)


async def end(db: Db, delivery: Delivery, state: str, reason: str | None) -> bool:
    """False when its content changed in the meantime, so that it is still owed."""
    return bool(
        await db.fetchval(
            """UPDATE deliveries SET state = $3, reason = $4, ended_at = now()
            WHERE id = $1 AND version = $2 AND state = $5 RETURNING true""",
            *(delivery.id, delivery.version, state, reason, delivery.state),
        )
    )


async def change(db: Db, delivery_id: int, **columns: object) -> None:
    await db.execute(f"UPDATE deliveries SET {assigning(columns, 2)} WHERE id = $1", delivery_id, *columns.values())


async def delete(db: Db, delivery_id: int) -> None:
    await db.execute("DELETE FROM deliveries WHERE id = $1", delivery_id)


async def tokens_ending(db: Db, within_seconds: float) -> list[Delivery]:
    return await _where(
        db,
        "token_encrypted IS NOT NULL AND token_expires_at < now() + make_interval(secs => $1)",
        within_seconds,
    )


async def overdue(db: Db, days: float, max_bytes: int) -> list[Delivery]:
    """Undelivered content that is too old, or the oldest of too much."""
    return await _where(
        db,
        """id IN (
            SELECT id FROM (
                SELECT id, owed_since, sum(octet_length(file)) AS own,
                    sum(sum(octet_length(file))) OVER (ORDER BY owed_since DESC, id DESC) AS with_newer
                FROM deliveries JOIN posts ON delivery_id = id
                WHERE state IN ('owed', 'unconfirmed', 'failed') AND body IS NOT NULL GROUP BY id
            ) kept WHERE owed_since < now() - $1::float * interval '1 day' OR (own > 0 AND with_newer > $2::bigint))""",
        *(days, max_bytes),
    )


async def prune(db: Db, days: float) -> None:
    """Notices have nothing to point back to, so their rows need not stay."""
    await db.execute(
        """DELETE FROM deliveries WHERE note_id IS NULL AND generation_id IS NULL
        AND ended_at < now() - $1::float * interval '1 day'""",
        days,
    )
