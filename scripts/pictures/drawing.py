"""Draws the loopback Discord's messages and forms much as Discord's dark theme would."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from bot.messages.markup import clock
from tests.standins.discord import Attachment, FakeDiscord, Message
from tests.standins.discord.components import BUTTON, walk
from tests.standins.discord.forms import Modal

SCALE = 2
WIDTH, LEFT, RIGHT = 700, 72, 680
BACKGROUND, PANEL, FIELD = "#313338", "#2b2d31", "#1e1f22"
INK, BRIGHT, MUTED, LINK, BLURPLE = "#dbdee1", "#f2f3f5", "#949ba4", "#00a8fc", "#5865f2"
_BUTTONS = {1: BLURPLE, 2: "#4e5058", 4: "#da373c"}
_AVATARS = {"Earshot": BLURPLE, "Admin": "#c27c0e", "Reader": "#ad1457"}
_MARKUP = re.compile(
    r"""\\(?P<escaped>.) | \*\*(?P<bold>.+?)\*\* | `(?P<code>.+?)` | \[(?P<link>[^]]+)]\(\S+\)
    | <@(?P<user>\d+)> | <\#(?P<channel>\d+)> | <t:(?P<time>\d+):R>
    | https://discord\.com/channels/\w+/(?P<jump>\d+)/\d+ | (?P<plain>[^\\*`\[<h]+|.)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Pen:
    size: int = 15
    colour: str = INK
    bold: bool = False
    fill: str | None = None


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.truetype("Inter-SemiBold.otf" if bold else "Inter-Regular.otf", size * SCALE)
    except OSError:
        return ImageFont.truetype("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf", size * SCALE)


def _width(text: str, pen: Pen) -> float:
    return _font(pen.size, pen.bold).getlength(text) / SCALE


