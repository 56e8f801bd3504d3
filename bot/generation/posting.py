"""Handing finished audio to the ledger, and writing the receipt once the ledger is done with it."""

from dataclasses import replace

from bot.delivery import audit, ledger
from bot.delivery.job import is_resendable
from bot.delivery.ledger import Address, Sort, Token, Way
from bot.generation.request import VoiceRequest, VoiceResult, identity_of, persona_of
from bot.jobs.job import Job
from bot.messages import notices, voice
from bot.messages.parts import Part
from bot.messages.reasons import Ending
from bot.messages.wording import Wording
from bot.policy.profile import load_profile, retention_days
from bot.settings import Settings
from bot.speech.words import index_words
from db import deliveries, generations, posts, samples, transcripts, work
from db.access import Transaction, transaction
from db.deliveries import Delivery
from db.generations import Generation
from db.pool import Pool
from db.transcripts import StoredText
from db.work import Kind, Lane


def voice_key(generation_id: int) -> str:
    return f"voice:{generation_id}"


def receipt_address(generation: Generation, request: VoiceRequest, token: Token | None = None) -> Address:
    """Without a token it is a direct message, unless the interaction's own answer is still in the ledger."""
    person = request.person
    way = Way.ORIGINAL if token else Way.DIRECT
    return Address(
        f"receipt:{generation.id}",
        Sort.RECEIPT,
        way,
        person.locale,
        person.id,
        token=token,
        generation_id=generation.id,
    )


async def answer_through(db: Transaction, generation: Generation, request: VoiceRequest, token: Token) -> None:
    """Make this interaction the one that the next word about the generation goes to."""
    address = receipt_address(generation, request, token)
    if earlier := await deliveries.by_key(db, address.key):
        await deliveries.delete(db, earlier.id)
    await ledger.expect(db, address)


async def post(db: Transaction, generation: Generation, request: VoiceRequest, result: VoiceResult, ogg: bytes) -> None:
    place, person = request.place, request.person
    address = Address(
        voice_key(generation.id),
        Sort.VOICE,
        Way.BOT,
        place.locale,
        person.id,
        place,
        generation_id=generation.id,
    )
    if persona := await persona_of(db, request):
        identity = await identity_of(db, persona, place.channel_id, request.sprite)
        address = replace(address, identity=identity, way=Way.WEBHOOK if place.server_id else Way.BOT)
    if not place.joined:
        has_token = generation.token_encrypted and generation.token_expires_at
        token = Token(generation.token_encrypted, generation.token_expires_at) if has_token else None  # type: ignore[arg-type]
        address = replace(address, way=Way.FOLLOWUP, token=token)
    name = persona.name if persona else None
    await ledger.show(
        db,
        address,
        voice.voice_with_caption(request, result, ogg, generation.id, name, answering=bool(generation.turn_id)),
    )


async def tell(db: Transaction, generation: Generation, request: VoiceRequest, part: Part) -> None:
    await ledger.show(db, receipt_address(generation, request), [part])


async def wrap_up(db: Transaction, generation: Generation) -> None:
    if generation.sample_id:
        await samples.delete_spent_one_offs(db)
    if generation.turn_id:
        await work.wake(db, Kind.TURN, generation.turn_id, Lane.HOSTED)


class ReceiptJob:
    def __init__(self, pool: Pool, settings: Settings) -> None:
        self._pool = pool
        self._settings = settings

    async def __call__(self, job: Job) -> None:
        async with transaction(self._pool) as db:
            generation = await generations.get(db, job.row_id, lock=True)
            delivery = await deliveries.by_key(db, voice_key(job.row_id))
            if not generation or not generation.request or not delivery or delivery.state == "owed":
                return
            request = VoiceRequest.model_validate(generation.request)
            parts = await posts.of_delivery(db, delivery.id)
            if delivery.state == "settled" or parts[0].message_id:
                await self._arrived(db, generation, request, delivery, parts[0].message_id)
            else:
                await self._undelivered(db, generation, request, delivery)
            await wrap_up(db, generation)

    async def _arrived(
        self,
        db: Transaction,
        generation: Generation,
        request: VoiceRequest,
        delivery: Delivery,
        message_id: int | None,
    ) -> None:
        place, t = request.place, Wording(request.person.locale)
        result = VoiceResult.model_validate(generation.result)
        link = place.link(message_id) if message_id else None
        settled = delivery.state == "settled"
        await generations.advance(
            db,
            generation,
            None,
            state="sent",
            request=None if settled else generation.request,
            token_encrypted=None,
        )
        profile = await load_profile(db, self._settings, place, request.person.id)
        if message_id and retention_days(self._settings, profile):
            said = [{"start": 0, "text": request.script}]
            text = StoredText(
                None,
                generation.id,
                place.server_id,
                place.channel_id,
                place.parent_id,
                message_id,
                request.person.id,
                said,
            )
            await transcripts.save(db, text, index_words(request.script))
        persona_name = (delivery.identity or {}).get("name")
        await audit.record(db, profile, voice.log_entry(request, result, link, persona_name), voice_key(generation.id))
        remarks = [t("Discord would not take it as a voice message, so it is a plain attachment.")] * delivery.plain
        if persona_name and place.server_id and delivery.route != Way.WEBHOOK:
            remarks.append(t("I posted it myself. To post as the persona I need Manage Webhooks here."))
        part = voice.receipt(t, result, link, remarks)
        if not settled:
            problem = _problem(t, delivery, "caption")
            part = Part(f"{part.content}\n{problem.content}", [*problem.buttons, *part.buttons])
        if await deliveries.by_key(db, receipt_address(generation, request).key):
            await tell(db, generation, request, part)

    async def _undelivered(
        self, db: Transaction, generation: Generation, request: VoiceRequest, delivery: Delivery
    ) -> None:
        ending = Ending(delivery.reason or Ending.ABANDONED)
        result = (generation.result or {}) | {"failure": ending.value}
        # A turn falls back to text, and a resend after that would say the same thing twice.
        in_text_instead = generation.turn_id and ending is not Ending.UNCONFIRMED
        kept = generation.request if is_resendable(ending) and not in_text_instead else None
        await generations.advance(db, generation, None, state="failed", result=result, request=kept)
        if in_text_instead:
            await posts.release_payloads(db, delivery.id)
        else:
            await tell(db, generation, request, _problem(Wording(request.person.locale), delivery, delivery.kind))


def _problem(t: Wording, delivery: Delivery, what: str) -> Part:
    ending = Ending(delivery.reason or Ending.ABANDONED)
    return notices.undelivered(t, delivery.id, what, delivery.channel_id or 0, ending, resendable=is_resendable(ending))
