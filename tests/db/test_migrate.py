import asyncio

import asyncpg
import pytest

from db.errors import DatabaseSetupError
from db.migrate import MIGRATIONS, migrate
from db.pool import open_pool


@pytest.fixture
async def pool(create_database):
    async with open_pool(create_database()) as pool:
        yield pool


async def run(pool, folder=MIGRATIONS):
    async with pool.acquire() as connection:
        await migrate(connection, folder)


async def applied(pool):
    return await pool.fetchval("SELECT array_agg(name ORDER BY name) FROM earshot_migrations")


def test_migrations_are_numbered_without_gaps_or_repeats():
    numbers = sorted(file.name[:5] for file in MIGRATIONS.iterdir())
    assert numbers == [f"{number:04}_" for number in range(1, len(numbers) + 1)]


async def test_several_starting_together_apply_each_migration_once(pool):
    await asyncio.gather(*(run(pool) for _ in range(6)))
    assert await applied(pool) == sorted(file.stem for file in MIGRATIONS.iterdir())


async def test_a_failed_migration_leaves_nothing_and_is_tried_again(pool, tmp_path):
    (tmp_path / "0001_a.sql").write_text("CREATE TABLE a (n int); INSERT INTO a VALUES (1)")
    (tmp_path / "0002_b.sql").write_text("INSERT INTO a VALUES (2); SELECT 1 / 0")
    with pytest.raises(asyncpg.DivisionByZeroError):
        await run(pool, tmp_path)
    assert await applied(pool) == ["0001_a"]
    (tmp_path / "0002_b.sql").write_text("INSERT INTO a VALUES (2)")
    await run(pool, tmp_path)
    assert await pool.fetchval("SELECT array_agg(n ORDER BY n) FROM a") == [1, 2]


async def test_a_newer_schema_is_refused_by_name(pool):
    await run(pool)
    await pool.execute("INSERT INTO earshot_migrations (name) VALUES ('9999_future')")
    with pytest.raises(DatabaseSetupError, match=r"schema is newer.*9999_future.*Upgrade"):
        await run(pool)
