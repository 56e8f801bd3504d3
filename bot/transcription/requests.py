"""What members can ask of a note: transcribe, share, retry, redo, correct and remove."""

from collections.abc import Sequence
from dataclasses import replace

from bot.delivery import ledger
from bot.delivery.ledger import Address, Sort, Token, Way
from bot.messages import transcripts as wording
from bot.messages.markup import storable
from bot.messages.parts import Part
from bot.messages.wording import Refusal, Wording, phrase
from bot.place import Person
from bot.policy.preferences import Mode, Privacy
from bot.policy.profile import Profile, load_profile
from bot.policy.word_filter import WordFilter
from bot.removal import erase_notes
from bot.settings import Settings
from bot.transcription.admission import Admission, Found
from bot.transcription.note import Audience, Incoming, details_of
from bot.transcription.presenter import Presenter, public_address, public_key
from db import deliveries, notes, posts, transcripts
from db.access import Db, Transaction, transaction
from db.notes import Note
from db.pool import Pool
from db.transcripts import StoredText


class Removed(Refusal):
    def __init__(self) -> None:
        super().__init__(phrase("That transcript was removed."))


def private_address(key: str, way: Way, asker: Person, token: Token, note_id: int | None = None) -> Address:
    return Address(f"view:{key}", Sort.VIEW, way, asker.locale, asker.id, token=token, note_id=note_id)


