"""Designed voices that Google stores: made lazily and once, and always deleted again."""

import asyncio
import hashlib
import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

from bot.generation.pipeline import Speak
from bot.generation.sources import Source
from bot.jobs.job import Again, Job
from bot.speech.contracts import Endpoint, Slot, Speech, VoiceStore
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.registry import PROVIDERS
from bot.speech.providers.service import Providers
from bot.storage import Storage
from bot.targets.chain import Unrepeatable
from bot.targets.order import Order, stored_key
from bot.targets.target import Target
from db import connections, instance, stored_voices, work
from db.access import UNREACHABLE, Db, until_stored
from db.work import Kind, Lane

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_SOONEST_RETRY_SECONDS = 1
_PERIOD_SECONDS = 6 * 3600
_MAY_STILL_APPEAR = timedelta(minutes=10)  # a creation that was cut off can finish at the provider afterwards
_GIVE_UP_AFTER = timedelta(days=30)
_ONE_OFF_DELETE_SECONDS = 5


async def request_cleanup(db: Db) -> None:
    await work.wake(db, Kind.VOICE_CLEANUP, 0, Lane.UPKEEP)


def _credential(endpoint: Endpoint) -> str:
    return hashlib.sha256(f"{endpoint.provider}:{endpoint.key}".encode()).hexdigest()


