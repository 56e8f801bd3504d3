"""Which attachments are recordings, which of them are transcribed unasked, and queueing them."""

import asyncio
import re

from bot.audio.sniff import HEAD_BYTES, sniff
from bot.delivery.webhooks import is_usable_name
from bot.jobs.admission import enqueue, take_place
from bot.messages.wording import Refusal
from bot.policy.preferences import Mode, PostStyle, Rules
from bot.policy.profile import Profile, is_served, load_profile
from bot.settings import Settings
from bot.transcription.download import Downloader, too_big
from bot.transcription.note import Attachment, Audience, Incoming, Media, NoteDetails, details_of
from bot.transcription.pipeline import Listener
from bot.transcription.presenter import Presenter, public_key
from db import deliveries, notes, transcripts
from db.access import Transaction, transaction
from db.notes import Note
from db.pool import Pool
from db.work import Kind, Lane

LONG_SECONDS = 120
_AUDIO_SUFFIX = re.compile(r"\.(og[ga]|opus|mp3|m4[ab]|aac|wav|flac|aiff?|amr|caf|wma)\s*$", re.IGNORECASE)

Found = tuple[Attachment, Media]


def _declared(attachment: Attachment) -> Media | None:
    kind = (attachment.content_type or "").strip().lower().partition("/")[0]
    if attachment.is_voice:
        return Media.VOICE
    if kind == "audio":
        return Media.AUDIO
    if attachment.has_picture:
        return Media.VIDEO if kind == "video" else None
    return Media.AUDIO if _AUDIO_SUFFIX.search(attachment.filename) or attachment.seconds else None


def is_wanted(rules: Rules, media: Media) -> bool:
    """Whether this is transcribed without being asked for."""
    switches = {Media.VOICE: rules.voice_notes, Media.AUDIO: rules.audio_files, Media.VIDEO: rules.videos}
    switches[Media.EITHER] = rules.audio_files or rules.videos
    return rules.mode is Mode.AUTOMATIC and switches[media]


class Admission:
    def __init__(
        self, pool: Pool, settings: Settings, downloader: Downloader, listener: Listener, presenter: Presenter
    ) -> None:
        self._pool = pool
        self._settings = settings
        self._downloader = downloader
        self._listener = listener
        self._presenter = presenter

    async def recordings(self, incoming: Incoming) -> list[Found]:
        """Where neither type nor name says audio, the first bytes decide. This needs no database."""
        kinds = await asyncio.gather(*map(self._media, incoming.attachments))
        return [(attachment, media) for attachment, media in zip(incoming.attachments, kinds, strict=True) if media]

    async def _media(self, attachment: Attachment) -> Media | None:
        if (declared := _declared(attachment)) or attachment.has_picture or not attachment.size:
            return declared
        if (attachment.content_type or "").lower().startswith("video/"):
            return Media.EITHER
        head = await self._downloader.head(attachment.url, HEAD_BYTES)
        return Media.AUDIO if head and sniff(head) else None

    async def admit(self, incoming: Incoming, found: list[Found], *, late: bool = False) -> None:
        """Safe to repeat: an attachment that is known already is left alone."""
        if not is_served(self._settings, incoming.place, incoming.sender.id):
            return
        profile = await load_profile(self._pool, self._settings, incoming.place, incoming.sender.id)
        wanted = [each for each in found if is_wanted(profile.rules, each[1])]
        if not wanted or (profile.rules.style is PostStyle.REPLY and not incoming.place.may_post):
            return
        audience = Audience.NOBODY if profile.rules.style is PostStyle.QUIET else Audience.CHANNEL
        async with transaction(self._pool) as db:
            for number, each in enumerate(wanted):
                if note := await self.add(db, incoming, each, profile, audience, several=len(found) > 1, asked=False):
                    await self.queue(db, note, profile, incoming.sender.id, number=number, late=late)
                elif audience is Audience.CHANNEL:
                    await self._make_public(db, incoming.message_id, each, profile)

    async def _make_public(self, db: Transaction, message_id: int, found: Found, profile: Profile) -> None:
        """Someone may have asked for it privately before the gateway, or catching up, got to it."""
        for note in await notes.of_messages(db, [message_id], lock=True):
            asked_first = note.attachment_id == found[0].id and note.asked and note.state != "erased"
            if asked_first and not await deliveries.by_key(db, public_key(note.id)):
                note = await notes.change(db, note.id, details=note.details | {"audience": Audience.CHANNEL})
                text = await transcripts.of_note(db, note.id)
                if note.state != "waiting" and (text or found[1] is Media.VOICE):
                    await self._presenter.outcome(db, note, profile, text)

    async def add(
        self,
        db: Transaction,
        incoming: Incoming,
        found: Found,
        profile: Profile,
        audience: Audience,
        *,
        several: bool,
        asked: bool,
    ) -> Note | None:
        attachment, media = found
        own_words = not incoming.forwarded and incoming.place.server_id is not None
        details = NoteDetails(
            place=incoming.place,
            sender=incoming.sender,
            media=media,
            size=attachment.size,
            seconds=attachment.seconds,
            label=attachment.filename[:100] if several else None,
            forwarded=incoming.forwarded,
            origin=incoming.origin,
            audience=audience,
            as_speaker=profile.rules.style is PostStyle.SPEAKER and own_words and is_usable_name(incoming.sender.name),
        )
        columns = {
            "message_id": incoming.message_id,
            "attachment_id": attachment.id,
            "guild_id": incoming.place.server_id,
            "channel_id": incoming.place.channel_id,
            "sender_id": incoming.sender.id,
            "speaker_id": None if incoming.forwarded else incoming.sender.id,
            "details": details.model_dump(mode="json"),
            "url": attachment.url,
            "asked": asked,
        }
        return await notes.add(db, columns)

    async def queue(
        self,
        db: Transaction,
        note: Note,
        profile: Profile,
        asker_id: int,
        *,
        number: int = 0,
        late: bool = False,
    ) -> None:
        """Give a waiting note its job, or the reason why it gets none."""
        details, settings = details_of(note), self._settings
        try:
            if details.size > settings.max_file_bytes:
                raise too_big(settings.max_file_bytes)
            if number >= settings.max_attachments:
                raise Refusal("Only {limit} attachments of a message are transcribed.", limit=settings.max_attachments)
            waiting = await take_place(db, settings, details.place, asker_id)
        except Refusal as refusal:
            state = "declined" if details.size > settings.max_file_bytes else "failed"
            note = await notes.change(db, note.id, state=state, reason=refusal.phrase.to_json())
            await self._presenter.outcome(db, note, profile, None)
            return
        targets = self._listener.targets(profile)
        lane = Lane.LONG if (details.seconds or 0) > LONG_SECONDS else Lane.ENGINE
        hosted = targets and not targets[0].is_builtin
        lane = Lane.HOSTED if hosted else lane
        await enqueue(db, Kind.NOTE, note.id, lane, waiting, details.place, asker_id, late=late)
