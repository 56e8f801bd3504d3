import asyncio
import errno
import socket

import asyncpg
import pytest
from pydantic import SecretStr

from bot.database import setup_errors
from bot.errors import SetupError
from bot.storage import open_storage
from db.pool import normalise_url


async def refusal(settings, url=None):
    if url:
        settings.database_url = SecretStr(url)
    with pytest.raises(SetupError) as caught:
        async with open_storage(settings):
            pass
    assert "hunter2" not in str(caught.value)
    return str(caught.value)


async def test_json_goes_in_and_out_as_python_objects(storage):
    assert await storage.pool.fetchval("SELECT $1::jsonb -> 'a'", {"a": [1, "é"]}) == [1, "é"]


async def test_the_pool_works_again_after_a_restart(storage, postgres):
    await asyncio.gather(*(storage.pool.execute("SELECT pg_sleep(0.01)") for _ in range(4)))
    await asyncio.to_thread(postgres.cluster.stop)
    with pytest.raises(OSError):
        await storage.pool.fetchval("SELECT 1")
    await asyncio.to_thread(postgres.revive)
    results = await asyncio.gather(*(storage.pool.fetchval("SELECT '[1]'::jsonb") for _ in range(4)))
    assert results == [[1]] * 4


async def test_errors_of_the_caller_pass_through_unchanged(settings):
    with pytest.raises(PermissionError):
        async with open_storage(settings):
            raise PermissionError


@pytest.mark.parametrize(
    ("pasted", "clean"),
    [
        ("postgres://u:p@h/d", "postgresql://u:p@h/d"),
        (' "PostgreSQL+asyncpg://u:p@h:5433/d/" ', "postgresql://u:p@h:5433/d"),
        ("postgres://u:p@s/s#?:@h/d", "postgresql://u:p%40s%2Fs%23%3F%3A@h/d"),
        ("postgres://u:p%40s@h/d", "postgresql://u:p%40s@h/d"),
        ("postgres://u@h/d?sslmode=require&channel_binding=require", "postgresql://u@h/d?sslmode=require"),
        ("postgres://h/d?ssl=true&schema=public", "postgresql://h/d?sslmode=require"),
        ("postgresql:///d?host=/run/postgresql", "postgresql:///d?host=%2Frun%2Fpostgresql"),
        ("postgresql://u:@/d?host=/home/a@b/pg", "postgresql://u:@/d?host=%2Fhome%2Fa%40b%2Fpg"),
    ],
)
def test_addresses_as_people_paste_them(pasted, clean):
    assert normalise_url(pasted) == clean


@pytest.mark.parametrize("url", ["mysql://u:hunter2@h/d", "hunter2", "postgres://u:hunter2/d"])
async def test_a_malformed_address(settings, url):
    assert "not a PostgreSQL address" in await refusal(settings, url)


async def test_an_unreachable_database(settings):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        assert f"cannot be reached at {place}" in await refusal(settings, f"postgres://u:hunter2@{place}/d")


async def test_a_wrong_password(settings, storage, postgres):
    rules = postgres.cluster.path / "pg_hba.conf"
    rules.write_text("local all guarded scram-sha-256\n" + rules.read_text())
    await storage.pool.execute("CREATE USER guarded PASSWORD 'p@ss/#'; SELECT pg_reload_conf()")
    await asyncio.to_thread(lambda: (postgres.cluster.stop(), postgres.revive()))
    url = storage.dsn.replace("earshot@", "guarded:{}@", 1)
    assert "refused the login" in await refusal(settings, url.format("hunter2"))
    assert "Make it the owner" in await refusal(settings, url.format("p@ss/#"))


async def test_a_missing_database(settings, postgres):
    assert "does not exist" in await refusal(settings, postgres.url("absent"))


async def test_a_database_that_is_not_utf8(settings, create_database):
    url = create_database("TEMPLATE template0 ENCODING 'LATIN1' LOCALE_PROVIDER libc LOCALE 'C'")
    assert "LATIN1" in await refusal(settings, url)


async def test_a_newer_schema(settings, storage):
    await storage.pool.execute("INSERT INTO earshot_migrations (name) VALUES ('9999_future')")
    assert "schema is newer" in await refusal(settings)


@pytest.mark.parametrize("embedded", [True, False])
async def test_a_data_folder_that_cannot_be_made(settings, embedded):
    settings.data_dir.touch()
    if embedded:
        settings.database_url = None
    assert "EARSHOT_DATA_DIR" in await refusal(settings)


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), asyncpg.DiskFullError("no space")])
def test_a_full_disk(settings, error):
    with pytest.raises(SetupError, match=r"is full\. Free some space"), setup_errors(settings):
        raise error
