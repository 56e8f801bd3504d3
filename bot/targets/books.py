"""The bookkeeping around each call to a target: health, budget, the record, and telling the key's owner."""

import logging
import time
from dataclasses import dataclass, field

from bot.delivery import audit, ledger
from bot.messages.parts import Action, Button, Part
from bot.messages.reasons import FAILURES, remedy
from bot.messages.wording import Refusal, Wording, channel_mention
from bot.policy.profile import Profile, load_profile
from bot.settings import Settings
from bot.speech.contracts import Slot, Usage
from bot.speech.errors import Failure, SpeechError
from bot.storage import Storage
from bot.targets import budget
from bot.targets.budget import Budget
from bot.targets.target import Scope, Target
from db import attempts, budgets
from db.access import Json, Transaction, transaction, until_stored
from db.budgets import Amount

log = logging.getLogger(__name__)

_MAX_INTERRUPTIONS = 2


@dataclass
class Attempt:
    target: Target
    profile: Profile
    subject: str
    amount: Amount
    id: int | None = None
    budget: Budget | None = None
    began: float = field(default_factory=time.monotonic)


class Books:
    """Keeps none. The command line uses this, since it needs no database."""

    async def refreshed(self, profile: Profile) -> Profile:
        return profile

    async def open(self, attempt: Attempt, *, probing: bool) -> None:
        """Raises `Refusal` when the target must be passed over."""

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

    async def open(self, attempt: Attempt, *, probing: bool) -> None:
        target = attempt.target
        if target.is_builtin:  # free, so it is recorded afterwards and costs a note no time now
            return
        health = (await attempts.health(self._pool, [target.key])).get(target.key)
        if health and health.rest_seconds and not probing:
            raise Refusal("it is resting, because {why}", why=FAILURES[Failure(health.last_failure)])
        if await attempts.count_interrupted(self._pool, attempt.subject) >= _MAX_INTERRUPTIONS:
            raise Refusal("two paid calls for this were cut off already")
        attempt.budget = budget.budget_for(self._settings, attempt.profile, target.scope)
        async with transaction(self._pool) as db:
            if attempt.budget:
                await budget.reserve(db, attempt.budget, attempt.profile.user_id, attempt.amount)
            attempt.id = await attempts.add(db, _columns(attempt))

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
        log.warning(
            "A target failed",
            extra={"scope": target.scope, "provider": target.endpoint.provider, "failure": error.failure},
        )
        # The provider may well bill a call that we stopped waiting for.
        charge = attempt.amount if error.failure is Failure.TIMEOUT else Amount()
        outcome = {"outcome": error.failure, "detail_encrypted": self._secrets.encrypt(error.detail)}

        async def write() -> None:
            async with transaction(self._pool) as db:
                if await self._close(db, attempt, charge, outcome) and blamed and not target.is_builtin:
                    health = await attempts.mark_failed(db, target.key, error.failure)
                    worth_telling = not error.failure.is_temporary or health.rest_seconds
                    if worth_telling and await attempts.first_telling(db, target.key, error.failure):
                        await _tell_owner(db, attempt, error.failure)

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
            await budget.adjust(db, attempt.budget, attempt.profile.user_id, attempt.amount, charge)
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


async def _tell_owner(db: Transaction, attempt: Attempt, failure: Failure) -> None:
    """A server hears in its log channel, or else through whoever added the key. The operator reads the log."""
    target, place = attempt.target, attempt.profile.place
    t = Wording(place.locale)
    personal = target.scope is Scope.PERSONAL
    content = t(
        "The {slot} target {target} failed in {where}: {why}. {remedy}",
        slot=Slot(target.slot).value,
        target=target.name,
        where=channel_mention(place.channel_id),
        why=FAILURES[failure],
        remedy=remedy(failure, "personal" if personal else "config"),
    )
    part = Part(content, [full_error_button(t, attempt.id or 0)])
    if target.scope is Scope.SERVER and await audit.record(db, attempt.profile, part):
        return
    if recipient := target.owner_id if personal else target.added_by:
        await ledger.show(db, ledger.direct_message(f"attempt:{attempt.id}", recipient, place.locale), [part])


def full_error_button(t: Wording, attempt_id: int) -> Button:
    return Button(t.plain("Show full error"), Action.FULL_ERROR, (attempt_id,))
