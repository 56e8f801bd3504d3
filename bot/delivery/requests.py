"""The exact request that creates or edits a post."""

from bot.delivery.ledger import PRIVATE, Way
from bot.delivery.rest import Upload
from db.access import Json
from db.deliveries import Delivery
from db.posts import Post

SUPPRESS_EMBEDS = 1 << 2
EPHEMERAL = 1 << 6
VOICE_MESSAGE = 1 << 13


def is_voice(post: Post) -> bool:
    return any("waveform" in each for each in (post.body or {}).get("attachments", ()))


def upload_of(post: Post) -> Upload | None:
    if post.body is None or post.file is None:
        return None
    return Upload(post.body["attachments"][0]["filename"], post.body["content_type"], post.file)


def editing(post: Post) -> Json:
    """An edit forgets the mention setting, so it is sent every time."""
    shown = {name: value for name, value in (post.body or {}).items() if name != "content_type"}
    return shown | {"allowed_mentions": {"parse": [], "replied_user": False}}


def creating(delivery: Delivery, post: Post, way: Way, reply_to: int | None) -> Json:
    payload = {name: value for name, value in editing(post).items() if value}
    if not is_voice(post):
        payload["flags"] = SUPPRESS_EMBEDS
    elif delivery.plain:
        payload["attachments"] = [{"id": 0, "filename": payload["attachments"][0]["filename"]}]
    else:
        payload["flags"] = VOICE_MESSAGE
    match way:
        case Way.WEBHOOK:
            identity = delivery.identity or {}
            payload["username"] = identity["name"]
            if identity["avatar_url"]:
                payload["avatar_url"] = identity["avatar_url"]
        case Way.FOLLOWUP:
            if delivery.kind in PRIVATE:
                payload["flags"] = payload.get("flags", 0) | EPHEMERAL
        case _:
            payload |= {"nonce": post.nonce, "enforce_nonce": True}
            # Discord does not say that a voice message may be a reply.
            if reply_to and not delivery.unlinked and not is_voice(post):
                payload["message_reference"] = {"message_id": str(reply_to), "fail_if_not_exists": True}
    return payload
