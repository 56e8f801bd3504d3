"""Brings the schema up to date from the numbered SQL files."""

import asyncio
from pathlib import Path

from db.errors import DatabaseSetupError
from db.pool import Connection

MIGRATIONS = Path(__file__).with_name("migrations")
_LOCK = int.from_bytes(b"earshotM")


def _read(folder: Path) -> dict[str, str]:
    return {file.stem: file.read_text(encoding="utf-8") for file in sorted(folder.glob("[0-9]*.sql"))}


async def migrate(connection: Connection, folder: Path = MIGRATIONS) -> None:
    """Apply each missing migration in its own transaction. Processes that start together take turns."""
    migrations = await asyncio.to_thread(_read, folder)
    while await _apply_next(connection, migrations):
        pass


async def _apply_next(connection: Connection, migrations: dict[str, str]) -> bool:
    async with connection.transaction(isolation="read_committed"):
        await connection.execute(
            f"""SELECT pg_advisory_xact_lock({_LOCK});
            CREATE TABLE IF NOT EXISTS earshot_migrations (
                name text PRIMARY KEY,
                applied_at timestamptz NOT NULL DEFAULT now()
            )"""
        )
        applied = {row["name"] for row in await connection.fetch("SELECT name FROM earshot_migrations")}
        if unknown := applied - migrations.keys():
            raise DatabaseSetupError(
                f"The database schema is newer than this Earshot: it has migration {max(unknown)}. "
                "Upgrade Earshot, or restore a backup made by this version."
            )
        name = min(migrations.keys() - applied, default=None)
        if name is None:
            return False
        await connection.execute(migrations[name])
        await connection.execute("INSERT INTO earshot_migrations (name) VALUES ($1)", name)
        return True
