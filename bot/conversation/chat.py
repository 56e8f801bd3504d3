"""Asking the `chat` slot, on the same chain and budgets as speech."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bot.messages.markup import storable
from bot.policy.profile import Profile
from bot.speech.contracts import ChatAnswer, Slot
from bot.speech.providers.service import Providers
from bot.speech.script import without_thoughts
from bot.targets.chain import Chain, Errand
from bot.targets.order import Order
from bot.targets.target import Target
from db.budgets import Amount

Messages = Sequence[Mapping[str, Any]]

_EXPECTED_CHARACTERS = 500


def quoted(words: str) -> str:
    """Escaped, so that nobody can end their own line and forge another. Small models mimic whole JSON objects."""
    return json.dumps(words, ensure_ascii=False)


def _unquoted(answer: str) -> str:
    """A model that is shown quotations may answer with one."""
    with suppress(ValueError):
        return str(json.loads(answer, strict=False)) if answer.startswith('"') else answer
    return answer


class ChatModel:
    def __init__(self, order: Order, chain: Chain, providers: Providers) -> None:
        self._order = order
        self._chain = chain
        self._providers = providers

    def targets(self, profile: Profile, *, only_own_content: bool) -> list[Target]:
        """A URL that the member typed is left out unless all that it would get is their own."""
        return [each for each in self._order.of(profile, Slot.CHAT) if only_own_content or not each.is_members_own_url]

    async def ask(
        self,
        subject: str,
        profile: Profile,
        messages: Callable[[Target], Messages],
        *,
        only_own_content: bool,
        tools: Messages = (),
        only: Target | None = None,
    ) -> ChatAnswer:
        """A budget is charged for the characters that the model writes."""

        async def targets(current: Profile) -> list[Target]:
            return [only] if only else self.targets(current, only_own_content=only_own_content)

        async def call(target: Target) -> ChatAnswer:
            return await self._providers.chat(target.endpoint).complete(messages(target), tools)

        def charge(answer: ChatAnswer) -> Amount:
            return Amount(characters=len(answer.text) + sum(len(call.arguments) for call in answer.tool_calls))

        expected = Amount(characters=_EXPECTED_CHARACTERS)
        errand = Errand(subject, profile, targets, call, expected, charge, probing=bool(only))
        answer = (await self._chain.run(errand)).result
        calls = tuple(replace(each, id=storable(each.id), name=storable(each.name)) for each in answer.tool_calls)
        return replace(answer, text=storable(_unquoted(without_thoughts(answer.text).strip())), tool_calls=calls)
