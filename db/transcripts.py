"""The stored text of notes and generated messages, and finding it again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from db.access import Db, Json, row_as

RECENT_WINDOW = 4000
_FEW_CHANNELS = 10
_SAMPLE, _RARE_IN_SAMPLE = 1000, 15


@dataclass(frozen=True)
class StoredText:
    note_id: int | None
    generation_id: int | None
    guild_id: int | None
    channel_id: int
    parent_id: int | None
    message_id: int
    user_id: int
    paragraphs: list[Json] = field(repr=False)
    forwarded: bool = False
    tidied: str | None = field(default=None, repr=False)
    language: str | None = None
    uncertain: bool = False
    edited: bool = False

    @property
    def text(self) -> str:
        return "\n\n".join(paragraph["text"] for paragraph in self.paragraphs)


@dataclass(frozen=True)
class Reach:
    """Where a reader may look."""

    guild_id: int | None
    channel_ids: Sequence[int]  # each with its threads
    only_id: int | None = None  # narrows that to one channel or thread
    hidden_ids: Sequence[int] = ()  # threads, and members whose notes are left out


_COLUMNS = list(StoredText.__dataclass_fields__)
_SELECTED = ", ".join(_COLUMNS)


async def _where(db: Db, condition: str, *values: object) -> list[StoredText]:
    records = await db.fetch(f"SELECT {_SELECTED} FROM transcripts WHERE {condition}", *values)
    return [StoredText(**record) for record in records]


async def save(db: Db, text: StoredText, words: Sequence[str]) -> None:
    """Its channel and server are indexed as words too, so that a search never reads another server's rows."""
    places = ", ".join(f"${number}" for number in range(2, len(_COLUMNS) + 2))
    replaced = ", ".join(f"{name} = excluded.{name}" for name in [*_COLUMNS, "words"])
    await db.execute(
        f"""INSERT INTO transcripts (words, {", ".join(_COLUMNS)}) VALUES (array_to_tsvector($1), {places})
        ON CONFLICT ({"note_id" if text.note_id else "generation_id"}) DO UPDATE SET {replaced}""",
        [*words, *(f"@{each}" for each in (text.parent_id or text.channel_id, text.guild_id) if each)],
        *(getattr(text, name) for name in _COLUMNS),
    )


async def of_note(db: Db, note_id: int) -> StoredText | None:
    return row_as(StoredText, await db.fetchrow(f"SELECT {_SELECTED} FROM transcripts WHERE note_id = $1", note_id))


async def of_messages(db: Db, channel_id: int, message_ids: Sequence[int]) -> list[StoredText]:
    return await _where(db, "channel_id = $1 AND message_id = ANY($2) ORDER BY note_id", channel_id, message_ids)


async def delete_of_message(db: Db, channel_id: int, message_id: int) -> None:
    await db.execute("DELETE FROM transcripts WHERE channel_id = $1 AND message_id = $2", channel_id, message_id)


async def newest(db: Db, reach: Reach, words: Sequence[str], limit: int) -> list[StoredText]:
    """The newest texts that have all of `words`, which are letters and digits only.

    The plan is not left to the planner, which cannot tell a common word from a rare one here. A common word
    fills the page from the newest rows; only a word that does not goes to the index, where it is cheap.
    """
    if not reach.channel_ids:
        return []
    wanted = " & ".join(f"'{word}'" for word in words)
    area = "channel_id = $1" if reach.only_id else "guild_id = $1"
    readable = f"""{area} AND coalesce(parent_id, channel_id) = ANY($2)
        AND channel_id <> ALL($3) AND (note_id IS NULL OR user_id <> ALL($3))"""
    values = (reach.only_id or reach.guild_id, reach.channel_ids, reach.hidden_ids, limit)
    records = await db.fetch(
        f"""SELECT {_SELECTED} FROM (
            SELECT * FROM transcripts WHERE {area} ORDER BY message_id DESC LIMIT {RECENT_WINDOW}
        ) latest WHERE {readable} AND ($5 = '' OR words @@ nullif($5, '')::tsquery)
        ORDER BY message_id DESC LIMIT $4""",
        *(*values, wanted),
    )
    if len(records) == limit:
        return [StoredText(**record) for record in records]
    # The index pays for every channel named, at every match. For a rare word it is cheaper to name the server.
    by_server = len(reach.channel_ids) > _FEW_CHANNELS and words and await _is_rare(db, reach.guild_id, wanted)
    places = " | ".join(f"'@{each}'" for each in ([reach.guild_id] if by_server else reach.channel_ids))
    return await _where(
        db,
        f"""id = ANY(ARRAY(
            WITH found AS MATERIALIZED (
                SELECT id, note_id, guild_id, channel_id, parent_id, message_id, user_id FROM transcripts
                WHERE words @@ $5::text::tsquery)
            SELECT id FROM found WHERE {readable} ORDER BY message_id DESC LIMIT $4
        )) ORDER BY message_id DESC""",
        *(*values, f"{wanted} & ({places})" if words else places),
    )


async def _is_rare(db: Db, guild_id: int | None, wanted: str) -> bool:
    matches: int = await db.fetchval(
        f"""SELECT count(*) FROM (
            SELECT words FROM transcripts WHERE guild_id = $1 ORDER BY message_id DESC LIMIT {_SAMPLE}
        ) latest WHERE words @@ $2::text::tsquery""",
        *(guild_id, wanted),
    )
    return matches <= _RARE_IN_SAMPLE


async def expire(db: Db, default_days: int) -> None:
    """Delete text past its server's retention, unless a post or a turn still waits for it."""
    await db.execute(
        """DELETE FROM transcripts WHERE id IN (
            SELECT old.id FROM servers, LATERAL (
                SELECT id, note_id, message_id FROM transcripts WHERE guild_id = servers.guild_id
                AND created_at < now() - make_interval(days => coalesce((preferences ->> 'retention_days')::int, $1))
            ) old
            WHERE NOT EXISTS (SELECT FROM deliveries WHERE note_id = old.note_id AND state = 'owed')
            AND NOT EXISTS (SELECT FROM turns WHERE message_id = old.message_id AND details IS NOT NULL)
            UNION ALL
            SELECT id FROM transcripts WHERE guild_id IS NULL
            AND created_at < now() - make_interval(days => $1, mins => 2))""",
        default_days,
    )
