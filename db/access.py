"""The handles that queries take, and riding out a database restart."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeAlias, TypeVar

import asyncpg

from db.pool import Connection, Pool

Transaction: TypeAlias = Connection
Db: TypeAlias = Pool | Connection
Json: TypeAlias = dict[str, Any]

T = TypeVar("T")

UNREACHABLE = (
    ConnectionError,
    FileNotFoundError,  # the embedded server's socket
    TimeoutError,
    socket.gaierror,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
)


@asynccontextmanager
async def transaction(pool: Pool) -> AsyncIterator[Transaction]:
    async with pool.acquire() as connection, connection.transaction():
        yield connection


async def until_stored(write: Callable[[], Awaitable[T]], *, patience: float = 600) -> T:
    """Repeat an idempotent write while the database is away, for results that would be costly to lose."""
    deadline = asyncio.get_running_loop().time() + patience
    while True:
        try:
            return await write()
        except UNREACHABLE:
            if asyncio.get_running_loop().time() > deadline:
                raise
            await asyncio.sleep(0.25)


def row_as(shape: Callable[..., T], record: asyncpg.Record | None) -> T | None:
    return None if record is None else shape(**record)


def inserting(columns: Iterable[str], first: int = 1) -> str:
    """The `(a, b) VALUES ($1, $2)` of an INSERT. Column names come from our own code, never from users."""
    names = list(columns)
    return f"({', '.join(names)}) VALUES ({', '.join(f'${first + index}' for index in range(len(names)))})"


def assigning(columns: Iterable[str], first: int) -> str:
    """The `a = $2, b = $3` of an UPDATE."""
    return ", ".join(f"{name} = ${number}" for number, name in enumerate(columns, first))
