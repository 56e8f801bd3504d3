"""The connection pool, and plain words for why there is none."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import asyncpg

from db.errors import DatabaseSetupError

if TYPE_CHECKING:
    Pool: TypeAlias = asyncpg.Pool[asyncpg.Record]
    Connection: TypeAlias = asyncpg.Connection[asyncpg.Record] | asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
else:
    Pool, Connection = asyncpg.Pool, asyncpg.Connection

APPLICATION_NAME = "earshot"
POOL_SIZE = 10
_CONNECT_SECONDS = 10
_CLOSE_SECONDS = 5
# The login runs to the last @ before the options, so a password may hold unescaped punctuation.
_URL = re.compile(r"(?is)postgres(?:ql)?(?:\+\w+)?://(?:(?P<login>[^/:?]*(?::(?:(?!\?\w+=).)*)?)@)?(?P<rest>.*)")
_BAD_URL = "DATABASE_URL is not a PostgreSQL address. Write it as postgresql://USER:PASSWORD@HOST:5432/DATABASE."
# Hosts add these for other drivers. asyncpg would send them to the server, which refuses them.
_FOREIGN_OPTIONS = {"channel_binding", "connect_timeout", "pgbouncer", "schema"}


def normalise_url(url: str) -> str:
    """A pasted address as asyncpg wants it: no driver name, and the password's punctuation escaped."""
    match = _URL.fullmatch(url.strip().strip("\"'"))
    if match is None or "@" in match["rest"].partition("?")[0]:
        raise DatabaseSetupError(_BAD_URL)
    login = ":".join(quote(unquote(part), safe="") for part in (match["login"] or "").split(":", 1))
    place, _, query = match["rest"].partition("?")
    options = [
        ("sslmode", "require" if value == "true" else value) if name == "ssl" else (name, value)
        for name, value in parse_qsl(query)
        if name not in _FOREIGN_OPTIONS
    ]
    return f"postgresql://{login and login + '@'}{place.rstrip('/')}?{urlencode(options)}".removesuffix("?")


@asynccontextmanager
async def open_pool(dsn: str, size: int = POOL_SIZE) -> AsyncIterator[Pool]:
    pool = await _connect(dsn, size)
    try:
        encoding = await pool.fetchval("SHOW server_encoding")
        if encoding != "UTF8":
            raise DatabaseSetupError(
                f"The database's encoding is {encoding}, and Earshot needs UTF-8. Create one with "
                "CREATE DATABASE earshot ENCODING 'UTF8' TEMPLATE template0 and put it in DATABASE_URL."
            )
        yield pool
    finally:
        # close() waits for connections still in use, and terminates them when it is cancelled.
        await asyncio.gather(asyncio.wait_for(pool.close(), _CLOSE_SECONDS), return_exceptions=True)


async def _connect(dsn: str, size: int) -> Pool:
    try:
        return await asyncpg.create_pool(
            dsn,
            min_size=1,
            max_size=size,
            max_inactive_connection_lifetime=0,
            timeout=_CONNECT_SECONDS,
            init=_decode_json,
            reset=_keep_session,
            server_settings={"application_name": APPLICATION_NAME},
        )
    except ValueError:
        message = _BAD_URL
    except asyncpg.InvalidAuthorizationSpecificationError:
        message = "The database refused the login. Check the user name, password and sslmode in DATABASE_URL."
    except asyncpg.InvalidCatalogNameError:
        message = "The database named in DATABASE_URL does not exist. Create it, or correct the name."
    except asyncpg.PostgresError as error:
        message = f"The database refused the connection: {error.args[0]}. Check the server and DATABASE_URL."
    except (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError):
        place = urlsplit(dsn).netloc.rpartition("@")[2] or "its socket"
        message = (
            f"The database cannot be reached at {place}. Check that PostgreSQL is running and that "
            "DATABASE_URL is right, or unset DATABASE_URL to use the embedded database."
        )
    raise DatabaseSetupError(message)


async def _decode_json(connection: Connection) -> None:
    for name in ("json", "jsonb"):
        await connection.set_type_codec(name, encoder=json.dumps, decoder=json.loads, schema="pg_catalog")


async def _keep_session(connection: Connection) -> None:
    """Saves the round trip of asyncpg's reset query. An open transaction is still rolled back."""
