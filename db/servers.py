"""Which servers the bot is in, and how far their messages have been seen."""

from collections.abc import Sequence
from datetime import datetime

from db.access import Db

DIRECT_MESSAGES = 0


async def mark_joined(db: Db, guild_ids: Sequence[int]) -> None:
    await db.execute(
        """INSERT INTO servers (guild_id) SELECT unnest($1::bigint[])
        ON CONFLICT (guild_id) DO UPDATE SET left_at = NULL WHERE servers.left_at IS NOT NULL""",
        guild_ids,
    )


async def mark_left(db: Db, guild_id: int) -> None:
    await db.execute("UPDATE servers SET left_at = now() WHERE guild_id = $1 AND left_at IS NULL", guild_id)


async def mark_others_left(db: Db, guild_ids: Sequence[int], shard: int, shard_count: int) -> None:
    """Covers removals that happened while the bot was down."""
    await db.execute(
        """UPDATE servers SET left_at = now()
        WHERE left_at IS NULL AND (guild_id >> 22) % $3 = $2 AND guild_id NOT IN (SELECT unnest($1::bigint[]))""",
        *(guild_ids, shard, shard_count),
    )


async def departed(db: Db, days: float) -> list[int]:
    records = await db.fetch("SELECT guild_id FROM servers WHERE left_at < now() - $1::float * interval '1 day'", days)
    return [record[0] for record in records]


async def cursors(db: Db, guild_ids: Sequence[int]) -> dict[int, datetime]:
    records = await db.fetch("SELECT guild_id, seen_until FROM cursors WHERE guild_id = ANY($1)", guild_ids)
    return {record[0]: record[1] for record in records}


async def advance_cursors(db: Db, guild_ids: Sequence[int], seen_until: datetime) -> None:
    await db.execute(
        """INSERT INTO cursors SELECT unnest($1::bigint[]), $2
        ON CONFLICT (guild_id) DO UPDATE SET seen_until = $2 WHERE cursors.seen_until < $2""",
        *(guild_ids, seen_until),
    )
