"""The one fallback chain that serves every slot."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from bot.messages.reasons import FAILURES
from bot.messages.wording import Phrase, Refusal, phrase
from bot.metrics import TARGET_FAILURES
from bot.policy.profile import Profile
from bot.speech.contracts import Usage
from bot.speech.errors import Failure, SpeechError
from bot.targets.books import Attempt, Books
from bot.targets.order import VOICE_SLOTS
from bot.targets.target import Target
from db.budgets import Amount

log = logging.getLogger(__name__)

RETRY_WAIT_SECONDS = 0.5
_LONGEST_RETRY_WAIT_SECONDS = 5


class Result(Protocol):
    @property
    def usage(self) -> Usage: ...


T = TypeVar("T", bound=Result)


class Unrepeatable(SpeechError):
    """A failure of a call that may have left something behind, so the same target is not asked again."""


@dataclass(frozen=True)
class Miss:
    """A target that failed or was passed over."""

    target: Target
    why: Phrase
    error: SpeechError | None = None
    attempt_id: int | None = None

    @property
    def phrase(self) -> Phrase:
        return phrase("{target}: {why}", target=self.target.name, why=self.why)


@dataclass(frozen=True)
class Served(Generic[T]):
    result: T
    target: Target
    misses: tuple[Miss, ...]


class Unserved(Exception):
    def __init__(self, misses: Sequence[Miss]) -> None:
        super().__init__(", ".join(miss.error.failure for miss in misses if miss.error))
        self.misses = tuple(misses)

    @property
    def why(self) -> Phrase:
        """Every miss, in order."""
        told = self.misses[0].phrase if self.misses else phrase("no service is set up for this")
        for miss in self.misses[1:]:
            told = phrase("{first}; {second}", first=told, second=miss.phrase)
        return told

    @property
    def sentence(self) -> Phrase:
        if any(miss.error for miss in self.misses):
            return phrase("The service failed ({why}).", why=self.why)
        return phrase("No service could take it ({why}).", why=self.why)


@dataclass(frozen=True)
class Errand(Generic[T]):
    subject: str  # names this piece of work, so that calls cut off by a crash can be counted
    profile: Profile
    targets: Callable[[Profile], Awaitable[Sequence[Target]]]  # asked again after each wait
    call: Callable[[Target], Awaitable[T]]
    amount: Amount
    charge: Callable[[T], Amount] | None = None  # when the amount was only an estimate
    probing: bool = False  # a test by the key's owner: once, and even while the target rests
    spender_id: int | None = None  # whose budget pays, if not the profile's


class Chain:
    def __init__(self, books: Books) -> None:
        self.books = books

    async def run(self, errand: Errand[T]) -> Served[T]:
        profile, is_fresh = errand.profile, False
        misses: list[Miss] = []
        retried: set[str] = set()
        while target := _next(await errand.targets(profile), misses):
            if not is_fresh and not target.is_builtin:  # keys, opt-outs and sponsorship as they are now
                profile, is_fresh = await self.books.refreshed(profile), True
                continue
            spender_id = errand.spender_id or profile.user_id
            attempt = Attempt(target, profile, spender_id, errand.subject, errand.amount, errand.probing)
            try:
                await self.books.open(attempt)
            except Refusal as refusal:
                misses.append(Miss(target, refusal.phrase))
                continue
            try:
                result = await errand.call(target)
            except Refusal:
                await self.books.withdrawn(attempt)
                raise
            except SpeechError as error:
                if await self._failed(attempt, error, may_retry=target.key not in retried):
                    retried.add(target.key)
                    await asyncio.sleep(error.retry_after or RETRY_WAIT_SECONDS)
                else:
                    misses.append(Miss(target, FAILURES[error.failure], error, attempt.id))
                    if error.failure.is_final:
                        break
                profile = await self.books.refreshed(profile)
            except BaseException:
                await self.books.interrupted(attempt)
                raise
            else:
                charge = errand.charge(result) if errand.charge else errand.amount
                await self.books.succeeded(attempt, result.usage, charge)
                return Served(result, target, tuple(misses))
        raise Unserved(misses)

    async def _failed(self, attempt: Attempt, error: SpeechError, *, may_retry: bool) -> bool:
        """Records it. True: the same target gets another try."""
        target = attempt.target
        labels = {"scope": target.scope, "provider": target.endpoint.provider, "failure": error.failure}
        log.warning("A target failed", extra=labels)
        TARGET_FAILURES.labels(*labels.values()).inc()
        retry = may_retry and not (attempt.probing or attempt.is_trial) and _worth_retrying(target, error)
        blamed = not retry and not error.failure.is_final and error.failure is not Failure.VOICE
        await self.books.failed(attempt, error, blamed=blamed)
        return retry


def _next(targets: Sequence[Target], misses: list[Miss]) -> Target | None:
    missed = {miss.target.key for miss in misses}
    return next((target for target in targets if target.key not in missed), None)


def _worth_retrying(target: Target, error: SpeechError) -> bool:
    may_be_billed = error.failure is Failure.TIMEOUT and target.slot in VOICE_SLOTS
    soon = (error.retry_after or 0) <= _LONGEST_RETRY_WAIT_SECONDS
    return error.failure.is_temporary and soon and not may_be_billed and not isinstance(error, Unrepeatable)
