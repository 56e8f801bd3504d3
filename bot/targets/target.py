"""A target is a provider connection and a model in one owner's slot."""

import hashlib
from dataclasses import astuple, dataclass
from enum import StrEnum

from yarl import URL

from bot.messages.wording import Phrase, phrase
from bot.speech.contracts import Endpoint, Slot, SourceKind, VoiceAbilities
from bot.speech.providers.registry import PROVIDERS


class Scope(StrEnum):
    """In the order in which they are tried."""

    PERSONAL = "personal"
    SERVER = "server"
    INSTANCE = "instance"
    BUILTIN = "builtin"


PAYERS = {
    Scope.PERSONAL: phrase("personal key"),
    Scope.SERVER: phrase("server's key"),
    Scope.INSTANCE: phrase("operator's key"),
    Scope.BUILTIN: phrase("no key"),
}
BUILTIN_PROVIDER = "builtin"


@dataclass(frozen=True)
class Target:
    scope: Scope
    slot: Slot
    endpoint: Endpoint
    owner_id: int | None = None
    connection_id: int | None = None
    added_by: int | None = None

    @property
    def key(self) -> str:
        """Names it in the health table. An operator who corrects their settings gets a target that is not resting."""
        if self.scope is Scope.INSTANCE:
            digest = hashlib.sha256(repr(astuple(self.endpoint)).encode()).hexdigest()[:8]
            return health_key(f"{self.scope}-{digest}", self.slot)
        return health_key(self.connection_id or self.scope, self.slot)

    @property
    def is_builtin(self) -> bool:
        return self.scope is Scope.BUILTIN

    @property
    def is_members_own_url(self) -> bool:
        """A member could run anything there, so it gets only what is theirs."""
        return self.scope is Scope.PERSONAL and self.endpoint.url is not None

    @property
    def abilities(self) -> VoiceAbilities:
        if self.is_builtin:
            return VoiceAbilities(frozenset({SourceKind.STOCK}))
        return PROVIDERS[self.endpoint.provider].abilities(self.slot, self.endpoint.model)

    @property
    def name(self) -> Phrase:
        """Safe to show to anyone: no address."""
        if self.is_builtin:
            return phrase("the built-in engine")
        label = PROVIDERS[self.endpoint.provider].label
        return phrase("{name}", name=f"{label} ({self.endpoint.model})" if self.endpoint.model else label)

    @property
    def host(self) -> str | None:
        return URL(self.endpoint.url).host if self.endpoint.url else None


def builtin(slot: Slot) -> Target:
    return Target(Scope.BUILTIN, slot, Endpoint(BUILTIN_PROVIDER))


def health_key(connection: int | str, slot: Slot) -> str:
    return f"{connection}:{slot}"
