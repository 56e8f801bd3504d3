"""Everything Earshot keeps: the database and the key to its secrets."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from bot.database import open_database, setup_errors
from bot.secrets import Secrets, unlock
from bot.settings import Settings
from db.pool import Pool


@dataclass(frozen=True)
class Storage:
    pool: Pool
    dsn: str = field(repr=False)
    secrets: Secrets


@asynccontextmanager
async def open_storage(settings: Settings) -> AsyncIterator[Storage]:
    """Connect, migrate and check the key. Whatever prevents that is a SetupError."""
    async with AsyncExitStack() as stack:
        with setup_errors(settings):
            pool, dsn = await stack.enter_async_context(open_database(settings))
            async with pool.acquire() as connection:
                secrets = await unlock(connection, settings)
        yield Storage(pool, dsn, secrets)
