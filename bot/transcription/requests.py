"""What members can ask of a note: transcribe, share, retry, redo, correct and remove."""

from collections.abc import Sequence
from dataclasses import replace

from bot.delivery import ledger
from bot.delivery.ledger import Address, Sort, Token, Way
from bot.messages.wording import Refusal, Wording
from bot.place import Person
from bot.policy.preferences import Mode, Privacy
from bot.policy.profile import Profile, load_profile
from bot.policy.word_filter import WordFilter
from bot.removal import erase_notes
from bot.settings import Settings
from bot.transcription.admission import Admission, Found
from bot.transcription.note import Audience, Incoming, details_of
from bot.transcription.presenter import Presenter, public_address, public_key
from db import deliveries, notes, transcripts
from db.access import Db, Transaction, transaction
from db.notes import Note
from db.pool import Pool
from db.transcripts import StoredText


class NoteRequests:
    def __init__(self, pool: Pool, settings: Settings, admission: Admission, presenter: Presenter) -> None:
        self._pool = pool
        self._settings = settings
        self._admission = admission
        self._presenter = presenter

    async def note(self, db: Db, note_id: int, *, lock: bool = False) -> Note:
        note = await notes.get(db, note_id, lock=lock)
        if note is None or note.state == "erased":
            raise Refusal("That transcript was removed.")
        return note

    async def profile(self, db: Db, note: Note) -> Profile:
        """The speaker's, since their choices bind whoever asks."""
        profile = await load_profile(db, self._settings, details_of(note).place, note.speaker_id or note.sender_id)
        if profile.rules.mode is Mode.OFF:
            raise Refusal("Transcription is off in this channel.")
        if profile.member.privacy is Privacy.OPTED_OUT:
            raise Refusal("The speaker has opted out of transcription.")
        return profile

    async def view(self, incoming: Incoming, found: Sequence[Found], asker: Person, token: Token, key: str) -> None:
        """Answer privately, with the stored transcript where there is one. Each recording is one message."""
        async with transaction(self._pool) as db:
            sender = await load_profile(db, self._settings, incoming.place, incoming.sender.id)
            for number, each in enumerate(found):
                note, is_new = await self._find_or_add(db, incoming, each, sender, asker, several=len(found) > 1)
                profile = await self.profile(db, note)
                way = Way.FOLLOWUP if number else Way.ORIGINAL
                address = Address(
                    f"view:{key}:{number}",
                    Sort.VIEW,
                    way,
                    asker.locale,
                    asker.id,
                    token=token,
                    note_id=note.id,
                )
                if text := await transcripts.of_note(db, note.id):
                    await ledger.show(
                        db,
                        address,
                        self._presenter.transcript(Wording(asker.locale), note, profile, text, private=True),
                    )
                    continue
                await ledger.expect(db, address)
                if is_new:
                    await self._admission.queue(db, note, profile, asker.id, number=number)
                elif note.state == "waiting":
                    await notes.change(db, note.id, asked=True)
                else:
                    # A failure notice in the channel gives way to the text. Any other post is left as it is.
                    audience = details_of(note).audience if note.state == "failed" else Audience.NOBODY
                    await self._requeue(db, note, profile, asker.id, audience, url=each[0].url)

    async def _find_or_add(
        self,
        db: Transaction,
        incoming: Incoming,
        found: Found,
        profile: Profile,
        asker: Person,
        *,
        several: bool,
    ) -> tuple[Note, bool]:
        for known in await notes.of_messages(db, [incoming.message_id], lock=True):
            if known.attachment_id == found[0].id and known.state == "erased":
                if asker.id not in (known.sender_id, known.speaker_id):
                    raise Refusal("That transcript was removed, and only the sender can ask for a new one.")
                await notes.delete(db, known.id)
        if note := await self._admission.add(
            db, incoming, found, profile, Audience.NOBODY, several=several, asked=True
        ):
            return note, True
        existing = await notes.of_messages(db, [incoming.message_id], lock=True)
        return next(note for note in existing if note.attachment_id == found[0].id), False

    async def retry(self, note_id: int, asker: Person, viewer: Address | None) -> None:
        """The button on a failure or an offer. `viewer` is given when that was a private message."""
        async with transaction(self._pool) as db:
            note = await self.note(db, note_id, lock=True)
            profile = await self.profile(db, note)
            if viewer:
                await ledger.expect(db, viewer)
            text = await transcripts.of_note(db, note.id)
            if note.state == "waiting":
                audience = details_of(note).audience if viewer else Audience.CHANNEL
                await notes.change(db, note.id, asked=True, details=note.details | {"audience": audience})
            elif note.state == "done" and text:
                audience = Audience.NOBODY if viewer else Audience.CHANNEL
                note = await notes.change(db, note.id, asked=True, details=note.details | {"audience": audience})
                await self._presenter.outcome(db, note, profile, text)
            else:
                audience = details_of(note).audience if viewer else Audience.CHANNEL
                await self._requeue(db, note, profile, asker.id, audience, language=note.language)

    async def require_may_redo(self, note_id: int, asker: Person) -> None:
        await self._own(self._pool, note_id, asker, sender_too=True)

    async def redo(self, note_id: int, asker: Person, language: str, viewer: Address, *, token: Token | None) -> None:
        async with transaction(self._pool) as db:
            note = await self._own(db, note_id, asker, sender_too=True)
            profile = await self.profile(db, note)
            await ledger.expect(db, viewer)
            audience = Audience.CHANNEL_IF_DONE if await self._reach_public(db, note, token) else Audience.NOBODY
            await self._requeue(db, note, profile, asker.id, audience, language=language)

    async def share(self, note_id: int, asker: Person, token: Token) -> bool:
        """False: it is in the channel already."""
        async with transaction(self._pool) as db:
            note = await self.note(db, note_id, lock=True)
            profile, details = await self.profile(db, note), details_of(note)
            shown = await deliveries.by_key(db, public_key(note.id))
            if shown and shown.state in ("owed", "settled") and details.audience is not Audience.NOBODY:
                return False
            if not details.place.joined and shown:
                await deliveries.change(db, shown.id, route=Way.FOLLOWUP, **token.columns())
            await ledger.expect(db, public_address(note, details, token))
            if text := await transcripts.of_note(db, note.id):
                note = await notes.change(db, note.id, details=note.details | {"audience": Audience.CHANNEL})
                await self._presenter.outcome(db, note, profile, text)
            else:
                await self._requeue(db, note, profile, asker.id, Audience.CHANNEL, language=note.language)
        return True

    async def for_correction(self, note_id: int, asker: Person) -> tuple[int, str]:
        """The revision and the text that a correction starts from."""
        note = await self._own(self._pool, note_id, asker, sender_too=False)
        text = await transcripts.of_note(self._pool, note.id)
        return note.run, text.text if text else ""

    async def correct(self, note_id: int, asker: Person, revision: int, typed: str, *, token: Token | None) -> None:
        async with transaction(self._pool) as db:
            note = await self._own(db, note_id, asker, sender_too=False)
            if note.run != revision:
                raise Refusal("The transcript changed while this form was open, so your correction was not saved.")
            profile = await load_profile(db, self._settings, details_of(note).place, asker.id)
            if await WordFilter(profile, asker.role_ids).blocks(typed):
                raise Refusal("That has a word that this server blocks.")
            text = _corrected(note, await transcripts.of_note(db, note.id), typed)
            audience = Audience.CHANNEL if await self._reach_public(db, note, token) else Audience.NOBODY
            details = note.details | {"audience": audience}
            note = await notes.change(db, note.id, state="done", reason=None, run=note.run + 1, details=details)
            await self._presenter.keep(db, text, profile)
            await self._presenter.outcome(db, note, profile, text)

    async def remove(self, note_id: int, asker: Person, *, moderator: bool, token: Token | None) -> None:
        async with transaction(self._pool) as db:
            note = await self.note(db, note_id, lock=True)
            if not moderator and asker.id not in (note.sender_id, note.speaker_id):
                raise Refusal("Only the speaker or a moderator can remove a transcript.")
            await self._reach_public(db, note, token)
            await erase_notes(db, [note.id])

    async def _own(self, db: Db, note_id: int, asker: Person, *, sender_too: bool) -> Note:
        note = await self.note(db, note_id, lock=True)
        if asker.id != note.speaker_id and not (sender_too and asker.id == note.sender_id):
            raise Refusal("Only the speaker can change a transcript.")
        if note.state == "waiting":
            raise Refusal("That note is being transcribed right now. Try again when it is done.")
        return note

    @staticmethod
    async def _reach_public(db: Transaction, note: Note, token: Token | None) -> bool:
        """Whether it is posted. Where the bot has not joined, a click on that post is what lets it be changed."""
        shown = await deliveries.by_key(db, public_key(note.id))
        if shown and token and not details_of(note).place.joined:
            await deliveries.change(db, shown.id, route=Way.ORIGINAL, **token.columns())
        return shown is not None

    async def _requeue(
        self,
        db: Transaction,
        note: Note,
        profile: Profile,
        asker_id: int,
        audience: Audience,
        *,
        url: str | None = None,
        language: str | None = None,
    ) -> None:
        note = await notes.requeue(db, note.id, note.details | {"audience": audience}, url, language)
        await self._admission.queue(db, note, profile, asker_id)


def _corrected(note: Note, old: StoredText | None, typed: str) -> StoredText:
    """Paragraphs keep their times as far as they can be matched up in order."""
    place = details_of(note).place
    starts = [each["start"] for each in old.paragraphs] if old else [0]
    blocks = [block.strip() for block in typed.replace("\r\n", "\n").split("\n\n") if block.strip()]
    paragraphs = [{"start": starts[min(index, len(starts) - 1)], "text": block} for index, block in enumerate(blocks)]
    base = old or StoredText(
        note.id,
        None,
        place.server_id,
        place.channel_id,
        place.parent_id,
        note.message_id,
        note.speaker_id or 0,
        [],
    )
    return replace(base, paragraphs=paragraphs, tidied=None, uncertain=False, edited=True)
