"""What is known of a recording that someone sent, apart from its text."""

from dataclasses import dataclass, field
from enum import StrEnum

from pydantic import BaseModel

from bot.place import Person, Place
from db.notes import Note


class Media(StrEnum):
    VOICE = "voice"
    AUDIO = "audio"
    VIDEO = "video"
    EITHER = "either"  # a video's container, which may hold sound alone


class Audience(StrEnum):
    """Whether this run's outcome is posted in the channel."""

    NOBODY = "nobody"
    CHANNEL = "channel"
    POSTED = "posted"  # the channel shows an earlier transcript, which this run leaves alone
    CHANNEL_IF_DONE = "channel-if-done"  # a redo, whose failure must not replace the text that is there


class NoteDetails(BaseModel, frozen=True):
    place: Place
    sender: Person
    media: Media
    size: int
    seconds: float | None = None  # as the sender's client claims
    label: str | None = None  # tells one of several attachments from the others
    forwarded: bool = False
    origin: tuple[int, int] | None = None  # a forward's first channel and message
    audience: Audience = Audience.NOBODY
    as_speaker: bool = False


def details_of(note: Note) -> NoteDetails:
    return NoteDetails.model_validate(note.details)


@dataclass(frozen=True)
class Attachment:
    id: int
    url: str = field(repr=False)
    filename: str = field(repr=False)
    size: int
    content_type: str | None = None
    seconds: float | None = None
    is_voice: bool = False
    has_picture: bool = False  # Discord found a width and height in its bytes


@dataclass(frozen=True)
class Incoming:
    """A message with attachments."""

    place: Place
    message_id: int
    sender: Person
    attachments: tuple[Attachment, ...]
    forwarded: bool = False
    origin: tuple[int, int] | None = None