class NoteRequests:
    """A `token` is that of a click on the public post, which is how it is changed where the bot has not joined."""

    def __init__(self, pool: Pool, settings: Settings, admission: Admission, presenter: Presenter) -> None:
        self._pool = pool
        self._settings = settings
        self._admission = admission
        self._presenter = presenter

    async def note(self, note_id: int, db: Transaction | None = None) -> Note:
        """In a transaction, it stays locked."""
        note = await notes.get(db or self._pool, note_id, lock=db is not None)
        if note is None:
            raise Refusal("I no longer have that note. Right-click it and choose Transcribe.")
        if note.state == "erased":
            raise Removed
        return note

    async def stored(self, note_id: int) -> tuple[StoredText, Profile]:
        """The text, and the choices of its speaker."""
        profile = await self._allowing(self._pool, await self.note(note_id))
        text = await transcripts.of_note(self._pool, note_id)
        if text is None:
            raise Refusal("That transcript is no longer stored. Right-click the note and choose Transcribe first.")
        return text, profile

    async def view(self, incoming: Incoming, found: Sequence[Found], asker: Person, token: Token, key: str) -> None:
        """Answer privately, with the stored transcript where there is one. Each recording is one message."""
        t = Wording(asker.locale)
        async with transaction(self._pool) as db:
            stored = await transcripts.of_messages(db, incoming.place.channel_id, [incoming.message_id])
            if script := next((each for each in stored if each.generation_id), None):
                await ledger.show(db, private_address(key, Way.ORIGINAL, asker, token), wording.script(t, script))
                return
            for number, each in enumerate(found):
                address = private_address(f"{key}:{number}", Way.FOLLOWUP if number else Way.ORIGINAL, asker, token)
                try:
                    async with db.transaction():
                        await self._view_one(db, incoming, each, asker, address, several=len(found) > 1)
                except Refusal as refusal:
                    await ledger.show(db, address, [Part(t(refusal.phrase))])

    async def _view_one(
        self, db: Transaction, incoming: Incoming, found: Found, asker: Person, address: Address, *, several: bool
    ) -> None:
        note, is_new = await self._find_or_add(db, incoming, found, asker, several=several)
        profile, address = await self._allowing(db, note), replace(address, note_id=note.id)
        posted = await _is_posted(db, note)
        if text := await transcripts.of_note(db, note.id):
            t = Wording(asker.locale)
            parts = self._presenter.transcript(t, note, profile, text, reader_id=asker.id, offer_share=not posted)
            await ledger.show(db, address, parts)
            return
        await ledger.expect(db, address)
        if is_new:
            await self._admission.queue(db, note, profile, asker.id)
        elif note.state == "waiting":
            await notes.change(db, note.id, asked=True)
        else:
            # A failure notice in the channel gives way to the text. Any other post is left as it is.
            failed_in_channel = note.state == "failed" and details_of(note).audience is Audience.CHANNEL
            audience = Audience.POSTED if posted else Audience.CHANNEL if failed_in_channel else Audience.NOBODY
            await self._requeue(db, note, profile, asker.id, audience, note.language, found[0].url)

    async def _find_or_add(
        self, db: Transaction, incoming: Incoming, found: Found, asker: Person, *, several: bool
    ) -> tuple[Note, bool]:
        async def known() -> Note | None:
            of_message = await notes.of_messages(db, [incoming.message_id], lock=True)
            return next((note for note in of_message if note.attachment_id == found[0].id), None)

        if (old := await known()) and old.state == "erased":
            if asker.id not in (old.sender_id, old.speaker_id):
                raise Refusal("That transcript was removed, and only the sender can ask for a new one.")
            await notes.delete(db, old.id)
        sender = await load_profile(db, self._settings, incoming.place, incoming.sender.id)
        added = await self._admission.add(db, incoming, found, sender, Audience.NOBODY, several=several, asked=True)
        note = added or await known()
        assert note is not None
        return note, added is not None

    async def retry(self, note_id: int, asker: Person, viewer: Address | None) -> None:
        """The button on a failure or an offer. `viewer` is given when that was a private message."""
        async with transaction(self._pool) as db:
            note = await self.note(note_id, db)
            profile = await self._allowing(db, note)
            if viewer:
                await ledger.expect(db, viewer)
            text = await transcripts.of_note(db, note.id) if note.state == "done" else None
            audience = details_of(note).audience if viewer else Audience.CHANNEL
            await self._bring(db, note, profile, asker.id, audience, text)

    async def share(self, note_id: int, asker: Person, token: Token) -> None:
        async with transaction(self._pool) as db:
            note = await self.note(note_id, db)
            profile, details = await self._allowing(db, note), details_of(note)
            if await _is_posted(db, note):
                raise Refusal("That transcript is in the channel already.")
            delivery_id = await ledger.expect(db, public_address(note, details, token))
            if not details.place.joined:
                await deliveries.change(db, delivery_id, route=Way.FOLLOWUP, **token.columns())
            await self._bring(db, note, profile, asker.id, Audience.CHANNEL, await transcripts.of_note(db, note.id))

    async def for_redo(self, note_id: int, asker: Person, db: Transaction | None = None) -> Note:
        note = await self._own(note_id, asker, db, sender_too=True)
        place = details_of(note).place
        can_fetch = place.joined and (place.guild_id is None or self._settings.message_content)
        if note.url is None and not can_fetch:
            raise Refusal("My link to that recording has expired. Press Remove, then Transcribe it again.")
        return note

    async def redo(self, note_id: int, asker: Person, language: str, viewer: Address, token: Token | None) -> None:
        async with transaction(self._pool) as db:
            note = await self.for_redo(note_id, asker, db)
            profile = await self._allowing(db, note)
            await ledger.expect(db, viewer)
            audience = Audience.CHANNEL_IF_DONE if await _reach_post(db, note, token) else Audience.NOBODY
            await self._requeue(db, note, profile, asker.id, audience, language)

    async def for_correction(self, note_id: int, asker: Person) -> tuple[int, str | None]:
        """The revision that a correction starts from, and its text if that is still stored."""
        note = await self._own(note_id, asker, None, sender_too=False)
        text = await transcripts.of_note(self._pool, note.id)
        return note.run, (text.tidied or text.text) if text else None

    async def correct(
        self, note_id: int, asker: Person, revision: int, typed: str, viewer: Address | None, token: Token | None
    ) -> None:
        """`viewer` is the private copy that the form was opened from."""
        async with transaction(self._pool) as db:
            note = await self._own(note_id, asker, db, sender_too=False)
            if note.run != revision:
                raise Refusal("The transcript changed while this form was open, so your correction was not saved.")
            profile = await load_profile(db, self._settings, details_of(note).place, asker.id)
            if await WordFilter(profile, asker.role_ids).blocks(typed):
                raise Refusal("That contains a word that this server blocks.")
            text = _corrected(note, await transcripts.of_note(db, note.id), typed)
            audience = Audience.CHANNEL if await _reach_post(db, note, token) else Audience.NOBODY
            details = note.details | {"audience": audience}
            note = await notes.change(
                db, note.id, state="done", reason=None, run=note.run + 1, asked=True, details=details
            )
            if viewer:
                await ledger.expect(db, viewer)
            await self._presenter.keep(db, text, profile)
            await self._presenter.outcome(db, note, profile, text)

    async def remove(self, note_id: int, asker: Person, token: Token | None, *, moderated_id: int | None) -> bool:
        """`moderated_id` is a channel that the asker moderates. False: a post is out of reach and may stay."""
        async with transaction(self._pool) as db:
            note = await self.note(note_id, db)
            if moderated_id != note.channel_id and asker.id not in (note.sender_id, note.speaker_id):
                raise Refusal("Only the speaker or a moderator can remove a transcript.")
            posted = await _reach_post(db, note, token)
            await erase_notes(db, [note.id])
        return not posted or token is not None or details_of(note).place.joined

    async def _allowing(self, db: Db, note: Note) -> Profile:
        """The speaker's choices, which bind whoever asks."""
        profile = await load_profile(db, self._settings, details_of(note).place, note.speaker_id or note.sender_id)
        if profile.rules.mode is Mode.OFF:
            raise Refusal("Transcription is off in this channel.")
        if profile.member.privacy is Privacy.OPTED_OUT:
            raise Refusal("The speaker has opted out of transcription.")
        return profile

    async def _own(self, note_id: int, asker: Person, db: Transaction | None, *, sender_too: bool) -> Note:
        note = await self.note(note_id, db)
        if asker.id != note.speaker_id and not (sender_too and asker.id == note.sender_id):
            raise Refusal("Only the speaker can change a transcript.")
        if note.state == "waiting":
            raise Refusal("That note is being transcribed right now. Try again when it is done.")
        return note

    async def _bring(
        self, db: Transaction, note: Note, profile: Profile, asker_id: int, audience: Audience, text: StoredText | None
    ) -> None:
        """Get the note's text to this audience, transcribing only if there is none and none is coming."""
        if note.state != "waiting" and text is None:
            await self._requeue(db, note, profile, asker_id, audience, note.language)
            return
        note = await notes.change(db, note.id, asked=True, details=note.details | {"audience": audience})
        if note.state != "waiting" and text:
            # The server may have blocked more words since the text was stored.
            text = await WordFilter(profile, details_of(note).sender.role_ids).masked_text(text)
            await self._presenter.outcome(db, await notes.change(db, note.id, state="done", reason=None), profile, text)

    async def _requeue(
        self,
        db: Transaction,
        note: Note,
        profile: Profile,
        asker_id: int,
        audience: Audience,
        language: str | None,
        url: str | None = None,
    ) -> None:
        note = await notes.requeue(db, note.id, note.details | {"audience": audience}, url, language)
        await self._admission.queue(db, note, profile, asker_id)


