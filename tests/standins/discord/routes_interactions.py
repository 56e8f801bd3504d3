"""Routes that answer an interaction: the callback, the original response and follow-ups."""

from . import interactions, posting
from .components import check_modal
from .errors import Refusal, require, require_count, require_text
from .forms import Modal
from .messages import EPHEMERAL, LOADING, VOICE, Message
from .routing import found, route

REPLY, DEFER, DEFER_UPDATE, UPDATE, CHOICES, MODAL = 4, 5, 6, 7, 8, 9


def _allowed_callbacks(interaction):
    if interaction.type == interactions.AUTOCOMPLETE:
        return {CHOICES}
    allowed = {REPLY, DEFER} | ({DEFER_UPDATE, UPDATE} if interaction.source else set())
    return allowed if interaction.type == interactions.MODAL_SUBMIT else allowed | {MODAL}


def _new_message(interaction):
    message = Message(interaction.channel, interaction.discord.bot, interaction=interaction)
    message.flags = EPHEMERAL if interaction.forced_ephemeral else 0
    return message


def _checked_choices(data):
    choices = require_count(data.get("choices"), "choices", 25)
    for choice in choices:
        require_text(choice.get("name"), "a choice's name", 100, 1)
        if not isinstance(choice.get("value"), int | float):
            require_text(choice.get("value"), "a choice's value", 100, 1)
    return choices


@route("POST", "/interactions/{interaction_id}/{interaction_token}/callback")
def callback(discord, request, interaction_id, interaction_token):
    interaction = discord.interactions.get(interaction_token)
    found(interaction and interaction.id == interaction_id and not interaction.expired, 10062)
    if interaction.callback_type:
        # Repeating a callback whose answer was lost is the only way to learn its fate.
        raise Refusal(40060, malformed=not interaction.callback_request.fault)
    kind, data = request.json.get("type"), request.json.get("data") or {}
    require(kind in _allowed_callbacks(interaction), f"callback type {kind} cannot answer this interaction")
    require(not request.json.get("attachments"), "attachments belong inside data")

    if kind == REPLY:
        interaction.original = interaction.record(posting.fill(_new_message(interaction), data, request.files).store())
    elif kind == DEFER:
        flags = data.get("flags") or 0
        require(not flags & VOICE, "a defer cannot carry the voice flag")
        placeholder = _new_message(interaction)
        placeholder.flags |= LOADING | flags & EPHEMERAL
        interaction.original = placeholder.store()
    elif kind in (DEFER_UPDATE, UPDATE):
        if kind == UPDATE:
            found(not interaction.source.deleted, 10008)
            interaction.record(posting.edit(interaction.source, data, request.files))
        interaction.original = interaction.source
    elif kind == CHOICES:
        interaction.choices = _checked_choices(data)
    else:
        check_modal(data)
        interaction.modal = Modal(data)
    interaction.acknowledge(kind, request)
    return _callback_result(interaction) if request.flag("with_response") else None


def _callback_result(interaction):
    summary, resource = (
        {"id": str(interaction.id), "type": interaction.type},
        {"type": interaction.callback_type},
    )
    if message := interaction.original:
        summary |= {
            "response_message_id": str(message.id),
            "response_message_loading": message.loading,
            "response_message_ephemeral": message.ephemeral,
        }
        if interaction.callback_type in (REPLY, UPDATE):
            resource["message"] = message.payload()
    return {"interaction": summary, "resource": resource}


def _answered(discord, interaction_token):
    interaction = discord.interactions.get(interaction_token)
    found(interaction and interaction.callback_type, 10015)
    found(not interaction.expired, 50027)
    return interaction


def _response(discord, interaction_token, message_id=None):
    interaction = _answered(discord, interaction_token)
    message = interaction.original if message_id is None else discord.messages.get(message_id)
    ours = message and (message is interaction.original or message.interaction is interaction)
    found(ours and not message.deleted, 10008)
    return interaction, message


@route("POST", "/webhooks/{application_id}/{interaction_token}")
def followup(discord, request, interaction_token):
    interaction = _answered(discord, interaction_token)
    found(not interaction.channel.deleted, 10003)
    for ignored in ("username", "avatar_url", "message_reference", "nonce"):
        if request.json.get(ignored):
            discord.violate(f"a follow-up cannot carry {ignored}; Discord ignores it")
    if interaction.original and interaction.original.loading:
        _, original = _response(discord, interaction_token)
        return interaction.record(posting.edit(original, request.json, request.files)).payload()
    found("0" in interaction.owners or len(interaction.followups) < 5, 40094)
    message = posting.fill(_new_message(interaction), request.json, request.files, voice=discord.followup_voice)
    interaction.followups.append(message)
    return interaction.record(message.store()).payload()


@route("GET", "/webhooks/{application_id}/{interaction_token}/messages/@original")
@route("GET", "/webhooks/{application_id}/{interaction_token}/messages/{message_id}")
def get_response(discord, request, **params):
    return _response(discord, **params)[1].payload()


@route("PATCH", "/webhooks/{application_id}/{interaction_token}/messages/@original")
@route("PATCH", "/webhooks/{application_id}/{interaction_token}/messages/{message_id}")
def edit_response(discord, request, **params):
    interaction, message = _response(discord, **params)
    return interaction.record(posting.edit(message, request.json, request.files)).payload()


@route("DELETE", "/webhooks/{application_id}/{interaction_token}/messages/@original")
@route("DELETE", "/webhooks/{application_id}/{interaction_token}/messages/{message_id}")
def delete_response(discord, request, **params):
    _response(discord, **params)[1].remove()
