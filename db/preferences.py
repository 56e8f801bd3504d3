"""What servers, channels and members have chosen. Each is one JSON object whose shape the bot owns."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from db.access import Db, Json


@dataclass(frozen=True)
class Chosen:
    server: Json | None
    automod: list[Json] | None
    member: Json | None
    channels: Json | None  # by channel id
    slots: list[Json] | None
    entitled: bool


async def load(db: Db, guild_id: int | None, user_id: int, channel_ids: Sequence[int], skus: Sequence[int]) -> Chosen:
    """Everything that bears on one member in one place. Never cached, so a change holds at once everywhere."""
    record = await db.fetchrow(
        """SELECT preferences AS server, automod,
            (SELECT preferences FROM members WHERE user_id = $2) AS member,
            (SELECT jsonb_object_agg(channel_id, preferences) FROM channels WHERE channel_id = ANY($3)) AS channels,
            (SELECT jsonb_agg(jsonb_build_object(
                'owner_id', slots.owner_id, 'slot', slot, 'model', model, 'connection_id', id, 'provider', provider,
                'url', url, 'key', encode(key_encrypted, 'hex'), 'added_by', added_by))
                FROM slots JOIN connections ON id = connection_id WHERE slots.owner_id IN ($1, $2)) AS slots,
            EXISTS (SELECT FROM entitlements WHERE owner_id IN ($1, $2) AND sku_id = ANY($4)
                AND tstzrange(starts_at, ends_at) @> now()) AS entitled
        FROM (VALUES (true)) always LEFT JOIN servers ON guild_id = $1""",
        *(guild_id, user_id, channel_ids, skus),
    )
    assert record is not None
    return Chosen(**record)


def _merged(table: str, parameter: str) -> str:
    """A null in the change clears that choice."""
    return f"preferences = jsonb_strip_nulls({table}.preferences || {parameter})"


async def change_server(db: Db, guild_id: int, change: Json) -> None:
    await db.execute(
        f"""INSERT INTO servers (guild_id, preferences) VALUES ($1, jsonb_strip_nulls($2))
        ON CONFLICT (guild_id) DO UPDATE SET {_merged("servers", "$2")}""",
        *(guild_id, change),
    )


async def change_channel(db: Db, guild_id: int, channel_id: int, change: Json) -> None:
    await db.execute(
        f"""INSERT INTO channels (guild_id, channel_id, preferences) VALUES ($1, $2, jsonb_strip_nulls($3))
        ON CONFLICT (channel_id) DO UPDATE SET {_merged("channels", "$3")}""",
        *(guild_id, channel_id, change),
    )


async def change_member(db: Db, user_id: int, change: Json) -> None:
    await db.execute(
        f"""INSERT INTO members (user_id, preferences) VALUES ($1, jsonb_strip_nulls($2))
        ON CONFLICT (user_id) DO UPDATE SET {_merged("members", "$2")}""",
        *(user_id, change),
    )


async def of_members(db: Db, user_ids: Sequence[int]) -> dict[int, Json]:
    records = await db.fetch("SELECT user_id, preferences FROM members WHERE user_id = ANY($1)", user_ids)
    return {record[0]: record[1] for record in records}


async def of_channels(db: Db, guild_id: int) -> dict[int, Json]:
    records = await db.fetch(
        "SELECT channel_id, preferences FROM channels WHERE guild_id = $1 AND preferences <> '{}' ORDER BY 1",
        guild_id,
    )
    return {record[0]: record[1] for record in records}


async def persona_channels(db: Db) -> set[int]:
    return {record[0] for record in await db.fetch("SELECT channel_id FROM channels WHERE preferences ? 'persona_id'")}


async def set_automod(db: Db, guild_id: int, rules: list[Json]) -> None:
    await db.execute(
        """INSERT INTO servers (guild_id, automod) VALUES ($1, $2)
        ON CONFLICT (guild_id) DO UPDATE SET automod = $2 WHERE servers.automod <> $2""",
        *(guild_id, rules),
    )


async def grant_entitlement(
    db: Db, entitlement_id: int, owner_id: int, sku_id: int, starts_at: datetime | None, ends_at: datetime | None
) -> None:
    await db.execute(
        """INSERT INTO entitlements VALUES ($1, $2, $3, CASE WHEN $4::timestamptz < $5 OR $5 IS NULL THEN $4 END, $5)
        ON CONFLICT (id) DO UPDATE SET starts_at = excluded.starts_at, ends_at = $5""",
        *(entitlement_id, owner_id, sku_id, starts_at, ends_at),
    )


async def revoke_entitlement(db: Db, entitlement_id: int) -> None:
    await db.execute("DELETE FROM entitlements WHERE id = $1", entitlement_id)


async def keep_only_entitlements(db: Db, entitlement_ids: Sequence[int]) -> None:
    await db.execute("DELETE FROM entitlements WHERE id <> ALL($1)", entitlement_ids)
