"""The bookkeeping around each call to a target: health, budget, the record, and telling the key's owner."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from bot.messages.reasons import FAILURES
from bot.messages.wording import Refusal
from bot.policy.profile import Profile, load_profile
from bot.settings import Settings
from bot.speech.contracts import Usage
from bot.speech.errors import Failure, SpeechError
from bot.storage import Storage
from bot.targets import budget, notices
from bot.targets.budget import Budget, OverBudget
from bot.targets.target import Scope, Target
from db import attempts, budgets
from db.access import UNREACHABLE, Json, Transaction, transaction, until_stored
from db.budgets import Amount

_MAX_INTERRUPTIONS = 2


@dataclass
class Attempt:
    target: Target
    profile: Profile
    spender_id: int
    subject: str
    amount: Amount
    probing: bool = False
    is_trial: bool = False  # the first call after a rest
    id: int | None = None
    budget: Budget | None = None
    began: float = field(default_factory=time.monotonic)


class Books:
    """Keeps none. The command line uses this, since it needs no database."""

    async def refreshed(self, profile: Profile) -> Profile:
        return profile

    async def open(self, attempt: Attempt) -> None:
        """Raises `Refusal` when the target must be passed over."""

    async def withdrawn(self, attempt: Attempt) -> None:
        """No call was made after all."""

    async def interrupted(self, attempt: Attempt) -> None:
        """The call may have been billed, so its reservation stays."""

    async def succeeded(self, attempt: Attempt, usage: Usage, charge: Amount) -> None:
        pass

    async def failed(self, attempt: Attempt, error: SpeechError, *, blamed: bool) -> None:
        pass


class DatabaseBooks(Books):
    def __init__(self, storage: Storage, settings: Settings) -> None:
        self._pool = storage.pool
        self._secrets = storage.secrets
        self._settings = settings

    async def refreshed(self, profile: Profile) -> Profile:
        return await load_profile(self._pool, self._settings, profile.place, profile.user_id)

    async def open(self, attempt: Attempt) -> None:
        target = attempt.target
        if target.is_builtin:  # free, so it is recorded afterwards and costs a note no time now
            return
        if await attempts.count_interrupted(self._pool, attempt.subject) >= _MAX_INTERRUPTIONS:
            raise Refusal("two paid calls for this were cut off already")
        attempt.budget = budget.budget_for(self._settings, attempt.profile, target.scope, attempt.spender_id)
        try:
            async with transaction(self._pool) as db:
                if attempt.budget:
                    await budget.reserve(db, attempt.budget, attempt.amount)
                if not attempt.probing:
                    await self._require_rested(db, attempt)
                attempt.id = await attempts.add(db, _columns(attempt))
        except OverBudget as over:
            if target.scope is Scope.SERVER and over.is_total and not attempt.probing:
                async with transaction(self._pool) as db:
                    await notices.tell_of_budget(db, attempt.profile, target, over)
            raise

    async def _require_rested(self, db: Transaction, attempt: Attempt) -> None:
        """When a rest ends one call tries the target, so that only that one waits out a timeout."""
        key = attempt.target.key
        health = (await attempts.health(db, [key])).get(key)
        if health and health.failures >= attempts.FAILURES_BEFORE_REST:
            attempt.is_trial = await attempts.begin_trial(db, key, self._settings.hosted_timeout_seconds)
            if not attempt.is_trial:
                raise Refusal("it is resting, because {why}", why=FAILURES[Failure(health.last_failure)])

    async def withdrawn(self, attempt: Attempt) -> None:
        async def write() -> None:
            async with transaction(self._pool) as db:
                if attempt.id and await attempts.delete(db, attempt.id) and attempt.budget:
                    await budget.adjust(db, attempt.budget, attempt.amount, Amount())

        await until_stored(write)

    async def interrupted(self, attempt: Attempt) -> None:
        if attempt.id:
            outcome = {"outcome": "interrupted", "elapsed": time.monotonic() - attempt.began}
            with suppress(*UNREACHABLE):  # a shutdown must not wait, and the next attempt marks it too
                await asyncio.wait_for(attempts.finish(self._pool, attempt.id, outcome), 1)

    async def succeeded(self, attempt: Attempt, usage: Usage, charge: Amount) -> None:
        async def write() -> None:
            outcome = {"outcome": "ok", "tokens": usage.tokens, "cost_usd": usage.cost_usd}
            async with transaction(self._pool) as db:
                if not await self._close(db, attempt, charge, outcome):
                    return
                if guild_id := attempt.profile.place.server_id:
                    await budgets.add_to_day(db, guild_id, attempt.target.scope, charge, usage.cost_usd)
                if not attempt.target.is_builtin:
                    await attempts.mark_healthy(db, attempt.target.key)

        await until_stored(write)

    async def failed(self, attempt: Attempt, error: SpeechError, *, blamed: bool) -> None:
        target = attempt.target
        # The provider may well bill a call that we stopped waiting for.
        charge = attempt.amount if error.failure is Failure.TIMEOUT else Amount()
        outcome = {"outcome": error.failure, "detail_encrypted": self._secrets.encrypt(error.detail)}

        async def write() -> None:
            async with transaction(self._pool) as db:
                if not await self._close(db, attempt, charge, outcome) or attempt.id is None:
                    return
                if attempt.is_trial:
                    await attempts.end_trial(db, target.key)
                if not blamed:
                    return
                # A rejection may be about one member's request, which must not rest the target for everyone.
                counts = error.failure is not Failure.REJECTED
                health = await attempts.mark_failed(db, target.key, error.failure, counts=counts)
                worth_telling = not attempt.probing and (not error.failure.is_temporary or health.rest_seconds)
                if worth_telling and await attempts.first_telling(db, target.key, error.failure):
                    await notices.tell_of_failure(db, attempt.profile, target, error.failure, attempt.id)

        await until_stored(write)

    @staticmethod
    async def _close(db: Transaction, attempt: Attempt, charge: Amount, outcome: Json) -> bool:
        outcome = outcome | vars(charge) | {"elapsed": time.monotonic() - attempt.began}
        if attempt.id is None:
            await db.execute("SET LOCAL synchronous_commit = off")  # no money hangs on this record
            await attempts.add(db, _columns(attempt) | outcome)
        elif not await attempts.finish(db, attempt.id, outcome):
            return False
        if attempt.budget:
            await budget.adjust(db, attempt.budget, attempt.amount, charge)
        return True


def _columns(attempt: Attempt) -> Json:
    target = attempt.target
    return {
        "subject": attempt.subject,
        "slot": target.slot,
        "scope": target.scope,
        "provider": target.endpoint.provider,
        "model": target.endpoint.model,
        "owner_id": target.owner_id,
        "guild_id": attempt.profile.place.server_id,
        "user_id": attempt.profile.user_id,
        **vars(attempt.amount),
    }
