"""Voices that a provider keeps for us. A row is written before the voice exists and outlives it."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from db import work
from db.access import Db, Json, inserting, row_as


@dataclass(frozen=True)
class Binding:
    label: str
    persona_id: int | None
    description: str | None
    credential: str
    provider: str
    key_encrypted: bytes = field(repr=False)
    remote_id: str | None
    expires_at: datetime | None
    claim: UUID | None
    doomed_at: datetime | None
    created_at: datetime


# A test or the command line works outside any job, so there only age can tell that it has died.
_ORPHANED = f"""(remote_id IS NULL OR persona_id IS NULL) AND CASE WHEN claim IS NULL
    THEN created_at < now() - interval '10 minutes' ELSE NOT {work.holds("stored_voices.claim")} END"""


async def begin(db: Db, columns: Json) -> Binding | None:
    """Win the right to create this voice. None: it exists, or someone else is creating it."""
    record = await db.fetchrow(
        f"INSERT INTO stored_voices {inserting(columns)} ON CONFLICT DO NOTHING RETURNING *", *columns.values()
    )
    return row_as(Binding, record)


async def find(db: Db, persona_id: int, description: str, credential: str) -> Binding | None:
    """The live binding. One that has expired, or whose creator died, is doomed first."""
    await db.execute(
        f"""UPDATE stored_voices SET doomed_at = now()
        WHERE persona_id = $1 AND doomed_at IS NULL AND (expires_at < now() OR {_ORPHANED})""",
        persona_id,
    )
    record = await db.fetchrow(
        """SELECT * FROM stored_voices
        WHERE persona_id = $1 AND description = $2 AND credential = $3 AND doomed_at IS NULL""",
        *(persona_id, description, credential),
    )
    return row_as(Binding, record)


async def set_remote(db: Db, label: str, remote_id: str, expires_at: datetime | None) -> None:
    await db.execute(
        "UPDATE stored_voices SET remote_id = $2, expires_at = $3 WHERE label = $1", label, remote_id, expires_at
    )


async def doom(db: Db, label: str) -> None:
    await db.execute("UPDATE stored_voices SET doomed_at = coalesce(doomed_at, now()) WHERE label = $1", label)


async def doom_outdated(db: Db) -> None:
    """Doom what a deleted or rewritten persona, or a job that ended, has left behind."""
    await db.execute(
        f"""UPDATE stored_voices SET doomed_at = now() WHERE doomed_at IS NULL AND ({_ORPHANED}
        OR persona_id IS NOT NULL AND NOT EXISTS (
            SELECT FROM personas WHERE id = persona_id AND personas.description = stored_voices.description))"""
    )


async def everything(db: Db) -> list[Binding]:
    return [Binding(**record) for record in await db.fetch("SELECT * FROM stored_voices ORDER BY created_at")]


async def delete(db: Db, label: str) -> None:
    await db.execute("DELETE FROM stored_voices WHERE label = $1", label)
