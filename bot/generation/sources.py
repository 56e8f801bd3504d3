"""Which voice source is spoken by which target. Decided before synthesis, and free of I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.messages.wording import Phrase, phrase
from bot.speech.contracts import SourceKind
from bot.targets.target import BUILTIN_PROVIDER, Scope, Target
from db.personas import Persona


@dataclass(frozen=True)
class Source:
    kind: SourceKind
    description: str | None = field(default=None, repr=False)
    sample_id: int | None = None
    voice: str | None = None  # `provider:id`; None is the target's default voice
    persona_id: int | None = None  # None: given for this one message

    @property
    def provider(self) -> str | None:
        return self.voice.partition(":")[0] if self.voice else None

    @property
    def voice_id(self) -> str | None:
        return self.voice.partition(":")[2] if self.voice else None

    @property
    def name(self) -> Phrase:
        match self.kind, self.persona_id is None:
            case SourceKind.CLONE, True:
                return phrase("a clone of the uploaded sample")
            case SourceKind.CLONE, False:
                return phrase("a clone of the persona's sample")
            case SourceKind.DESIGN, True:
                return phrase("a design from the typed description")
            case SourceKind.DESIGN, False:
                return phrase("a design from the persona's description")
            case SourceKind.STOCK, False:
                return phrase("the persona's stock voice")
        if self.voice:
            return phrase("the stock voice {voice}", voice=self.voice_id)
        return phrase("the default stock voice")


DEFAULT_VOICE = Source(SourceKind.STOCK)


@dataclass(frozen=True)
class Step:
    target: Target
    source: Source


def stock_voice(provider: str, voice_id: str) -> str:
    return f"{provider}:{voice_id}"


def persona_sources(persona: Persona) -> list[Source]:
    saved = [
        Source(SourceKind.DESIGN, description=persona.description) if persona.description else None,
        Source(SourceKind.CLONE, sample_id=persona.sample_id) if persona.sample_id else None,
        Source(SourceKind.STOCK, voice=persona.stock_voice) if persona.stock_voice else None,
    ]
    sources = [replace(source, persona_id=persona.id) for source in saved if source]
    return sorted(sources, key=lambda source: source.kind != persona.first_source)


def serves(target: Target, source: Source) -> bool:
    return source.kind in target.abilities.sources and source.provider in (None, target.endpoint.provider)


def plan(targets: Sequence[Target], sources: Sequence[Source], *, explicit: bool, as_persona: bool) -> list[Step]:
    """At most one step for each owner, in order. Empty when nothing can speak.

    Explicit sources were asked for outright: the first usable one is the only one tried. Otherwise each owner
    speaks the first source that it can. Once a clone or a design is to be tried, no stock voice follows.
    """
    usable = [target for target in targets if not (as_persona and target.is_members_own_url)]
    if explicit:
        sources = [source for source in sources if any(serves(target, source) for target in usable)][:1]
        if not sources:
            return []
    # A built-in voice is within every owner's reach, so one that comes first does not wait for the last owner.
    if sources and sources[0].provider == BUILTIN_PROVIDER and (built_in := _first(usable, Scope.BUILTIN, sources[:1])):
        return built_in
    steps: list[Step] = []
    for scope in Scope:
        has_own_voice = any(step.source.kind is not SourceKind.STOCK for step in steps)
        wanted = [source for source in sources if not (has_own_voice and source.kind is SourceKind.STOCK)]
        # Behind a stock voice, another provider's default stands in: a voice id means nothing there.
        if steps and not has_own_voice:
            wanted.append(DEFAULT_VOICE)
        steps += _first(usable, scope, wanted)
    return steps or [step for scope in Scope for step in _first(usable, scope, [DEFAULT_VOICE])]


def _first(targets: Sequence[Target], scope: Scope, sources: Sequence[Source]) -> list[Step]:
    owned = [target for target in targets if target.scope is scope]
    return [Step(target, source) for source in sources for target in owned if serves(target, source)][:1]


def missing_target(source: Source) -> Phrase:
    """Why a source cannot be spoken."""
    if source.kind is SourceKind.CLONE:
        return phrase("No service that clones voices is set up in the `voice-clone` slot.")
    if source.kind is SourceKind.DESIGN:
        return phrase("No service that designs voices is set up in the `voice-design` slot.")
    if source.provider in (None, BUILTIN_PROVIDER):
        return phrase("No service with stock voices is set up, and the built-in engines are off.")
    return phrase("The service that has this stock voice is not in the `voice-clone` slot.")
