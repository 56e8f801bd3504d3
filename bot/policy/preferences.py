"""The choices of servers, channels and members, with their defaults."""

from enum import StrEnum

from pydantic import BaseModel


class Mode(StrEnum):
    AUTOMATIC = "automatic"
    ON_REQUEST = "on-request"
    OFF = "off"


class PostStyle(StrEnum):
    REPLY = "reply"
    SPEAKER = "as-speaker"
    QUIET = "quiet"


class Privacy(StrEnum):
    ANY = "any-service"
    BUILTIN_ONLY = "built-in-only"
    OPTED_OUT = "opt-out"


class ReplyMode(StrEnum):
    SAME = "same-as-member"
    VOICE = "voice"
    TEXT = "text"


class Rules(BaseModel, frozen=True):
    """Set for a server, a category or a channel; the nearest one that sets a rule decides it."""

    mode: Mode = Mode.AUTOMATIC
    style: PostStyle = PostStyle.REPLY
    voice_notes: bool = True
    audio_files: bool = True
    videos: bool = False
    reply_mode: ReplyMode = ReplyMode.SAME
    persona_id: int | None = None


class ServerPreferences(BaseModel, frozen=True):
    """None means the instance's default."""

    language: str | None = None
    glossary: tuple[str, ...] = ()
    blocked_words: tuple[str, ...] = ()
    personal_keys_only: bool = False
    tidy: bool = False
    retention_days: int | None = None
    log_channel_id: int | None = None
    cooldown_seconds: int | None = None
    generate_roles: tuple[int, ...] = ()  # none: everyone
    design_roles: tuple[int, ...] = ()  # none: everyone
    clone_roles: tuple[int, ...] = ()  # none: only those with Manage Server
    budget_minutes: int | None = None
    budget_characters: int | None = None
    member_minutes: int | None = None
    member_characters: int | None = None


class MemberPreferences(BaseModel, frozen=True):
    privacy: Privacy = Privacy.ANY
    languages: tuple[str, ...] = ()
    fallback: bool = True