class Picture:
    """Each method draws below what is there, showing the message as it is at that moment."""

    def __init__(self, discord: FakeDiscord) -> None:
        self._discord = discord
        self._image = Image.new("RGB", (WIDTH * SCALE, 1500 * SCALE), BACKGROUND)
        self._draw = ImageDraw.Draw(self._image)
        self._y = 14.0

    def save(self, path: Path) -> None:
        used = self._image.crop((0, 0, WIDTH * SCALE, round(self._y * SCALE)))
        used.quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(path, optimize=True)

    def _box(self, x: float, y: float, width: float, height: float, colour: str, radius: float = 4) -> None:
        corners = [round(each * SCALE) for each in (x, y, x + width, y + height)]
        self._draw.rounded_rectangle(corners, radius * SCALE, fill=colour)

    def _text(self, x: float, middle: float, text: str, pen: Pen) -> float:
        """Returns where it ends."""
        width, margin = _width(text, pen), 3 * bool(pen.fill)
        if pen.fill:
            self._box(x, middle - pen.size * 0.68, width + 2 * margin, pen.size * 1.36, pen.fill, 3)
        self._draw.text(((x + margin) * SCALE, middle * SCALE), text, pen.colour, _font(pen.size, pen.bold), "lm")
        return x + width + 2 * margin

    def _runs(self, line: str, pen: Pen) -> list[tuple[str, Pen]]:
        mention, runs = replace(pen, colour="#c9cdfb", fill="#3c4270"), []
        for match in _MARKUP.finditer(line):
            kind, value = match.lastgroup, match[match.lastgroup]
            if kind == "user":
                run = f"@{self._discord.users[int(value)].name}", mention
            elif kind in ("channel", "jump"):
                run = f"#{self._discord.channels[int(value)].name}" + " › message" * (kind == "jump"), mention
            elif kind == "time":
                run = "a few seconds ago", replace(pen, fill="#3d3f45")
            else:
                changes = {"bold": {"bold": True}, "code": {"fill": FIELD}, "link": {"colour": LINK}}
                run = value, replace(pen, **changes.get(kind, {}))
            if runs and runs[-1][1] == run[1] and not run[1].fill:
                run = runs.pop()[0] + run[0], run[1]
            runs.append(run)
        return runs

    def _paragraph(self, runs: list[tuple[str, Pen]], left: float, right: float = RIGHT) -> None:
        x, height = left, runs[0][1].size * 1.5 if runs else 10
        for text, pen in runs:
            for word in [text] if pen.fill else re.findall(r"\S+\s*|\s+", text):
                if x + _width(word.rstrip(), pen) > right:
                    x, self._y = left, self._y + height
                x = self._text(x, self._y + height / 2, word, pen)
        self._y += height

    def _content(self, content: str) -> None:
        for line in content.splitlines():
            top = self._y
            if line.startswith("-# "):
                self._paragraph(self._runs(line[3:], Pen(12, MUTED)), LEFT)
            elif line.startswith("- "):
                self._text(LEFT + 4, top + 11, "•", Pen())
                self._paragraph(self._runs(line[2:], Pen()), LEFT + 20)
            elif line.startswith("> "):
                self._paragraph(self._runs(line[2:], Pen()), LEFT + 14)
                self._box(LEFT, top + 1, 4, self._y - top - 2, "#4e5058", 2)
            else:
                self._paragraph(self._runs(line, Pen()), LEFT)

    def _attachment(self, file: Attachment) -> None:
        top = self._y + 4
        if file.waveform:
            self._box(LEFT, top, 330, 48, PANEL, 24)
            self._box(LEFT + 8, top + 8, 32, 32, BLURPLE, 16)
            self._draw.regular_polygon(((LEFT + 23) * SCALE, (top + 24) * SCALE, 8 * SCALE), 3, 270, BRIGHT)
            for bar in range(36):
                height = 3 + 24 * file.waveform[bar * len(file.waveform) // 36] / 255
                self._box(LEFT + 52 + bar * 6, top + 24 - height / 2, 3, height, "#b5bac1", 1)
            self._text(LEFT + 282, top + 24, clock(file.duration), Pen(13))
        else:
            self._box(LEFT, top, 330, 48, PANEL, 8)
            self._text(LEFT + 16, top + 16, file.filename, Pen(14, LINK))
            self._text(LEFT + 16, top + 34, f"{file.size / 1024:.1f} KB", Pen(11, MUTED))
        self._y = top + 52

    def _buttons(self, buttons: list[tuple[str, int]], x: float = LEFT) -> None:
        for label, style in buttons:
            pen = Pen(13, BRIGHT, bold=True)
            self._box(x, self._y + 6, _width(label, pen) + 28, 30, _BUTTONS[style], 6)
            x = self._text(x + 14, self._y + 21, label, pen) + 22
        self._y += 40 * bool(buttons)

    def _heading(self, message: Message, cause: str | None) -> None:
        if message.reference:
            replied = message.reference
            cause = f"{replied.author.name}: {'Voice message' if replied.voice else replied.content[:60]}"
        if cause:
            self._box(36, self._y + 8, 2, 11, "#4e5058", 0)
            self._box(36, self._y + 8, 30, 2, "#4e5058", 0)
            self._text(LEFT, self._y + 9, cause, Pen(13, MUTED))
            self._y += 22
        name = message.author.name
        self._box(16, self._y, 40, 40, _AVATARS.get(name, "#23a55a"), 20)
        initial = Pen(18, BRIGHT, bold=True)
        self._text(36 - _width(name[0], initial) / 2, self._y + 20, name[0], initial)
        end = self._text(LEFT, self._y + 10, name, Pen(15, BRIGHT, bold=True))
        if message.from_app:
            self._text(end + 6, self._y + 10, "APP", Pen(10, BRIGHT, bold=True, fill=BLURPLE))
        self._y += 21

    def message(self, message: Message, cause: str | None = None) -> "Picture":
        """`cause` says what an interaction answers, such as "Member used /help"."""
        self._heading(message, cause)
        self._content(message.content)
        for file in message.attachments:
            self._attachment(file)
        self._buttons([(each["label"], each["style"]) for each in walk(message.components) if each["type"] == BUTTON])
        if message.ephemeral:
            self._paragraph([("Only you can see this", Pen(12, MUTED))], LEFT)
        self._y += 16
        return self

    def form(self, form: Modal, typed: str) -> "Picture":
        """A form whose one field holds a line or two."""
        top = self._y
        self._box(LEFT, top, 520, 190, PANEL, 8)
        self._text(LEFT + 16, top + 26, form.title, Pen(18, BRIGHT, bold=True))
        self._text(LEFT + 16, top + 58, form.labels[0], Pen(13, INK, bold=True))
        self._box(LEFT + 16, top + 72, 488, 62, FIELD)
        self._y = top + 80
        self._paragraph([(typed, Pen())], LEFT + 28, LEFT + 492)
        self._y = top + 140
        self._buttons([("Submit", 1)], LEFT + 432)
        self._y = top + 206
        return self
