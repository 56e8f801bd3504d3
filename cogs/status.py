"""`/status`, and the buttons on reports of trouble: Resend and Show full error."""

from collections import Counter

from discord import app_commands

from bot.client import Earshot
from bot.delivery import ledger
from bot.messages import notices
from bot.messages.markup import excerpt
from bot.messages.parts import Action
from bot.messages.reasons import ENDINGS, FAILURES, Ending
from bot.messages.wording import Refusal, Wording, phrase
from bot.policy.permissions import fetch_standing
from bot.speech.errors import Failure
from bot.targets.target import PAYERS, Scope
from cogs.common.answers import answer, answer_with, think
from cogs.common.context import Interaction, is_manager, place_of, token_of, wording
from cogs.common.options import everywhere
from db import attempts, deliveries, status, work
from db.access import transaction
from db.status import Failures, Owed, Pace


def _pace(t: Wording, pace: Pace) -> str:
    if not pace.notes:
        return t("No notes were transcribed here in the last day.")
    waiting, transcribing, posting = (round(each or 0, 2) for each in (pace.waiting, pace.transcribing, pace.posting))
    return t(
        "A typical note waits {waiting} s, takes {transcribing} s to transcribe and {posting} s to post.",
        waiting=waiting,
        transcribing=transcribing,
        posting=posting,
    )


def _failure(t: Wording, failures: Failures) -> str:
    why = phrase("the call was cut off") if failures.outcome == "interrupted" else FAILURES[Failure(failures.outcome)]
    payer = PAYERS[Scope(failures.scope)]
    return "- " + t(
        "{number} × {provider} ({payer}): {why}",
        number=failures.number,
        provider=failures.provider,
        payer=payer,
        why=why,
    )


def _owed(t: Wording, owed: list[Owed]) -> list[str]:
    waiting: Counter[str] = Counter()
    lines = []
    for each in owed:
        if each.state == "owed":
            waiting[each.kind] += each.number
        else:
            why = ENDINGS[Ending(each.reason or Ending.REFUSED)]
            lines.append(
                "- " + t("{number} × {what}: {why}", number=each.number, what=notices.KINDS[each.kind], why=why)
            )
    counts = t.join(t("{number} × {what}", number=number, what=notices.KINDS[kind]) for kind, number in waiting.items())
    head = t("Waiting to be posted: {counts}.", counts=counts) if waiting else t("Nothing is waiting to be posted.")
    return [head, *([t("**Not posted**"), *lines] if lines else [])]


@app_commands.command(
    name="status", description="How the bot is doing here: queue, speed, failures and unsent messages"
)
async def show_status(interaction: Interaction) -> None:
    await think(interaction)
    pool, t = interaction.client.services.pool, wording(interaction)
    server_id, user_id = place_of(interaction).server_id, interaction.user.id
    backlog = await work.backlog(pool, server_id, None if server_id else user_id)
    depth, oldest = (
        sum(each.depth for each in backlog),
        max((each.oldest_seconds for each in backlog), default=0),
    )
    failures = await status.failures(pool, server_id, user_id)
    await answer(
        interaction,
        t("{number} jobs are in the queue, the oldest for {seconds} s.", number=depth, seconds=round(oldest))
        if depth
        else t("The queue is empty."),
        _pace(t, await status.pace(pool, server_id, user_id)),
        *_owed(t, await status.owed(pool, server_id, user_id)),
        t("**Failed calls in the last day**") if failures else t("No call to a service failed in the last day."),
        *(_failure(t, each) for each in failures),
    )
    doubtful = await deliveries.unconfirmed(pool, server_id, None if server_id and is_manager(interaction) else user_id)
    await answer_with(
        interaction,
        [
            notices.undelivered(t, each.id, each.kind, each.channel_id, Ending.UNCONFIRMED, resendable=True)
            for each in doubtful
            if each.channel_id and each.kind not in ledger.PRIVATE
        ],
    )


async def resend(interaction: Interaction, delivery_id: int) -> None:
    await interaction.response.defer()
    async with transaction(interaction.client.services.pool) as db:
        delivery = await deliveries.get(db, delivery_id)
        manages = (
            delivery and delivery.guild_id and delivery.guild_id == interaction.guild_id and is_manager(interaction)
        )
        if delivery and delivery.user_id != interaction.user.id and not manages:
            raise Refusal("Only whoever it belongs to, or a server manager, can resend it.")
        token = token_of(interaction) if delivery and delivery.channel_id == interaction.channel_id else None
        if not (delivery and await ledger.resend(db, delivery, token)):
            raise Refusal("There is nothing left to resend: it has arrived, is on its way, or was given up.")
    await answer(interaction, wording(interaction)("Sending it again."))


async def full_error(interaction: Interaction, attempt_id: int) -> None:
    await think(interaction)
    services = interaction.client.services
    attempt = await attempts.get(services.pool, attempt_id)
    if attempt is None or attempt.detail_encrypted is None:
        raise Refusal("That error is no longer stored.")
    allowed = attempt.scope == Scope.PERSONAL and attempt.owner_id == interaction.user.id
    if attempt.scope == Scope.SERVER and attempt.owner_id == interaction.guild_id:
        allowed = is_manager(interaction)
    elif attempt.scope == Scope.SERVER and attempt.owner_id:  # the button was in a direct message
        standing = await fetch_standing(services.rest, attempt.owner_id, None, interaction.user.id)
        allowed = standing is not None and standing.permissions.manage_guild
    if not allowed:
        raise Refusal("The full error is only for the key's owner: Manage Server for a server's key.")
    detail = services.storage.secrets.decrypt(attempt.detail_encrypted)
    await answer(interaction, excerpt(detail, 1900) or wording(interaction)("The service gave no details."))


async def setup(bot: Earshot) -> None:
    bot.tree.add_command(everywhere(show_status))
    bot.buttons |= {Action.RESEND: resend, Action.FULL_ERROR: full_error}
