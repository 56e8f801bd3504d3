"""What a key's owner is told when their service fails or its budget runs out."""

import logging

from bot.delivery import audit, ledger
from bot.messages.parts import Action, Button, Part
from bot.messages.reasons import FAILURES
from bot.messages.wording import Phrase, Wording, channel_mention, phrase
from bot.policy.profile import Profile
from bot.speech.errors import Failure
from bot.targets.budget import OverBudget
from bot.targets.target import Scope, Target
from db import budgets
from db.access import Transaction

log = logging.getLogger(__name__)


def command_of(scope: Scope) -> str:
    return "personal" if scope is Scope.PERSONAL else "config"


def remedy(failure: Failure, scope: Scope) -> Phrase:
    if scope not in (Scope.PERSONAL, Scope.SERVER):
        return phrase("Only the bot's operator can fix this.")
    command = command_of(scope)
    match failure:
        case Failure.KEY:
            return phrase("Enter a new key with `/{command} provider rekey`.", command=command)
        case Failure.QUOTA | Failure.RATE_LIMIT:
            return phrase("Add credit or raise the limit in the provider's console.")
        case Failure.MODEL | Failure.VOICE | Failure.REJECTED:
            return phrase("Choose another model with `/{command} slot set`.", command=command)
        case Failure.ADDRESS | Failure.MALFORMED:
            return phrase(
                "Check its URL. To change that, remove it and use `/{command} provider add`.", command=command
            )
    return phrase("Check that the service is up, then try `/{command} provider test`.", command=command)


def full_error_button(t: Wording, attempt_id: int) -> Button:
    return Button(t.plain("Show full error"), Action.FULL_ERROR, (attempt_id,))


async def tell_of_failure(db: Transaction, profile: Profile, target: Target, failure: Failure, attempt_id: int) -> None:
    if target.scope is Scope.INSTANCE:
        log.warning(
            "The instance's own target is failing. Check its provider, URL, model and key",
            extra={"slot": target.slot, "failure": failure},
        )
        return
    t = Wording(profile.place.locale)
    values = {"target": target.name, "slot": target.slot.value, "why": FAILURES[failure]}
    if target.scope is Scope.PERSONAL:
        happened = t("Your {slot} service, {target}, failed: {why}.", **values)
    else:
        where = channel_mention(profile.place.channel_id)
        happened = t("The server's {slot} service, {target}, failed in {where}: {why}.", where=where, **values)
    part = Part(f"{happened} {t(remedy(failure, target.scope))}", [full_error_button(t, attempt_id)])
    await _tell_owner(db, profile, target, f"attempt:{attempt_id}", part)


async def tell_of_budget(db: Transaction, profile: Profile, target: Target, over: OverBudget) -> None:
    """Once for each limit in a month, for as long as the ledger remembers."""
    key = f"budget:{over.account.account_id}:{over.account.month}:{Wording()(over.limit)}"
    if await budgets.is_told(db, [key, f"log:{key}"]):
        return
    content = Wording(profile.place.locale)(
        "A request in {where} did not go to {target}, because it would pass the server's monthly budget of {limit}. "
        "See `/config usage`, or raise it with `/config budget`.",
        where=channel_mention(profile.place.channel_id),
        target=target.name,
        limit=over.limit,
    )
    await _tell_owner(db, profile, target, key, Part(content))


async def _tell_owner(db: Transaction, profile: Profile, target: Target, key: str, part: Part) -> None:
    """A server hears in its log channel, or else through whoever added the key."""
    if target.scope is Scope.SERVER and await audit.record(db, profile, part, key):
        return
    if recipient := target.owner_id if target.scope is Scope.PERSONAL else target.added_by:
        await ledger.show(db, ledger.direct_message(key, recipient, profile.place.locale), [part])
