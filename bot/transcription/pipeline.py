"""From a decoded recording to text, piece by piece. The bot and the command line both use this."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from pydantic import BaseModel

from bot.audio.clip import Clip
from bot.audio.decode import Recording
from bot.messages.markup import storable
from bot.messages.wording import Refusal
from bot.metrics import STAGE_SECONDS
from bot.policy.preferences import Privacy
from bot.policy.profile import Profile
from bot.settings import Settings
from bot.speech.contracts import Hints, OnText, Segment, Slot, Transcript
from bot.speech.glance import service_pieces, with_speech
from bot.speech.local.transcriber import BuiltinTranscriber
from bot.speech.providers.service import Providers
from bot.speech.text import drop_phantoms, join_text
from bot.targets.chain import Chain, Errand
from bot.targets.order import Order
from bot.targets.target import Target
from db.budgets import Amount

_UNCERTAIN_SHARE = 0.25


class Heard(BaseModel, frozen=True):
    """The text of a recording up to `until`. It is saved between pieces, so a restart goes on from there."""

    until: float = 0
    segments: tuple[Segment, ...] = ()
    seconds_by_language: dict[str, float] = {}
    uncertain_seconds: float = 0

    @property
    def text(self) -> str:
        return join_text(segment.text for segment in self.segments)

    @property
    def language(self) -> str | None:
        return max(self.seconds_by_language, key=self.seconds_by_language.__getitem__, default=None)

    @property
    def uncertain(self) -> bool:
        return self.uncertain_seconds > _UNCERTAIN_SHARE * sum(each.end - each.start for each in self.segments)

    def extended(self, clip: Clip, transcript: Transcript) -> "Heard":
        cleaned = [replace(each, text=join_text([storable(each.text)])) for each in transcript.segments]
        kept = drop_phantoms([each for each in cleaned if each.text], clip.speech)
        seconds = sum(each.end - each.start for each in kept)
        languages = dict(self.seconds_by_language)
        if kept and transcript.language:
            languages[transcript.language] = languages.get(transcript.language, 0) + seconds
        return Heard(
            until=clip.end,
            segments=self.segments + kept,
            seconds_by_language=languages,
            uncertain_seconds=self.uncertain_seconds + seconds * transcript.uncertain,
        )


@dataclass(frozen=True)
class Listening:
    subject: str
    profile: Profile
    targets: Callable[[Profile], Awaitable[Sequence[Target]]]
    hints: Hints
    on_text: OnText = lambda _: None  # the text of the piece under way
    probing: bool = False
    spender_id: int | None = None


class Listener:
    def __init__(
        self, settings: Settings, order: Order, chain: Chain, providers: Providers, builtin: BuiltinTranscriber
    ) -> None:
        self._settings = settings
        self._order = order
        self._chain = chain
        self._providers = providers
        self._builtin = builtin

    def targets(self, profile: Profile) -> list[Target]:
        """Everyone who may be sent this speaker's audio, in order."""
        privacy = profile.member.privacy
        if privacy is Privacy.OPTED_OUT:
            return []
        order = self._order.of(profile, Slot.TRANSCRIPTION)
        return [target for target in order if target.is_builtin or privacy is Privacy.ANY]

    async def own_targets(self, profile: Profile) -> list[Target]:
        return self.targets(profile)

    def no_target(self, profile: Profile) -> Refusal:
        if profile.member.privacy is Privacy.OPTED_OUT:
            return Refusal("The speaker has opted out of transcription.")
        if profile.member.privacy is Privacy.BUILTIN_ONLY:
            return Refusal("The speaker allows only the built-in engines, and the operator has turned those off.")
        if denial := self._order.why_not_more(profile, Slot.TRANSCRIPTION):
            return Refusal(denial)
        return Refusal(
            "No transcription service is set up. Add one with `/config provider add` or `/personal provider add`."
        )

    async def pieces(self, recording: Recording, listening: Listening, heard: Heard) -> AsyncGenerator[Heard]:
        """All that has been heard, after each piece. Stretches without speech reach no target."""
        profile = listening.profile
        order = await listening.targets(profile)
        if not order:
            raise self.no_target(profile)
        if order[0].is_builtin:
            clips = self._builtin.pieces(recording, listening.hints, heard.until)
        else:
            clips = service_pieces(recording, start=heard.until, max_seconds=self._settings.hosted_piece_seconds)
        async with aclosing(clips):
            async for clip in clips:
                hints = replace(listening.hints, likely=heard.language or listening.hints.likely)
                transcript = await self._transcribe(clip, replace(listening, profile=profile, hints=hints))
                may_be_phantom = drop_phantoms(transcript.segments, ()) != transcript.segments
                heard = heard.extended(await with_speech(clip) if may_be_phantom else clip, transcript)
                yield heard
                if not clip.is_whole:
                    profile = await self._chain.books.refreshed(profile)

    async def whole(self, recording: Recording, listening: Listening) -> Heard:
        heard = Heard()
        async for heard in self.pieces(recording, listening, Heard()):  # noqa: B007
            pass
        return heard

    async def _transcribe(self, clip: Clip, listening: Listening) -> Transcript:
        async def call(target: Target) -> Transcript:
            listening.on_text("")  # what a broken stream had said is dropped, so no word is repeated
            transcriber = self._builtin if target.is_builtin else self._providers.transcriber(target.endpoint)
            with STAGE_SECONDS.labels("transcribe").time():
                return await transcriber.transcribe(clip, listening.hints, listening.on_text)

        subject = f"{listening.subject}:{clip.start:.2f}"
        errand = Errand(
            subject,
            listening.profile,
            listening.targets,
            call,
            Amount(clip.duration),
            probing=listening.probing,
            spender_id=listening.spender_id,
        )
        return (await self._chain.run(errand)).result
