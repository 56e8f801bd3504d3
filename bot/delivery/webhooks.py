"""Getting a channel's one managed webhook ready to post with the right picture."""

import base64
from dataclasses import replace
from uuid import UUID

from bot.delivery.outcomes import Setback
from bot.delivery.rest import Answer, Rest, Route, Verdict
from bot.jobs.job import Again
from bot.storage import Storage
from db import personas, webhooks
from db.deliveries import Delivery
from db.webhooks import UNKNOWN_PICTURE, Webhook

NAME = "Earshot"


def is_usable_name(name: str) -> bool:
    """Whether Discord lets a webhook post under this name."""
    folded = name.strip().casefold()
    banned = ("clyde", "discord", "```")
    return (
        0 < len(name.strip()) <= 80
        and folded not in ("everyone", "here")
        and not any(each in folded for each in banned)
    )


def _accepted(answer: Answer) -> bool:
    if answer.verdict in (Verdict.LATER, Verdict.UNCERTAIN):
        raise Setback(answer.retry_after)
    return answer.verdict is Verdict.OK


def home_of(delivery: Delivery) -> int:
    """A thread posts through its parent's webhook."""
    return delivery.parent_id or delivery.channel_id or 0


class Webhooks:
    def __init__(self, storage: Storage, rest: Rest) -> None:
        self._pool = storage.pool
        self._secrets = storage.secrets
        self._rest = rest

    async def ready(self, delivery: Delivery, claim: UUID) -> tuple[int, str] | None:
        """The webhook's id and `id/token`, reserved until the claim ends. None: the bot cannot have one here."""
        home = home_of(delivery)
        webhook = await webhooks.hold(self._pool, home, delivery.guild_id, claim)
        if webhook is None:
            raise Again(0.1)
        if webhook.webhook_id is None and (webhook := await self._find_or_create(home, delivery.bot_id)) is None:
            return None
        assert webhook.webhook_id is not None and delivery.identity is not None
        if not delivery.identity["avatar_url"] and webhook.sprite_id != delivery.identity["sprite_id"]:
            await self._dress(home, webhook, delivery.identity["sprite_id"])
        return webhook.webhook_id, self._address(webhook)

    async def address_of(self, delivery: Delivery, webhook_id: int) -> str | None:
        webhook = await webhooks.by_id(self._pool, home_of(delivery), webhook_id)
        return self._address(webhook) if webhook else None

    async def forget(self, delivery: Delivery, webhook_id: int) -> None:
        await webhooks.forget(self._pool, home_of(delivery), webhook_id)

    def _address(self, webhook: Webhook) -> str:
        return f"{webhook.webhook_id}/{self._secrets.decrypt(webhook.token_encrypted or b'')}"

    async def _find_or_create(self, channel_id: int, bot_id: int | None) -> Webhook | None:
        """Listing comes first, so that a creation whose answer was lost leaves no second webhook."""
        listed = await self._rest.call(Route("GET", "/channels/{}/webhooks", channel_id))
        if not _accepted(listed):
            return None
        ours = [each for each in listed.body if each.get("token") and (each.get("user") or {}).get("id") == str(bot_id)]
        if not ours:
            created = await self._rest.call(Route("POST", "/channels/{}/webhooks", channel_id), {"name": NAME})
            if not _accepted(created):
                return None
            ours = [created.body]
        picture = UNKNOWN_PICTURE if ours[0].get("avatar") else None
        webhook = Webhook(int(ours[0]["id"]), self._secrets.encrypt(ours[0]["token"]), picture)
        await webhooks.save(self._pool, channel_id, webhook)
        return webhook

    async def _dress(self, channel_id: int, webhook: Webhook, sprite_id: int | None) -> None:
        """A post can only link to a picture, and Earshot hosts none, so the webhook itself is given it."""
        sprite = await personas.sprite(self._pool, sprite_id) if sprite_id else None
        avatar = sprite and f"data:image/png;base64,{base64.b64encode(sprite.png).decode()}"
        await webhooks.save(self._pool, channel_id, replace(webhook, sprite_id=UNKNOWN_PICTURE))
        answer = await self._rest.call(Route("PATCH", "/webhooks/{}", self._address(webhook)), {"avatar": avatar})
        if answer.status == 404:
            await webhooks.forget(self._pool, channel_id, webhook.webhook_id or 0)
            raise Setback(0)
        if _accepted(answer):
            await webhooks.save(self._pool, channel_id, replace(webhook, sprite_id=sprite_id))
