"""Turns the body of a post or an edit into a message, by whichever route it came."""

import base64
import binascii
import dataclasses
import re

from .cdn import GUESS, Attachment
from .components import check_message_components
from .errors import Refusal, require, require_count, require_text
from .messages import COMPONENTS_V2, EPHEMERAL, SILENT, SUPPRESS_EMBEDS, VOICE, embed_texts

BOT_MENTIONS = {"parse": ["users", "roles", "everyone"], "replied_user": True}
WEBHOOK_MENTIONS = {"parse": ["users"]}
REQUEST_LIMIT = 25 << 20


def fill(message, body, files, *, voice="keep"):
    """Check a new message's body and copy it in. `voice` is what this route does with the flag."""
    flags = body.get("flags") or 0
    settable = SUPPRESS_EMBEDS | SILENT | VOICE | COMPONENTS_V2 | (EPHEMERAL if message.interaction else 0)
    require(not flags & ~settable, f"flags {flags & ~settable} cannot be set here")
    parts = _parts(message, body, files, flags)
    if flags & VOICE:
        _check_voice(parts, files)
        if voice == "refuse" or message.channel.refuses_voice:
            raise Refusal(50173)
        if voice == "drop":
            flags &= ~VOICE
    if not flags & VOICE:
        _drop_waveforms(parts)
    vars(message).update(parts, flags=message.flags | flags)
    message.ping(_allowed_mentions(message, body))
    return message


def edit(message, body, files):
    if message.voice:
        raise Refusal(50162)
    flags = message.flags
    if (asked := body.get("flags")) is not None:
        if asked & VOICE:
            message.discord.violate("an edit, or the first follow-up after a defer, cannot set the voice flag")
        flags = flags & ~SUPPRESS_EMBEDS | asked & (SUPPRESS_EMBEDS | COMPONENTS_V2)
    parts = _parts(message, body, files, flags)
    _drop_waveforms(parts)
    message.update(_allowed_mentions(message, body), flags=flags, **parts)
    return message


def _drop_waveforms(parts):
    for attachment in parts["attachments"]:
        attachment.waveform = None


def _parts(message, body, files, flags):
    content = body.get("content", message.content)
    require_text(content, "content", 2000)
    parts = {
        "content": (content or "").strip(),
        "embeds": _checked_embeds(body.get("embeds", message.embeds)),
        "components": body.get("components", message.components) or [],
        "attachments": _attachments(message, body, files),
    }
    check_message_components(parts["components"], v2=flags & COMPONENTS_V2)
    if flags & COMPONENTS_V2:
        require(not parts["content"] and not parts["embeds"], "a Components V2 message has no content or embeds")
    if not any(parts.values()) and not flags & VOICE:
        raise Refusal(50006)
    return parts


def _checked_embeds(embeds):
    embeds = require_count(embeds, "embeds", 10)
    for embed in embeds:
        require_text(embed.get("title"), "an embed's title", 256)
        require_text(embed.get("description"), "an embed's description", 4096)
        require_text((embed.get("footer") or {}).get("text"), "an embed's footer", 2048)
        require_text((embed.get("author") or {}).get("name"), "an embed's author", 256)
        for field in require_count(embed.get("fields"), "an embed's fields", 25):
            require_text(field.get("name"), "a field's name", 256)
            require_text(field.get("value"), "a field's value", 1024)
        require(embed_texts(embed) or embed.get("image") or embed.get("thumbnail"), "an embed cannot be empty")
    require_text("".join(text for embed in embeds for text in embed_texts(embed)), "the embeds together", 6000)
    return embeds


def _attachments(message, body, files):
    entries = {str(entry.get("id")): entry for entry in require_count(body.get("attachments"), "attachments", 10)}
    kept = [each for each in message.attachments if "attachments" not in body or str(each.id) in entries]
    unknown = entries.keys() - files.keys() - {str(each.id) for each in kept}
    require(not unknown, f"attachments {sorted(unknown)} match no files[n] part")
    require(len(kept) + len(files) <= 10, "a message holds at most 10 files")
    limit = (message.interaction or message.channel).upload_limit
    sizes = [len(file.data) for file in files.values()]
    if max(sizes, default=0) > limit or sum(sizes) > max(limit, REQUEST_LIMIT):
        raise Refusal(40005)
    return kept + [Attachment(message.channel, _described(file, entries.get(key, {}))) for key, file in files.items()]


def _described(file, entry):
    require_text(entry.get("description"), "an attachment's description", 1024)
    require_text(entry.get("waveform"), "waveform", 400)
    filename = entry.get("filename") or file.filename
    require_text(filename, "a file name", 1024, 1)
    # Discord keeps only plain characters of a name.
    filename = re.sub(r"[^A-Za-z0-9_.-]", "", filename.replace(" ", "_")) or "unknown"
    described = dataclasses.replace(file, filename=filename, description=entry.get("description"))
    if file.content_type == "application/octet-stream":
        described.content_type = GUESS
    if re.fullmatch(r"audio/[\w.+-]+", file.content_type or ""):
        described.duration = entry.get("duration_secs")
        seconds = described.duration or 0
        require(isinstance(seconds, int | float) and 0 <= seconds < 1 << 31, "duration_secs is out of range")
        try:
            described.waveform = base64.b64decode(entry.get("waveform") or "", validate=True) or None
        except binascii.Error:
            raise Refusal(50035, "waveform is not base64") from None
    return described


def _check_voice(parts, files):
    if parts["content"] or parts["embeds"] or parts["components"]:
        raise Refusal(50159)
    types = [file.content_type or "" for file in files.values()]
    if len(types) != 1 or not types[0].startswith("audio/"):
        raise Refusal(50160, f"file types: {types}")
    (audio,) = parts["attachments"]
    if audio.duration is None or audio.waveform is None:
        raise Refusal(50161, "needs duration_secs, waveform and a bare audio/* type")


def _allowed_mentions(message, body):
    allowed = body.get("allowed_mentions")
    if allowed is None:
        return WEBHOOK_MENTIONS if message.webhook or message.interaction else BOT_MENTIONS
    parse = allowed.get("parse") or []
    require(set(parse) <= {"users", "roles", "everyone"}, f"unknown mention types in {parse}")
    for kind in ("users", "roles"):
        listed = require_count(allowed.get(kind), f"allowed_mentions.{kind}", 100)
        require(not (listed and kind in parse), f"allowed_mentions cannot both parse and list {kind}")
    return allowed
