"""Handing finished audio to the ledger, and writing the receipt once the ledger is done with it."""

from dataclasses import replace

from bot.delivery import audit, ledger
from bot.delivery.job import is_resendable
from bot.delivery.ledger import Address, Identity, Sort, Token, Way
from bot.generation.request import VoiceRequest, VoiceResult, persona_of
from bot.jobs.job import Job
from bot.messages import notices, voice
from bot.messages.parts import Part
from bot.messages.reasons import Ending
from bot.messages.wording import Wording
from bot.policy.profile import Profile, load_profile, retention_days
from bot.settings import Settings
from bot.speech.words import index_words
from db import deliveries, generations, personas, posts, samples, transcripts, work
from db.access import Transaction, transaction
from db.deliveries import Delivery
from db.generations import Generation
from db.personas import AVATAR, Persona
from db.pool import Pool
from db.transcripts import StoredText
from db.work import Kind, Lane


def voice_key(generation_id: int) -> str:
    return f"voice:{generation_id}"


def receipt_address(generation: Generation, request: VoiceRequest, token: Token | None = None) -> Address:
    """Without a token it is a direct message, unless the interaction's own answer is still in the ledger."""
    key, person, way = f"receipt:{generation.id}", request.person, Way.ORIGINAL if token else Way.DIRECT
    return Address(key, Sort.RECEIPT, way, person.locale, person.id, token=token, generation_id=generation.id)


async def answer_through(db: Transaction, generation: Generation, request: VoiceRequest, token: Token) -> int:
    """Make this interaction the one that the next word about the generation goes to."""
    address = receipt_address(generation, request, token)
    if earlier := await deliveries.by_key(db, address.key):
        await deliveries.delete(db, earlier.id)
    return await ledger.expect(db, address)


async def post(db: Transaction, generation: Generation, request: VoiceRequest, result: VoiceResult, ogg: bytes) -> None:
    place, key = request.place, voice_key(generation.id)
    address = Address(key, Sort.VOICE, Way.BOT, place.locale, request.person.id, place, generation_id=generation.id)
    if persona := await persona_of(db, request):
        address = await as_persona(db, address, persona, request.sprite)
    if not place.joined:
        encrypted, expires_at = generation.token_encrypted, generation.token_expires_at
        token = Token(encrypted, expires_at) if encrypted and expires_at else None
        address = replace(address, way=Way.FOLLOWUP, token=token)
    name, answering = persona.name if persona else None, bool(generation.turn_id)
    parts = voice.voice_with_caption(request, result, ogg, generation.id, name, answering=answering)
    await ledger.show(db, address, parts)


async def as_persona(db: Transaction, address: Address, persona: Persona, sprite: str | None) -> Address:
    """With no sprite, or an unknown one, the persona looks as it last did there."""
    assert address.place is not None
    sprites = await personas.sprite_ids(db, persona.id)
    if sprite != AVATAR and sprite not in sprites:
        sprite = await personas.last_appearance(db, address.place.channel_id, persona.id)
    shown = sprite if sprite in sprites else AVATAR
    identity = Identity(persona.name, sprite_id=sprites.get(shown), persona_id=persona.id, sprite=shown)
    return replace(address, identity=identity, way=Way.WEBHOOK if address.place.server_id else Way.BOT)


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
            profile = await load_profile(db, self._settings, request.place, request.person.id)
            message_id = (await posts.of_delivery(db, delivery.id))[0].message_id
            arrived = bool(delivery.state == "settled" or message_id) and delivery.reason != Ending.BLOCKED
            if arrived or delivery.reason == Ending.UNCONFIRMED:
                await _log(db, profile, generation, request, delivery, message_id)
            if not arrived:
                await _undelivered(db, generation, request, delivery)
            else:
                if message_id and retention_days(self._settings, profile):
                    await _keep_text(db, generation, request, message_id)
                await _arrived(db, generation, request, delivery, message_id)
            await wrap_up(db, generation)


def _persona_name(delivery: Delivery) -> str | None:
    return (delivery.identity or {}).get("name")


async def _log(
    db: Transaction,
    profile: Profile,
    generation: Generation,
    request: VoiceRequest,
    delivery: Delivery,
    message_id: int | None,
) -> None:
    entry = voice.log_entry(request, VoiceResult.model_validate(generation.result), message_id, _persona_name(delivery))
    await audit.record(db, profile, entry, delivery.key)


async def _keep_text(db: Transaction, generation: Generation, request: VoiceRequest, message_id: int) -> None:
    place, said = request.place, [{"start": 0, "text": request.script}]
    text = StoredText(
        None, generation.id, place.server_id, place.channel_id, place.parent_id, message_id, request.person.id, said
    )
    await transcripts.save(db, text, index_words(request.script))


async def _arrived(
    db: Transaction, generation: Generation, request: VoiceRequest, delivery: Delivery, message_id: int | None
) -> None:
    place, t, has_caption = request.place, Wording(request.person.locale), delivery.state == "settled"
    kept = None if has_caption else generation.request
    await generations.advance(db, generation, None, state="sent", request=kept, token_encrypted=None)
    remarks = [t("Discord would not take it as a voice message, so it is a plain attachment.")] * delivery.plain
    if _persona_name(delivery) and place.server_id and delivery.route != Way.WEBHOOK:
        remarks.append(t("I could not post as the persona, so I posted it myself. Check that I have Manage Webhooks."))
    result = VoiceResult.model_validate(generation.result)
    part = voice.receipt(t, result, place.link(message_id) if message_id else None, remarks)
    if not has_caption:
        problem = _problem(t, delivery, "caption")
        part = Part(f"{part.content}\n{problem.content}", [*problem.buttons, *part.buttons])
    # A turn's answer needs no receipt, unless it is to settle an earlier word that something was wrong.
    if not has_caption or await deliveries.by_key(db, receipt_address(generation, request).key):
        await tell(db, generation, request, part)


async def _undelivered(db: Transaction, generation: Generation, request: VoiceRequest, delivery: Delivery) -> None:
    ending = Ending(delivery.reason or Ending.ABANDONED)
    result = (generation.result or {}) | {"failure": ending.value}
    # A turn falls back to text, and a resend after that would say the same thing twice.
    in_text_instead = generation.turn_id and ending is not Ending.UNCONFIRMED
    kept = generation.request if is_resendable(ending) and not in_text_instead else None
    await generations.advance(db, generation, None, state="failed", result=result, request=kept)
    if ending is Ending.BLOCKED:  # AutoMod cannot hear, so a blocked caption takes its audio with it
        await ledger.withdraw(db, [delivery])
    if in_text_instead:
        await posts.release_payloads(db, delivery.id)
    else:
        await tell(db, generation, request, _problem(Wording(request.person.locale), delivery, delivery.kind))


def _problem(t: Wording, delivery: Delivery, what: str) -> Part:
    ending = Ending(delivery.reason or Ending.ABANDONED)
    return notices.undelivered(t, delivery.id, what, delivery.channel_id or 0, ending, resendable=is_resendable(ending))
