"""Brings one post in line with the ledger: creates, edits or deletes its message."""

from dataclasses import dataclass, field
from uuid import UUID

from bot.delivery import requests
from bot.delivery.doubts import Doubts
from bot.delivery.fingerprint import fingerprint_of
from bot.delivery.ledger import Way
from bot.delivery.outcomes import (
    CANNOT_REPLY,
    HOPELESS,
    UNKNOWN_MESSAGE,
    UNKNOWN_WEBHOOK,
    Ended,
    Setback,
    ending_of,
)
from bot.delivery.rest import Answer, Rest, Route, Verdict
from bot.delivery.webhooks import Webhooks
from bot.jobs.job import Again
from bot.messages.reasons import Ending
from bot.metrics import STAGE_SECONDS
from bot.settings import Settings
from bot.storage import Storage
from db import deliveries, posts
from db.access import until_stored
from db.deliveries import Delivery
from db.posts import Post

# A refusal without one of Discord's codes may be from a proxy or Cloudflare, and those pass.
_SETBACKS_FOR_UNEXPLAINED = 7


@dataclass(frozen=True)
class _Door:
    """Where requests about a post go."""

    template: str
    major: object = field(repr=False)
    query: dict[str, str | int] = field(default_factory=dict)
    webhook_id: int | None = None


def _webhook_door(delivery: Delivery, address: str, webhook_id: int) -> _Door:
    thread: dict[str, str | int] = {"thread_id": delivery.channel_id or 0} if delivery.parent_id else {}
    return _Door("/webhooks/{}", address, thread, webhook_id)


