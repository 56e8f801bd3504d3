"""What every engine and provider implements. Each call is one attempt and raises only `SpeechError`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from bot.audio.clip import Clip
    from bot.audio.voice_message import PcmStream


class Slot(StrEnum):
    TRANSCRIPTION = "transcription"
    VOICE_DESIGN = "voice-design"
    VOICE_CLONE = "voice-clone"  # also holds the providers of stock voices
    CHAT = "chat"


@dataclass(frozen=True)
class Endpoint:
    """Where a provider is reached, and with what."""

    provider: str
    url: str | None = None
    model: str = ""
    key: str = field(default="", repr=False)
    personal: bool = False  # a member's own: never allowed a private address


@dataclass(frozen=True)
class Usage:
    seconds: float | None = None
    characters: int | None = None
    tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class Option:
    """An entry of a catalogue of models or voices."""

    id: str
    name: str


@dataclass(frozen=True)
class Hints:
    """Languages are ISO 639-1 codes."""

    languages: tuple[str, ...] = ()  # the speaker's shortlist: the answer is one of these
    likely: str | None = None  # the server's default, or the language of the previous piece
    forced: str | None = None  # asked for outright
    vocabulary: tuple[str, ...] = ()


@dataclass(frozen=True)
class Segment:
    """A stretch of speech between pauses, in seconds from the start of the recording."""

    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Transcript:
    segments: tuple[Segment, ...] = ()
    language: str | None = None
    uncertain: bool = False
    usage: Usage = Usage()


OnText = Callable[[str], None]
"""Receives all of the clip's text so far; each call replaces the one before."""


class Transcriber(Protocol):
    async def transcribe(self, clip: "Clip", hints: Hints, on_text: OnText) -> Transcript: ...


class SourceKind(StrEnum):
    DESIGN = "design"
    CLONE = "clone"
    STOCK = "stock"


@dataclass(frozen=True)
class StockVoice:
    voice_id: str | None = None  # None: the target's default for the script's language


@dataclass(frozen=True)
class DesignedVoice:
    description: str
    stored_id: str | None = None  # set for targets that have a `VoiceStore`


@dataclass(frozen=True)
class ClonedVoice:
    wav: bytes = field(repr=False)
    transcript: str | None = None


Voice = StockVoice | DesignedVoice | ClonedVoice
Expressiveness = Literal["subtle", "normal", "expressive"]


@dataclass(frozen=True)
class SpeechRequest:
    text: str
    voice: Voice = StockVoice()
    direction: str | None = None
    expressiveness: Expressiveness | None = None
    language: str | None = None  # the requester's, to settle a script too short to tell


@dataclass(frozen=True)
class Speech:
    audio: "bytes | PcmStream" = field(repr=False)  # bytes: one whole file in any ordinary format
    usage: Usage = Usage()
    voice_name: str | None = None


@dataclass(frozen=True)
class VoiceAbilities:
    sources: frozenset[SourceKind]
    direction: bool = False
    expressiveness: bool = False
    tags: bool = False  # acts directions such as [laughs] instead of reading them out


class Synthesizer(Protocol):
    async def synthesize(self, request: SpeechRequest) -> Speech: ...


@dataclass(frozen=True)
class StoredVoice:
    id: str
    label: str
    expires_at: datetime | None = None


class VoiceStore(Protocol):
    """Voices that a provider keeps for us, and that we must delete again."""

    async def create(self, description: str, label: str) -> StoredVoice: ...

    async def exists(self, voice_id: str) -> bool: ...

    async def delete(self, voice_id: str) -> None:
        """A voice that is already gone counts as deleted."""

    async def stored(self) -> list[StoredVoice]: ...


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, so possibly broken


@dataclass(frozen=True)
class ChatAnswer:
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    tools_supported: bool = True  # False: the model refused the tools and answered without them
    usage: Usage = Usage()


class Chat(Protocol):
    async def complete(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()
    ) -> ChatAnswer:
        """Messages and tools have the shape of OpenAI's chat completions."""
