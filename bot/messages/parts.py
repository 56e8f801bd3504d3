"""One message as the ledger stores it, and the ids of its buttons."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Any

from bot.messages.markup import MESSAGE_LIMIT, excerpt, length, split
from bot.messages.wording import Wording

MESSAGES_BEFORE_FILE = 3
_EXCERPT_LENGTH = 1200
_PREFIX = "earshot"


class Action(StrEnum):
    """These values are in the ids of posted buttons, so they never change."""

    TRANSCRIBE = "transcribe"
    SHARE = "share"
    CORRECT = "correct"
    LANGUAGE = "language"
    REMOVE = "remove"
    SUMMARISE = "summarise"
    TRANSLATE = "translate"
    SEND = "send"
    AGAIN = "again"
    DISCARD = "discard"
    UNSAY = "unsay"
    RESEND = "resend"
    FULL_ERROR = "error"
    WITHDRAW = "withdraw"
    ERASE = "erase"


class Style(IntEnum):
    PRIMARY = 1
    PLAIN = 2
    DANGER = 4


@dataclass(frozen=True)
class Button:
    label: str
    action: Action
    arguments: tuple[int, ...] = ()
    style: Style = Style.PLAIN

    @property
    def custom_id(self) -> str:
        return ":".join(map(str, (_PREFIX, self.action, *self.arguments)))


def parse_button(custom_id: str) -> tuple[Action, tuple[int, ...]] | None:
    prefix, *rest = custom_id.split(":")
    return (Action(rest[0]), tuple(map(int, rest[1:]))) if prefix == _PREFIX else None


@dataclass(frozen=True)
class File:
    name: str
    content_type: str
    data: bytes = field(repr=False)
    duration: float | None = None
    waveform: str | None = None  # base64; with it the file is posted as a voice message


@dataclass(frozen=True)
class Part:
    content: str = field(default="", repr=False)
    buttons: Sequence[Button] = ()
    file: File | None = None

    def body(self) -> dict[str, Any]:
        buttons = [
            {"type": 2, "style": int(each.style), "label": each.label, "custom_id": each.custom_id}
            for each in self.buttons
        ]
        rows = [{"type": 1, "components": buttons[start : start + 5]} for start in range(0, len(buttons), 5)]
        body: dict[str, Any] = {"content": self.content, "components": rows, "attachments": []}
        if file := self.file:
            voice = {"duration_secs": file.duration, "waveform": file.waveform} if file.waveform else {}
            body["attachments"] = [{"id": 0, "filename": file.name, **voice}]
            body["content_type"] = file.content_type
        return body


def long_text(
    t: Wording,
    text: str,
    marks: Sequence[str],
    buttons: Sequence[Button],
    *,
    as_file: File | None,
    max_messages: int = MESSAGES_BEFORE_FILE,
) -> list[Part]:
    """Every word of `text`: in a few messages, or as an excerpt with the whole attached.

    `marks` go in small print under each message, and `buttons` under the last.
    """

    def footed(content: str, *more: str) -> str:
        footer = " · ".join([*marks, *more])
        return f"{content}\n-# {footer}" if footer else content

    whole = split(text, MESSAGE_LIMIT - length(footed("")))
    if len(whole) == 1:
        return [Part(footed(whole[0]), buttons)]
    chunks = split(text, MESSAGE_LIMIT - length(footed("", "999/999")))
    if as_file and len(chunks) > max_messages:
        return [Part(footed(excerpt(text, _EXCERPT_LENGTH), t("The full text is attached")), buttons, as_file)]
    return [
        Part(footed(chunk, f"{number}/{len(chunks)}"), buttons if number == len(chunks) else ())
        for number, chunk in enumerate(chunks, 1)
    ]


def text_file(name: str, text: str) -> File:
    return File(name, "text/plain; charset=utf-8", text.encode())
