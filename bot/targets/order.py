"""Which targets may serve a member, and in what order: personal, server, instance, built-in."""

from bot.errors import SetupError
from bot.messages.wording import Phrase, phrase
from bot.policy.profile import Profile
from bot.secrets import Secrets
from bot.settings import Settings
from bot.speech.contracts import Endpoint, Slot
from bot.speech.errors import SpeechError
from bot.speech.providers.registry import PROVIDERS, find_provider, normalize_key, normalize_url
from bot.targets.target import Scope, Target, builtin

VOICE_SLOTS = (Slot.VOICE_DESIGN, Slot.VOICE_CLONE)
_HAS_BUILTIN = (Slot.TRANSCRIPTION, Slot.VOICE_CLONE)


def _instance_target(settings: Settings, slot: Slot) -> Target | None:
    prefix = slot.replace("-", "_")
    name, url, model, key = (getattr(settings, f"{prefix}_{part}") for part in ("provider", "url", "model", "key"))
    if name is None:
        return None
    setting = f"EARSHOT_{prefix.upper()}"
    provider = find_provider(name)
    if provider is None or slot not in provider.serves:
        fitting = ", ".join(each.name for each in PROVIDERS.values() if slot in each.serves)
        raise SetupError(f"{setting}_PROVIDER must be one of: {fitting}. Unset it to use none.")
    try:
        url, key = normalize_url(provider, url), normalize_key(provider, key and key.get_secret_value())
    except SpeechError as error:
        raise SetupError(f"Check {setting}_URL and {setting}_KEY. {error.detail}") from None
    if not model and provider.needs_model(url):
        raise SetupError(f"Set {setting}_MODEL: that service has many models at many prices.")
    return Target(Scope.INSTANCE, slot, Endpoint(provider.name, url, model or provider.roles[slot].default, key))


def stored_key(secrets: Secrets, blob: bytes) -> str:
    """A damaged key counts as none: the service refuses it, the next target serves, and its owner is told."""
    try:
        return secrets.decrypt(blob)
    except ValueError:
        return ""


class Order:
    def __init__(self, settings: Settings, secrets: Secrets | None) -> None:
        self._settings = settings
        self._secrets = secrets
        self.instance = {slot: target for slot in Slot if (target := _instance_target(settings, slot))}

    def of(self, profile: Profile, *slots: Slot) -> list[Target]:
        """The voice slots are asked for together, so that a member with either one counts as having their own."""
        personal = self._owned(profile, slots, Scope.PERSONAL, profile.user_id)
        shared = []
        if self._denial(profile, bool(personal)) is None:
            shared = self._owned(profile, slots, Scope.SERVER, profile.place.server_id)
            shared += [self.instance[slot] for slot in slots if slot in self.instance and profile.sponsored]
        built_in = [builtin(slot) for slot in slots if slot in _HAS_BUILTIN and self._settings.builtin_engines]
        return personal + shared + built_in

    def why_not_more(self, profile: Profile, *slots: Slot) -> Phrase | None:
        """Why a target that exists is not in this member's order."""
        has_own = bool(self._owned(profile, slots, Scope.PERSONAL, profile.user_id))
        has_instance = any(slot in self.instance for slot in slots)
        if has_instance or self._owned(profile, slots, Scope.SERVER, profile.place.server_id):
            if denial := self._denial(profile, has_own):
                return denial
            if has_instance and not profile.sponsored:
                return phrase("The operator's own service is only for the servers and users that they sponsor.")
        return None

    @staticmethod
    def _denial(profile: Profile, has_own: bool) -> Phrase | None:
        if profile.server.personal_keys_only:
            return phrase("This server allows only personal keys; add one with `/personal provider add`.")
        if has_own and not profile.member.fallback:
            return phrase("Fallback to other people's keys is turned off in `/personal settings`.")
        return None

    def _owned(self, profile: Profile, slots: tuple[Slot, ...], scope: Scope, owner_id: int | None) -> list[Target]:
        rows = {row["slot"]: row for row in profile.slots if row["owner_id"] == owner_id}
        targets = []
        for slot in slots:
            if (row := rows.get(slot)) and self._secrets:
                key = stored_key(self._secrets, bytes.fromhex(row["key"]))
                endpoint = Endpoint(row["provider"], row["url"], row["model"], key, scope is Scope.PERSONAL)
                targets.append(Target(scope, slot, endpoint, owner_id, row["connection_id"], row["added_by"]))
        return targets
