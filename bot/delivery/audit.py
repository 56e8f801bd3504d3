"""A server's optional log channel."""

from uuid import uuid4

from bot.delivery import ledger
from bot.delivery.ledger import Address, Sort, Way
from bot.messages.parts import Part
from bot.policy.profile import Profile
from db.access import Transaction


async def record(db: Transaction, profile: Profile, part: Part, key: str | None = None) -> bool:
    """False: the server has no log channel."""
    channel_id = profile.server.log_channel_id
    if channel_id:
        place = profile.place.model_copy(update={"channel_id": channel_id, "parent_id": None})
        await ledger.show(db, Address(f"log:{key or uuid4()}", Sort.LOG, Way.BOT, place.locale, place=place), [part])
    return bool(channel_id)
