"""The transcribe job: download, decode once, the speaker's targets in order, then the ledger."""

import asyncio
import time
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from bot.audio.decode import Recording
from bot.audio.errors import AudioError, AudioProblem
from bot.audio.opus_note import decode_lazily
from bot.conversation.text_tools import TextTools
from bot.jobs.job import Again, Job
from bot.messages.reasons import GAVE_UP, Ending, audio_problem
from bot.messages.wording import Phrase, Refusal, phrase
from bot.metrics import STAGE_SECONDS
from bot.policy.preferences import Mode, Privacy
from bot.policy.profile import Profile, load_profile
from bot.policy.word_filter import WordFilter
from bot.removal import erase_notes
from bot.settings import Settings
from bot.speech.text import paragraphs
from bot.targets.chain import Unserved
from bot.targets.target import Scope, Target
from bot.transcription.admission import LONG_SECONDS, is_wanted
from bot.transcription.download import Deleted, Downloader
from bot.transcription.note import Media, NoteDetails, details_of
from bot.transcription.pipeline import Heard, Listener, Listening
from bot.transcription.presenter import Presenter
from bot.transcription.progress import Progress
from db import budgets, notes, turns, work
from db.access import transaction, until_stored
from db.deliveries import Delivery
from db.notes import Note
from db.pool import Pool
from db.transcripts import StoredText
from db.work import Lane

_STALE_AFTER_SECONDS = 10
_TURN_SECONDS = 20  # then a long recording lets another member's go first
_SLOW_FROM_SECONDS = 55


class _Over(Exception):
    """The note ends without text."""

    def __init__(self, state: str, reason: Phrase | None = None) -> None:
        self.state = state
        self.reason = reason


@dataclass(frozen=True)
class _Run:
    job: Job
    note: Note
    details: NoteDetails
    profile: Profile  # the speaker's, or the sender's where the speaker is unknown
    asker_id: int  # whose budget and sponsorship pay: nobody spends another's by asking for or forwarding their note


