"""Monthly spending on keys that are not the member's own, and daily totals for the usage view."""

from dataclasses import dataclass
from datetime import date
from uuid import UUID

from db.access import Db

EVERYONE = 0


@dataclass(frozen=True)
class Amount:
    seconds: float = 0
    characters: int = 0


@dataclass(frozen=True)
class Account:
    account_id: int
    scope: str
    month: date


@dataclass(frozen=True)
class Day:
    day: date
    scope: str
    calls: int
    priced_calls: int
    seconds: float
    characters: int
    cost_usd: float


async def spend(db: Db, account: Account, user_id: int, amount: Amount) -> Amount:
    """Add to the month's total and return it. The row stays locked until the transaction ends."""
    record = await db.fetchrow(
        """INSERT INTO budget_use AS used VALUES ($1, $2, $3, $4, greatest(0, $5::float), greatest(0, $6::bigint))
        ON CONFLICT (account_id, scope, month, user_id) DO UPDATE
        SET seconds = greatest(0, used.seconds + $5), characters = greatest(0, used.characters + $6)
        RETURNING seconds, characters""",
        *(account.account_id, account.scope, account.month, user_id, amount.seconds, amount.characters),
    )
    assert record is not None
    return Amount(**record)


async def asker_of(db: Db, claim: UUID) -> int | None:
    """Who asked for the work that is held by this claim."""
    user_id: int | None = await db.fetchval("SELECT user_id FROM work WHERE claim = $1", claim)
    return user_id


async def is_told(db: Db, keys: list[str]) -> bool:
    """Whether the ledger has a notice under one of these keys."""
    return bool(await db.fetchval("SELECT true FROM deliveries WHERE key = ANY($1) LIMIT 1", keys))


async def biggest_spenders(db: Db, account: Account, limit: int) -> dict[int, Amount]:
    """The account's total under `EVERYONE`, then its heaviest users."""
    records = await db.fetch(
        """SELECT user_id, seconds, characters FROM budget_use WHERE account_id = $1 AND scope = $2 AND month = $3
        AND (seconds > 0.001 OR characters > 0) ORDER BY user_id = 0 DESC, seconds + characters / 15.0 DESC LIMIT $4""",
        *(account.account_id, account.scope, account.month, limit + 1),
    )
    return {record[0]: Amount(record[1], record[2]) for record in records}


async def add_to_day(db: Db, guild_id: int, scope: str, amount: Amount, cost_usd: float | None) -> None:
    await db.execute(
        """INSERT INTO usage_days AS total VALUES (
            $1, (now() AT TIME ZONE 'UTC')::date, $2, 1, ($5::float IS NOT NULL)::int, $3, $4, coalesce($5, 0))
        ON CONFLICT (guild_id, day, scope) DO UPDATE SET calls = total.calls + 1,
            priced_calls = total.priced_calls + excluded.priced_calls, seconds = total.seconds + $3,
            characters = total.characters + $4, cost_usd = total.cost_usd + excluded.cost_usd""",
        *(guild_id, scope, amount.seconds, amount.characters, cost_usd),
    )


async def days(db: Db, guild_id: int, since: date) -> list[Day]:
    records = await db.fetch(
        """SELECT day, scope, calls, priced_calls, seconds, characters, cost_usd FROM usage_days
        WHERE guild_id = $1 AND day >= $2 ORDER BY day""",
        *(guild_id, since),
    )
    return [Day(**record) for record in records]


async def start_cooldown(db: Db, guild_id: int, user_id: int, seconds: int) -> float:
    """0 when the member may go ahead, otherwise the seconds left to wait."""
    started = await db.fetchval(
        """INSERT INTO cooldowns VALUES ($1, $2, now() + make_interval(secs => $3))
        ON CONFLICT (guild_id, user_id) DO UPDATE SET until = excluded.until WHERE cooldowns.until <= now()
        RETURNING true""",
        *(guild_id, user_id, seconds),
    )
    return 0 if started else max(0.1, await cooldown_left(db, guild_id, user_id))


async def cooldown_left(db: Db, guild_id: int, user_id: int) -> float:
    left = await db.fetchval(
        "SELECT extract(epoch FROM until - now())::float FROM cooldowns WHERE guild_id = $1 AND user_id = $2",
        *(guild_id, user_id),
    )
    return max(0.0, float(left or 0))


async def prune(db: Db) -> None:
    await db.execute("DELETE FROM cooldowns WHERE until < now()")
    await db.execute("DELETE FROM budget_use WHERE month < now() - interval '2 months'")
    await db.execute("DELETE FROM usage_days WHERE day < now() - interval '13 months'")
