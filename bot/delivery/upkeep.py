"""The ledger's limits: tokens that run out, and content that has been owed for too long."""

from bot.delivery import ledger
from bot.delivery.job import conclude
from bot.delivery.ledger import Sort, Way
from bot.messages import notices
from bot.messages.reasons import Ending
from bot.messages.wording import Wording
from bot.settings import MIB, Settings
from db import deliveries, posts
from db.access import transaction
from db.deliveries import Delivery
from db.pool import Pool

_WARNING_SECONDS = 90


async def expire_tokens(pool: Pool) -> None:
    """Whoever is still waiting is told in time, and gets the result as a direct message."""
    for delivery in await deliveries.tokens_ending(pool, _WARNING_SECONDS):
        assert delivery.token_expires_at is not None
        if delivery.interim and delivery.kind in ledger.PRIVATE:
            await _move_to_direct_message(pool, delivery)
        elif delivery.token_expires_at < delivery.now:
            if delivery.kind in ledger.PRIVATE:
                await deliveries.delete(pool, delivery.id)
            else:
                await deliveries.change(pool, delivery.id, token_encrypted=None)


async def _move_to_direct_message(pool: Pool, delivery: Delivery) -> None:
    """The interaction's delivery takes a new key and says goodbye; its old key now leads to a direct message."""
    async with transaction(pool) as db:
        if not await deliveries.end(db, delivery, delivery.state, None):
            return
        await deliveries.change(db, delivery.id, key=f"{delivery.key}:late", note_id=None, generation_id=None)
        await ledger.show(db, delivery.id, [notices.still_working(Wording(delivery.locale))])
        await ledger.expect(
            db,
            ledger.Address(
                delivery.key,
                Sort(delivery.kind),
                Way.DIRECT,
                delivery.locale,
                delivery.user_id,
                note_id=delivery.note_id,
                generation_id=delivery.generation_id,
            ),
        )


async def abandon_overdue(pool: Pool, settings: Settings) -> None:
    for delivery in await deliveries.overdue(pool, settings.undelivered_days, int(settings.undelivered_mib * MIB)):
        async with transaction(pool) as db:
            if delivery.state == "owed":
                await conclude(db, delivery, Ending.ABANDONED)
            elif await deliveries.end(db, delivery, "abandoned", delivery.reason):  # its requester knows already
                await posts.release_payloads(db, delivery.id)
    await deliveries.prune(pool, settings.undelivered_days)
