"""Taking transcripts and generated messages out of Discord and out of the database."""

from collections.abc import Sequence

from bot.delivery import ledger
from bot.delivery.ledger import Sort
from bot.messages.parts import Part
from bot.messages.wording import Wording
from db import deliveries, erasure, generations, notes, turns
from db.access import Transaction


async def erase_notes(db: Transaction, note_ids: Sequence[int]) -> None:
    """A marker without text stays, so that catching up cannot post the note again."""
    await notes.erase(db, note_ids)
    for delivery in await deliveries.of_notes(db, note_ids):
        if delivery.kind == Sort.TRANSCRIPT:
            await deliveries.change(db, delivery.id, identity=None)  # the speaker's name and picture
            await ledger.withdraw(db, [delivery])
        elif delivery.state != "settled" or delivery.interim:
            await ledger.show(db, delivery.id, [Part(Wording(delivery.locale)("That recording was removed."))])


async def erase_generations(db: Transaction, generation_ids: Sequence[int]) -> None:
    await generations.erase(db, generation_ids)
    for delivery in await deliveries.of_generations(db, generation_ids):
        if delivery.kind == Sort.VOICE:
            await ledger.withdraw(db, [delivery])
        elif delivery.state != "settled" or delivery.interim:
            await ledger.show(db, delivery.id, [Part(Wording(delivery.locale)("That voice message was withdrawn."))])


async def follow_deletion(db: Transaction, message_ids: list[int]) -> None:
    """A deleted note takes its transcript with it, and a deleted voice message its caption."""
    if sent := await notes.of_messages(db, message_ids):
        await erase_notes(db, [note.id for note in sent])
    for delivery_id, generation_id in await erasure.posted_as(db, message_ids):
        if generation_id:
            await erase_generations(db, [generation_id])
        else:  # a transcript that was deleted by hand is no longer posted, so it can be shared again
            await ledger.show(db, delivery_id, [])
    await turns.cancel(db, message_ids)
