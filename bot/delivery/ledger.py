"""How the rest of the bot posts: it writes down what should be shown, and a delivery job makes it so."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from bot.messages.parts import Part
from bot.place import Place
from db import deliveries, posts
from db.access import Json, Transaction
from db.deliveries import Delivery


class Way(StrEnum):
    BOT = "bot"
    WEBHOOK = "webhook"
    ORIGINAL = "original"  # an interaction's own answer, which is edited and so can never double
    FOLLOWUP = "followup"
    DIRECT = "dm"


class Sort(StrEnum):
    TRANSCRIPT = "transcript"
    VOICE = "voice"
    REPLY = "reply"
    LOG = "log"
    VIEW = "view"
    RECEIPT = "receipt"
    NOTICE = "notice"


PRIVATE = (Sort.VIEW, Sort.RECEIPT, Sort.NOTICE)


@dataclass(frozen=True)
class Token:
    """An interaction's `application id/token`, encrypted."""

    encrypted: bytes = field(repr=False)
    expires_at: datetime

    def columns(self) -> Json:
        return {"token_encrypted": self.encrypted, "token_expires_at": self.expires_at}


@dataclass(frozen=True)
class Identity:
    """Who a webhook post appears to be from."""

    name: str
    avatar_url: str | None = None
    sprite_id: int | None = None
    persona_id: int | None = None
    sprite: str = ""


@dataclass(frozen=True)
class Address:
    key: str  # the same key is the same delivery, however often it is written
    sort: Sort
    way: Way
    locale: str
    user_id: int | None = None  # who asked for it, and hears if it does not arrive
    place: Place | None = None
    reply_to: int | None = None
    identity: Identity | None = None
    token: Token | None = None
    note_id: int | None = None
    generation_id: int | None = None

    def columns(self) -> Json:
        place = self.place
        return {
            "key": self.key,
            "kind": self.sort,
            "route": self.way,
            "locale": self.locale,
            "user_id": self.user_id,
            "guild_id": place and place.server_id,
            "channel_id": place and place.channel_id,
            "parent_id": place and place.parent_id,
            "reply_to": self.reply_to,
            "identity": self.identity and vars(self.identity),
            "note_id": self.note_id,
            "generation_id": self.generation_id,
        } | (self.token.columns() if self.token else {})


def direct_message(key: str, user_id: int, locale: str) -> Address:
    return Address(key, Sort.NOTICE, Way.DIRECT, locale, user_id)


async def expect(db: Transaction, address: Address) -> int:
    """Keep a way to answer someone who is waiting, without posting anything yet."""
    return await deliveries.add(db, address.columns() | {"interim": True, "state": "settled"})


async def show(db: Transaction, where: Address | int, parts: Sequence[Part], *, interim: bool = False) -> int:
    """Make the delivery show `parts`: its messages are created, edited or deleted to match."""
    delivery_id = where if isinstance(where, int) else await expect(db, where)
    files = [part.file.data if part.file else None for part in parts]
    await deliveries.set_content(db, delivery_id, [part.body() for part in parts], files, interim=interim)
    return delivery_id


async def withdraw(db: Transaction, shown: Sequence[Delivery]) -> None:
    for delivery in shown:
        await show(db, delivery.id, [])


async def resend(db: Transaction, delivery: Delivery, token: Token | None) -> bool:
    """Try again at a person's request, with the stored bytes. False: there is nothing left to send."""
    stored = any(post.body for post in await posts.of_delivery(db, delivery.id))
    # Ending the old state succeeds for only one of two quick clicks.
    if (
        delivery.state not in ("unconfirmed", "failed")
        or not stored
        or not await deliveries.end(db, delivery, "owed", None)
    ):
        return False
    if token and delivery.route == Way.FOLLOWUP:
        await deliveries.change(db, delivery.id, **token.columns())
    await deliveries.change(db, delivery.id, plain=False)
    await posts.forget_doubts(db, delivery.id)
    await deliveries.reopen(db, delivery.id, interim=delivery.interim)
    return True
