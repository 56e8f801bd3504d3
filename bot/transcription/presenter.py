"""Shows a note's state to its channel and to everyone who asked for it privately."""

from collections.abc import Callable
from dataclasses import replace

from bot.delivery import ledger
from bot.delivery.ledger import Address, Identity, Sort, Token, Way
from bot.messages import transcripts as wording
from bot.messages.parts import Part
from bot.messages.wording import Phrase, Wording
from bot.policy.profile import Profile, retention_days
from bot.settings import Settings
from bot.speech.contracts import Slot
from bot.speech.words import index_words
from bot.targets.order import Order
from bot.transcription.note import Audience, Media, NoteDetails, details_of
from db import deliveries, transcripts, turns
from db.access import Transaction
from db.deliveries import Delivery
from db.notes import Note
from db.transcripts import StoredText


def public_key(note_id: int) -> str:
    return f"note:{note_id}"


def public_address(note: Note, details: NoteDetails, token: Token | None = None) -> Address:
    """`token` is the only way in where the bot has not joined."""
    place, sender = details.place, details.sender
    address = Address(
        public_key(note.id),
        Sort.TRANSCRIPT,
        Way.BOT,
        place.locale,
        sender.id,
        place,
        note.message_id,
        note_id=note.id,
    )
    if not place.joined:
        return replace(address, way=Way.FOLLOWUP, token=token)
    if details.as_speaker and note.state in ("waiting", "done"):
        return replace(address, way=Way.WEBHOOK, identity=Identity(sender.name, sender.avatar_url))
    return address


class Presenter:
    def __init__(self, settings: Settings, order: Order) -> None:
        self._settings = settings
        self._order = order

    async def keep(self, db: Transaction, text: StoredText, profile: Profile) -> None:
        """With no retention it is stored only for a conversation turn, and goes when that ends."""
        if retention_days(self._settings, profile) or await turns.is_open(db, text.message_id):
            await transcripts.save(db, text, index_words(text.text))

    async def waiting(self, db: Transaction, note: Note, text_so_far: str = "") -> None:
        details = details_of(note)
        public = details.audience is Audience.CHANNEL
        await self._show(
            db,
            note,
            public,
            lambda t, _: [wording.waiting(t, _about(t, note, details), text_so_far)],
            interim=True,
        )

    async def outcome(self, db: Transaction, note: Note, profile: Profile, text: StoredText | None) -> None:
        details = details_of(note)
        public = details.audience is Audience.CHANNEL or (details.audience is Audience.CHANNEL_IF_DONE and bool(text))

        def parts(t: Wording, viewer: Delivery | None) -> list[Part]:
            if text is None:
                return self._without_text(t, note, details, private=viewer is not None)
            unshared = details.audience is Audience.NOBODY
            return self.transcript(
                t, note, profile, text, reader_id=viewer.user_id if viewer else None, offer_share=unshared
            )

        await self._show(db, note, public, parts, interim=False)

    def transcript(
        self,
        t: Wording,
        note: Note,
        profile: Profile,
        text: StoredText,
        *,
        reader_id: int | None,
        offer_share: bool,
    ) -> list[Part]:
        """`reader_id` is whose private copy this is."""
        details, private = details_of(note), reader_id is not None
        buttons = [wording.share_button(t, note.id)] if private and offer_share else []
        if reader_id in (None, note.sender_id, note.speaker_id):
            buttons += wording.speaker_buttons(t, note.id)
        if self._order.of(profile, Slot.CHAT) and retention_days(self._settings, profile):
            buttons += wording.reader_buttons(t, note.id)
        single = private or not details.place.joined
        can_attach = single or details.place.upload_limit > 0
        return wording.transcript(t, text, _about(t, note, details), buttons, can_attach=can_attach, single=single)

    def _without_text(self, t: Wording, note: Note, details: NoteDetails, *, private: bool) -> list[Part]:
        about = _about(t, note, details)
        expected = private or note.asked or details.media is Media.VOICE
        if note.state == "offered":
            return [wording.offer(t, about, note.id, self._settings.auto_file_seconds)]
        if note.reason and (expected or note.state != "skipped"):
            retry = note.id if note.state == "failed" else None
            return [wording.not_transcribed(t, about, Phrase.from_json(note.reason), retry)]
        return [wording.no_speech(t, about)] if note.state == "silent" and expected else []

    async def _show(
        self,
        db: Transaction,
        note: Note,
        public: bool,
        parts: Callable[[Wording, Delivery | None], list[Part]],
        *,
        interim: bool,
    ) -> None:
        details = details_of(note)
        # Only a note that was asked for has private viewers, and an ordinary one should not pay for the query.
        known = await deliveries.of_notes(db, [note.id]) if note.asked or note.shown_waiting else []
        for viewer in known:
            if viewer.kind == Sort.VIEW and viewer.interim:
                await ledger.show(db, viewer.id, parts(Wording(viewer.locale), viewer), interim=interim)
        if public and ((shown := parts(Wording(details.place.locale), None)) or known):
            await ledger.show(db, public_address(note, details), shown, interim=interim)


def _about(t: Wording, note: Note, details: NoteDetails) -> list[str]:
    """A post that cannot be a reply links to its note instead."""
    link = details.place.link(note.message_id) if details.as_speaker or not details.place.joined else None
    return wording.marks(t, label=details.label, forwarded=details.forwarded, link=link)
