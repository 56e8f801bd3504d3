"""The synthesize job: checks again what may have changed, speaks once, and stores the audio with its post."""

import base64
from datetime import UTC, datetime
from functools import partial

from bot.delivery.job import RECHECK_AFTER_SECONDS
from bot.delivery.rest import Rest
from bot.generation import posting
from bot.generation.checks import Rights, require_allowed_words, require_may_speak
from bot.generation.pipeline import Casting, Speaker, Spoken, Take, why_unspoken
from bot.generation.request import VoiceRequest, VoiceResult, persona_of
from bot.generation.samples import Samples
from bot.generation.sources import Source
from bot.generation.stored_voices import StoredVoices
from bot.jobs.job import Again, Job
from bot.messages import voice
from bot.messages.reasons import GAVE_UP, Ending
from bot.messages.wording import Phrase, Refusal, Wording, phrase
from bot.policy.permissions import Unanswered, fetch_standing
from bot.policy.profile import Profile, load_profile
from bot.settings import MIB, Settings
from bot.speech.contracts import ClonedVoice, SourceKind
from bot.targets.chain import Miss, Served, Unserved
from bot.targets.target import PAYERS, Scope
from db import generations, samples
from db.access import transaction, until_stored
from db.deliveries import Delivery
from db.generations import Generation
from db.pool import Pool


class GenerationJob:
    def __init__(
        self, pool: Pool, settings: Settings, rest: Rest, speaker: Speaker, library: Samples, stored: StoredVoices
    ) -> None:
        self._pool = pool
        self._settings = settings
        self._rest = rest
        self._speaker = speaker
        self._library = library
        self._stored = stored

    async def __call__(self, job: Job) -> None:
        generation = await generations.get(self._pool, job.row_id)
        if generation is None or generation.state != "waiting" or generation.request is None:
            return
        request = VoiceRequest.model_validate(generation.request)
        try:
            if job.exhausted:
                raise Refusal(GAVE_UP)
            profile = await load_profile(self._pool, self._settings, request.place, request.person.id)
            if (datetime.now(UTC) - generation.created_at).total_seconds() > RECHECK_AFTER_SECONDS:
                await self._require_standing(profile, request)
            await require_allowed_words(profile, request)
            casting = request.casting(await persona_of(self._pool, request))
            served = await self._speaker.speak(self._take(job, generation, request, profile, casting))
            result = _result(served, self._speaker.passed_over(profile, casting))
            await until_stored(lambda: self._store(job, generation, request, served.result, result))
        except Unanswered:
            raise Again(1) from None
        except Refusal as refusal:
            await self._fail(job, generation, request, refusal.phrase, ())
        except Unserved as unserved:
            await self._fail(job, generation, request, why_unspoken(unserved, request.person.locale), unserved.misses)

    async def recheck(self, delivery: Delivery) -> Ending | None:
        """For a voice message whose post has waited."""
        generation = await generations.get(self._pool, delivery.generation_id or 0)
        if generation is None or generation.request is None:
            return Ending.NO_LONGER_ALLOWED
        request = VoiceRequest.model_validate(generation.request)
        profile = await load_profile(self._pool, self._settings, request.place, request.person.id)
        try:
            await self._require_standing(profile, request)
        except Refusal:
            return Ending.MEMBER_MAY_NOT
        try:
            await require_allowed_words(profile, request)
        except Refusal:
            return Ending.NO_LONGER_ALLOWED
        return None

    async def _require_standing(self, profile: Profile, request: VoiceRequest) -> None:
        place = request.place
        if place.server_id and not request.private:
            standing = await fetch_standing(
                self._rest, place.server_id, place.parent_id or place.channel_id, request.person.id
            )
            if standing is not None:
                require_may_speak(profile, request, Rights(standing))

    def _take(
        self, job: Job, generation: Generation, request: VoiceRequest, profile: Profile, casting: Casting
    ) -> Take:
        async def sample(source: Source) -> ClonedVoice:
            return await self._library.reference(source.sample_id or 0, request.place)

        return Take(
            subject=f"generation:{generation.id}:{generation.take}",
            profile=profile,
            script=request.script,
            casting=casting,
            max_bytes=request.place.upload_limit or 10 * MIB,
            sample=sample,
            with_stored_voice=partial(self._stored.speak, job.claim),
            direction=request.direction,
            expressiveness=request.expressiveness,
            language=profile.server.language or request.person.locale.partition("-")[0],
        )

    async def _store(
        self, job: Job, generation: Generation, request: VoiceRequest, spoken: Spoken, result: VoiceResult
    ) -> None:
        """The audio and its ledger row are one transaction, so stored audio is never synthesized again."""
        ogg, sample_id = spoken.message.ogg, spoken.source.sample_id
        request = request.model_copy(update={"script": spoken.script})
        async with transaction(self._pool) as db:
            if sample_id and await samples.get(db, sample_id) is None:
                raise Refusal("The voice sample was withdrawn.")
            stored = await generations.advance(
                db,
                generation,
                job.claim,
                state="discarded" if request.private else "preview" if request.preview else "posting",
                request=None if request.private else request.model_dump(mode="json"),
                result=result.model_dump(mode="json"),
                preview=ogg if request.preview else None,
                sample_id=sample_id or generation.sample_id,
            )
            if stored and (request.preview or request.private):
                t = Wording(request.person.locale)
                await posting.tell(db, stored, request, voice.preview(t, request, result, ogg, stored.id, stored.take))
            elif stored:
                await posting.post(db, stored, request, result, ogg)

    async def _fail(
        self, job: Job, generation: Generation, request: VoiceRequest, why: Phrase, misses: tuple[Miss, ...]
    ) -> None:
        last = misses[-1].error if misses else None
        result = {"failure": last.failure.value if last else "unavailable"}
        async with transaction(self._pool) as db:
            if await generations.advance(
                db, generation, job.claim, state="failed", request=None, result=result, token_encrypted=None
            ):
                if not generation.turn_id:
                    part = voice.not_spoken(Wording(request.person.locale), why, _attempt_ids(misses))
                    await posting.tell(db, generation, request, part)
                await posting.wrap_up(db, generation)


def _attempt_ids(misses: tuple[Miss, ...]) -> list[int]:
    return [miss.attempt_id for miss in misses if miss.attempt_id and miss.target.scope is not Scope.INSTANCE]


def _result(served: Served[Spoken], passed_over: list[Phrase]) -> VoiceResult:
    spoken = served.result
    source = spoken.source.name
    if spoken.source.kind is SourceKind.STOCK and spoken.voice_name:
        source = phrase("the stock voice {voice}", voice=spoken.voice_name)
    notes = [*passed_over, *(phrase("Fell back from {miss}.", miss=miss.phrase) for miss in served.misses)]
    return VoiceResult(
        duration=spoken.message.duration,
        waveform=base64.b64encode(spoken.message.waveform).decode(),
        cloned=spoken.source.kind is SourceKind.CLONE,
        source=source.to_json(),
        target=served.target.name.to_json(),
        payer=PAYERS[served.target.scope].to_json(),
        notes=[note.to_json() for note in notes],
        attempt_ids=_attempt_ids(served.misses),
    )
