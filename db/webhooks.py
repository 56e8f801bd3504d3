"""The one managed webhook of each channel."""

from dataclasses import dataclass
from uuid import UUID

from db import work
from db.access import Db, row_as

UNKNOWN_PICTURE = -1


@dataclass(frozen=True)
class Webhook:
    webhook_id: int | None
    token_encrypted: bytes | None
    sprite_id: int | None


_COLUMNS = "webhook_id, token_encrypted, sprite_id"


async def hold(db: Db, channel_id: int, guild_id: int | None, claim: UUID) -> Webhook | None:
    """Reserve the webhook until the claim ends, as it wears one picture at a time. None: someone else has it."""
    record = await db.fetchrow(
        f"""INSERT INTO webhooks (channel_id, guild_id, claim) VALUES ($1, $2, $3)
        ON CONFLICT (channel_id) DO UPDATE SET claim = $3
        WHERE webhooks.claim = $3 OR NOT {work.holds("webhooks.claim")} RETURNING {_COLUMNS}""",
        *(channel_id, guild_id, claim),
    )
    return row_as(Webhook, record)


async def by_id(db: Db, channel_id: int, webhook_id: int) -> Webhook | None:
    record = await db.fetchrow(
        f"SELECT {_COLUMNS} FROM webhooks WHERE channel_id = $1 AND webhook_id = $2", channel_id, webhook_id
    )
    return row_as(Webhook, record)


async def save(db: Db, channel_id: int, webhook: Webhook) -> None:
    await db.execute(
        "UPDATE webhooks SET webhook_id = $2, token_encrypted = $3, sprite_id = $4 WHERE channel_id = $1",
        *(channel_id, webhook.webhook_id, webhook.token_encrypted, webhook.sprite_id),
    )


async def forget(db: Db, channel_id: int, webhook_id: int) -> None:
    await db.execute(
        "UPDATE webhooks SET webhook_id = NULL, token_encrypted = NULL WHERE channel_id = $1 AND webhook_id = $2",
        *(channel_id, webhook_id),
    )
