"""Personal, server, instance, built-in; what moves a note on; and who hears of a failure."""

import asyncio
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from bot.secrets import rotate_key
from bot.speech.errors import Failure
from bot.targets import chain
from tests.cogs import provider_steps
from tests.harness import hosted_only, instance_target
from tests.standins.providers import Groq, Kokoro, Speaches

steps = provider_steps.steps


@pytest.fixture(autouse=True)
def short_retry_wait(monkeypatch):
    monkeypatch.setattr(chain, "RETRY_WAIT_SECONDS", 0.01)


@pytest.fixture
async def services():
    async with AsyncExitStack() as stack:
        kinds = {"personal": Groq, "server": Speaches, "instance": Speaches}
        started = {
            name: await stack.enter_async_context(kind(transcript=f"By {name}.")) for name, kind in kinds.items()
        }
        yield SimpleNamespace(**started)


@pytest.fixture
def start(start_bot, steps, services, alice):
    """A bot with all three, where the personal one is Alice's."""

    async def start(**settings):
        bot = await start_bot(origins=services.personal.origins, **hosted_only(services.instance) | settings)
        await steps.add(services.server)
        await steps.add(services.personal, alice)
        return bot

    return start


async def end_rests(bot):
    await bot.pool.execute("UPDATE target_health SET rest_until = now() WHERE rest_until IS NOT NULL")


async def test_each_failure_moves_on_one_step_and_every_attempt_is_recorded(start, steps, services, guild, alice):
    bob = guild.add_member("bob")
    bot = await start(builtin_engines=True)
    assert "By personal." in await steps.note(alice)
    assert "By server." in await steps.note(bob)
    services.personal.fail(Failure.KEY, None)
    assert "By server." in await steps.note(alice)
    services.server.fail(Failure.QUOTA, None)
    assert "By instance." in await steps.note(alice)
    services.instance.fail(Failure.MALFORMED, None)

    assert "in the small room" in await steps.note(alice)

    rows = await bot.pool.fetch("SELECT * FROM attempts ORDER BY id")
    assert [(row["scope"], row["provider"], row["owner_id"], row["outcome"]) for row in rows[-4:]] == [
        ("personal", "groq", alice.id, "key"),
        ("server", "openai-compatible", guild.id, "quota"),
        ("instance", "openai-compatible", None, "malformed"),
        ("builtin", "builtin", None, "ok"),
    ]
    assert all(row["elapsed"] > 0 for row in rows) and rows[0]["seconds"] > 1


async def test_an_empty_transcript_and_a_content_refusal_are_final(start, steps, services, alice):
    bot = await start()
    services.personal.transcript = ""
    assert "No speech" in await steps.note(alice)
    services.personal.reply_with(400, {"error": {"message": "No.", "code": "content_policy_violation"}})
    assert "declined the content" in await steps.note(alice)

    await bot.idle()
    assert not services.server.calls and not steps.direct_messages(alice)
    assert await bot.pool.fetchval("SELECT count(*) FROM target_health") == 0


@pytest.mark.parametrize("failure", [Failure.SERVER, Failure.RATE_LIMIT, Failure.NETWORK, Failure.TIMEOUT])
async def test_a_passing_fault_gets_one_retry(start, steps, services, alice, failure):
    bot = await start(hosted_timeout_seconds=1.5 if failure is Failure.TIMEOUT else 60)
    services.personal.fail(failure)
    assert "By personal." in await steps.note(alice)
    services.personal.fail(failure, None)
    assert "By server." in await steps.note(alice)

    await bot.idle()
    assert len(services.personal.calls) == 4 and not steps.direct_messages(alice)


async def test_the_two_switches_rule_out_others_keys_but_not_the_built_in_engine(start, steps, services, guild, alice):
    bob = guild.add_member("bob")
    await start(builtin_engines=True)
    services.personal.fail(Failure.KEY)
    await steps.run("personal settings", alice, fallback=False)
    await steps.run("personal settings", bob, fallback=False)
    assert "in the small room" in await steps.note(alice)
    assert "By server." in await steps.note(bob)  # he has nothing to fall back from

    await steps.run("config server", personal_keys_only=True)
    assert "in the small room" in await steps.note(bob)
    assert "By personal." in await steps.note(alice)
    assert len(services.server.calls) == 1 and not services.instance.calls


