"""From a cleaned script to a postable voice message. The bot and the command line both use this."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from bot.audio.errors import AudioError, AudioProblem
from bot.audio.voice_message import VoiceMessage, encode_voice_message
from bot.generation.sources import DEFAULT_VOICE, Source, Step, missing_target, plan
from bot.messages.reasons import audio_problem
from bot.messages.wording import Phrase, Refusal, phrase
from bot.metrics import STAGE_SECONDS
from bot.policy.profile import Profile
from bot.speech.contracts import (
    ClonedVoice,
    DesignedVoice,
    Expressiveness,
    Slot,
    SourceKind,
    Speech,
    SpeechRequest,
    StockVoice,
    Synthesizer,
    Usage,
)
from bot.speech.errors import Failure, SpeechError
from bot.speech.language import language_name
from bot.speech.providers.service import Providers
from bot.speech.script import without_tags
from bot.targets.chain import Chain, Errand, Served, Unserved
from bot.targets.order import VOICE_SLOTS, Order
from bot.targets.target import Target
from db.budgets import Amount

Speak = Callable[[str | None], Awaitable[Speech]]
"""Synthesizes a designed voice, given the id under which the provider stores it."""


@dataclass(frozen=True)
class Casting:
    """The sources that may speak, in order."""

    sources: Sequence[Source] = ()
    explicit: bool = False
    as_persona: bool = False


@dataclass(frozen=True)
class Take:
    subject: str
    profile: Profile
    script: str = field(repr=False)
    casting: Casting
    max_bytes: int
    sample: Callable[[Source], Awaitable[ClonedVoice]]  # asked just before each call, so that consent is current
    with_stored_voice: Callable[[Target, Source, Speak], Awaitable[Speech]]
    direction: str | None = field(default=None, repr=False)
    expressiveness: Expressiveness | None = None
    language: str | None = None
    only: Target | None = None  # a test of this one target


@dataclass(frozen=True)
class Spoken:
    message: VoiceMessage
    script: str = field(repr=False)  # as the target got it
    source: Source
    voice_name: str | None
    usage: Usage


class Speaker:
    def __init__(self, order: Order, chain: Chain, providers: Providers, builtin: Synthesizer) -> None:
        self._order = order
        self._chain = chain
        self._providers = providers
        self._builtin = builtin

    def steps(self, profile: Profile, casting: Casting) -> list[Step]:
        targets = self._order.of(profile, *VOICE_SLOTS)
        return plan(targets, casting.sources, explicit=casting.explicit, as_persona=casting.as_persona)

    def require_steps(self, profile: Profile, casting: Casting) -> list[Step]:
        if steps := self.steps(profile, casting):
            return steps
        wanted = casting.sources[0] if casting.explicit and casting.sources else DEFAULT_VOICE
        raise Refusal(self._why_not(profile, wanted, as_persona=casting.as_persona))

    def passed_over(self, profile: Profile, casting: Casting) -> list[Phrase]:
        """Why the first step does not speak each source that comes before its own."""
        chosen = [step.source for step in self.steps(profile, casting)[:1]]
        return [
            phrase(
                "Not used: {source}. {why}",
                source=source.name,
                why=self._why_not(profile, source, as_persona=casting.as_persona),
            )
            for source in takewhile(lambda source: source not in chosen, casting.sources)
        ]

    def _why_not(self, profile: Profile, source: Source, *, as_persona: bool) -> Phrase:
        alone = Casting([source], explicit=True, as_persona=as_persona)
        if self.steps(profile, alone):
            return phrase("Its service comes later in your order: personal, server, operator, built-in.")
        if self.steps(profile, replace(alone, as_persona=False)):
            return phrase("A service at an address that you typed cannot voice a persona.")
        slot = Slot.VOICE_DESIGN if source.kind is SourceKind.DESIGN else Slot.VOICE_CLONE
        return self._order.why_not_more(profile, slot) or missing_target(source)

    async def speak(self, take: Take) -> Served[Spoken]:
        sources: dict[str, Source] = {}
        casting = take.casting

        async def targets(profile: Profile) -> list[Target]:
            if take.only:
                steps = plan([take.only], casting.sources, explicit=casting.explicit, as_persona=False)
            else:
                steps = self.steps(profile, casting) if sources else self.require_steps(profile, casting)
            if any(source.kind is not SourceKind.STOCK for source in sources.values()):
                # Even if the targets changed meanwhile, a failed clone or design does not become a stock voice.
                steps = [
                    step for step in steps if step.source.kind is not SourceKind.STOCK or step.target.key in sources
                ]
            sources.update({step.target.key: step.source for step in steps})
            return [step.target for step in steps]

        async def call(target: Target) -> Spoken:
            script = take.script if target.abilities.tags else without_tags(take.script)
            with STAGE_SECONDS.labels("synthesize").time():
                speech = await self._synthesize(replace(take, script=script), target, sources[target.key])
                message = await _encoded(speech, take.max_bytes)
            return Spoken(message, script, sources[target.key], speech.voice_name, speech.usage)

        amount = Amount(characters=len(take.script))
        return await self._chain.run(Errand(take.subject, take.profile, targets, call, amount, probing=bool(take.only)))

    async def _synthesize(self, take: Take, target: Target, source: Source) -> Speech:
        synthesizer = self._builtin if target.is_builtin else self._providers.synthesizer(target.endpoint, target.slot)
        request = SpeechRequest(
            take.script,
            StockVoice(source.voice_id),
            take.direction if target.abilities.direction else None,
            take.expressiveness if target.abilities.expressiveness else None,
            take.language,
        )
        if source.kind is SourceKind.CLONE:
            request = replace(request, voice=await take.sample(source))
        if source.kind is not SourceKind.DESIGN:
            return await synthesizer.synthesize(request)

        async def speak(stored_id: str | None) -> Speech:
            return await synthesizer.synthesize(
                replace(request, voice=DesignedVoice(source.description or "", stored_id))
            )

        keeps_voices = self._providers.voice_store(target.endpoint) is not None
        return await (take.with_stored_voice(target, source, speak) if keeps_voices else speak(None))


async def _encoded(speech: Speech, max_bytes: int) -> VoiceMessage:
    try:
        return await encode_voice_message(speech.audio, max_bytes=max_bytes)
    except AudioError as error:
        if error.problem is AudioProblem.TOO_BIG:  # no other target's audio would be shorter
            raise SpeechError(Failure.TOO_LONG, str(error)) from error
        raise SpeechError(Failure.MALFORMED, str(error)) from None


def why_unspoken(unserved: Unserved, locale: str) -> Phrase:
    error = unserved.misses[-1].error if unserved.misses else None
    if error and error.failure is Failure.LANGUAGE:
        return phrase(
            "I have no voice for {language}, and will not read it in another language's voice.",
            language=language_name(error.detail, locale),
        )
    if error and error.failure is Failure.NETWORK and unserved.misses[-1].target.is_builtin:
        return phrase("The built-in voice for that could not be downloaded. Try again later, or choose a `voice`.")
    if error and isinstance(error.__cause__, AudioError):
        return audio_problem(error.__cause__)
    return unserved.sentence
