"""The library of reference recordings: adding, transcribing and withdrawing them."""

import asyncio
import tempfile
from itertools import chain, count
from pathlib import Path

from bot.audio.decode import decode
from bot.audio.errors import AudioError, AudioProblem
from bot.audio.sample import Sample as Prepared
from bot.audio.sample import prepare_sample
from bot.jobs.job import Job
from bot.messages.reasons import audio_problem
from bot.messages.wording import Refusal
from bot.place import Place
from bot.policy.profile import load_profile
from bot.removal import erase_generations
from bot.settings import MIB, Settings
from bot.speech.contracts import ClonedVoice
from bot.speech.words import name_key
from bot.targets.chain import Unserved
from bot.transcription.pipeline import Listener, Listening
from db import generations, samples, work
from db.access import Transaction, transaction
from db.pool import Pool
from db.samples import Sample
from db.work import Kind, Lane

MAX_SAMPLES = 100


def require_sample_size(settings: Settings, size: int) -> None:
    if size > settings.max_sample_mib * MIB:
        raise Refusal(audio_problem(AudioError(AudioProblem.TOO_BIG, settings.max_sample_mib * MIB)))


async def prepare(settings: Settings, data: bytes) -> Prepared:
    require_sample_size(settings, len(data))
    shortest, longest = settings.min_sample_seconds, settings.max_sample_seconds
    try:
        return await prepare_sample(data, min_seconds=shortest, max_seconds=longest)
    except AudioError as error:
        raise Refusal(audio_problem(error)) from None


async def remove_sample(db: Transaction, sample_id: int, *, withdrawn: bool) -> None:
    """Audio made from it that has not been posted yet goes too."""
    await erase_generations(db, await generations.unsent_with_sample(db, sample_id))
    await samples.delete(db, sample_id, withdrawn=withdrawn)


def _free_name(wanted: str, taken: set[str]) -> str:
    """A number is added rather than have the supplier upload and consent again."""
    names = chain([wanted], (f"{wanted} {number}" for number in count(2)))
    return next(name for name in names if name_key(name) not in taken)


class Samples:
    def __init__(self, pool: Pool, settings: Settings, listener: Listener) -> None:
        self._pool = pool
        self._settings = settings
        self._listener = listener

    async def add(
        self,
        db: Transaction,
        owner_id: int,
        name: str,
        supplier_id: int,
        prepared: Prepared,
        transcript: str | None = None,
    ) -> Sample:
        """The caller has had the supplier's consent, which is recorded with the sample."""
        library = await samples.library(db, owner_id)
        name = _free_name(" ".join(name.split()) or "Sample", {name_key(each.name or "") for each in library})
        if len(library) >= MAX_SAMPLES:
            raise Refusal("The library is full: the limit is {limit} samples.", limit=MAX_SAMPLES)
        sample = await samples.add(db, owner_id, name, supplier_id, prepared.wav, prepared.duration, transcript)
        if transcript is None:
            await work.wake(db, Kind.SAMPLE, sample.id, Lane.ENGINE)
        return sample

    async def find(self, owner_id: int, typed: str) -> Sample:
        for sample in await samples.library(self._pool, owner_id):
            if name_key(sample.name or "") == name_key(typed):
                return sample
        raise Refusal("There is no sample called {name}. `/persona sample list` shows them.", name=typed)

    async def withdraw(self, sample_id: int, user_id: int) -> None:
        async with transaction(self._pool) as db:
            sample = await samples.get(db, sample_id)
            if sample and sample.supplier_id != user_id:
                raise Refusal("Only whoever supplied a sample can withdraw it.")
            await remove_sample(db, sample_id, withdrawn=True)

    async def reference(self, sample_id: int, place: Place) -> ClonedVoice:
        sample = await samples.get(self._pool, sample_id)
        if sample and sample.transcript is None:
            await self._transcribe(sample, place)
        sample, wav = await samples.get(self._pool, sample_id), await samples.audio(self._pool, sample_id)
        if sample is None or wav is None:
            raise Refusal("The voice sample was withdrawn.")
        return ClonedVoice(wav, sample.transcript or None)

    async def transcribe(self, job: Job) -> None:
        sample = await samples.get(self._pool, job.row_id)
        if sample and sample.transcript is None and not job.exhausted:
            in_server = sample.owner_id != sample.supplier_id
            await self._transcribe(sample, Place(channel_id=0, guild_id=sample.owner_id if in_server else None))

    async def _transcribe(self, sample: Sample, place: Place) -> None:
        """Through the supplier's own order. Most engines clone without a transcript, so a failure is let pass."""
        profile = await load_profile(self._pool, self._settings, place, sample.supplier_id)
        listening = Listening(f"sample:{sample.id}", profile, self._listener.own_targets, profile.hints())
        with tempfile.TemporaryFile(buffering=0) as file:
            await asyncio.to_thread(file.write, await samples.audio(self._pool, sample.id) or b"")
            try:
                async with decode(Path(f"/dev/fd/{file.fileno()}"), max_seconds=sample.duration + 1) as recording:
                    heard = await self._listener.whole(recording, listening)
            except (Refusal, Unserved, AudioError):
                return
        await samples.set_transcript(self._pool, sample.id, heard.text, replace=False)
