"""The stored text of notes and generated messages, and finding it again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from db.access import Db, Json, row_as

RECENT_WINDOW = 4000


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


_COLUMNS = list(StoredText.__dataclass_fields__)
_SELECTED = ", ".join(_COLUMNS)


async def _where(db: Db, condition: str, *values: object) -> list[StoredText]:
    records = await db.fetch(f"SELECT {_SELECTED} FROM transcripts WHERE {condition}", *values)
    return [StoredText(**record) for record in records]


async def save(db: Db, text: StoredText, words: Sequence[str]) -> None:
    places = ", ".join(f"${number}" for number in range(2, len(_COLUMNS) + 2))
    replaced = ", ".join(f"{name} = excluded.{name}" for name in [*_COLUMNS, "words"])
    await db.execute(
        f"""INSERT INTO transcripts (words, {", ".join(_COLUMNS)}) VALUES (array_to_tsvector($1), {places})
        ON CONFLICT ({"note_id" if text.note_id else "generation_id"}) DO UPDATE SET {replaced}""",
        [*words, f"@{text.parent_id or text.channel_id}"],
        *(getattr(text, name) for name in _COLUMNS),
    )


async def of_note(db: Db, note_id: int) -> StoredText | None:
    return row_as(StoredText, await db.fetchrow(f"SELECT {_SELECTED} FROM transcripts WHERE note_id = $1", note_id))


async def of_messages(db: Db, channel_id: int, message_ids: Sequence[int]) -> list[StoredText]:
    return await _where(db, "channel_id = $1 AND message_id = ANY($2) ORDER BY note_id", channel_id, message_ids)


async def of_member(db: Db, user_id: int) -> list[StoredText]:
    return await _where(db, "user_id = $1 ORDER BY message_id", user_id)


async def delete_of_message(db: Db, channel_id: int, message_id: int) -> None:
    await db.execute("DELETE FROM transcripts WHERE channel_id = $1 AND message_id = $2", channel_id, message_id)


async def recent_in_channel(db: Db, channel_id: int, before: int, limit: int) -> list[StoredText]:
    return await _where(
        db, "channel_id = $1 AND message_id < $2 ORDER BY message_id DESC LIMIT $3", channel_id, before, limit
    )


async def recent_in_server(
    db: Db, guild_id: int, channel_ids: Sequence[int], before: int, limit: int
) -> list[StoredText]:
    return await _where(
        db,
        """guild_id = $1 AND coalesce(parent_id, channel_id) = ANY($2) AND message_id < $3
        ORDER BY message_id DESC LIMIT $4""",
        *(guild_id, channel_ids, before, limit),
    )


async def search(
    db: Db, guild_id: int | None, channel_ids: Sequence[int], words: Sequence[str], before: int, limit: int
) -> list[StoredText]:
    """The newest texts with all of `words` in these channels and their threads.

    The plan is not left to the planner, which cannot tell a common word from a rare one here. A common word
    fills the page from the newest rows; only a word that does not goes to the index, where it is cheap.
    """
    if not channel_ids:
        return []
    wanted = " & ".join(f"'{word}'" for word in words)  # words are letters and digits only
    if guild_id is not None:
        newest = await db.fetch(
            f"""SELECT {_SELECTED} FROM (
                SELECT * FROM transcripts WHERE guild_id = $1 AND message_id < $4
                ORDER BY message_id DESC LIMIT {RECENT_WINDOW}
            ) newest WHERE coalesce(parent_id, channel_id) = ANY($2) AND words @@ $3::text::tsquery LIMIT $5""",
            *(guild_id, channel_ids, wanted, before, limit),
        )
        if len(newest) == limit:
            return [StoredText(**record) for record in newest]
    places = " | ".join(f"'@{channel_id}'" for channel_id in channel_ids)
    return await _where(
        db,
        """id = ANY(ARRAY(
            WITH found AS MATERIALIZED (SELECT id, message_id FROM transcripts WHERE words @@ $1::text::tsquery)
            SELECT id FROM found WHERE message_id < $2 ORDER BY message_id DESC LIMIT $3
        )) ORDER BY message_id DESC""",
        *(f"{wanted} & ({places})", before, limit),
    )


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