class NoteJob:
    def __init__(
        self,
        pool: Pool,
        settings: Settings,
        downloader: Downloader,
        listener: Listener,
        presenter: Presenter,
        tools: TextTools,
    ) -> None:
        self._pool = pool
        self._settings = settings
        self._downloader = downloader
        self._listener = listener
        self._presenter = presenter
        self._tools = tools

    async def __call__(self, job: Job) -> None:
        began = time.monotonic()
        note = await notes.get(self._pool, job.row_id)
        if note is None or note.state != "waiting":
            return
        details = details_of(note)
        STAGE_SECONDS.labels("queue").observe(_waited(note))
        if details.origin and note.speaker_id is None:
            note = await self._with_speaker(note, *details.origin)
        asker_id = await budgets.asker_of(self._pool, job.claim) if note.asked else None
        run = _Run(job, note, details, await self._profile(note, details), asker_id or note.sender_id)
        text, over = None, _Over("done")
        try:
            text = await self._text(run, await self._hear(run))
        except _Over as ended:
            over = ended
        except Refusal as refusal:
            over = _Over("failed", refusal.phrase)
        except Unserved as unserved:
            over = _Over("failed", unserved.sentence)
        except AudioError as error:
            over = self._undecodable(run, error)
        except Deleted:
            async with transaction(self._pool) as db:
                await erase_notes(db, [note.id])
            return
        await until_stored(lambda: self._finish(run, over, text, time.monotonic() - began))

    async def recheck(self, delivery: Delivery) -> Ending | None:
        """For a transcript whose post has waited."""
        note = await notes.get(self._pool, delivery.note_id or 0)
        if note is None or note.state == "erased":
            return Ending.SOURCE_GONE
        details = details_of(note)
        profile = await self._profile(note, details)
        opted_out = profile.member.privacy is Privacy.OPTED_OUT and note.state in ("done", "waiting")
        if opted_out or not _still_wanted(note, details, profile):
            return Ending.NO_LONGER_ALLOWED
        try:
            if details.as_speaker:  # a reply to a deleted note is refused by Discord, but a webhook's post is not
                await self._downloader.message(note.channel_id, note.message_id)
        except Deleted:
            return Ending.SOURCE_GONE
        return None

    async def _profile(self, note: Note, details: NoteDetails) -> Profile:
        return await load_profile(self._pool, self._settings, details.place, note.speaker_id or note.sender_id)

    async def _with_speaker(self, note: Note, channel_id: int, message_id: int) -> Note:
        """A forward does not name its speaker, but the first message may be known or readable."""
        speaker_id = next((each.speaker_id for each in await notes.of_messages(self._pool, [message_id])), None)
        if speaker_id is None:
            with suppress(Deleted):
                first = await self._downloader.message(channel_id, message_id)
                speaker_id = int(first["author"]["id"]) if first and not first.get("message_snapshots") else None
        return await notes.change(self._pool, note.id, speaker_id=speaker_id) if speaker_id else note

    async def _targets(self, run: _Run, profile: Profile) -> list[Target]:
        note = run.note
        if not _still_wanted(note, run.details, profile):
            raise _Over("skipped", phrase("Transcription is off in this channel.") if note.asked else None)
        if run.asker_id != profile.user_id:
            asker = await load_profile(self._pool, self._settings, profile.place, run.asker_id)
            profile = replace(profile, sponsored=asker.sponsored)
        targets = self._listener.targets(profile)
        if note.speaker_id is None:
            targets = [target for target in targets if not target.is_members_own_url]
        elif note.speaker_id != note.sender_id:  # nobody spends a member's key by forwarding their note
            targets = [target for target in targets if target.scope is not Scope.PERSONAL]
        if not targets:
            chosen = profile.member.privacy is Privacy.OPTED_OUT
            raise _Over("skipped" if chosen else "failed", self._listener.no_target(profile).phrase)
        return targets

    async def _hear(self, run: _Run) -> Heard:
        note, details = run.note, run.details
        if run.job.exhausted:
            raise _Over("failed", GAVE_UP)
        await self._targets(run, run.profile)
        limit = self._max_seconds(run)
        if (details.seconds or 0) > limit + 1:
            raise AudioError(AudioProblem.TOO_LONG, limit)
        stale = _waited(note) > _STALE_AFTER_SECONDS or run.job.crashes > 0
        async with AsyncExitStack() as stack:
            fetch = self._downloader.fetch(
                note, self._settings.max_file_bytes, joined=details.place.joined, stale=stale
            )
            path = await stack.enter_async_context(fetch)
            with STAGE_SECONDS.labels("decode").time():
                recording = await stack.enter_async_context(decode_lazily(path, max_seconds=limit))
            found = Media.VIDEO if recording.has_video else Media.AUDIO
            if not (note.asked or details.media is Media.VOICE or is_wanted(run.profile.rules, found)):
                raise _Over("skipped")
            if recording.duration > LONG_SECONDS and run.job.lane is Lane.ENGINE and not run.job.try_move(Lane.LONG):
                raise Again(lane=Lane.LONG)
            return await self._listen(run, recording)

    async def _listen(self, run: _Run, recording: Recording) -> Heard:
        note, progress = run.note, Progress()
        turn_ends = time.monotonic() + _TURN_SECONDS

        hints = run.profile.hints(note.language)
        hints = hints if note.speaker_id else replace(hints, languages=())
        subject, targets = f"note:{note.id}:{note.run}", partial(self._targets, run)
        listening = Listening(subject, run.profile, targets, hints, progress.set_piece_text, spender_id=run.asker_id)
        heard = Heard.model_validate(note.progress or {})
        progress.set_heard(heard)
        pieces = self._listener.pieces(recording, listening, heard)
        async with progress.shown_by(partial(self._show_progress, run)), aclosing(pieces):
            async for heard in pieces:
                if heard.until >= recording.duration and not run.profile.server.tidy:
                    break
                progress.set_heard(heard, show_now=recording.duration > _SLOW_FROM_SECONDS)
                await self._save(run, heard)
                if time.monotonic() > turn_ends and await work.others_wait(self._pool, run.job.lane, note.sender_id):
                    await work.send_to_back(self._pool, run.job.claim, run.job.lane)
                    raise Again(lane=run.job.lane)
        return heard

    async def _save(self, run: _Run, heard: Heard) -> None:
        saved = heard.model_dump(mode="json")
        if not await until_stored(lambda: notes.save_progress(self._pool, run.note, run.job.claim, saved)):
            raise Again
        if run.job.crashes:  # it is getting somewhere, so the crashes were not this file's doing
            run.job.crashes = 0
            await work.forgive_crashes(self._pool, run.job.claim)

    async def _show_progress(self, run: _Run, text: str) -> None:
        masked = await WordFilter(run.profile, run.details.sender.role_ids).masked([text])
        async with transaction(self._pool) as db:
            if note := await notes.mark_progress_shown(db, run.note, run.job.claim):
                await self._presenter.waiting(db, note, masked[0])

    async def _text(self, run: _Run, heard: Heard) -> StoredText:
        if not heard.segments:
            raise _Over("silent")
        note, place = run.note, run.details.place
        word_filter = WordFilter(run.profile, run.details.sender.role_ids)
        parts = (
            paragraphs(heard.segments)
            if len(heard.segments) < 50
            else await asyncio.to_thread(paragraphs, heard.segments)
        )
        masked = await word_filter.masked([each.text for each in parts])
        text = StoredText(
            note_id=note.id,
            generation_id=None,
            guild_id=place.server_id,
            channel_id=place.channel_id,
            parent_id=place.parent_id,
            message_id=note.message_id,
            user_id=note.speaker_id or note.sender_id,
            paragraphs=[{"start": each.start, "text": words} for each, words in zip(parts, masked, strict=True)],
            forwarded=run.details.forwarded,
            language=heard.language,
            uncertain=heard.uncertain,
        )
        if run.profile.server.tidy:
            run.job.try_move(Lane.HOSTED)
            if tidied := await self._tools.tidy(run.profile, text):
                text = replace(text, tidied=(await word_filter.masked([tidied]))[0])
        return text

    def _max_seconds(self, run: _Run) -> float:
        unasked_file = not run.note.asked and run.details.media is not Media.VOICE
        limit = self._settings.max_audio_seconds
        return min(limit, self._settings.auto_file_seconds) if unasked_file else limit

    def _undecodable(self, run: _Run, error: AudioError) -> _Over:
        may_ask = self._max_seconds(run) < self._settings.max_audio_seconds
        if error.problem is AudioProblem.TOO_LONG and may_ask:
            return _Over("offered")
        return _Over("skipped" if error.problem is AudioProblem.NO_SOUND else "declined", audio_problem(error))

    async def _finish(self, run: _Run, over: _Over, text: StoredText | None, elapsed: float) -> None:
        reason = over.reason.to_json() if over.reason else None
        async with transaction(self._pool) as db:
            if note := await notes.finish(db, run.note, run.job.claim, over.state, reason, elapsed):
                if text:
                    await self._presenter.keep(db, text, run.profile)
                await self._presenter.outcome(db, note, run.profile, text)
                await turns.wake_waiting_for(db, note.message_id)


def _still_wanted(note: Note, details: NoteDetails, profile: Profile) -> bool:
    return profile.rules.mode is not Mode.OFF if note.asked else is_wanted(profile.rules, details.media)


def _waited(note: Note) -> float:
    return (datetime.now(UTC) - note.queued_at).total_seconds()
