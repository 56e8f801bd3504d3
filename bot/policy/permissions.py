"""Which Discord permissions a post takes, and working them out where there is no gateway cache."""

from dataclasses import dataclass
from datetime import UTC, datetime

from discord import Permissions

from bot.delivery.rest import Rest, Route, Verdict
from bot.messages.wording import Phrase, phrase
from bot.place import Place
from db.access import Json

NAMES = {
    "view_channel": phrase("View Channel"),
    "send_messages": phrase("Send Messages"),
    "send_messages_in_threads": phrase("Send Messages in Threads"),
    "read_message_history": phrase("Read Message History"),
    "attach_files": phrase("Attach Files"),
    "send_voice_messages": phrase("Send Voice Messages"),
    "manage_webhooks": phrase("Manage Webhooks"),
}
INVITED = list(NAMES)
INVITE = Permissions(**dict.fromkeys(INVITED, True))
NAMES["use_external_apps"] = phrase("Use External Apps")


def missing(granted: Permissions, needed: list[str]) -> list[Phrase]:
    return [] if granted.administrator else [NAMES[name] for name in needed if not getattr(granted, name)]


def needed_to_post(place: Place, *, voice: bool) -> list[str]:
    if place.guild_id is None:
        return []
    send = "send_messages_in_threads" if place.parent_id else "send_messages"
    return (
        ["view_channel", send]
        + ["attach_files", "send_voice_messages"] * voice
        + ["use_external_apps"] * (not place.joined)
    )


def overwritten(
    base: Permissions, overwrites: list[tuple[int, int, int]], guild_id: int, role_ids: set[int], user_id: int
) -> Permissions:
    """Server-wide permissions after a channel's overwrites, each given as id, allowed and denied."""
    if base.administrator:
        return Permissions.all()
    granted = base.value
    for layer in ({guild_id}, role_ids - {guild_id}, {user_id}):
        applying = [each for each in overwrites if each[0] in layer]
        for _, _, denied in applying:
            granted &= ~denied
        for _, allowed, _ in applying:
            granted |= allowed
    return Permissions(granted)


@dataclass(frozen=True)
class Standing:
    permissions: Permissions
    role_ids: tuple[int, ...] = ()
    timed_out: bool = False


class Unanswered(Exception):
    """Discord could not be asked just now."""


async def _fetch(rest: Rest, route: Route) -> Json | None:
    answer = await rest.call(route)
    if answer.verdict not in (Verdict.OK, Verdict.REFUSED):
        raise Unanswered
    return answer.body if answer.verdict is Verdict.OK else None


async def fetch_standing(rest: Rest, guild_id: int, channel_id: int | None, user_id: int) -> Standing | None:
    """A member's permissions in a channel (a thread's parent), or in the server.

    None: the bot itself has lost sight of the place, which says nothing about the member.
    """
    guild = await _fetch(rest, Route("GET", "/guilds/{}", guild_id))
    channel = await _fetch(rest, Route("GET", "/channels/{}", channel_id)) if channel_id and guild else {}
    if guild is None or channel is None:
        return None
    member = await _fetch(rest, Route("GET", "/guilds/{}/members/{}", guild_id, user_id))
    if member is None:
        return Standing(Permissions.none())
    roles = {int(role_id) for role_id in member["roles"]}
    granted = 0
    for role in guild["roles"]:
        if int(role["id"]) in {guild_id, *roles}:
            granted |= int(role["permissions"])
    overwrites = [
        (int(each["id"]), int(each["allow"]), int(each["deny"])) for each in channel.get("permission_overwrites", [])
    ]
    base = Permissions.all() if int(guild["owner_id"]) == user_id else Permissions(granted)
    until = member.get("communication_disabled_until")
    return Standing(
        overwritten(base, overwrites, guild_id, roles, user_id),
        tuple(roles),
        bool(until and datetime.fromisoformat(until) > datetime.now(UTC)),
    )
