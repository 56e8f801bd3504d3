"""What is known of a provider without calling it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from yarl import URL

from bot.speech.contracts import Slot, VoiceAbilities

if TYPE_CHECKING:
    from bot.speech.providers.adapter import Adapter


@dataclass(frozen=True)
class Role:
    """What a provider does in one slot."""

    models: tuple[str, ...] = ()  # the default first; none when the server chooses
    pattern: str = ""  # tells that a typed model belongs to this slot
    abilities: VoiceAbilities = field(default=VoiceAbilities(frozenset()))
    tags_pattern: str = "(?!)"  # the models that act directions in brackets

    @property
    def default(self) -> str:
        return self.models[0] if self.models else ""


@dataclass(frozen=True, eq=False)
class Provider:
    name: str
    label: str
    adapter: "type[Adapter]"
    roles: Mapping[Slot, Role]
    url: Literal["fixed", "optional", "required"] = "fixed"
    key_required: bool = True
    base: str = ""  # the hosted service's address
    routes: tuple[str, ...] = ()  # what a URL typed in full may end in
    versioned: bool = True  # the routes are under /v1
    schemes: tuple[str, ...] = ("http", "https")
    choose_slots: Callable[[str], Mapping[Slot, str]] | None = None
    hosts_without_default: tuple[str, ...] = ()  # they have many models at many prices, so none is picked unasked

    @property
    def serves(self) -> frozenset[Slot]:
        return frozenset(self.roles)

    def needs_model(self, url: str | None) -> bool:
        return URL(url or self.base).host in self.hosts_without_default

    def slots(self, model: str = "") -> Mapping[Slot, str]:
        """The slots that a new connection fills, and the model for each."""
        model = model.strip()
        if self.choose_slots:
            return self.choose_slots(model)
        slots = {slot: role.default for slot, role in self.roles.items()}
        if model:
            known = {name.lower(): name for role in self.roles.values() for name in role.models}
            claimed = [s for s, role in self.roles.items() if re.search(role.pattern or "$^", model, re.I)]
            slots[(claimed or list(self.roles))[0]] = known.get(model.lower(), model)
        return slots

    def abilities(self, slot: Slot, model: str = "") -> VoiceAbilities:
        excluded = self.choose_slots is not None and slot not in self.slots(model)
        role = Role() if excluded else self.roles.get(slot, Role())
        return replace(role.abilities, tags=bool(re.search(role.tags_pattern, model or role.default, re.I)))
