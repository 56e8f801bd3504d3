"""The order in effect and each target's health, in words."""

import math
from collections.abc import Sequence

from bot.messages.reasons import FAILURES
from bot.messages.wording import Wording
from bot.speech.errors import Failure
from bot.targets.target import PAYERS, Target
from db import attempts
from db.access import Db
from db.attempts import Health


def _health(t: Wording, health: Health | None) -> str:
    if health is None:
        return t("ready")
    why = FAILURES[Failure(health.last_failure)]
    if health.rest_seconds:
        return t("resting for {seconds} s, because {why}", seconds=math.ceil(health.rest_seconds), why=why)
    return t("last call failed: {why}", why=why)


async def order_lines(db: Db, t: Wording, targets: Sequence[Target]) -> list[str]:
    """The host of a typed address is shown, since members may see who would get their audio."""
    health = await attempts.health(db, [target.key for target in targets])
    lines = []
    for number, target in enumerate(targets, 1):
        shows_host = target.host and target.owner_id
        name = t("{target} at {host}", target=target.name, host=target.host) if shows_host else t(target.name)
        about = [] if target.is_builtin else [t(PAYERS[target.scope]), _health(t, health.get(target.key))]
        lines.append(" · ".join([f"{number}. {name}", *about]))
    return lines or [t("None.")]
