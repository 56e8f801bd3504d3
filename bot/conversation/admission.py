"""Which messages start a turn, and who answers them."""

from contextlib import suppress

from bot.conversation.turn import TurnDetails
from bot.delivery.ledger import Sort
from bot.generation.checks import require_may_post
from bot.jobs.admission import enqueue, take_place
from bot.messages.wording import Refusal
from bot.policy.profile import is_served, load_profile
from bot.settings import Settings
from bot.speech.contracts import Slot
from bot.targets.order import Order
from db import deliveries, turns
from db.access import transaction
from db.pool import Pool
from db.work import Kind, Lane


class TurnAdmission:
    def __init__(self, pool: Pool, settings: Settings, order: Order) -> None:
        self._pool = pool
        self._settings = settings
        self._order = order

    async def admit(self, message_id: int, details: TurnDetails, *, addressed: bool, replied_to: int | None) -> None:
        """`addressed`: a direct message or a mention. `replied_to`: a message that may be one of ours."""
        place, user_id = details.place, details.person.id
        if not is_served(self._settings, place, user_id):
            return
        profile = await load_profile(self._pool, self._settings, place, user_id)
        if not self._order.of(profile, Slot.CHAT):
            return
        answered = (await deliveries.of_messages(self._pool, [replied_to])).get(replied_to) if replied_to else None
        # A transcript is its speaker's words, so a reply to it is meant for them.
        is_reply = replied_to is not None and not (answered and answered.kind == Sort.TRANSCRIPT)
        if not (addressed or is_reply or profile.rules.persona_id):
            return
        persona_id = ((answered and answered.identity) or {}).get("persona_id") or profile.rules.persona_id
        stored = details.model_copy(update={"persona_id": persona_id}).model_dump(mode="json")
        # No answer is paid for where it could not be posted, and whoever fills the queue is not waiting for each.
        with suppress(Refusal):
            require_may_post(place, details.rights, voice=False, locale=place.locale)
            async with transaction(self._pool) as db:
                if turn := await turns.add(db, message_id, place.server_id, place.channel_id, user_id, stored):
                    waiting = await take_place(db, self._settings, place, user_id)
                    await enqueue(db, Kind.TURN, turn.id, Lane.HOSTED, waiting, place, user_id)
