"""Provider connections of servers and members, and the slots they fill."""

from dataclasses import dataclass, field

from db.access import Db, row_as


@dataclass(frozen=True)
class Connection:
    id: int
    owner_id: int
    provider: str
    url: str | None
    key_encrypted: bytes = field(repr=False)
    added_by: int | None


async def save(
    db: Db, owner_id: int, provider: str, url: str | None, key_encrypted: bytes, added_by: int
) -> Connection:
    """The URL is part of a connection's identity, so a stored key can never be pointed at another one."""
    record = await db.fetchrow(
        """INSERT INTO connections (owner_id, provider, url, key_encrypted, added_by) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (owner_id, provider, url) DO UPDATE SET key_encrypted = $4, added_by = $5 RETURNING *""",
        *(owner_id, provider, url, key_encrypted, added_by),
    )
    assert record is not None
    return Connection(**record)


async def get(db: Db, connection_id: int) -> Connection | None:
    return row_as(Connection, await db.fetchrow("SELECT * FROM connections WHERE id = $1", connection_id))


async def of_owner(db: Db, owner_id: int) -> list[Connection]:
    records = await db.fetch("SELECT * FROM connections WHERE owner_id = $1 ORDER BY id", owner_id)
    return [Connection(**record) for record in records]


async def of_providers(db: Db, providers: list[str]) -> list[Connection]:
    records = await db.fetch("SELECT * FROM connections WHERE provider = ANY($1)", providers)
    return [Connection(**record) for record in records]


async def delete(db: Db, connection_id: int) -> None:
    await db.execute("DELETE FROM connections WHERE id = $1", connection_id)


async def slots(db: Db, owner_id: int) -> dict[str, tuple[int, str]]:
    """Each filled slot's connection id and model."""
    records = await db.fetch("SELECT slot, connection_id, model FROM slots WHERE owner_id = $1 ORDER BY 1", owner_id)
    return {record[0]: (record[1], record[2]) for record in records}


async def fill_slot(db: Db, connection: Connection, slot: str, model: str, *, replace: bool) -> bool:
    """False when the slot was left as it is, or the connection is gone."""
    return bool(
        await db.fetchval(
            """INSERT INTO slots SELECT $1, $2, id, $4 FROM connections WHERE id = $3 FOR KEY SHARE
            ON CONFLICT (owner_id, slot) DO UPDATE SET connection_id = $3, model = $4 WHERE $5 RETURNING true""",
            *(connection.owner_id, slot, connection.id, model, replace),
        )
    )


async def clear_slot(db: Db, owner_id: int, slot: str) -> None:
    await db.execute("DELETE FROM slots WHERE owner_id = $1 AND slot = $2", owner_id, slot)
