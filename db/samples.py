"""Reference recordings for cloning, each with the consent of whoever supplied it."""

from dataclasses import dataclass, field

from db.access import Db, row_as


@dataclass(frozen=True)
class Sample:
    id: int
    owner_id: int
    name: str | None
    supplier_id: int
    duration: float
    transcript: str | None = field(repr=False)


_COLUMNS = "id, owner_id, name, supplier_id, duration, transcript"


async def add(
    db: Db, owner_id: int, name: str | None, supplier_id: int, wav: bytes, duration: float, transcript: str | None
) -> Sample:
    record = await db.fetchrow(
        f"""WITH sample AS (
            INSERT INTO samples (owner_id, name, supplier_id, wav, duration, transcript)
            VALUES ($1, $2, $3, $4, $5, $6) RETURNING {_COLUMNS}
        ), consent AS (
            INSERT INTO consents SELECT id, owner_id, supplier_id, encode(sha256($4), 'hex') FROM sample
        ) SELECT * FROM sample""",
        *(owner_id, name, supplier_id, wav, duration, transcript),
    )
    assert record is not None
    return Sample(**record)


async def get(db: Db, sample_id: int) -> Sample | None:
    return row_as(Sample, await db.fetchrow(f"SELECT {_COLUMNS} FROM samples WHERE id = $1", sample_id))


async def audio(db: Db, sample_id: int) -> bytes | None:
    wav: bytes | None = await db.fetchval("SELECT wav FROM samples WHERE id = $1", sample_id)
    return wav


async def library(db: Db, owner_id: int) -> list[Sample]:
    records = await db.fetch(
        f"SELECT {_COLUMNS} FROM samples WHERE owner_id = $1 AND name IS NOT NULL ORDER BY name", owner_id
    )
    return [Sample(**record) for record in records]


async def supplied_by(db: Db, user_id: int) -> list[Sample]:
    records = await db.fetch(f"SELECT {_COLUMNS} FROM samples WHERE supplier_id = $1 ORDER BY id", user_id)
    return [Sample(**record) for record in records]


async def set_transcript(db: Db, sample_id: int, transcript: str, *, replace: bool) -> bool:
    return bool(
        await db.fetchval(
            "UPDATE samples SET transcript = $2 WHERE id = $1 AND ($3 OR transcript IS NULL) RETURNING true",
            *(sample_id, transcript, replace),
        )
    )


async def delete(db: Db, sample_id: int, *, withdrawn: bool) -> None:
    await db.execute(
        """WITH deleted AS (DELETE FROM samples WHERE id = $1)
        UPDATE consents SET withdrawn_at = now() WHERE sample_id = $1 AND $2""",
        *(sample_id, withdrawn),
    )


async def delete_spent_one_offs(db: Db) -> None:
    await db.execute(
        """DELETE FROM samples WHERE name IS NULL AND NOT EXISTS (
            SELECT FROM generations WHERE request IS NOT NULL AND sample_id = samples.id
            AND state IN ('waiting', 'preview'))"""
    )
