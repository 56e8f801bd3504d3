"""Waiting for the bot, with a failure that says what it did instead."""

import asyncio
import inspect
import time

from .channels import Channel

POLL_SECONDS = 0.05


class Waiting:
    def changed(self):
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    async def until(self, predicate, timeout=10, *, what=None):
        """Return the predicate's first truthy result. It may be async, and may look at anything."""
        deadline = time.monotonic() + timeout
        while True:
            result = predicate()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            if time.monotonic() > deadline:
                wanted = (what() if callable(what) else what) or _source_of(predicate)
                raise AssertionError(f"waited {timeout} s for {wanted}{self.report()}")
            waiter = asyncio.get_running_loop().create_future()
            self._waiters.add(waiter)
            try:
                await asyncio.wait([waiter], timeout=POLL_SECONDS)
            finally:
                self._waiters.discard(waiter)

    async def wait_for_message(self, match=None, timeout=10, *, text=None, reply_to=None, voice=None, after=None):
        """The bot's first message, posted already or still to come, that meets every condition.

        `match` is a channel or a predicate, `text` a part of `.text` in any letter case, and `after` a
        message or interaction. Edits count; placeholders, ephemeral and deleted messages do not.
        """
        seen = max((each.log_position for each in (reply_to, after) if each), default=0)

        def fits(message):
            return (
                (not isinstance(match, Channel) or message.channel is match)
                and (reply_to is None or message.reference is reply_to)
                and (after is None or message.id > after.id)
                and not (message.deleted or message.ephemeral or message.loading)
                and (voice is None or message.voice == voice)
                and (text is None or text.casefold() in message.text.casefold())
                and (not callable(match) or match(message))
            )

        def scan():
            nonlocal seen
            fresh, seen = self.post_log[seen:], len(self.post_log)
            return next(filter(fits, fresh), None)

        def describe():
            shown = _source_of(match) if callable(match) else match
            conditions = {"match": shown, "text": text, "reply_to": reply_to, "voice": voice, "after": after}
            return f"a message with { {key: value for key, value in conditions.items() if value is not None} }"

        return await self.until(scan, timeout, what=describe)

    async def wait_for_reply(self, message, timeout=10, **conditions):
        return await self.wait_for_message(timeout=timeout, reply_to=message, **conditions)

    async def wait_connected(self, timeout=30):
        """Wait until every shard has identified and read its servers."""
        await self.until(lambda: self.gateway.connected, timeout, what="the bot to connect")
        await self.gateway.synced(timeout)

    async def wait_for_commands(self, timeout=30):
        return await self.until(lambda: self.commands, timeout, what="commands to be registered")

    def report(self):
        sections = {
            "violations": self.violations[-10:],
            "the bot's last messages": list(dict.fromkeys(self.post_log))[-8:],
            "its last requests": self.requests[-10:],
        }
        lines = [f"connected: {self.gateway.connected}"]
        for title, entries in sections.items():
            lines += [f"{title}:" if entries else f"{title}: none", *(f"  {entry}" for entry in entries)]
        return "\n" + "\n".join(lines)


def _source_of(function):
    try:
        return inspect.getsource(function).strip()
    except (OSError, TypeError):
        return repr(function)
