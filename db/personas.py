"""Personas, their pictures, and which one each last showed in a channel."""

from dataclasses import dataclass, field

from db.access import Db, assigning, row_as

AVATAR = ""


@dataclass(frozen=True)
class Persona:
    id: int
    owner_id: int
    name: str
    name_key: str
    description: str | None
    sample_id: int | None
    stock_voice: str | None
    first_source: str
    prompt: str | None


@dataclass(frozen=True)
class Sprite:
    id: int
    name: str
    png: bytes = field(repr=False)


async def add(db: Db, owner_id: int, name: str, name_key: str) -> Persona:
    record = await db.fetchrow(
        "INSERT INTO personas (owner_id, name, name_key) VALUES ($1, $2, $3) RETURNING *", owner_id, name, name_key
    )
    assert record is not None
    return Persona(**record)


async def get(db: Db, persona_id: int) -> Persona | None:
    return row_as(Persona, await db.fetchrow("SELECT * FROM personas WHERE id = $1", persona_id))


async def of_owner(db: Db, owner_id: int) -> list[Persona]:
    records = await db.fetch("SELECT * FROM personas WHERE owner_id = $1 ORDER BY name_key", owner_id)
    return [Persona(**record) for record in records]


async def change(db: Db, persona_id: int, **columns: object) -> Persona | None:
    record = await db.fetchrow(
        f"UPDATE personas SET {assigning(columns, 2)} WHERE id = $1 RETURNING *", persona_id, *columns.values()
    )
    return row_as(Persona, record)


async def delete(db: Db, persona: Persona) -> None:
    await db.execute(
        """WITH deleted AS (DELETE FROM personas WHERE id = $1)
        UPDATE channels SET preferences = preferences - 'persona_id'
        WHERE guild_id = $2 AND (preferences ->> 'persona_id')::bigint = $1""",
        *(persona.id, persona.owner_id),
    )


async def set_sprite(db: Db, persona_id: int, name: str, png: bytes) -> None:
    """A new picture gets a new id, which tells a webhook that it must change."""
    await db.execute(
        """INSERT INTO sprites (persona_id, name, png) VALUES ($1, $2, $3)
        ON CONFLICT (persona_id, name) DO UPDATE SET id = DEFAULT, png = $3""",
        *(persona_id, name, png),
    )


async def delete_sprite(db: Db, persona_id: int, name: str) -> bool:
    return bool(
        await db.fetchval("DELETE FROM sprites WHERE persona_id = $1 AND name = $2 RETURNING true", persona_id, name)
    )


async def sprite_ids(db: Db, persona_id: int) -> dict[str, int]:
    records = await db.fetch("SELECT name, id FROM sprites WHERE persona_id = $1 ORDER BY name", persona_id)
    return {record[0]: record[1] for record in records}


async def sprite(db: Db, sprite_id: int) -> Sprite | None:
    return row_as(Sprite, await db.fetchrow("SELECT id, name, png FROM sprites WHERE id = $1", sprite_id))


async def last_appearance(db: Db, channel_id: int, persona_id: int) -> str:
    name = await db.fetchval(
        "SELECT sprite FROM appearances WHERE channel_id = $1 AND persona_id = $2", channel_id, persona_id
    )
    return str(name or AVATAR)


async def remember_appearance(db: Db, channel_id: int, persona_id: int, name: str) -> None:
    await db.execute(
        """INSERT INTO appearances SELECT $1, id, $3 FROM personas WHERE id = $2
        ON CONFLICT (channel_id, persona_id) DO UPDATE SET sprite = $3""",
        *(channel_id, persona_id, name),
    )
