import asyncio
import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import asyncpg
import hypothesis
import pytest

from bot.settings import Settings
from bot.storage import open_storage
from db.embedded import EmbeddedServer
from db.migrate import migrate

pytest_plugins = ["tests.standins.discord.fixtures", "tests.harness"]

hypothesis.settings.register_profile("earshot", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("earshot")


def pytest_configure():
    """The developer's own token, database and settings reach neither a test nor a process it starts."""
    for name in list(os.environ):
        ours = name.upper().startswith(("EARSHOT_", "DISCORD_TOKEN", "DATABASE_URL"))
        if ours and not name.startswith(("EARSHOT_MODEL_DIR", "EARSHOT_TEST_")):
            del os.environ[name]


def on_connection(url, action):
    """Run `action(connection)` from a plain fixture, leaving the test's event loop alone."""

    async def run():
        connection = await asyncpg.connect(url)
        try:
            await action(connection)
        finally:
            await connection.close()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, run()).result()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """One real server for the run. `postgres.cluster.stop()` then `postgres.revive()` restarts it."""
    server = EmbeddedServer(tmp_path_factory.mktemp("postgres"))
    try:
        server.join()
        yield server
    finally:
        server.leave()


@pytest.fixture(scope="session")
def migrated_template(postgres):
    on_connection(postgres.url(), lambda connection: connection.execute("CREATE DATABASE migrated"))
    on_connection(postgres.url("migrated"), migrate)
    return "migrated"


@pytest.fixture
def create_database(postgres):
    """`create_database(options)` returns the address of a new database, dropped after the test."""
    names = []

    def execute(statement):
        on_connection(postgres.url(), lambda connection: connection.execute(statement))

    def create(options=""):
        names.append(f"test_{uuid.uuid4().hex}")
        execute(f"CREATE DATABASE {names[-1]} {options}")
        return postgres.url(names[-1])

    yield create
    postgres.revive()
    for name in names:
        execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def database_url(create_database, migrated_template):
    return create_database(f"TEMPLATE {migrated_template}")


@pytest.fixture
def settings(database_url, tmp_path):
    return Settings(_env_file=None, data_dir=tmp_path / "data", database_url=database_url, health_port=0)


@pytest.fixture
async def storage(settings):
    async with open_storage(settings) as storage:
        yield storage


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("EARSHOT_TEST_SHARED")
    if not folder:
        pytest.skip("EARSHOT_TEST_SHARED is not set")
    return Path(folder).absolute()
