"""The books of a call that ends without an answer from the service."""

import asyncio

import pytest

from bot.messages.wording import Refusal
from bot.place import Place
from bot.policy.profile import Profile
from bot.speech.contracts import Endpoint, Slot
from bot.speech.errors import Failure, SpeechError
from bot.targets.books import DatabaseBooks
from bot.targets.chain import Chain, Errand, Unserved
from bot.targets.target import Scope, Target
from db.budgets import Amount

PROFILE = Profile(Place(channel_id=1, guild_id=2), user_id=3)
TARGET = Target(Scope.SERVER, Slot.VOICE_CLONE, Endpoint("elevenlabs"), owner_id=2, connection_id=4)


@pytest.fixture
def run(storage, settings):
    async def targets(_):
        return [TARGET]

    async def run(raised):
        async def call(_):
            raise raised

        await Chain(DatabaseBooks(storage, settings)).run(Errand("take", PROFILE, targets, call, Amount(characters=10)))

    return run


@pytest.mark.parametrize(
    ("raised", "seen", "outcomes", "charged"),
    [
        (Refusal("Consent was withdrawn."), Refusal, [], 0),
        (SpeechError(Failure.KEY), Unserved, ["key"], 0),
        (SpeechError(Failure.TIMEOUT), Unserved, ["timeout"], 10),
        (asyncio.CancelledError(), asyncio.CancelledError, ["interrupted"], 10),
        (OSError(), OSError, ["interrupted"], 10),
    ],
)
async def test_only_what_may_be_billed_is_charged(run, storage, raised, seen, outcomes, charged):
    with pytest.raises(seen):
        await run(raised)

    assert [row[0] for row in await storage.pool.fetch("SELECT outcome FROM attempts")] == outcomes
    assert [row[0] for row in await storage.pool.fetch("SELECT characters FROM budget_use")] == [charged] * 2


async def test_no_third_call_is_paid_for_after_two_were_cut_off(run):
    for seen in (OSError, OSError, Unserved):
        with pytest.raises(seen):
            await run(OSError())
