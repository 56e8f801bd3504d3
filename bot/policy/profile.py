"""Everything that has been chosen for one member in one place, read afresh each time."""

from dataclasses import dataclass, field

from bot.messages.wording import phrase
from bot.place import Place
from bot.policy.preferences import MemberPreferences, Rules, ServerPreferences
from bot.settings import Settings
from bot.speech.contracts import Hints
from db import preferences
from db.access import Db, Json


@dataclass(frozen=True)
class Profile:
    place: Place
    user_id: int
    server: ServerPreferences = field(default_factory=ServerPreferences)
    member: MemberPreferences = field(default_factory=MemberPreferences)
    rules: Rules = field(default_factory=Rules)
    automod: list[Json] = field(default_factory=list)
    slots: list[Json] = field(default_factory=list, repr=False)
    sponsored: bool = False  # may spend the instance's keys

    def hints(self, forced: str | None = None) -> Hints:
        return Hints(self.member.languages, self.server.language, forced, self.server.glossary)


OPERATOR = Profile(Place(channel_id=0), user_id=0, sponsored=True)
"""Whoever is at the command line."""


async def load_profile(db: Db, settings: Settings, place: Place, user_id: int) -> Profile:
    chosen = await preferences.load(db, place.server_id, user_id, place.lineage, settings.sponsor_skus)
    rules = dict(chosen.server or {})
    for channel_id in reversed(place.lineage):
        rules |= (chosen.channels or {}).get(str(channel_id), {})
    return Profile(
        place,
        user_id,
        ServerPreferences.model_validate(chosen.server or {}),
        MemberPreferences.model_validate(chosen.member or {}),
        Rules.model_validate(rules),
        chosen.automod or [],
        chosen.slots or [],
        chosen.entitled or not {"*", place.server_id, user_id}.isdisjoint(settings.sponsored),
    )


def is_served(settings: Settings, place: Place, user_id: int) -> bool:
    """With either list set, only the listed servers are served, and the listed users anywhere."""
    if not settings.allowed_servers and not settings.allowed_users:
        return True
    return place.server_id in settings.allowed_servers or user_id in settings.allowed_users


NOT_SERVED = phrase("The operator has limited this bot to certain servers and users, and this is not one of them.")


def retention_days(settings: Settings, profile: Profile) -> int:
    chosen = profile.server.retention_days
    return settings.retention_days if chosen is None else chosen
