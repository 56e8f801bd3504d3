"""Adding, re-keying and removing a server's or a member's provider connections, and filling slots."""

from dataclasses import dataclass

from bot.generation.stored_voices import request_cleanup
from bot.messages.wording import Refusal
from bot.speech.contracts import Endpoint, Slot
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.provider import Provider
from bot.speech.providers.registry import PROVIDERS, find_provider, key_hint, normalize_key, normalize_url
from bot.speech.providers.service import Providers
from bot.speech.words import name_key
from bot.storage import Storage
from bot.targets.order import VOICE_SLOTS
from bot.targets.target import Scope, Target, health_key
from db import attempts, connections
from db.access import Transaction, transaction
from db.connections import Connection

MAX_CONNECTIONS = 15


@dataclass(frozen=True)
class Owner:
    id: int
    scope: Scope  # personal or server


@dataclass(frozen=True)
class Draft:
    """A provider as typed into the command, checked, and waiting for its key."""

    provider: Provider
    url: str | None
    model: str

    @property
    def slots(self) -> dict[Slot, str]:
        return dict(self.provider.slots(self.model))

    @property
    def also_transcribes(self) -> bool:
        return Slot.TRANSCRIPTION in self.slots and any(slot in self.slots for slot in VOICE_SLOTS)


def _refusal(error: SpeechError) -> Refusal:
    """The detail of these is our own sentence, not a provider's."""
    return Refusal("That cannot be used. {detail}", detail=error.detail)


def draft(provider: str, url: str | None, model: str | None) -> Draft:
    found = find_provider(provider)
    if found is None:
        raise Refusal(
            "There is no provider called {name}. Choose one of: {names}.",
            name=provider,
            names=", ".join(PROVIDERS),
        )
    try:
        checked = Draft(found, normalize_url(found, url), (model or "").strip())
        _ = checked.slots
    except SpeechError as error:
        raise _refusal(error) from None
    return checked


def label(connection: Connection) -> str:
    return f"{connection.provider} {connection.url}" if connection.url else connection.provider


class Connections:
    def __init__(self, storage: Storage, providers: Providers) -> None:
        self._pool = storage.pool
        self._secrets = storage.secrets
        self._providers = providers

    def endpoint(self, owner: Owner, connection: Connection, model: str = "") -> Endpoint:
        key = self._secrets.decrypt(connection.key_encrypted)
        return Endpoint(connection.provider, connection.url, model, key, owner.scope is Scope.PERSONAL)

    def key_ending(self, connection: Connection) -> str | None:
        key = self._secrets.decrypt(connection.key_encrypted)
        return key_hint(PROVIDERS[connection.provider], key) if key else None

    async def targets(self, owner: Owner, connection: Connection) -> list[Target]:
        """The slots that it fills."""
        return [
            Target(
                owner.scope,
                Slot(slot),
                self.endpoint(owner, connection, model),
                owner.id,
                connection.id,
                connection.added_by,
            )
            for slot, (connection_id, model) in (await connections.slots(self._pool, owner.id)).items()
            if connection_id == connection.id
        ]

    async def find(self, owner: Owner, typed: str) -> Connection:
        """By its label, or by its provider alone where that is unambiguous."""
        known = await connections.of_owner(self._pool, owner.id)
        provider, wanted = find_provider(typed), name_key(typed).rstrip("/")
        exact = [
            each
            for each in known
            if wanted in (name_key(label(each)), name_key(label(each)[:100]), name_key(each.url or "-"))
        ]
        matches = exact or [each for each in known if provider and each.provider == provider.name]
        if len(matches) > 1:
            raise Refusal("There are several {name} connections. Pick one from the list.", name=typed)
        if not matches:
            raise Refusal("No provider called {name} has been added.", name=typed)
        return matches[0]

    async def add(
        self, owner: Owner, new: Draft, typed_key: str, user_id: int, *, voices_only: bool
    ) -> tuple[Connection, list[Slot]]:
        """Returns the slots that were empty and are now filled. Nothing else is replaced."""
        key = await self._checked_key(owner, new.provider, new.url, typed_key)
        async with transaction(self._pool) as db:
            connection = await self._save(db, owner, new.provider.name, new.url, key, user_id)
            if len(await connections.of_owner(db, owner.id)) > MAX_CONNECTIONS:
                raise Refusal("{limit} providers have been added already, which is the limit.", limit=MAX_CONNECTIONS)
            wanted = {slot: model for slot, model in new.slots.items() if slot in VOICE_SLOTS or not voices_only}
            filled = [
                slot
                for slot, model in wanted.items()
                if await connections.fill_slot(db, connection, slot, model, replace=False)
            ]
        return connection, filled

    async def rekey(self, owner: Owner, connection: Connection, typed_key: str, user_id: int) -> Connection:
        key = await self._checked_key(owner, PROVIDERS[connection.provider], connection.url, typed_key)
        async with transaction(self._pool) as db:
            if await connections.get(db, connection.id) is None:
                raise Refusal("That provider was removed while this form was open.")
            return await self._save(db, owner, connection.provider, connection.url, key, user_id)

    async def remove(self, connection: Connection) -> None:
        async with transaction(self._pool) as db:
            await connections.delete(db, connection.id)
            await request_cleanup(db)

    async def set_slot(self, connection: Connection, slot: Slot, model: str | None) -> str:
        """Returns the model in its catalogue spelling."""
        provider = PROVIDERS[connection.provider]
        if slot not in provider.serves:
            raise Refusal("{name} cannot fill the {slot} slot.", name=provider.label, slot=slot.value)
        typed = (model or "").strip()
        chosen = next((each for each in provider.roles[slot].models if name_key(each) == name_key(typed)), typed)
        chosen = chosen or provider.roles[slot].default
        try:
            usable = slot not in VOICE_SLOTS or provider.abilities(slot, chosen).sources
        except SpeechError as error:
            raise _refusal(error) from None
        if not usable:
            raise Refusal("{name} cannot fill the {slot} slot.", name=f"{provider.label} ({chosen})", slot=slot.value)
        async with transaction(self._pool) as db:
            await connections.fill_slot(db, connection, slot, chosen, replace=True)
            await attempts.mark_healthy(db, health_key(connection.id, slot))
        return chosen

    async def problem(self, owner: Owner, connection: Connection) -> Failure | None:
        """What a free check of the address and key finds."""
        try:
            await self._providers.check(self.endpoint(owner, connection))
        except SpeechError as error:
            return error.failure
        return None

    async def _checked_key(self, owner: Owner, provider: Provider, url: str | None, typed: str) -> str:
        try:
            key = normalize_key(provider, typed)
            await self._providers.check_address(
                Endpoint(provider.name, url, key=key, personal=owner.scope is Scope.PERSONAL)
            )
        except SpeechError as error:
            if not error.failure.is_temporary:  # a server that is down now can still be added
                raise _refusal(error) from None
        return key

    async def _save(
        self, db: Transaction, owner: Owner, provider: str, url: str | None, key: str, user_id: int
    ) -> Connection:
        connection = await connections.save(db, owner.id, provider, url, self._secrets.encrypt(key), user_id)
        for slot in Slot:
            await attempts.mark_healthy(db, health_key(connection.id, slot))
        await request_cleanup(db)
        return connection
