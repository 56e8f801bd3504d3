"""Routes for channel webhooks."""

import re

from . import posting
from .channels import CATEGORY, FORUM, Webhook
from .errors import require, require_text
from .messages import Message
from .people import User
from .permissions import demand
from .routes_directory import visible_channel
from .routes_messages import refuse_if_archived, stored_message
from .routing import found, route


def _checked_name(name):
    require_text(name and name.strip(), "a webhook's name", 80, 1)
    banned = re.search("clyde|discord", name, re.IGNORECASE) or name.lower() in ("everyone", "here")
    require(not banned, f"a webhook cannot be called {name!r}")
    return name.strip()


def _managed_channel(discord, channel_id):
    channel = visible_channel(discord, channel_id)
    found(channel.guild and not channel.is_thread and channel.type != CATEGORY, 50024)
    demand(channel, "manage_webhooks")
    return channel


def _webhook(discord, webhook_id, webhook_token):
    webhook = found(discord.webhooks.get(webhook_id), 10015)
    if webhook_token is None:
        demand(webhook.channel, "manage_webhooks")
    else:
        found(webhook_token == webhook.token, 50027)
    return webhook


def _destination(webhook, request):
    if "thread_id" not in request.query:
        return webhook.channel
    thread = webhook.channel.discord.channels.get(request.number("thread_id"))
    found(thread and thread.is_thread and thread.parent is webhook.channel, 10003)
    return thread


def _own_message(discord, request, webhook_id, webhook_token, message_id):
    webhook = _webhook(discord, webhook_id, webhook_token)
    message = stored_message(_destination(webhook, request), message_id)
    found(message.webhook is webhook, 10008)
    return message


@route("GET", "/channels/{channel_id}/webhooks")
def list_webhooks(discord, request, channel_id):
    return [webhook.payload() for webhook in _managed_channel(discord, channel_id).webhooks]


@route("POST", "/channels/{channel_id}/webhooks")
def create_webhook(discord, request, channel_id):
    channel, name = _managed_channel(discord, channel_id), _checked_name(request.json.get("name"))
    found(len(channel.webhooks) < 15, 30007)
    found(sum(hook.channel.guild is channel.guild for hook in discord.webhooks.values()) < 1000, 30058)
    webhook = Webhook(channel, name)
    webhook.avatar = request.json.get("avatar")
    return webhook.payload()


@route("GET", "/webhooks/{webhook_id}")
@route("GET", "/webhooks/{webhook_id}/{webhook_token}")
def get_webhook(discord, request, webhook_id, webhook_token=None):
    return _webhook(discord, webhook_id, webhook_token).payload()


@route("PATCH", "/webhooks/{webhook_id}")
@route("PATCH", "/webhooks/{webhook_id}/{webhook_token}")
def modify_webhook(discord, request, webhook_id, webhook_token=None):
    webhook = _webhook(discord, webhook_id, webhook_token)
    webhook.name = _checked_name(request.json.get("name", webhook.name))
    webhook.avatar = request.json.get("avatar", webhook.avatar)
    webhook.announce()
    return webhook.payload()


@route("DELETE", "/webhooks/{webhook_id}")
@route("DELETE", "/webhooks/{webhook_id}/{webhook_token}")
def delete_webhook(discord, request, webhook_id, webhook_token=None):
    _webhook(discord, webhook_id, webhook_token).delete()


@route("POST", "/webhooks/{webhook_id}/{webhook_token}")
def execute_webhook(discord, request, webhook_id, webhook_token):
    webhook, body = _webhook(discord, webhook_id, webhook_token), request.json
    channel = _destination(webhook, request)
    for ignored in ("message_reference", "nonce"):
        if body.get(ignored):
            discord.violate(f"a webhook cannot carry {ignored}; Discord ignores it")
    found((channel.type == FORUM) == bool(body.get("thread_name")), 220001 if channel.type == FORUM else 220003)
    found(not channel.locked, 160005)
    name = webhook.name if body.get("username") is None else _checked_name(body["username"])
    avatar_url = body.get("avatar_url")
    require_text(avatar_url, "avatar_url", 2048)
    require(not avatar_url or re.match("https?://", avatar_url), "avatar_url must be an http(s) URL")
    if not webhook.ours:
        body = body | {"components": None}
    if channel.type == FORUM:
        channel = channel.add_thread(body["thread_name"])
    message = Message(channel, User(name, bot=True, id=webhook.id), webhook=webhook)
    message.avatar_url = avatar_url
    posting.fill(message, body, request.files, voice=discord.webhook_voice).store()
    return message.payload() if request.flag("wait") else None


@route("GET", "/webhooks/{webhook_id}/{webhook_token}/messages/{message_id}")
def get_webhook_message(discord, request, **params):
    return _own_message(discord, request, **params).payload()


@route("PATCH", "/webhooks/{webhook_id}/{webhook_token}/messages/{message_id}")
def edit_webhook_message(discord, request, **params):
    message = _own_message(discord, request, **params)
    refuse_if_archived(message.channel)
    return posting.edit(message, request.json, request.files).payload()


@route("DELETE", "/webhooks/{webhook_id}/{webhook_token}/messages/{message_id}")
def delete_webhook_message(discord, request, **params):
    _own_message(discord, request, **params).remove()
