"""Settling an attempt whose answer was lost, by the gateway's echo or the channel's history."""

from datetime import timedelta

from discord.utils import snowflake_time, time_snowflake

from bot.delivery.fingerprint import fingerprint_of
from bot.delivery.ledger import Way
from bot.delivery.outcomes import UNKNOWN_CHANNEL, Ended, Setback
from bot.delivery.rest import Rest, Route, Verdict
from bot.jobs.job import Again
from bot.messages.reasons import Ending
from bot.policy.permissions import Unanswered, fetch_standing
from bot.settings import Settings
from db import posts
from db.access import Json
from db.deliveries import Delivery
from db.pool import Pool
from db.posts import Post

_CLOCK_SKEW = timedelta(minutes=2)
_PAGE = 100
_MAX_PAGES = 30
_SCANS_THAT_PROVE_ABSENCE = 2


class _Unreadable(Exception):
    """History can prove nothing here."""


class Doubts:
    def __init__(self, pool: Pool, rest: Rest, settings: Settings) -> None:
        self._pool = pool
        self._rest = rest
        self._settle = timedelta(seconds=settings.settle_seconds)
        self._nonce_life = timedelta(seconds=settings.nonce_seconds)

    def may_repeat(self, delivery: Delivery, post: Post) -> bool:
        """While Discord remembers the nonce, repeating the request either finds the message or creates it."""
        assert post.sending_since is not None
        return post.route in (Way.BOT, Way.DIRECT) and delivery.now - post.sending_since < self._nonce_life

    async def settle(self, delivery: Delivery, post: Post) -> int | None:
        """The message's id, or None once its absence is proven."""
        assert post.attempt_ends_at is not None
        if post.echo_id:
            return post.echo_id
        unsettled = (post.attempt_ends_at + self._settle - delivery.now).total_seconds()
        try:
            if post.route == Way.FOLLOWUP:
                raise _Unreadable
            found = await self._search(delivery, post)
        except _Unreadable:
            if unsettled > 0 and post.route != Way.FOLLOWUP:
                raise Again(min(unsettled, self._settle.total_seconds())) from None  # the echo may yet come
            raise Ended(Ending.UNCONFIRMED) from None
        if found:
            return found
        if unsettled <= 0:
            if post.empty_scans + 1 >= _SCANS_THAT_PROVE_ABSENCE:
                return None
            await posts.mark_scan_empty(self._pool, post)
        raise Again(min(unsettled, self._settle.total_seconds()) if unsettled > 0 else self._settle.total_seconds())

    async def _search(self, delivery: Delivery, post: Post) -> int | None:
        assert post.sending_since is not None and post.attempt_ends_at is not None
        after = time_snowflake(post.sending_since - _CLOCK_SKEW)
        seen_any = hidden = False
        for _ in range(_MAX_PAGES):
            page = await self._page(delivery, after)
            seen_any |= bool(page)
            ours = [message for message in page if self._same_author(delivery, post, message)]
            known = await posts.accounted_for(self._pool, [int(message["id"]) for message in ours])
            for message in (each for each in ours if int(each["id"]) not in known):
                if fingerprint_of(message) in post.fingerprints:
                    return int(message["id"])
                # Without the Message Content intent a webhook's post may come back blank.
                hidden |= not message.get("content") and not message.get("attachments")
            after = max((int(message["id"]) for message in page), default=after)
            if len(page) < _PAGE or snowflake_time(after) > post.attempt_ends_at + _CLOCK_SKEW:
                if hidden or not (seen_any or await self._may_read(delivery)):
                    raise _Unreadable
                return None
        raise _Unreadable

    @staticmethod
    def _same_author(delivery: Delivery, post: Post, message: Json) -> bool:
        if post.route == Way.WEBHOOK:
            return message.get("webhook_id") == str(post.webhook_id)
        return bool(message["author"]["id"] == str(delivery.bot_id))

    async def _page(self, delivery: Delivery, after: int) -> list[Json]:
        route = Route("GET", "/channels/{}/messages", delivery.channel_id)
        answer = await self._rest.call(route, query={"after": after, "limit": _PAGE})
        if answer.code == UNKNOWN_CHANNEL:
            raise Ended(Ending.CHANNEL_GONE)
        if answer.verdict is Verdict.REFUSED:
            raise _Unreadable
        if not isinstance(answer.body, list):
            raise Setback(answer.retry_after)
        return answer.body

    async def _may_read(self, delivery: Delivery) -> bool:
        """Without Read Message History, Discord answers with an empty list rather than an error."""
        if delivery.guild_id is None or delivery.route == Way.DIRECT:
            return True
        try:
            channel_id = delivery.parent_id or delivery.channel_id
            standing = await fetch_standing(self._rest, delivery.guild_id, channel_id, delivery.bot_id or 0)
        except Unanswered:
            raise Setback from None
        return standing is not None and standing.permissions.read_message_history
