"""Adding, re-keying and removing a server's or a member's provider connections, and filling slots."""

from contextlib import suppress
from dataclasses import dataclass

from bot.generation.stock_voices import quickly
from bot.generation.stored_voices import request_cleanup
from bot.messages.wording import Refusal
from bot.speech.contracts import Endpoint, Option, Slot
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.provider import Provider, Role
from bot.speech.providers.registry import PROVIDERS, find_provider, key_hint, normalize_key, normalize_url
from bot.speech.providers.service import Providers
from bot.speech.words import name_key
from bot.storage import Storage
from bot.targets.order import VOICE_SLOTS, stored_key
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


@dataclass(frozen=True)
class Added:
    connection: Connection
    is_new: bool
    filled: list[Slot]
    taken: list[Slot]  # it could serve these too, but they were left as they are


def _refusal(error: SpeechError) -> Refusal:
    """The detail of these is our own sentence, not a provider's."""
    return Refusal("That cannot be used. {detail}", detail=error.detail)


def draft(provider: str, url: str | None, model: str | None) -> Draft:
    found = find_provider(provider)
    if found is None:
        raise Refusal(
            "There is no provider called {name}. Choose one of: {names}.", name=provider, names=", ".join(PROVIDERS)
        )
    try:
        checked = Draft(found, normalize_url(found, url), (model or "").strip())
    except SpeechError as error:
        raise _refusal(error) from None
    _require_model(found, checked.url, checked.model)
    return checked


def _require_model(provider: Provider, url: str | None, model: str) -> None:
    if not model and provider.needs_model(url):
        raise Refusal("That service has many models at many prices. Run the command again, and name one in `model`.")


def _is_called(connection: Connection, typed: str) -> bool:
    """By its label, which a list of choices may have cut short, or by its URL however that is typed."""
    if name_key(typed).rstrip("/") in (name_key(label(connection)), name_key(label(connection)[:100])):
        return True
    with suppress(SpeechError):
        url = normalize_url(PROVIDERS[connection.provider], typed.strip().removeprefix(f"{connection.provider} "))
        return url is not None and url == connection.url
    return False


def label(connection: Connection) -> str:
    return f"{connection.provider} {connection.url}" if connection.url else connection.provider


class Connections:
    def __init__(self, storage: Storage, providers: Providers) -> None:
        self._pool = storage.pool
        self._secrets = storage.secrets
        self._providers = providers

    def endpoint(self, owner: Owner, connection: Connection, model: str = "") -> Endpoint:
        key = stored_key(self._secrets, connection.key_encrypted)
        return Endpoint(connection.provider, connection.url, model, key, owner.scope is Scope.PERSONAL)

    def key_ending(self, connection: Connection) -> str | None:
        key = stored_key(self._secrets, connection.key_encrypted)
        return key_hint(PROVIDERS[connection.provider], key) if key else None

    async def targets(self, owner: Owner, connection: Connection) -> list[Target]:
        """The slots that it fills."""
        slots = await connections.slots(self._pool, owner.id)
        own = {Slot(slot): model for slot, (holder, model) in slots.items() if holder == connection.id}
        identity = (owner.id, connection.id, connection.added_by)
        return [Target(owner.scope, slot, self.endpoint(owner, connection, own[slot]), *identity) for slot in own]

    async def find(self, owner: Owner, typed: str) -> Connection:
        """By its label, or by its provider alone where that is unambiguous."""
        known = await connections.of_owner(self._pool, owner.id)
        provider = find_provider(typed)
        exact = [each for each in known if _is_called(each, typed)]
        matches = exact or [each for each in known if provider and each.provider == provider.name]
        if len(matches) > 1:
            raise Refusal("There are several {name} connections. Pick one from the list.", name=typed)
        if not matches:
            raise Refusal("No provider called {name} has been added.", name=typed)
        return matches[0]

    async def add(self, owner: Owner, new: Draft, typed_key: str, user_id: int, *, voices_only: bool) -> Added:
        """Fills empty slots only. Added again, a connection takes the new key, or keeps its own if none is given."""
        key = await self._checked_key(owner, new.provider, new.url, typed_key)
        wanted = {slot: model for slot, model in new.slots.items() if slot in VOICE_SLOTS or not voices_only}
        async with transaction(self._pool) as db:
            known = await connections.of_owner(db, owner.id)
            old = next((each for each in known if (each.provider, each.url) == (new.provider.name, new.url)), None)
            if old is None and len(known) >= MAX_CONNECTIONS:
                raise Refusal("{limit} providers have been added already, which is the limit.", limit=MAX_CONNECTIONS)
            connection = (
                old if old and not key else await self._save(db, owner, new.provider.name, new.url, key, user_id)
            )
            filled = [
                slot
                for slot in wanted
                if await connections.fill_slot(db, connection, slot, wanted[slot], replace=False)
            ]
            slots = await connections.slots(db, owner.id)
        taken = [slot for slot, model in wanted.items() if slots.get(slot) != (connection.id, model)]
        return Added(connection, old is None, filled, taken)

    async def rekey(self, owner: Owner, connection: Connection, typed_key: str, user_id: int) -> Connection:
        key = await self._checked_key(owner, PROVIDERS[connection.provider], connection.url, typed_key)
        async with transaction(self._pool) as db:
            if await connections.get(db, connection.id) is None:
                raise Refusal("That provider has just been removed.")
            return await self._save(db, owner, connection.provider, connection.url, key, user_id)

    async def remove(self, connection: Connection) -> None:
        async with transaction(self._pool) as db:
            await connections.delete(db, connection.id)
            await request_cleanup(db)

    async def catalogue(self, owner: Owner, connection: Connection, slot: Slot) -> list[Option]:
        """The service's own list of models, or the known ones while that is slow or cannot be had."""
        role = PROVIDERS[connection.provider].roles.get(slot, Role())
        live = await quickly(self._providers.models(self.endpoint(owner, connection), slot))
        return live or [Option(model, model) for model in role.models]

    async def set_slot(self, owner: Owner, connection: Connection, slot: Slot, typed: str) -> tuple[str, bool]:
        """Returns the model in its catalogue's spelling, and whether that catalogue lacks it."""
        provider, typed = PROVIDERS[connection.provider], typed.strip()
        if slot not in provider.serves:
            raise Refusal("{name} cannot fill the {slot} slot.", name=provider.label, slot=slot.value)
        _require_model(provider, connection.url, typed)
        role = provider.roles[slot]
        options = await self.catalogue(owner, connection, slot) if typed else []
        spellings = {name_key(name): each.id for each in options for name in (each.name, each.id)}
        spellings |= {name_key(model): model for model in role.models}
        model = spellings.get(name_key(typed), typed) or role.default
        if slot in VOICE_SLOTS and not provider.abilities(slot, model).sources:
            raise Refusal("{name} cannot fill the {slot} slot.", name=f"{provider.label} ({model})", slot=slot.value)
        async with transaction(self._pool) as db:
            if not await connections.fill_slot(db, connection, slot, model, replace=True):
                raise Refusal("That provider has just been removed.")
            await attempts.mark_healthy(db, health_key(connection.id, slot))
        return model, bool(options) and name_key(typed) not in spellings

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
