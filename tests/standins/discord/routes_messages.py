"""Routes for messages that the bot reads, or writes as itself."""

import bisect
import time

from . import posting
from .channels import CATEGORY, DM, FORUM
from .errors import Refusal, require, require_text
from .messages import VOICE, Message
from .permissions import demand, send_permission
from .routes_directory import visible_channel
from .routing import found, route


def stored_message(channel, message_id):
    message = channel.discord.messages.get(message_id)
    found(message and message.channel is channel and not message.deleted and not message.ephemeral, 10008)
    return message


def refuse_if_archived(channel):
    if channel.archived:
        raise Refusal(50083)


def _needed_for(request):
    wanted = {
        "attach_files": request.files,
        "embed_links": request.json.get("embeds"),
        "send_voice_messages": (request.json.get("flags") or 0) & VOICE,
    }
    return [name for name, used in wanted.items() if used]


@route("POST", "/channels/{channel_id}/messages")
def create_message(discord, request, channel_id):
    channel, body = visible_channel(discord, channel_id), request.json
    if channel.type in (CATEGORY, FORUM):
        raise Refusal(50008)
    if channel.type == DM and any(user.dms_closed for user in channel.recipients):
        raise Refusal(50007)
    demand(channel, send_permission(channel), *_needed_for(request))
    if channel.locked and not channel.allows(discord.bot, "manage_threads"):
        raise Refusal(160005)

    nonce = body.get("nonce")
    if not isinstance(nonce, int):
        require_text(nonce, "nonce", 25)
    message = discord.nonces.get(str(nonce)) if body.get("enforce_nonce") else None
    if message and time.perf_counter() - message.stored_at < discord.nonce_window:
        found(not message.deleted, 10008)
    else:
        message = Message(channel, discord.bot)
        message.nonce, message.reference = nonce, _replied_to(channel, body.get("message_reference"))
        posting.fill(message, body, request.files).store()
    if nonce is None:
        return message.payload(discord.message_content)
    discord.nonces[str(nonce)] = message
    return message.payload(discord.message_content) | {"nonce": nonce}


def _replied_to(channel, reference):
    if not reference:
        return None
    require(reference.get("message_id"), "message_reference needs a message_id")
    require(not reference.get("type"), "the stand-in does not let the bot forward")
    require(int(reference.get("channel_id") or channel.id) == channel.id, "a reply stays in its channel")
    if not channel.allows(channel.discord.bot, "read_message_history"):
        raise Refusal(160002)
    try:
        return stored_message(channel, int(reference["message_id"]))
    except Refusal:
        if reference.get("fail_if_not_exists") is False:
            return None
        raise Refusal(50035, "Unknown message", field="message_reference", malformed=False) from None


@route("GET", "/channels/{channel_id}/messages")
def history(discord, request, channel_id):
    channel, limit = visible_channel(discord, channel_id), request.limit(50)
    anchors = request.query.keys() & {"after", "before", "around"}
    require(len(anchors) <= 1, "after, before and around exclude each other")
    if not channel.allows(discord.bot, "read_message_history"):
        return []

    def position(message_id):
        return bisect.bisect_left(channel.messages, message_id, key=lambda message: message.id)

    if "after" in anchors:
        stop = position(request.number("after") + 1) + limit
    elif "around" in anchors:
        stop = position(request.number("around")) + (limit + 1) // 2
    else:
        stop = position(request.number("before", 1 << 64))
    page = channel.messages[max(stop - limit, 0) : stop]
    return [message.payload(discord.message_content) for message in reversed(page)]


@route("GET", "/channels/{channel_id}/messages/{message_id}")
def get_message(discord, request, channel_id, message_id):
    channel = visible_channel(discord, channel_id)
    found(channel.allows(discord.bot, "read_message_history"), 50001)
    return stored_message(channel, message_id).payload(discord.message_content)


@route("PATCH", "/channels/{channel_id}/messages/{message_id}")
def edit_message(discord, request, channel_id, message_id):
    message = stored_message(visible_channel(discord, channel_id, *_needed_for(request)), message_id)
    found(message.author is discord.bot, 50005)
    refuse_if_archived(message.channel)
    return posting.edit(message, request.json, request.files).payload(discord.message_content)


@route("DELETE", "/channels/{channel_id}/messages/{message_id}")
def delete_message(discord, request, channel_id, message_id):
    message = stored_message(visible_channel(discord, channel_id), message_id)
    if message.author is not discord.bot:
        demand(message.channel, "manage_messages")
    message.remove()


@route("PUT", "/channels/{channel_id}/messages/{message_id}/reactions/{emoji}/@me")
def add_reaction(discord, request, channel_id, message_id, emoji):
    channel = visible_channel(discord, channel_id, "read_message_history", "add_reactions")
    require(not emoji.isascii() or ":" in emoji, f"{emoji!r} is not an emoji")
    refuse_if_archived(channel)
    stored_message(channel, message_id).reactions.add(emoji)


@route("DELETE", "/channels/{channel_id}/messages/{message_id}/reactions/{emoji}/@me")
def remove_reaction(discord, request, channel_id, message_id, emoji):
    channel = visible_channel(discord, channel_id)
    refuse_if_archived(channel)
    stored_message(channel, message_id).reactions.discard(emoji)


@route("POST", "/channels/{channel_id}/typing")
def typing(discord, request, channel_id):
    channel = visible_channel(discord, channel_id)
    demand(channel, send_permission(channel))
    channel.typing_count += 1