async def test_a_dead_target_rests_and_one_note_tries_it_afterwards(start, steps, services, discord, guild):
    members = [guild.add_member(f"member{number}") for number in range(3)]
    bot, server = await start(), services.server
    server.fail(Failure.SERVER, None)
    for member in [*members, *members]:
        assert "By instance." in await steps.note(member)
    await bot.idle()
    assert len(server.calls) == 6 and "resting for" in await steps.run("config show")
    (notice,) = steps.direct_messages(guild.owner)
    assert "internal error" in notice.text

    await end_rests(bot)
    server.hang()
    trial = steps.send(members[0])
    await discord.until(lambda: len(server.calls) == 7)
    assert "By instance." in await steps.note(members[1])
    server.release()
    await steps.reply(trial)
    rest = await bot.pool.fetchval("SELECT extract(epoch FROM rest_until - failed_at) FROM target_health")
    assert len(server.calls) == 7 and rest == 60

    await end_rests(bot)
    server.recover()
    assert "By server." in await steps.note(members[0])
    assert "resting" not in await steps.run("config show")


async def test_a_new_key_or_a_passed_test_ends_a_rest_and_rejections_start_none(start, steps, services, guild):
    bob, server = guild.add_member("bob"), services.server
    await start()

    async def fail_three_times(failure):
        server.fail(failure, 3)
        assert ["By instance." in await steps.note(bob) for _ in range(3)] == [True] * 3

    await fail_three_times(Failure.REJECTED)
    assert "By server." in await steps.note(bob)
    await fail_three_times(Failure.KEY)
    assert "By instance." in await steps.note(bob)
    await steps.rekey(server, server.key)
    assert "By server." in await steps.note(bob)
    await fail_three_times(Failure.QUOTA)
    assert "✅" in await steps.run("config provider test", provider=server.provider)
    assert "By server." in await steps.note(bob)


async def test_correcting_the_instances_key_ends_its_rest(start_bot, steps, alice, hosted):
    bot = await start_bot(**hosted_only(hosted) | {"transcription_key": "mistyped"})
    answers = [await steps.note(alice) for _ in range(4)]
    assert "it is resting, because it refused the key" in answers[-1] and len(hosted.calls) == 3
    await bot.stop()

    await start_bot(**hosted_only(hosted))
    assert hosted.transcript in await steps.note(alice)


async def test_each_owner_is_told_once_and_alone_sees_the_full_error(start, steps, services, discord, guild, alice):
    bot = await start()
    personal, server = services.personal, services.server
    personal.reply_with(401, {"error": {"message": f"Wrong key {personal.key} for acme."}}, times=2)
    server.fail(Failure.MODEL, 2)
    answers = [await steps.note(alice), await steps.note(alice)]
    await bot.idle()

    (hers,), (theirs,) = steps.direct_messages(alice), steps.direct_messages(guild.owner)
    assert all("By instance." in each and "refused" not in each for each in answers)
    assert "Groq" in hers.text and "refused the key" in hers.text and "/personal provider rekey" in hers.text
    assert "/config slot set" in theirs.text and "acme" not in hers.text
    assert "Wrong key [key] for acme." in await steps.click(alice, hers, "Show full error")
    assert "not installed locally" in await steps.click(guild.owner, theirs, "Show full error")

    logs = guild.add_channel("logs")
    await steps.run("config log", channel=logs)
    server.fail(Failure.QUOTA)
    await steps.note(guild.owner)
    entry = await discord.wait_for_message(logs, text="quota")
    assert "only for the key's owner" in await steps.click(alice, entry, "Show full error")
    assert "exceeded your quota" in await steps.click(guild.owner, entry, "Show full error")
    assert steps.direct_messages(guild.owner) == [theirs]


