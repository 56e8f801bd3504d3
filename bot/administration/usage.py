"""A server's usage view: this month's budget, the last 30 days, and a chart."""

import asyncio
from datetime import UTC, datetime, timedelta

from bot.administration.usage_chart import DAYS, SPENDERS, usage_chart
from bot.messages.parts import File, Part
from bot.messages.wording import Wording, user_mention
from bot.policy.profile import Profile
from bot.settings import Settings
from bot.targets.budget import budget_for
from bot.targets.target import PAYERS, Scope
from db import budgets
from db.access import Db
from db.budgets import EVERYONE, Amount, Day


async def usage_view(db: Db, settings: Settings, profile: Profile, t: Wording) -> Part:
    first = datetime.now(UTC).date() - timedelta(days=DAYS - 1)
    days = await budgets.days(db, profile.place.server_id or 0, first)
    lines = await _budget_lines(db, settings, profile, t)
    lines.append(t("**Last {days} days**", days=DAYS))
    lines += [_total(t, scope, own) for scope in Scope if (own := [day for day in days if day.scope == scope])]
    if not days:
        return Part("\n".join([*lines, t("Nothing yet.")]))
    png = await asyncio.to_thread(usage_chart, t.plain, first, days)
    return Part("\n".join(lines), file=File("usage.png", "image/png", png))


def _amount(t: Wording, amount: Amount) -> str:
    minutes = f"{amount.seconds / 60:,.{1 if amount.seconds >= 6 else 2}f}".rstrip("0").rstrip(".")
    return t("{minutes} min and {characters} characters", minutes=minutes, characters=f"{amount.characters:,}")


async def _budget_lines(db: Db, settings: Settings, profile: Profile, t: Wording) -> list[str]:
    lines: list[str] = []
    for scope in (Scope.SERVER, Scope.INSTANCE) if profile.sponsored else (Scope.SERVER,):
        budget = budget_for(settings, profile, scope, profile.user_id)
        assert budget is not None
        spenders = await budgets.biggest_spenders(db, budget.account, 5)
        lines += [
            t("**This month, with the {payer}**", payer=PAYERS[scope]),
            t("Used: {used}", used=_amount(t, spenders.pop(EVERYONE, Amount()))),
            t("Budget: {total}", total=_amount(t, budget.total)),
            t("For one member: {member}", member=_amount(t, budget.member)),
            *(f"- {user_mention(user_id)}: {_amount(t, amount)}" for user_id, amount in spenders.items()),
        ]
    return lines


def _total(t: Wording, scope: Scope, days: list[Day]) -> str:
    amount = Amount(sum(day.seconds for day in days), sum(day.characters for day in days))
    calls, priced = sum(day.calls for day in days), sum(day.priced_calls for day in days)
    line = t("{payer}: {amount} (calls: {calls})", payer=SPENDERS[scope], amount=_amount(t, amount), calls=calls)
    cost = sum(day.cost_usd for day in days)
    dollars = f"{cost:,.2f}" if cost >= 0.1 else f"{cost:.4f}"
    if scope is Scope.BUILTIN:
        return f"- {line}"
    if priced in (0, calls):
        return f"- {line} · " + (f"${dollars}" if priced else t("cost unknown"))
    return f"- {line} · " + t("${dollars} for {priced} of the calls, the rest unknown", dollars=dollars, priced=priced)
