"""The messages before a turn's own, read from Discord."""

import re

from bot.conversation.turn import Line
from bot.delivery.ledger import Sort
from bot.delivery.rest import Rest, Route, Verdict
from db import deliveries, generations
from db.access import Json
from db.deliveries import Delivery
from db.pool import Pool
from db.turns import Turn

HISTORY_MESSAGES = 20


async def fetch_history(pool: Pool, rest: Rest, turn: Turn) -> tuple[Line, ...]:
    """Oldest first. Empty where Discord will not show it."""
    route = Route("GET", "/channels/{}/messages", turn.channel_id)
    answer = await rest.call(route, query={"before": turn.message_id, "limit": HISTORY_MESSAGES})
    if answer.verdict is not Verdict.OK or not answer.body:
        return ()
    messages = {int(message["id"]): message for message in answer.body}
    ours = await deliveries.of_messages(pool, list(messages))
    spoken = [each.generation_id for each in ours.values() if each.generation_id]
    answers = await generations.answers_among(pool, spoken) if spoken else set()
    lines = []
    for message_id, message in sorted(messages.items()):
        if delivery := ours.get(message_id):
            if delivery.kind in (Sort.VOICE, Sort.REPLY) and message["content"]:
                # What a member had the bot say with /generate is that member's, not something the model wrote.
                is_answer = delivery.kind == Sort.REPLY or delivery.generation_id in answers
                lines.append(_our_line(message, delivery, is_answer=is_answer))
        elif not message["author"].get("bot") and not message.get("webhook_id"):
            lines.append(_members_line(message))
    return tuple(lines)


def _our_line(message: Json, delivery: Delivery, *, is_answer: bool) -> Line:
    identity = delivery.identity or {}
    without_small_print = message["content"].rsplit("\n-# ", 1)[0]
    return Line(
        message_id=message["id"],
        author_id=delivery.user_id or 0,
        name=identity.get("name", "Earshot") if is_answer else "a member, read aloud by the bot",
        text=re.sub(r"\\(.)", r"\1", without_small_print),
        is_answer=is_answer,
        persona_id=identity.get("persona_id"),
    )


def _members_line(message: Json) -> Line:
    names = {user["id"]: _name(user) for user in message.get("mentions", ())}
    text = re.sub(r"<@!?(\d+)>", lambda mention: f"@{names.get(mention[1], 'someone')}", message["content"])
    author = message["author"]
    return Line(message_id=message["id"], author_id=author["id"], name=_name(author), text=text)


def _name(user: Json) -> str:
    return str(user.get("global_name") or user["username"])
