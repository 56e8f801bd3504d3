"""Whether a member may have the bot say this, here."""

from dataclasses import dataclass

from discord import Permissions

from bot.generation.request import VoiceRequest
from bot.messages.wording import Refusal, Wording
from bot.place import Place
from bot.policy.permissions import Standing, missing, needed_to_post
from bot.policy.profile import Profile
from bot.policy.word_filter import WordFilter
from bot.settings import Settings
from bot.speech.script import without_tags


@dataclass(frozen=True)
class Rights:
    """What Discord says of the member and the bot in the channel."""

    member: Standing
    bot: Permissions | None = None  # None: not known, or posting through the interaction
    closed_thread: bool = False


def require_may_post(place: Place, rights: Rights, *, voice: bool, locale: str) -> None:
    t = Wording(locale).plain
    if rights.member.timed_out:
        raise Refusal("You are timed out, so I cannot post for you.")
    if rights.closed_thread:
        raise Refusal("This thread is locked.")
    needed = needed_to_post(place, voice=voice)
    if lacking := missing(rights.member.permissions, needed):
        raise Refusal("You need these permissions here: {names}.", names=str(t.join(lacking)))
    if rights.bot is not None and (lacking := missing(rights.bot, needed)):
        raise Refusal("I need these permissions here: {names}.", names=str(t.join(lacking)))


def _has_role(standing: Standing, guild_id: int, roles: tuple[int, ...], *, by_default: bool) -> bool:
    """The server's own id stands for @everyone."""
    allowed = not {guild_id, *standing.role_ids}.isdisjoint(roles) if roles else by_default
    return allowed or standing.permissions.manage_guild or standing.permissions.administrator


def require_may_clone(profile: Profile, standing: Standing) -> None:
    server_id = profile.place.server_id
    if server_id and not _has_role(standing, server_id, profile.server.clone_roles, by_default=False):
        raise Refusal("Cloning a voice needs Manage Server here, or a role allowed with `/config access`.")


def require_may_speak(profile: Profile, request: VoiceRequest, rights: Rights) -> None:
    if not request.private:
        require_may_post(request.place, rights, voice=True, locale=request.person.locale)
    server, server_id, member = profile.server, request.place.server_id, rights.member
    if server_id is None:
        return
    if not _has_role(member, server_id, server.generate_roles, by_default=True):
        raise Refusal("Only certain roles may generate voice messages in this server.")
    if request.description and not _has_role(member, server_id, server.design_roles, by_default=True):
        raise Refusal("Only certain roles may design voices in this server.")
    if request.sample_id is not None:
        require_may_clone(profile, member)


def require_within_limits(settings: Settings, *, script: str = "", description: str = "", direction: str = "") -> None:
    if len(script) > settings.max_script_characters:
        raise Refusal("The script is over the limit of {limit} characters.", limit=settings.max_script_characters)
    if len(description) > settings.max_description_characters:
        limit = settings.max_description_characters
        raise Refusal("The voice description is over the limit of {limit} characters.", limit=limit)
    if len(direction) > settings.max_direction_characters:
        raise Refusal("The direction is over the limit of {limit} characters.", limit=settings.max_direction_characters)


async def require_allowed_words(profile: Profile, request: VoiceRequest) -> None:
    untagged = without_tags(request.script)
    # A design model can be talked into reading its direction or description aloud.
    said = "\n".join(filter(None, (request.script, untagged, request.direction, request.description)))
    if await WordFilter(profile, request.person.role_ids).blocks(said):
        raise Refusal("That contains a word that this server blocks.")
