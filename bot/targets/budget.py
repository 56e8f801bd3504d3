"""Monthly limits on spending someone else's key."""

from dataclasses import dataclass
from datetime import UTC, datetime

from bot.messages.wording import Phrase, Refusal, phrase
from bot.policy.profile import Profile
from bot.settings import Settings
from bot.targets.target import Scope
from db import budgets
from db.access import Transaction
from db.budgets import EVERYONE, Account, Amount


@dataclass(frozen=True)
class Budget:
    account: Account
    spender_id: int
    total: Amount
    member: Amount


class OverBudget(Refusal):
    def __init__(self, account: Account, limit: Phrase, *, is_total: bool) -> None:
        super().__init__(
            phrase("this would pass the monthly budget of {limit}", limit=limit)
            if is_total
            else phrase("this would pass the monthly budget of {limit} for one member", limit=limit)
        )
        self.account, self.limit, self.is_total = account, limit, is_total


def budget_for(settings: Settings, profile: Profile, scope: Scope, spender_id: int) -> Budget | None:
    """A server sets the limits on its own keys only. Those on the operator's keys are the operator's."""
    if scope not in (Scope.SERVER, Scope.INSTANCE):
        return None
    account = Account(profile.place.server_id or spender_id, scope, datetime.now(UTC).date().replace(day=1))
    if profile.place.server_id is None:
        direct = Amount(settings.direct_budget_minutes * 60, settings.direct_budget_characters)
        return Budget(account, spender_id, direct, direct)
    chosen = profile.server.model_dump(exclude_none=True) if scope is Scope.SERVER else {}
    minutes = chosen.get("budget_minutes", settings.budget_minutes)
    characters = chosen.get("budget_characters", settings.budget_characters)
    share = settings.member_budget_share
    member = Amount(
        chosen.get("member_minutes", minutes * share) * 60, chosen.get("member_characters", round(characters * share))
    )
    return Budget(account, spender_id, Amount(minutes * 60, characters), member)


async def reserve(db: Transaction, budget: Budget, amount: Amount) -> None:
    """Raises `OverBudget` past a limit, and the caller's transaction then takes the reservation back."""
    for spender, limit in ((EVERYONE, budget.total), (budget.spender_id, budget.member)):
        used = await budgets.spend(db, budget.account, spender, amount)
        if over := _exceeded(used, limit, amount):
            raise OverBudget(budget.account, over, is_total=spender == EVERYONE)


async def adjust(db: Transaction, budget: Budget, reserved: Amount, used: Amount) -> None:
    change = Amount(used.seconds - reserved.seconds, used.characters - reserved.characters)
    if change != Amount():
        for spender in (EVERYONE, budget.spender_id):
            await budgets.spend(db, budget.account, spender, change)


def _exceeded(used: Amount, limit: Amount, asked: Amount) -> Phrase | None:
    if asked.seconds and used.seconds > limit.seconds:
        minutes = round(limit.seconds / 60, 1)
        return phrase("1 minute") if minutes == 1 else phrase("{number} minutes", number=minutes)
    if asked.characters and used.characters > limit.characters:
        return phrase("{number} characters", number=limit.characters)
    return None
