"""Accepting a request for a voice message, and the buttons of its preview and caption."""

import math

from bot.audio.sample import Sample
from bot.delivery import ledger
from bot.delivery.ledger import Token
from bot.generation import posting
from bot.generation.checks import Rights, require_allowed_words, require_may_speak, require_within_limits
from bot.generation.pipeline import Speaker
from bot.generation.request import VoiceRequest, VoiceResult, persona_of
from bot.generation.sources import Step
from bot.jobs.admission import enqueue, take_place
from bot.messages.parts import Part
from bot.messages.wording import Refusal, Wording
from bot.policy.profile import Profile, load_profile
from bot.removal import erase_generations
from bot.settings import Settings
from db import budgets, generations, samples
from db.access import Db, Json, Transaction, transaction
from db.generations import Generation
from db.pool import Pool
from db.work import Kind, Lane


def _too_soon(seconds: float) -> Refusal:
    return Refusal("Please wait {seconds} s before the next voice message.", seconds=math.ceil(seconds))


class VoiceRequests:
    def __init__(self, pool: Pool, settings: Settings, speaker: Speaker) -> None:
        self._pool = pool
        self._settings = settings
        self._speaker = speaker

    async def check(
        self, db: Db, request: VoiceRequest, rights: Rights, profile: Profile | None = None
    ) -> tuple[Profile, list[Step]]:
        """Everything that can be refused before any work is done. Run when a form opens and again on submit."""
        require_within_limits(self._settings, description=request.description or "", direction=request.direction or "")
        profile = profile or await load_profile(db, self._settings, request.place, request.person.id)
        require_may_speak(profile, request, rights)
        await require_allowed_words(profile, request)
        return profile, self._speaker.require_steps(profile, request.casting(await persona_of(db, request)))

    async def require_cooled_down(self, request: VoiceRequest) -> None:
        if seconds := await budgets.cooldown_left(self._pool, request.place.server_id or 0, request.person.id):
            raise _too_soon(seconds)

    async def submit(
        self, key: str, request: VoiceRequest, rights: Rights, token: Token, upload: Sample | None = None
    ) -> None:
        async with transaction(self._pool) as db:
            profile, steps = await self.check(db, request, rights)
            await self._start_cooldown(db, profile)
            if upload:
                owner_id = request.place.owner_for(request.person.id)
                sample = await samples.add(db, owner_id, None, request.person.id, upload.wav, upload.duration, None)
                request = request.model_copy(update={"sample_id": sample.id})
            if generation := await self.add(db, key, request, steps, {} if request.place.joined else token.columns()):
                await posting.answer_through(db, generation, request, token)

    async def add(
        self, db: Transaction, key: str, request: VoiceRequest, steps: list[Step], more: Json
    ) -> Generation | None:
        columns = {
            "key": key,
            "guild_id": request.place.server_id,
            "channel_id": request.place.channel_id,
            "user_id": request.person.id,
            "sample_id": request.sample_id,
            "request": request.model_dump(mode="json"),
        }
        generation = await generations.add(db, columns | more)
        if generation:
            await self._queue(db, generation, request, steps)
        return generation

    async def send(self, generation_id: int, take: int, user_id: int, rights: Rights, token: Token) -> None:
        """Post the very bytes that were heard."""
        async with transaction(self._pool) as db:
            generation, request = await self._preview(db, generation_id, take, user_id)
            profile = await load_profile(db, self._settings, request.place, user_id)
            require_may_speak(profile, request, rights)
            await require_allowed_words(profile, request)
            columns = {} if request.place.joined else token.columns()
            sending = await generations.advance(db, generation, None, state="posting", preview=None, **columns)
            assert sending is not None and generation.preview is not None
            await posting.answer_through(db, sending, request, token)
            await posting.post(db, sending, request, VoiceResult.model_validate(generation.result), generation.preview)

    async def again(self, generation_id: int, take: int, user_id: int, rights: Rights, token: Token) -> None:
        async with transaction(self._pool) as db:
            generation, request = await self._preview(db, generation_id, take, user_id)
            profile, steps = await self.check(db, request, rights)
            await self._start_cooldown(db, profile)
            await generations.advance(db, generation, None, state="waiting", take=take + 1, preview=None)
            receipt = await posting.answer_through(db, generation, request, token)
            await ledger.show(db, receipt, [Part(Wording(request.person.locale)("Speaking…"))], interim=True)
            await self._queue(db, generation, request, steps)

    async def discard(self, generation_id: int, take: int, user_id: int) -> None:
        async with transaction(self._pool) as db:
            generation, _ = await self._preview(db, generation_id, take, user_id)
            await generations.erase(db, [generation.id])
            await posting.wrap_up(db, generation)

    async def unsay(self, generation_id: int, user_id: int, *, moderator: bool) -> None:
        async with transaction(self._pool) as db:
            generation = await generations.get(db, generation_id, lock=True)
            if generation is None or (generation.user_id != user_id and not moderator):
                raise Refusal("Only whoever asked for it, or a moderator, can remove a voice message.")
            await erase_generations(db, [generation.id])

    async def channel_of(self, generation_id: int) -> int | None:
        generation = await generations.get(self._pool, generation_id)
        return generation.channel_id if generation else None

    @staticmethod
    async def _preview(db: Transaction, generation_id: int, take: int, user_id: int) -> tuple[Generation, VoiceRequest]:
        generation = await generations.get(db, generation_id, lock=True)
        if not generation or (generation.state, generation.take, generation.user_id) != ("preview", take, user_id):
            raise Refusal("That preview has been sent, replaced or discarded.")
        return generation, VoiceRequest.model_validate(generation.request)

    async def _start_cooldown(self, db: Transaction, profile: Profile) -> None:
        chosen = profile.server.cooldown_seconds
        seconds = self._settings.cooldown_seconds if chosen is None else chosen
        if seconds and (
            left := await budgets.start_cooldown(db, profile.place.server_id or 0, profile.user_id, seconds)
        ):
            raise _too_soon(left)

    async def _queue(self, db: Transaction, generation: Generation, request: VoiceRequest, steps: list[Step]) -> None:
        waiting = await take_place(db, self._settings, request.place, request.person.id)
        lane = Lane.VOICE if steps[0].target.is_builtin else Lane.HOSTED
        await enqueue(db, Kind.GENERATION, generation.id, lane, waiting, request.place, request.person.id)
