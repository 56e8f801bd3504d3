"""Recordings that members sent, from admission to the marker that stays afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from db import work
from db.access import Db, Json, assigning, inserting, row_as


@dataclass(frozen=True)
class Note:
    id: int
    message_id: int
    attachment_id: int
    guild_id: int | None
    channel_id: int
    sender_id: int
    speaker_id: int | None
    details: Json = field(repr=False)
    url: str | None = field(repr=False)
    asked: bool
    language: str | None
    state: str
    run: int
    reason: Json | None
    progress: Json | None = field(repr=False)
    shown_waiting: bool
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


async def add(db: Db, columns: Json) -> Note | None:
    """None when this attachment is known already."""
    record = await db.fetchrow(
        f"INSERT INTO notes {inserting(columns)} ON CONFLICT DO NOTHING RETURNING *",
        *columns.values(),
    )
    return row_as(Note, record)


async def get(db: Db, note_id: int, *, lock: bool = False) -> Note | None:
    return row_as(Note, await db.fetchrow(f"SELECT * FROM notes WHERE id = $1 {'FOR UPDATE' * lock}", note_id))


async def of_messages(db: Db, message_ids: Sequence[int], *, lock: bool = False) -> list[Note]:
    records = await db.fetch(
        f"SELECT * FROM notes WHERE message_id = ANY($1) ORDER BY id {'FOR UPDATE' * lock}", message_ids
    )
    return [Note(**record) for record in records]


async def requeue(db: Db, note_id: int, details: Json, url: str | None, language: str | None) -> Note:
    record = await db.fetchrow(
        """UPDATE notes SET state = 'waiting', run = run + 1, asked = true, language = $2, reason = NULL,
            progress = NULL, shown_waiting = false, queued_at = now(), finished_at = NULL, details = $3,
            url = coalesce($4, url)
        WHERE id = $1 RETURNING *""",
        *(note_id, language, details, url),
    )
    assert record is not None
    return Note(**record)


async def change(db: Db, note_id: int, **columns: object) -> Note:
    record = await db.fetchrow(
        f"UPDATE notes SET {assigning(columns, 2)} WHERE id = $1 RETURNING *", note_id, *columns.values()
    )
    assert record is not None
    return Note(**record)


_STILL_OURS = f"id = $1 AND run = $2 AND state = 'waiting' AND {work.holds('$3')}"


async def save_progress(db: Db, note: Note, claim: UUID, progress: Json) -> bool:
    return bool(
        await db.fetchval(
            f"UPDATE notes SET progress = $4 WHERE {_STILL_OURS} RETURNING true",
            note.id,
            note.run,
            claim,
            progress,
        )
    )


async def mark_progress_shown(db: Db, note: Note, claim: UUID) -> Note | None:
    record = await db.fetchrow(
        f"UPDATE notes SET shown_waiting = true WHERE {_STILL_OURS} RETURNING *", note.id, note.run, claim
    )
    return row_as(Note, record)


async def finish(db: Db, note: Note, claim: UUID, state: str, reason: Json | None, elapsed: float) -> Note | None:
    """None when the note was erased, queued anew or taken over while it ran."""
    record = await db.fetchrow(
        f"""UPDATE notes SET state = $4, reason = $5, progress = NULL, finished_at = now(),
            started_at = now() - make_interval(secs => $6)
        WHERE {_STILL_OURS} RETURNING *""",
        *(note.id, note.run, claim, state, reason, elapsed),
    )
    return row_as(Note, record)


_OVERDUE = "state = 'waiting' AND NOT shown_waiting AND queued_at < now() - make_interval(secs => $1)"


async def any_overdue(db: Db, seconds: float) -> bool:
    return bool(await db.fetchval(f"SELECT true FROM notes WHERE {_OVERDUE} LIMIT 1", seconds))


async def newly_overdue(db: Db, seconds: float) -> list[Note]:
    """Notes that have waited this long with nothing shown, marked so that each is returned once."""
    records = await db.fetch(
        f"""UPDATE notes SET shown_waiting = true WHERE id IN (
            SELECT id FROM notes WHERE {_OVERDUE} ORDER BY id LIMIT 20 FOR UPDATE SKIP LOCKED)
        RETURNING *""",
        seconds,
    )
    return [Note(**record) for record in records]


async def erase(db: Db, note_ids: Sequence[int]) -> None:
    await db.execute(
        """UPDATE notes SET state = 'erased', url = NULL, progress = NULL, reason = NULL, details = '{}'
        WHERE id = ANY($1)""",
        note_ids,
    )
    # A statement of its own, so that it sees a transcript committed while the update waited for its lock.
    await db.execute("DELETE FROM transcripts WHERE note_id = ANY($1)", note_ids)


async def ids_of_member(db: Db, user_id: int) -> list[int]:
    records = await db.fetch(
        "SELECT id FROM notes WHERE sender_id = $1 OR (speaker_id = $1 AND speaker_id <> sender_id)", user_id
    )
    return [record[0] for record in records]


async def recent_direct_channels(db: Db, limit: int) -> list[int]:
    records = await db.fetch(
        """SELECT channel_id FROM notes WHERE guild_id IS NULL AND queued_at > now() - interval '30 days'
        AND (details -> 'place' ->> 'joined')::boolean GROUP BY channel_id ORDER BY max(id) DESC LIMIT $1""",
        limit,
    )
    return [record[0] for record in records]


async def forget_expired_links(db: Db) -> None:
    """By then Discord has stopped serving them."""
    await db.execute("UPDATE notes SET url = NULL WHERE url IS NOT NULL AND queued_at < now() - interval '1 day'")


async def delete(db: Db, note_id: int) -> None:
    await db.execute("DELETE FROM notes WHERE id = $1", note_id)
