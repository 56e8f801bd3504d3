"""Queries for recognising and changing the master key."""

from collections.abc import Callable
from typing import NamedTuple

from db.pool import APPLICATION_NAME, Connection


class KeyCheck(NamedTuple):
    salt: bytes
    proof: bytes


async def lock_check(connection: Connection) -> KeyCheck | None:
    """Read the check, and keep other processes from it until the transaction ends."""
    await connection.execute("LOCK TABLE key_check IN SHARE ROW EXCLUSIVE MODE")
    row = await connection.fetchrow("SELECT salt, proof FROM key_check")
    return None if row is None else KeyCheck(row["salt"], row["proof"])


async def save_check(connection: Connection, check: KeyCheck) -> None:
    await connection.execute(
        """INSERT INTO key_check (salt, proof) VALUES ($1, $2)
        ON CONFLICT (only_row) DO UPDATE SET salt = $1, proof = $2""",
        *check,
    )


async def others_connected(connection: Connection) -> bool:
    await connection.execute("SELECT pg_stat_clear_snapshot()")
    return bool(
        await connection.fetchval(
            """SELECT count(*) FROM pg_stat_activity
            WHERE datname = current_database() AND application_name = $1 AND pid <> pg_backend_pid()""",
            APPLICATION_NAME,
        )
    )


async def rewrite_encrypted(connection: Connection, rewrite: Callable[[bytes], bytes]) -> int:
    """Pass every value of every `*_encrypted` column through `rewrite`. Returns how many there were."""
    columns = await connection.fetch(
        r"""SELECT attrelid::regclass::text, quote_ident(attname)
        FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
        WHERE relkind = 'r'
            AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'key_check'::regclass)
            AND atttypid = 'bytea'::regtype AND attname LIKE '%\_encrypted' AND NOT attisdropped"""
    )
    count = 0
    for table, column in columns:
        rows = await connection.fetch(f"SELECT ctid, {column} FROM ONLY {table} WHERE {column} IS NOT NULL FOR UPDATE")
        await connection.executemany(
            f"UPDATE ONLY {table} SET {column} = $2 WHERE ctid = $1",
            [(place, rewrite(value)) for place, value in rows],
        )
        count += len(rows)
    return count
