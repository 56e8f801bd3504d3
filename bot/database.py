"""Opens the database that the settings name, and puts its faults into words for the operator."""

import errno
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

import asyncpg

from bot.errors import SetupError
from bot.settings import Settings
from db.embedded import embedded_database
from db.errors import DatabaseSetupError
from db.migrate import migrate
from db.pool import POOL_SIZE, Pool, normalise_url, open_pool


@contextmanager
def setup_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except DatabaseSetupError as error:
        raise SetupError(str(error)) from None
    except asyncpg.DiskFullError:
        raise SetupError("The database's disk is full. Free some space on it.") from None
    except asyncpg.InsufficientPrivilegeError:
        raise SetupError(
            "The user in DATABASE_URL may not create or change Earshot's tables. "
            "Make it the owner: ALTER DATABASE name OWNER TO user."
        ) from None
    except (asyncpg.PostgresConnectionError, asyncpg.OperatorInterventionError, ConnectionError):
        raise SetupError("The connection to the database was lost. Check that it is running.") from None
    except asyncpg.PostgresError as error:
        raise SetupError(
            f"The database could not be prepared: {error.args[0]}. Earshot needs a writable database of its own."
        ) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise SetupError(
                f"The disk holding {settings.data_dir} is full. "
                "Free some space, or set EARSHOT_DATA_DIR to a folder on another disk."
            ) from None
        raise SetupError(
            f"Earshot cannot use {error.filename or settings.data_dir}: {error.strerror}. Run it as the user "
            "who owns the data folder, or set EARSHOT_DATA_DIR to a folder that this user can write to."
        ) from None


@asynccontextmanager
async def open_database(settings: Settings, size: int = POOL_SIZE) -> AsyncIterator[tuple[Pool, str]]:
    """Yield a pool on the migrated database, and its address."""
    async with AsyncExitStack() as stack:
        if settings.database_url:
            dsn = normalise_url(settings.database_url.get_secret_value())
        else:
            dsn = await stack.enter_async_context(embedded_database(settings.data_dir))
        pool = await stack.enter_async_context(open_pool(dsn, size))
        async with pool.acquire() as connection:
            await migrate(connection)
        yield pool, dsn
