"""Recognising one of our posts by what it carries, where no nonce comes back."""

import hashlib
import json
from collections.abc import Iterable

from db.access import Json


def fingerprint(content: str, file_names: Iterable[str], button_ids: Iterable[str], reply_to: int | None) -> str:
    """Only the content's letters and digits count, since Discord may trim or rewrite the rest."""
    letters = "".join(filter(str.isalnum, content))
    carried = [letters, sorted(file_names), sorted(button_ids), reply_to]
    return hashlib.sha256(json.dumps(carried).encode()).hexdigest()[:32]


def fingerprint_of(message: Json) -> str:
    """Of a request's body, or of a message as Discord returns it."""
    reply_to = (message.get("message_reference") or {}).get("message_id")
    return fingerprint(
        message.get("content") or "",
        [each["filename"] for each in message.get("attachments") or ()],
        [each.get("custom_id", "") for row in message.get("components") or () for each in row.get("components", ())],
        int(reply_to) if reply_to else None,
    )
