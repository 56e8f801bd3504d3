"""A conversation turn as it is stored between its steps."""

from typing import Any

from discord import Permissions
from pydantic import BaseModel, Field

from bot.generation.checks import Rights
from bot.place import Person, Place
from bot.policy.permissions import Standing


class Line(BaseModel, frozen=True):
    """One message of the channel. Its transcripts are looked up when they are needed."""

    message_id: int
    author_id: int
    name: str
    text: str = Field(repr=False)
    is_answer: bool = False  # ours, to the author
    persona_id: int | None = None


class Speaking(BaseModel, frozen=True):
    """A voice message that the turn is waiting for."""

    generation_id: int
    script: str = Field(repr=False)
    call_id: str | None = None  # None: the answer itself is being spoken, without the tool


class TurnDetails(BaseModel, frozen=True):
    place: Place
    person: Person
    text: str = Field(repr=False)
    has_audio: bool
    permissions: int
    bot_permissions: int
    persona_id: int | None = None
    history: tuple[Line, ...] | None = None
    exchange: tuple[dict[str, Any], ...] = Field(default=(), repr=False)  # the tool calls so far, and their results
    speaking: Speaking | None = None
    voice_over: bool = False  # nothing more may be spoken in this turn
    said: str | None = Field(default=None, repr=False)  # spoken, or possibly so
    unsaid: str | None = Field(default=None, repr=False)  # could not be spoken, so it is owed as text

    @property
    def rights(self) -> Rights:
        return Rights(Standing(Permissions(self.permissions), self.person.role_ids), Permissions(self.bot_permissions))