async def _is_posted(db: Transaction, note: Note) -> bool:
    """Whether the channel shows this note's transcript, and not only a notice about it."""
    audience = details_of(note).audience
    if audience is Audience.NOBODY or (audience is Audience.CHANNEL and note.state not in ("done", "waiting")):
        return False
    shown = await deliveries.by_key(db, public_key(note.id))
    return shown is not None and any(
        not post.withdrawn and (post.message_id or shown.state == "owed")
        for post in await posts.of_delivery(db, shown.id)
    )


async def _reach_post(db: Transaction, note: Note, token: Token | None) -> bool:
    """Whether the transcript is posted, having taken up the token where that is the only way to it."""
    if token and not details_of(note).place.joined and (shown := await deliveries.by_key(db, public_key(note.id))):
        await deliveries.change(db, shown.id, route=Way.ORIGINAL, **token.columns())
    return token is not None or await _is_posted(db, note)


def _corrected(note: Note, old: StoredText | None, typed: str) -> StoredText:
    """Paragraphs keep their times as far as they can be matched up in order."""
    details, starts = details_of(note), [each["start"] for each in old.paragraphs] if old else [0]
    blocks = filter(None, map(str.strip, storable(typed).replace("\r\n", "\n").split("\n\n")))
    return StoredText(
        note_id=note.id,
        generation_id=None,
        guild_id=details.place.server_id,
        channel_id=details.place.channel_id,
        parent_id=details.place.parent_id,
        message_id=note.message_id,
        user_id=note.speaker_id or note.sender_id,
        paragraphs=[{"start": starts[min(index, len(starts) - 1)], "text": text} for index, text in enumerate(blocks)],
        forwarded=details.forwarded,
        language=old.language if old else None,
        edited=True,
    )