class StoredVoices:
    def __init__(self, storage: Storage, providers: Providers, order: Order) -> None:
        self._pool = storage.pool
        self._secrets = storage.secrets
        self._providers = providers
        self._order = order

    async def speak(self, claim: UUID | None, target: Target, source: Source, speak: Speak) -> Speech:
        store = self._store(target.endpoint)
        if source.persona_id is None:
            return await self._speak_once(claim, target, source, speak)
        label, remote_id = await self._binding(claim, target, source)
        try:
            speech = await speak(remote_id)
        except SpeechError as error:
            if error.failure not in (Failure.VOICE, Failure.MODEL, Failure.REJECTED) or await store.exists(remote_id):
                raise
            await self._discard(label)
            label, remote_id = await self._binding(claim, target, source)
            speech = await speak(remote_id)
        with suppress(*UNREACHABLE):  # use extends its life, so the recorded expiry no longer holds
            await stored_voices.set_remote(self._pool, label, remote_id, None)
        return speech

    async def _speak_once(self, claim: UUID | None, target: Target, source: Source, speak: Speak) -> Speech:
        label, remote_id = await self._binding(claim, target, source)
        try:
            return await speak(remote_id)
        finally:
            await asyncio.shield(self._delete_now(target.endpoint, label, remote_id))

    async def _delete_now(self, endpoint: Endpoint, label: str, remote_id: str) -> None:
        with suppress(*UNREACHABLE):  # the row stays either way, and the cleanup job finds it
            try:
                await asyncio.wait_for(self._store(endpoint).delete(remote_id), _ONE_OFF_DELETE_SECONDS)
            except (SpeechError, TimeoutError):
                await self._discard(label)
            else:
                await stored_voices.delete(self._pool, label)

    async def _binding(self, claim: UUID | None, target: Target, source: Source) -> tuple[str, str]:
        """The voice's label and id. Of several jobs that need it at once, one creates it and the others wait."""
        description, credential = source.description or "", _credential(target.endpoint)
        columns = {
            "persona_id": source.persona_id,
            "description": description if source.persona_id else None,
            "credential": credential,
            "provider": target.endpoint.provider,
            "key_encrypted": self._secrets.encrypt(target.endpoint.key),
            "claim": claim,
        }
        while True:
            known = source.persona_id and await stored_voices.find(
                self._pool, source.persona_id, description, credential
            )
            if known and known.remote_id:
                return known.label, known.remote_id
            label = f"{await self._prefix()}{uuid4().hex[:16]}"
            if not known and await stored_voices.begin(self._pool, columns | {"label": label}):
                return label, await self._create(target.endpoint, description, label)
            await asyncio.sleep(_POLL_SECONDS)

    async def _create(self, endpoint: Endpoint, description: str, label: str) -> str:
        try:
            voice = await self._store(endpoint).create(description, label)
        except SpeechError as error:
            await self._discard(label)
            raise Unrepeatable(error.failure, error.detail) from None
        except asyncio.CancelledError:
            await asyncio.shield(self._discard(label))
            raise
        await until_stored(lambda: stored_voices.set_remote(self._pool, label, voice.id, voice.expires_at))
        await request_cleanup(self._pool)  # its persona may have changed, or an expired voice been replaced
        return voice.id

    async def _discard(self, label: str) -> None:
        await stored_voices.doom(self._pool, label)
        await request_cleanup(self._pool)

    async def _prefix(self) -> str:
        """Tells our voices from the key owner's others, and from those of another Earshot with the same key."""
        return f"earshot-{(await instance.get(self._pool)).tag}-"

    def _store(self, endpoint: Endpoint) -> VoiceStore:
        store = self._providers.voice_store(endpoint)
        assert store is not None
        return store

    async def clean_up(self, job: Job) -> None:
        """Delete voices that nothing uses any more, each with the key that made it, and our own orphans."""
        await stored_voices.doom_outdated(self._pool)
        bindings = await stored_voices.everything(self._pool)  # first, so that a key added meanwhile is not missed
        endpoints = current = await self._current_endpoints()
        for binding in bindings:
            if binding.credential not in current and binding.persona_id:
                await stored_voices.doom(self._pool, binding.label)
            old = Endpoint(binding.provider, key=stored_key(self._secrets, binding.key_encrypted))
            endpoints = {binding.credential: old} | endpoints
        for credential, endpoint in endpoints.items():
            try:
                await self._clean_account(credential, endpoint)
            except SpeechError as error:
                log.warning("Stored voices could not be cleaned up", extra={"failure": error.failure})
        raise Again(await self._next_look())

    async def _next_look(self) -> float:
        """Seconds to wait: the longer something has been unfinished, the less often it is tried."""
        waits = [float(_PERIOD_SECONDS)]
        for binding in await stored_voices.everything(self._pool):
            age = datetime.now(UTC) - (binding.doomed_at or binding.created_at)
            if binding.doomed_at and age > _GIVE_UP_AFTER:
                log.error("Delete this stored voice in the provider's console", extra={"label": binding.label})
                await stored_voices.delete(self._pool, binding.label)
            elif binding.doomed_at or not binding.persona_id or not binding.remote_id:
                waits.append(max(age.total_seconds() / 2, _SOONEST_RETRY_SECONDS))
        return min(waits)

    async def _current_endpoints(self) -> dict[str, Endpoint]:
        names = [name for name in PROVIDERS if self._providers.voice_store(Endpoint(name))]
        saved = await connections.of_providers(self._pool, names)
        endpoints = [Endpoint(each.provider, key=stored_key(self._secrets, each.key_encrypted)) for each in saved]
        if (own := self._order.instance.get(Slot.VOICE_DESIGN)) and own.endpoint.provider in names:
            endpoints.append(own.endpoint)
        return {_credential(endpoint): endpoint for endpoint in endpoints}

    async def _clean_account(self, credential: str, endpoint: Endpoint) -> None:
        store = self._store(endpoint)
        bindings = await stored_voices.everything(self._pool)
        doomed = [each for each in bindings if each.doomed_at and each.credential == credential]
        for binding in doomed:
            if binding.remote_id and await _deleted(store, binding.remote_id):
                await stored_voices.delete(self._pool, binding.label)
        # Listed before the rows are read: a row is written before its voice, so a live voice is never an orphan.
        listed = await store.stored()
        bindings = await stored_voices.everything(self._pool)
        known = {each.label for each in bindings if each.remote_id or not each.doomed_at}
        prefix = await self._prefix()
        orphans = [voice for voice in listed if voice.label.startswith(prefix) and voice.label not in known]
        gone = {voice.label: await _deleted(store, voice.id) for voice in orphans}
        for binding in doomed:
            never_came = datetime.now(UTC) - binding.created_at > _MAY_STILL_APPEAR
            if not binding.remote_id and gone.get(binding.label, never_came):
                await stored_voices.delete(self._pool, binding.label)


async def _deleted(store: VoiceStore, voice_id: str) -> bool:
    """One voice that will not go must not keep the others."""
    try:
        await store.delete(voice_id)
    except SpeechError as error:
        log.warning("A stored voice could not be deleted", extra={"failure": error.failure})
        return False
    return True
