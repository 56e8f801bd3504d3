"""A request for a voice message, as it is stored with its job."""

from pydantic import BaseModel, Field

from bot.generation.pipeline import Casting
from bot.generation.sources import Source, persona_sources
from bot.messages.wording import Refusal
from bot.place import Person, Place
from bot.speech.contracts import Expressiveness, SourceKind
from db import personas
from db.access import Db, Json
from db.personas import Persona

UPLOAD = 0  # stands for an uploaded sample that has not been stored yet


class VoiceRequest(BaseModel, frozen=True):
    place: Place
    person: Person
    script: str = Field(default="", repr=False)
    persona_id: int | None = None
    sprite: str | None = None  # None: as the persona last appeared in the channel
    sample_id: int | None = None
    description: str | None = Field(default=None, repr=False)
    voice: str | None = None
    persona_source: SourceKind | None = None  # one of the persona's, chosen outright
    direction: str | None = Field(default=None, repr=False)
    expressiveness: Expressiveness | None = None
    preview: bool = False
    private: bool = False  # only ever heard by the requester

    @property
    def own_sources(self) -> list[Source]:
        given = [
            Source(SourceKind.CLONE, sample_id=self.sample_id) if self.sample_id is not None else None,
            Source(SourceKind.DESIGN, description=self.description) if self.description else None,
            Source(SourceKind.STOCK, voice=self.voice) if self.voice else None,
        ]
        return [source for source in given if source]

    def casting(self, persona: Persona | None) -> Casting:
        """An upload comes first, then a typed description, then a chosen voice, then the persona's sources."""
        saved = persona_sources(persona) if persona else []
        if self.persona_source:
            chosen = [source for source in saved if source.kind is self.persona_source]
            if not chosen:
                raise Refusal("The persona no longer has that voice source.")
            return Casting(chosen, explicit=True, as_persona=True)
        return Casting(self.own_sources or saved, explicit=bool(self.own_sources), as_persona=persona is not None)

    def narrowed_to(self, source: Source) -> "VoiceRequest":
        own = source.persona_id is None
        return self.model_copy(
            update={
                "sample_id": source.sample_id if own else None,
                "description": source.description if own else None,
                "voice": source.voice if own else None,
                "persona_source": None if own else source.kind,
            }
        )


class VoiceResult(BaseModel, frozen=True):
    """What was made, for the caption and the receipt. Phrases are in their stored form."""

    duration: float
    waveform: str
    cloned: bool
    source: Json
    target: Json
    payer: Json
    notes: list[Json] = []
    attempt_ids: list[int] = []


async def persona_of(db: Db, request: VoiceRequest) -> Persona | None:
    if request.persona_id is None:
        return None
    persona = await personas.get(db, request.persona_id)
    if persona is None or persona.owner_id != request.place.owner_for(request.person.id):
        raise Refusal("That persona no longer exists.")
    return persona
