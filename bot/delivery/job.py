"""The delivery job: works through a delivery's posts in order, then records how it ended."""

import logging
from collections.abc import Awaitable, Callable, Mapping

from bot.delivery import ledger
from bot.delivery.ledger import Sort, Way
from bot.delivery.outcomes import Ended, Setback
from bot.delivery.sender import Sender
from bot.jobs.job import Again, Job
from bot.messages import notices
from bot.messages.reasons import Ending
from bot.messages.transcripts import not_transcribed
from bot.messages.wording import Wording, phrase
from bot.policy.permissions import Unanswered
from db import deliveries, notes, personas, posts, work
from db.access import Transaction, transaction
from db.deliveries import Delivery
from db.pool import Pool
from db.posts import Post
from db.work import Kind, Lane

log = logging.getLogger(__name__)

RECHECK_AFTER_SECONDS = 3
_LONGEST_BACKOFF_SECONDS = 300
_NO_RESEND = (
    Ending.CHANNEL_GONE,
    Ending.SOURCE_GONE,
    Ending.NO_LONGER_ALLOWED,
    Ending.BLOCKED,
    Ending.ABANDONED,
)
_STATES = {None: "settled", Ending.UNCONFIRMED: "unconfirmed", Ending.ABANDONED: "abandoned"}

Recheck = Callable[[Delivery], Awaitable[Ending | None]]
"""Says why a post that has waited must not go out after all."""


class DeliveryJob:
    def __init__(self, pool: Pool, sender: Sender, rechecks: Mapping[str, Recheck]) -> None:
        self._pool = pool
        self._sender = sender
        self._rechecks = rechecks

    async def __call__(self, job: Job) -> None:
        rechecked = False
        while (delivery := await deliveries.get(self._pool, job.row_id)) and delivery.state == "owed":
            parts = await posts.of_delivery(self._pool, delivery.id)
            post = next((each for each in parts if each.body or each.withdrawn), None)
            if post and delivery.paused_seconds and delivery.route not in (Way.ORIGINAL, Way.FOLLOWUP):
                raise Again(delivery.paused_seconds)
            ending = None
            try:
                if post:
                    if not rechecked and not (post.withdrawn or post.message_id or post.sending_since):
                        await self._recheck(delivery)
                        rechecked = True
                    await self._sender.advance(delivery, post, _reply_target(delivery, parts, post), job.claim)
                    continue
            except Ended as ended:
                ending = ended.ending
            except Setback as setback:
                raise Again(await self._delay(delivery, setback)) from None
            async with transaction(self._pool) as db:
                if await conclude(db, delivery, ending):
                    return

    async def _recheck(self, delivery: Delivery) -> None:
        recheck = self._rechecks.get(delivery.kind)
        try:
            if recheck and delivery.waited_seconds > RECHECK_AFTER_SECONDS and (ending := await recheck(delivery)):
                raise Ended(ending)
        except Unanswered:
            raise Setback from None

    async def _delay(self, delivery: Delivery, setback: Setback) -> float:
        if setback.retry_after is not None:
            return setback.retry_after
        await deliveries.change(self._pool, delivery.id, setbacks=delivery.setbacks + 1)
        return float(min(0.25 * 2 ** min(delivery.setbacks, 16), _LONGEST_BACKOFF_SECONDS))


def _reply_target(delivery: Delivery, parts: list[Post], post: Post) -> int | None:
    """A caption answers its voice message, so the two stay together in a busy channel."""
    return parts[0].message_id if delivery.kind == Sort.VOICE and post.position else delivery.reply_to


def is_resendable(ending: Ending) -> bool:
    return ending not in _NO_RESEND


async def conclude(db: Transaction, delivery: Delivery, ending: Ending | None) -> bool:
    """Record the end and pass it on. False: the content changed meanwhile, so it has not ended."""
    if ending is Ending.SOURCE_GONE and delivery.note_id and delivery.kind == Sort.TRANSCRIPT:
        await notes.erase(db, [delivery.note_id])
        await ledger.withdraw(db, [delivery])
        return False
    if ending is Ending.BLOCKED and delivery.kind == Sort.TRANSCRIPT and await _say_blocked(db, delivery):
        return False
    if not await deliveries.end(db, delivery, _STATES.get(ending, "failed"), ending):
        return False
    if ending:
        log.warning("A delivery ended unshown", extra={"id": delivery.id, "kind": delivery.kind, "reason": ending})
        # Nobody is offered a resend of these, so their text has no reason to stay.
        offered = delivery.kind == Sort.VOICE or (ending is Ending.UNCONFIRMED and delivery.kind not in ledger.PRIVATE)
        if not offered or not is_resendable(ending):
            await posts.release_payloads(db, delivery.id)
    elif (
        delivery.channel_id
        and delivery.route == Way.WEBHOOK
        and (identity := delivery.identity or {}).get("persona_id")
    ):
        await personas.remember_appearance(db, delivery.channel_id, identity["persona_id"], identity["sprite"])
    if delivery.kind == Sort.VOICE and delivery.generation_id:
        await work.wake(db, Kind.RECEIPT, delivery.generation_id, Lane.DELIVERY)
    elif ending in (Ending.UNCONFIRMED, Ending.ABANDONED) and delivery.kind in (Sort.TRANSCRIPT, Sort.REPLY):
        await _tell_requester(db, delivery, ending)
    return True


async def _say_blocked(db: Transaction, delivery: Delivery) -> bool:
    """A note is never left with nothing under it. False: this very notice is what was blocked."""
    notice = not_transcribed(Wording(delivery.locale), [], phrase("AutoMod blocked the transcript."), None)
    if delivery.interim or [post.body for post in await posts.of_delivery(db, delivery.id)][:1] == [notice.body()]:
        return False
    await ledger.show(db, delivery.id, [notice])
    return True


async def _tell_requester(db: Transaction, delivery: Delivery, ending: Ending) -> None:
    if delivery.user_id and delivery.channel_id and not delivery.interim:
        part = notices.undelivered(
            Wording(delivery.locale),
            delivery.id,
            delivery.kind,
            delivery.channel_id,
            ending,
            resendable=is_resendable(ending),
        )
        address = ledger.direct_message(f"undelivered:{delivery.id}:{ending}", delivery.user_id, delivery.locale)
        await ledger.show(db, address, [part])
