"""The usage view's picture: daily bars of minutes and of characters, stacked by who paid."""

import io
import math
import unicodedata
from datetime import date, timedelta

from PIL import Image, ImageDraw, ImageFont

from bot.messages.wording import Wording, phrase
from bot.targets.target import PAYERS, Scope
from db.budgets import Day

DAYS = 30
SPENDERS = PAYERS | {Scope.BUILTIN: phrase("built-in engines")}

_COLOURS = {Scope.SERVER: "#5865f2", Scope.INSTANCE: "#eb459e", Scope.PERSONAL: "#faa61a", Scope.BUILTIN: "#3ba55d"}
_INK, _GRID, _PAPER = "#dbdee1", "#4e5058", "#2b2d31"
_PANEL, _LEFT, _BAR = 170, 80, 21
_RIGHT = _LEFT + DAYS * _BAR


def usage_chart(t: Wording, first: date, days: list[Day]) -> bytes:
    image = Image.new("RGB", (_RIGHT + 24, 2 * _PANEL + 54), _PAPER)
    draw = ImageDraw.Draw(image)
    draw.font = ImageFont.load_default(14)
    minutes = {((day.day - first).days, day.scope): day.seconds / 60 for day in days}
    characters = {((day.day - first).days, day.scope): float(day.characters) for day in days}
    _panel(draw, 0, t("Minutes transcribed"), minutes)
    _panel(draw, _PANEL, t("Characters generated"), characters)
    for offset in range(DAYS - 1, -1, -7):
        middle = (_LEFT + (offset + 0.5) * _BAR, 2 * _PANEL + 4)
        draw.text(middle, f"{first + timedelta(days=offset):%m-%d}", fill=_INK, anchor="mm")
    left, top = float(_LEFT), 2 * _PANEL + 26
    for scope in (scope for scope in _COLOURS if any(day.scope == scope for day in days)):
        name = _drawable(t(SPENDERS[scope]))
        draw.rectangle((left, top + 2, left + 12, top + 14), fill=_COLOURS[scope])
        draw.text((left + 18, top), name, fill=_INK)
        left += 36 + draw.textlength(name)
    output = io.BytesIO()
    image.save(output, "PNG")
    return output.getvalue()


def _panel(draw: ImageDraw.ImageDraw, top: int, title: str, values: dict[tuple[int, str], float]) -> None:
    ceiling, floor = top + 38, top + _PANEL - 10
    stacks = [[values.get((offset, scope), 0) for scope in _COLOURS] for offset in range(DAYS)]
    highest = _rounded_up(max(map(sum, stacks)))
    draw.text((_LEFT, top + 12), _drawable(title), fill=_INK)
    for share in (0, 0.5, 1):
        y = floor - share * (floor - ceiling)
        draw.line((_LEFT, y, _RIGHT, y), fill=_GRID)
        draw.text((_LEFT - 8, y), f"{share * highest:,.10g}", fill=_INK, anchor="rm")
    for offset, stack in enumerate(stacks):
        left, bottom = _LEFT + offset * _BAR, float(floor)
        for colour, value in zip(_COLOURS.values(), stack, strict=True):
            if height := value / highest * (floor - ceiling):
                draw.rectangle((left + 2, bottom - height, left + _BAR - 3, bottom), fill=colour)
                bottom -= height


def _rounded_up(value: float) -> float:
    """The top of an axis: a round number whose half is round too."""
    power = 10.0 ** math.floor(math.log10(value)) if value else 1
    return next(step * power for step in (2, 4, 6, 8, 10) if step * power >= value * 0.999)


def _drawable(text: str) -> str:
    """Pillow's own font has no accented letters."""
    return "".join(each for each in unicodedata.normalize("NFD", text) if not unicodedata.combining(each))
