"""Everything stored about a channel, a server or a member: to hand over, or to delete."""

from db.access import Db, Json, Transaction

_OWNED = ("personas", "samples", "consents", "connections")


async def posted_as(db: Db, message_ids: list[int]) -> list[tuple[int, int | None]]:
    """The deliveries that these messages begin, each with its generation if it is a voice message.

    Those that the bot is itself replacing or deleting are left out.
    """
    records = await db.fetch(
        """SELECT id, generation_id FROM posts JOIN deliveries ON id = delivery_id WHERE message_id = ANY($1)
        AND position = 0 AND kind IN ('transcript', 'voice') AND body IS NULL AND NOT withdrawn""",
        message_ids,
    )
    return [(record[0], record[1]) for record in records]


async def latest_notes(db: Db, guild_ids: list[int], hours: float, limit: int) -> list[tuple[int, int, int]]:
    """Server, channel and message, newest first. Server 0 is the bot's direct messages."""
    records = await db.fetch(
        """SELECT coalesce(guild_id, 0), channel_id, message_id
        FROM (SELECT * FROM notes ORDER BY id DESC LIMIT 10000) latest
        WHERE coalesce(guild_id, 0) = ANY($1) AND (details -> 'place' ->> 'joined')::boolean
        AND queued_at > now() - $2::float * interval '1 hour' GROUP BY 1, 2, 3 ORDER BY max(id) DESC LIMIT $3""",
        *(guild_ids, hours, limit),
    )
    return [(record[0], record[1], record[2]) for record in records]


async def erase_channel(db: Transaction, guild_id: int, channel_id: int) -> None:
    """Its threads go with it, and Discord sends no event for each of them."""
    threads = await db.fetch(
        """SELECT channel_id FROM deliveries WHERE parent_id = $1 UNION SELECT channel_id FROM notes
        WHERE details -> 'place' ->> 'parent_id' IS NOT NULL AND (details -> 'place' ->> 'parent_id')::bigint = $1""",
        channel_id,
    )
    channel_ids = [channel_id, *(record[0] for record in threads)]
    await db.execute(
        "DELETE FROM deliveries WHERE note_id IN (SELECT id FROM notes WHERE channel_id = ANY($1))", channel_ids
    )
    for table in ("notes", "turns", "channels", "appearances", "voice_failures", "webhooks"):
        await db.execute(f"DELETE FROM {table} WHERE channel_id = ANY($1)", channel_ids)
    # A voice message that is still owed stays, so that its requester hears why it never arrived.
    await db.execute(
        "DELETE FROM generations WHERE channel_id = ANY($1) AND state NOT IN ('waiting', 'posting')", channel_ids
    )
    await db.execute("DELETE FROM deliveries WHERE channel_id = ANY($1) AND generation_id IS NULL", channel_ids)
    await db.execute(
        """UPDATE servers SET preferences = preferences - 'log_channel_id'
        WHERE guild_id = $1 AND (preferences ->> 'log_channel_id')::bigint = $2""",
        *(guild_id, channel_id),
    )


async def erase_server(db: Transaction, guild_id: int) -> None:
    for table in ("deliveries", "notes", "turns", "generations", "attempts", "usage_days", "webhooks", "channels"):
        await db.execute(f"DELETE FROM {table} WHERE guild_id = $1", guild_id)
    for table in _OWNED:
        await db.execute(f"DELETE FROM {table} WHERE owner_id = $1", guild_id)
    await db.execute("DELETE FROM budget_use WHERE account_id = $1", guild_id)
    await db.execute("DELETE FROM cursors WHERE guild_id = $1", guild_id)
    await db.execute("DELETE FROM servers WHERE guild_id = $1", guild_id)


async def erase_member(db: Transaction, user_id: int) -> None:
    """The privacy choice and this month's budget use stay: erasing must not undo an opt-out or refill a budget."""
    for table in _OWNED:
        await db.execute(f"DELETE FROM {table} WHERE owner_id = $1", user_id)
    await db.execute("DELETE FROM channels WHERE guild_id = $1", user_id)
    await db.execute("DELETE FROM consents WHERE user_id = $1", user_id)
    await db.execute("DELETE FROM attempts WHERE user_id = $1", user_id)
    await db.execute("UPDATE turns SET details = NULL WHERE user_id = $1", user_id)
    await db.execute("UPDATE connections SET added_by = NULL WHERE added_by = $1", user_id)
    await db.execute("DELETE FROM deliveries WHERE user_id = $1 AND kind IN ('view', 'receipt', 'notice')", user_id)
    await db.execute(
        """UPDATE members SET preferences = jsonb_strip_nulls(jsonb_build_object('privacy', preferences -> 'privacy'))
        WHERE user_id = $1""",
        user_id,
    )


_EXPORTED = {
    "preferences": "SELECT preferences FROM members WHERE user_id = $1",
    "transcripts": """SELECT guild_id::text, channel_id::text, message_id::text, generation_id IS NOT NULL AS generated,
        forwarded, paragraphs, tidied, language, edited, created_at FROM transcripts WHERE user_id = $1 ORDER BY id""",
    "notes": """SELECT guild_id::text, channel_id::text, message_id::text, state, queued_at,
        details -> 'sender' ->> 'name' AS sender_name, details ->> 'label' AS file_name, details -> 'seconds' AS seconds
        FROM notes WHERE sender_id = $1 ORDER BY id""",
    "voice_messages": """SELECT guild_id::text, channel_id::text, state, request ->> 'script' AS script,
        request ->> 'description' AS description, request ->> 'direction' AS direction, created_at
        FROM generations WHERE user_id = $1 ORDER BY id""",
    "conversation": """SELECT guild_id::text, channel_id::text, message_id::text, details ->> 'text' AS text, created_at
        FROM turns WHERE user_id = $1 ORDER BY id""",
    "providers": """SELECT provider, url,
        (SELECT jsonb_object_agg(slot, model) FROM slots WHERE connection_id = id) AS slots
        FROM connections WHERE owner_id = $1""",
    "personas": "SELECT name, description, stock_voice, first_source, prompt FROM personas WHERE owner_id = $1",
    "samples": "SELECT id, name, duration, transcript, created_at FROM samples WHERE supplier_id = $1",
    "consents": "SELECT sample_id, audio_sha256, given_at, withdrawn_at FROM consents WHERE user_id = $1",
    "attempts": """SELECT slot, scope, provider, model, outcome, seconds, characters, cost_usd, started_at
        FROM attempts WHERE user_id = $1 ORDER BY id""",
    "budget_use": "SELECT account_id::text, scope, month, seconds, characters FROM budget_use WHERE user_id = $1",
}


async def export_member(db: Db, user_id: int) -> Json:
    """Each part as JSON text, made by the database so that a large export does not hold up the bot."""
    return {
        name: await db.fetchval(f"SELECT jsonb_pretty(coalesce(jsonb_agg(part), '[]')) FROM ({query}) part", user_id)
        for name, query in _EXPORTED.items()
    }


async def pictures_of_member(db: Db, user_id: int) -> dict[int, bytes]:
    """Those of their own personas, by id."""
    records = await db.fetch(
        "SELECT sprites.id, png FROM sprites JOIN personas ON personas.id = persona_id WHERE owner_id = $1", user_id
    )
    return {record[0]: record[1] for record in records}