class Sender:
    def __init__(self, storage: Storage, rest: Rest, settings: Settings) -> None:
        self._pool = storage.pool
        self._secrets = storage.secrets
        self._rest = rest
        self._webhooks = Webhooks(storage, rest)
        self._doubts = Doubts(storage.pool, rest, settings)

    async def advance(self, delivery: Delivery, post: Post, reply_to: int | None, claim: UUID) -> None:
        """Take one step and record it. The caller reads the ledger again and goes on."""
        if post.sending_since:
            await self._resolve(delivery, post, reply_to, claim)
        elif post.withdrawn:
            await self._delete(delivery, post)
        elif post.message_id or delivery.route == Way.ORIGINAL:
            await self._edit(delivery, post)
        else:
            await self._create(delivery, post, reply_to, claim)

    async def _resolve(self, delivery: Delivery, post: Post, reply_to: int | None, claim: UUID) -> None:
        repeatable = post.body and not post.echo_id and self._doubts.may_repeat(delivery, post)
        if repeatable and await self._create(delivery, post, reply_to, claim):
            return
        if repeatable:
            post = next(
                each for each in await posts.of_delivery(self._pool, delivery.id) if each.position == post.position
            )
        if message_id := await self._doubts.settle(delivery, post):
            await posts.mark_shown(self._pool, post, message_id, post.sending_revision)
        else:
            await posts.mark_not_sent(self._pool, post)

    async def _create(self, delivery: Delivery, post: Post, reply_to: int | None, claim: UUID) -> bool:
        """False: a repeat was refused, which says nothing about the attempt that it repeated."""
        door = await self._door_to_create(delivery, claim)
        if door is None:
            return True
        way, repeat = Way(delivery.route), post.sending_since is not None
        payload = requests.creating(delivery, post, way, reply_to)
        begun: Post | None = None

        async def commit_as_sending(timeout: float) -> None:
            nonlocal begun
            begun = await posts.begin_attempt(
                self._pool,
                post,
                claim,
                route=way,
                webhook_id=door.webhook_id,
                fingerprint=fingerprint_of(payload),
                timeout=timeout,
            )
            if begun is None:
                raise Again

        query = door.query | ({"wait": "true", "with_components": "true"} if way is Way.WEBHOOK else {})
        with STAGE_SECONDS.labels("post").time():
            answer = await self._rest.call(
                Route("POST", door.template + "/messages" * door.template.startswith("/channels"), door.major),
                payload,
                upload=requests.upload_of(post),
                query=query,
                urgent=not delivery.interim,
                before=commit_as_sending,
            )
        if begun is None:
            raise Setback(answer.retry_after)
        return await self._record(delivery, begun, answer, repeat=repeat)

    async def _record(self, delivery: Delivery, post: Post, answer: Answer, *, repeat: bool) -> bool:
        message_id = answer.body.get("id") if answer.verdict is Verdict.OK and isinstance(answer.body, dict) else None
        if message_id:
            await until_stored(lambda: self._record_sent(delivery, post, int(message_id), answer))
            return True
        if repeat and answer.code == UNKNOWN_MESSAGE:  # it was sent, and has been deleted since
            await posts.mark_shown(self._pool, post, None, post.revision)
            return True
        certain = not repeat and answer.verdict in (Verdict.LATER, Verdict.REFUSED)
        await until_stored(lambda: (posts.mark_not_sent if certain else posts.mark_attempt_over)(self._pool, post))
        if answer.verdict is not Verdict.REFUSED:
            raise Setback(answer.retry_after)
        if not repeat:
            await self._step_down(delivery, post, answer)
        return not repeat

    async def _record_sent(self, delivery: Delivery, post: Post, message_id: int, answer: Answer) -> None:
        await posts.mark_shown(self._pool, post, message_id, post.sending_revision)
        if requests.is_voice(post) and not answer.body.get("flags", 0) & requests.VOICE_MESSAGE:
            await deliveries.change(self._pool, delivery.id, plain=True)

    async def _step_down(self, delivery: Delivery, post: Post, answer: Answer) -> None:
        """After a definite refusal: a new webhook, then the bot, then a plain attachment."""
        ending = ending_of(answer)
        if ending in HOPELESS:
            raise Ended(ending)
        if not answer.code and answer.status != 401 and delivery.setbacks < _SETBACKS_FOR_UNEXPLAINED:
            raise Setback
        if delivery.route == Way.WEBHOOK:
            webhook_gone = answer.code == UNKNOWN_WEBHOOK or answer.status == 401
            if webhook_gone:
                await self._webhooks.forget(delivery, post.webhook_id or 0)
            if not webhook_gone or post.attempts > 3:
                await deliveries.change(self._pool, delivery.id, route=Way.BOT)
        elif answer.code == CANNOT_REPLY and not delivery.unlinked:
            await deliveries.change(self._pool, delivery.id, unlinked=True)
        elif requests.is_voice(post) and not delivery.plain and ending is not Ending.EXPIRED:
            await deliveries.change(self._pool, delivery.id, plain=True)
        else:
            raise Ended(ending)

    async def _edit(self, delivery: Delivery, post: Post) -> None:
        door = await self._door_to_change(delivery, post)
        if door is None:  # its webhook is gone, so it can only be replaced
            await self._delete(delivery, post)
            return
        answer = await self._rest.call(
            self._message_route("PATCH", door, delivery, post),
            requests.editing(post),
            upload=requests.upload_of(post),
            query=door.query | ({"with_components": "true"} if door.webhook_id else {}),
            urgent=not delivery.interim,
        )
        if answer.verdict is Verdict.OK or answer.code == UNKNOWN_MESSAGE:
            message_id = post.message_id or (isinstance(answer.body, dict) and int(answer.body.get("id", 0))) or None
            await posts.mark_shown(self._pool, post, message_id, post.revision)
        else:
            await self._change_failed(delivery, door, answer)

    async def _delete(self, delivery: Delivery, post: Post) -> None:
        if post.message_id:
            # Without its webhook, the bot can still delete it where it has Manage Messages.
            own = await self._door_to_change(delivery, post)
            door = own or _Door("/channels/{}", delivery.channel_id)
            answer = await self._rest.call(self._message_route("DELETE", door, delivery, post), query=door.query)
            past_help = own is None and answer.verdict is Verdict.REFUSED
            if answer.verdict is not Verdict.OK and answer.code != UNKNOWN_MESSAGE and not past_help:
                await self._change_failed(delivery, door, answer)
                return
        await posts.mark_gone(self._pool, post)

    async def _change_failed(self, delivery: Delivery, door: _Door, answer: Answer) -> None:
        """Edits and deletions can be repeated safely, so an uncertain one is simply tried again."""
        if answer.verdict is not Verdict.REFUSED:
            raise Setback(answer.retry_after)
        if not (door.webhook_id and answer.code == UNKNOWN_WEBHOOK):
            raise Ended(ending_of(answer))
        await self._webhooks.forget(delivery, door.webhook_id)

    @staticmethod
    def _message_route(method: str, door: _Door, delivery: Delivery, post: Post) -> Route:
        message = "@original" if delivery.route == Way.ORIGINAL else post.message_id
        return Route(method, door.template + "/messages/{}", door.major, message)

    async def _door_to_create(self, delivery: Delivery, claim: UUID) -> _Door | None:
        """None: the delivery itself had to change first."""
        if delivery.route == Way.WEBHOOK:
            if webhook := await self._webhooks.ready(delivery, claim):
                return _webhook_door(delivery, webhook[1], webhook[0])
            await deliveries.change(self._pool, delivery.id, route=Way.BOT)
            return None
        if delivery.channel_id is None:
            await deliveries.change(self._pool, delivery.id, channel_id=await self._open_direct_channel(delivery))
            return None
        return self._own_door(delivery)

    async def _door_to_change(self, delivery: Delivery, post: Post) -> _Door | None:
        if post.webhook_id is None:
            return self._own_door(delivery)
        address = await self._webhooks.address_of(delivery, post.webhook_id)
        return _webhook_door(delivery, address, post.webhook_id) if address else None

    def _own_door(self, delivery: Delivery) -> _Door:
        if delivery.route not in (Way.ORIGINAL, Way.FOLLOWUP):
            return _Door("/channels/{}", delivery.channel_id)
        if not delivery.token_encrypted or not delivery.token_expires_at or delivery.token_expires_at < delivery.now:
            raise Ended(Ending.EXPIRED)
        return _Door("/webhooks/{}", self._secrets.decrypt(delivery.token_encrypted))

    async def _open_direct_channel(self, delivery: Delivery) -> int:
        answer = await self._rest.call(Route("POST", "/users/@me/channels"), {"recipient_id": str(delivery.user_id)})
        if answer.verdict is Verdict.REFUSED:
            raise Ended(Ending.NO_PERMISSION)
        if answer.verdict is not Verdict.OK:
            raise Setback(answer.retry_after)
        return int(answer.body["id"])
