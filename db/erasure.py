"""Everything stored about a channel, a server or a member: to hand over, or to delete."""

from db.access import Db, Json, Transaction

_OWNED = ("personas", "samples", "consents", "connections")


async def erase_channel(db: Transaction, channel_id: int) -> None:
    """Its threads go with it, and Discord sends no event for each of them."""
    threads = await db.fetch(
        """SELECT channel_id FROM transcripts WHERE words @@ ('''@' || $1::bigint || '''')::tsquery
        UNION SELECT channel_id FROM deliveries WHERE parent_id = $1 AND state <> 'settled'""",
        channel_id,
    )
    channel_ids = [channel_id, *(record[0] for record in threads)]
    for table in ("notes", "turns", "channels", "appearances", "voice_failures", "webhooks"):
        await db.execute(f"DELETE FROM {table} WHERE channel_id = ANY($1)", channel_ids)
    # A voice message that is still owed stays, so that its requester hears why it never arrived.
    await db.execute(
        "DELETE FROM generations WHERE channel_id = ANY($1) AND state NOT IN ('waiting', 'posting')",
        channel_ids,
    )
    await db.execute("DELETE FROM deliveries WHERE channel_id = ANY($1) AND generation_id IS NULL", channel_ids)


async def erase_server(db: Transaction, guild_id: int) -> None:
    for table in (
        "notes",
        "turns",
        "generations",
        "deliveries",
        "attempts",
        "usage_days",
        "webhooks",
        "channels",
    ):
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
    "notes": """SELECT guild_id::text, channel_id::text, message_id::text, state, queued_at
        FROM notes WHERE sender_id = $1 ORDER BY id""",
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