async def test_when_all_fail_the_note_says_why_without_the_services_words(start, steps, services, discord, alice):
    await start()
    for service in vars(services).values():
        service.reply_with(401, {"detail": "Account acme-42 is closed."})

    reply = await steps.reply(steps.send(alice))

    assert reply.text.count("refused the key") == 3 and "acme" not in reply.text and "127.0.0.1" not in reply.text
    await discord.click(alice, reply, reply.buttons[0])
    await discord.wait_for_message(text="By personal.")


async def test_a_voice_service_that_fails_gives_way_and_permissions_come_first(
    start_bot, steps, discord, guild, alice, voices
):
    async with Kokoro() as own:
        await start_bot(**hosted_only(voices, "voice-clone"))
        await steps.add(own)
        own.reply_with(401, {"detail": "Invalid API key."})
        closed = guild.add_channel("closed")
        closed.overwrite(guild.me, attach_files=False)

        await (await discord.command(alice, closed, "generate voice-message", text="Hello.")).wait_for("Attach Files")
        assert not own.calls
        await (await discord.command(alice, guild.general, "generate voice-message", text="Hello.")).wait_for(
            "Posted", 30
        )

    notice = await discord.wait_for_message(discord.dm(guild.owner))
    assert "voice-clone" in notice.text and "/config provider rekey" in notice.text
    assert len(own.calls) == len(voices.calls) == 1


async def test_a_key_removed_during_a_call_is_not_used_for_the_retry(start, steps, services, discord, alice):
    await start()
    services.personal.hang()
    services.personal.fail(Failure.SERVER)
    note = steps.send(alice)
    await discord.until(lambda: services.personal.calls)
    await steps.run("personal provider remove", alice, provider="groq")
    services.personal.release()

    assert "By server." in (await steps.reply(note)).text
    assert len(services.personal.calls) == 1


async def test_a_change_holds_at_once_on_another_worker(start_bot, spawn_bot, steps, services, alice):
    first, second = services.server, services.instance
    await start_bot(builtin_engines=False, worker=False)
    await spawn_bot("worker", builtin_engines=False)
    await steps.add(first)
    assert "By server." in await steps.note(alice)

    first.key = "sk-the-second-key-0123456789"
    await steps.rekey(first, first.key)
    assert "By server." in await steps.note(alice)

    await steps.run("config provider remove", provider=first.provider)
    await steps.add(second)
    assert "By instance." in await steps.note(alice)
    assert [call.status for call in first.calls] == [200, 200]


async def test_stored_keys_work_after_the_master_key_is_rotated(start_bot, steps, services, guild, alice):
    bot = await start_bot(builtin_engines=False, origins=services.personal.origins)
    await steps.add(services.server)
    await steps.add(services.personal, alice)
    before = await bot.pool.fetch("SELECT key_encrypted FROM connections")
    await bot.stop()

    async def rotated():  # PostgreSQL notices a closed connection a moment later
        (outcome,) = await asyncio.gather(rotate_key(bot.settings), return_exceptions=True)
        return isinstance(outcome, str)

    await steps.discord.until(rotated)
    bot = await start_bot(builtin_engines=False, origins=services.personal.origins)

    assert not set(before) & set(await bot.pool.fetch("SELECT key_encrypted FROM connections"))
    assert "By personal." in await steps.note(alice)
    assert "By server." in await steps.note(guild.owner)


async def test_a_damaged_stored_key_fails_that_target_only(start_bot, steps, services, guild, alice):
    bot = await start_bot(builtin_engines=False, **instance_target(services.instance))
    await steps.add(services.server)
    await bot.pool.execute("UPDATE connections SET key_encrypted = key_encrypted || 'x'")

    assert "By instance." in await steps.note(alice)
    await steps.discord.wait_for_message(steps.discord.dm(guild.owner), text="rekey")
    assert "no key" in await steps.run("config provider list")
