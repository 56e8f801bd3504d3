"""Routes that look things up: the application, users, servers and channels."""

from . import permissions
from .commands import checked_commands
from .errors import Refusal, require
from .guilds import AutoModRule
from .routing import found, route


def visible_channel(discord, channel_id, *needed):
    channel = found(discord.channels.get(channel_id), 10003)
    permissions.demand(channel, *needed)
    return channel


def _joined_guild(discord, guild_id):
    guild = discord.guilds.get(guild_id)
    return found(guild and guild.me and guild, 10004)


@route("GET", "/users/@me")
def get_me(discord, request):
    return discord.bot.payload()


@route("GET", "/users/{user_id}")
def get_user(discord, request, user_id):
    return found(discord.users.get(user_id), 10013).payload()


@route("POST", "/users/@me/channels")
def create_dm(discord, request):
    require(request.json.get("recipient_id"), "recipient_id is required")
    return discord.dm(found(discord.users.get(int(request.json["recipient_id"])), 10013)).payload()


@route("GET", "/applications/@me")
@route("GET", "/oauth2/applications/@me")
def get_application(discord, request):
    return {
        "id": str(discord.bot.id),
        "name": discord.bot.name,
        "description": "",
        "icon": None,
        "bot_public": True,
        "bot_require_code_grant": False,
        "owner": discord.operator.payload(),
        "verify_key": "0" * 64,
        "flags": discord.application_flags,
        "approximate_guild_count": sum(1 for guild in discord.guilds.values() if guild.me),
        "integration_types_config": {"0": {}, "1": {}} if discord.user_installable else {"0": {}},
    }


@route("GET", "/gateway")
@route("GET", "/gateway/bot")
def get_gateway(discord, request):
    remaining = 1000 - discord.gateway.identifies
    limit = {"total": 1000, "remaining": remaining, "reset_after": 86_400_000, "max_concurrency": 1}
    return {"url": discord.gateway_url, "shards": discord.shards, "session_start_limit": limit}


@route("GET", "/applications/{application_id}/commands")
def get_commands(discord, request):
    if request.flag("with_localizations"):
        return discord.commands
    return [_without_localizations(command) for command in discord.commands]


def _without_localizations(node):
    return {
        key: [_without_localizations(child) for child in value] if key in ("options", "choices") and value else value
        for key, value in node.items()
        if not key.endswith("_localizations")
    }


@route("PUT", "/applications/{application_id}/commands")
def put_commands(discord, request):
    discord.commands = checked_commands(discord, request.json)
    discord.command_puts += 1
    return discord.commands


@route("GET", "/applications/{application_id}/entitlements")
def list_entitlements(discord, request):
    owners = {request.number("user_id"), request.number("guild_id")} - {None}
    skus = {int(sku) for sku in request.query.get("sku_ids", "").split(",") if sku}
    with_deleted = "exclude_deleted" in request.query and not request.flag("exclude_deleted")
    matching = [
        each.payload()
        for each in discord.entitlements
        if request.number("after", 0) < each.id < request.number("before", 1 << 64)
        and (not owners or each.owner.id in owners)
        and (not skus or int(each.sku_id) in skus)
        and not (each.ended and request.flag("exclude_ended"))
        and (with_deleted or not each.deleted)
    ]
    limit = request.limit(100)
    return matching[::-1][:limit] if "before" in request.query else matching[:limit]


@route("GET", "/guilds/{guild_id}")
def get_guild(discord, request, guild_id):
    return _joined_guild(discord, guild_id).payload()


@route("GET", "/guilds/{guild_id}/roles")
def get_roles(discord, request, guild_id):
    return _joined_guild(discord, guild_id).payload()["roles"]


@route("GET", "/guilds/{guild_id}/channels")
def get_channels(discord, request, guild_id):
    return _joined_guild(discord, guild_id).channel_payloads()


@route("GET", "/guilds/{guild_id}/threads/active")
def get_active_threads(discord, request, guild_id):
    threads = _joined_guild(discord, guild_id).active_threads()
    return {"threads": threads, "members": [thread["member"] for thread in threads if "member" in thread]}


@route("GET", "/guilds/{guild_id}/members/{user_id}")
def get_member(discord, request, guild_id, user_id):
    return found(_joined_guild(discord, guild_id).members.get(user_id), 10007).payload()


@route("GET", "/guilds/{guild_id}/auto-moderation/rules")
def list_automod_rules(discord, request, guild_id):
    guild = _joined_guild(discord, guild_id)
    if not AutoModRule.readable_in(guild):
        raise Refusal(50013, "manage_guild")
    return [rule.payload() for rule in guild.automod_rules]


@route("GET", "/channels/{channel_id}")
def get_channel(discord, request, channel_id):
    return visible_channel(discord, channel_id).payload()


@route("GET", "/channels/{channel_id}/thread-members/{user_id}")
def get_thread_member(discord, request, channel_id, user_id):
    thread = visible_channel(discord, channel_id)
    found(thread.is_thread, 50024)
    found(user_id in thread.members, 10007)
    return thread.thread_member_payload(user_id)
