"""The ledger's posts: one message each, and what is known of the attempts to create it."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from db import work
from db.access import Db, Json, row_as


@dataclass(frozen=True)
class Post:
    delivery_id: int
    position: int
    body: Json | None = field(repr=False)
    file: bytes | None = field(repr=False)
    withdrawn: bool
    revision: int
    nonce: str
    attempts: int
    route: str | None
    webhook_id: int | None
    message_id: int | None
    sending_since: datetime | None
    sending_revision: int | None
    attempt_ends_at: datetime | None
    fingerprints: list[str]
    echo_id: int | None
    empty_scans: int


_THIS = "delivery_id = $1 AND position = $2"
_CERTAIN = """sending_since = NULL, sending_revision = NULL, attempt_ends_at = NULL, fingerprints = '{}',
    echo_id = NULL, empty_scans = 0"""


async def of_delivery(db: Db, delivery_id: int) -> list[Post]:
    records = await db.fetch("SELECT * FROM posts WHERE delivery_id = $1 ORDER BY position", delivery_id)
    return [Post(**record) for record in records]


async def begin_attempt(
    db: Db, post: Post, claim: UUID, *, route: str, webhook_id: int | None, fingerprint: str, timeout: float
) -> Post | None:
    """Commit that a request is about to leave. None: the post changed, or another worker has taken over."""
    record = await db.fetchrow(
        f"""UPDATE posts SET attempts = attempts + 1, route = $6, webhook_id = $7, empty_scans = 0,
            sending_since = coalesce(sending_since, now()), sending_revision = coalesce(sending_revision, revision),
            fingerprints = array_append(array_remove(fingerprints, $8), $8),
            attempt_ends_at = now() + make_interval(secs => $9)
        WHERE {_THIS} AND attempts = $3 AND revision = $4 AND message_id IS NULL AND {work.holds("$5")}
        RETURNING *""",
        *(post.delivery_id, post.position, post.attempts, post.revision, claim),
        *(route, webhook_id, fingerprint, timeout),
    )
    return row_as(Post, record)


async def mark_not_sent(db: Db, post: Post) -> None:
    await db.execute(
        f"UPDATE posts SET {_CERTAIN} WHERE {_THIS} AND attempts = $3 AND message_id IS NULL",
        *(post.delivery_id, post.position, post.attempts),
    )


async def mark_attempt_over(db: Db, post: Post) -> None:
    await db.execute(
        f"UPDATE posts SET attempt_ends_at = now() WHERE {_THIS} AND attempts = $3 AND sending_since IS NOT NULL",
        *(post.delivery_id, post.position, post.attempts),
    )


async def mark_scan_empty(db: Db, post: Post) -> None:
    await db.execute(
        f"""UPDATE posts SET empty_scans = empty_scans + 1, attempt_ends_at = now()
        WHERE {_THIS} AND attempts = $3 AND sending_since IS NOT NULL""",
        *(post.delivery_id, post.position, post.attempts),
    )


async def mark_shown(db: Db, post: Post, message_id: int | None, revision: int | None) -> None:
    """Record the message. The payload is released unless a newer revision is waiting for an edit."""
    await db.execute(
        f"""UPDATE posts SET message_id = $3, {_CERTAIN},
            body = CASE WHEN revision = $4 THEN NULL ELSE body END,
            file = CASE WHEN revision = $4 THEN NULL ELSE file END
        WHERE {_THIS}""",
        *(post.delivery_id, post.position, message_id, revision),
    )


async def mark_gone(db: Db, post: Post) -> None:
    """The withdrawn post's message is no more. If it was wanted again meanwhile, it starts afresh."""
    await db.execute(
        f"""WITH dropped AS (DELETE FROM posts WHERE {_THIS} AND withdrawn)
        UPDATE posts SET message_id = NULL, nonce = DEFAULT, {_CERTAIN} WHERE {_THIS} AND NOT withdrawn""",
        *(post.delivery_id, post.position),
    )


async def forget_doubts(db: Db, delivery_id: int) -> None:
    """A person has asked for a resend, so an unsettled attempt counts as not sent, unless its echo came."""
    await db.execute(f"UPDATE posts SET {_CERTAIN} WHERE delivery_id = $1 AND echo_id IS NULL", delivery_id)


async def release_payloads(db: Db, delivery_id: int) -> None:
    await db.execute("UPDATE posts SET body = NULL, file = NULL WHERE delivery_id = $1", delivery_id)


async def record_echo(db: Db, channel_id: int, message_id: int, nonce: str | None, fingerprint: str) -> list[int]:
    """Note that the gateway saw an unsettled post. Returns deliveries that had been given up as unconfirmed."""
    records = await db.fetch(
        """UPDATE posts SET echo_id = $2 FROM deliveries
        WHERE delivery_id = id AND sending_since IS NOT NULL AND echo_id IS NULL AND channel_id = $1
            AND (nonce = $3 OR ($3 IS NULL AND $4 = ANY(fingerprints)))
            AND NOT EXISTS (SELECT FROM posts known WHERE known.message_id = $2)
        RETURNING id, state""",
        *(channel_id, message_id, nonce, fingerprint),
    )
    return [record["id"] for record in records if record["state"] == "unconfirmed"]


async def accounted_for(db: Db, message_ids: list[int]) -> set[int]:
    records = await db.fetch("SELECT message_id FROM posts WHERE message_id = ANY($1)", message_ids)
    return {record[0] for record in records}
