"""A server's usage view: this month's budget, the last 30 days, and a chart."""

import asyncio
import io
from datetime import UTC, date, datetime, timedelta

from PIL import Image, ImageDraw, ImageFont

from bot.messages.parts import File, Part
from bot.messages.wording import Wording, user_mention
from bot.policy.profile import Profile
from bot.settings import Settings
from bot.targets.budget import budget_for
from bot.targets.target import PAYERS, Scope
from db import budgets
from db.access import Db
from db.budgets import EVERYONE, Amount, Day

DAYS = 30
_COLOURS = {
    Scope.BUILTIN: "#3ba55d",
    Scope.SERVER: "#5865f2",
    Scope.INSTANCE: "#eb459e",
    Scope.PERSONAL: "#faa61a",
}
_WIDTH, _PANEL, _LEFT, _BAR = 720, 170, 70, 21
_INK, _GRID = "#dbdee1", "#4e5058"


async def usage_view(db: Db, settings: Settings, profile: Profile, t: Wording) -> Part:
    first = datetime.now(UTC).date() - timedelta(days=DAYS - 1)
    days = await budgets.days(db, profile.place.server_id or 0, first)
    lines = await _budget_lines(db, settings, profile, t)
    lines.append(t("**Last {days} days**", days=DAYS))
    lines += [_total(t, scope, own) for scope in Scope if (own := [day for day in days if day.scope == scope])]
    if not days:
        return Part("\n".join([*lines, t("Nothing yet.")]))
    return Part(
        "\n".join(lines),
        file=File("usage.png", "image/png", await asyncio.to_thread(_chart, t.plain, first, days)),
    )


def _amount(t: Wording, amount: Amount) -> str:
    return t(
        "{minutes} minutes, {characters} characters",
        minutes=round(amount.seconds / 60, 1),
        characters=amount.characters,
    )


async def _budget_lines(db: Db, settings: Settings, profile: Profile, t: Wording) -> list[str]:
    lines: list[str] = []
    for scope in (Scope.SERVER, Scope.INSTANCE) if profile.sponsored else (Scope.SERVER,):
        budget = budget_for(settings, profile, scope)
        assert budget is not None
        spenders = await budgets.biggest_spenders(db, budget.account, 5)
        lines += [
            t("**This month, with the {payer}**", payer=PAYERS[scope]),
            t("Used: {used}", used=_amount(t, spenders.pop(EVERYONE, Amount()))),
            t(
                "Budget: {total}; for one member {member}",
                total=_amount(t, budget.total),
                member=_amount(t, budget.member),
            ),
            *(f"- {user_mention(user_id)}: {_amount(t, amount)}" for user_id, amount in spenders.items()),
        ]
    return lines


def _total(t: Wording, scope: Scope, days: list[Day]) -> str:
    amount = Amount(sum(day.seconds for day in days), sum(day.characters for day in days))
    calls, priced = sum(day.calls for day in days), sum(day.priced_calls for day in days)
    dollars = f"{sum(day.cost_usd for day in days):.2f}"
    cost = t("free") if scope is Scope.BUILTIN else t("cost unknown")
    if priced:
        cost = t("${dollars} for the {priced} calls with a known cost", dollars=dollars, priced=priced)
    return "- " + t(
        "{payer}: {calls} calls, {amount}, {cost}",
        payer=PAYERS[scope],
        calls=calls,
        amount=_amount(t, amount),
        cost=cost,
    )


def _chart(t: Wording, first: date, days: list[Day]) -> bytes:
    """Two panels of daily bars, stacked by who paid."""
    image = Image.new("RGB", (_WIDTH, 2 * _PANEL + 50), "#2b2d31")
    draw = ImageDraw.Draw(image)
    draw.font = ImageFont.load_default(14)
    panels = [
        (t("Minutes transcribed"), [day.seconds / 60 for day in days]),
        (t("Characters generated"), [float(day.characters) for day in days]),
    ]
    for number, (title, values) in enumerate(panels):
        _panel(
            draw,
            number * _PANEL,
            title,
            [((day.day - first).days, Scope(day.scope), value) for day, value in zip(days, values, strict=True)],
        )
    for offset in range(0, DAYS, 7):
        draw.text((_LEFT + offset * _BAR, 2 * _PANEL - 4), f"{first + timedelta(days=offset):%m-%d}", fill=_INK)
    for number, (scope, colour) in enumerate(_COLOURS.items()):
        left, top = _LEFT + number * 160, 2 * _PANEL + 24
        draw.rectangle((left, top + 2, left + 12, top + 14), fill=colour)
        draw.text((left + 18, top), t(PAYERS[scope]), fill=_INK)
    output = io.BytesIO()
    image.save(output, "PNG")
    return output.getvalue()


def _panel(draw: ImageDraw.ImageDraw, top: int, title: str, bars: list[tuple[int, Scope, float]]) -> None:
    ceiling, floor = top + 34, top + _PANEL - 10
    highest = max(sum(value for day, _, value in bars if day == offset) for offset in range(DAYS)) or 1
    draw.text((_LEFT, top + 10), title, fill=_INK)
    for y, value in ((ceiling, highest), (floor, 0)):
        draw.line((_LEFT, y, _LEFT + DAYS * _BAR, y), fill=_GRID)
        draw.text((_LEFT - 8, y), f"{value:,.0f}" if value >= 10 else f"{value:.2g}", fill=_INK, anchor="rm")
    tops = [float(floor)] * DAYS
    for offset, scope, value in bars:
        if value and offset < DAYS:
            left, height = _LEFT + offset * _BAR, value / highest * (floor - ceiling)
            draw.rectangle((left + 2, tops[offset] - height, left + _BAR - 3, tops[offset]), fill=_COLOURS[scope])
            tops[offset] -= height
