"""The form of `/generate voice-message`."""

import pytest

from db import connections
from tests.harness import hosted_only
from tests.speaking import CONSENT, GENERATE, add_sample, choose, connect, manage, recording, run, submit
from tests.standins.providers import TtsClone


@pytest.fixture
async def bot(start_bot, guild, alice, voices):
    return await start_bot(**hosted_only(voices, "voice-clone"))


@pytest.fixture
async def cloner(bot, guild):
    async with TtsClone() as service:
        await connect(bot, guild, service)
        await add_sample(bot, guild)
        await manage(bot, guild, "create", name="Ada", description="Warm", sample="Mine")
        yield service


async def test_it_offers_only_what_the_targets_support(bot, guild, alice, cloner):
    plain = await run(bot, alice, guild.general, GENERATE)
    assert plain.modal.labels == ["Script", "Direction"]

    form = await run(bot, alice, guild.general, GENERATE, persona="Ada")
    assert form.modal.labels == ["Script", "Voice source", "Direction", "Expressiveness"]
    chosen = {"Voice source": "a clone of the persona's sample", "Expressiveness": "Expressive", "Direction": "slowly"}
    await submit(bot, form, {"Script": "Hello.", **chosen})

    sent = cloner.calls[0].json
    assert sent["ref_audio"] and sent["instruct"] == "slowly" and sent["exaggeration"] == 0.7


async def test_an_upload_needs_consent_unless_another_source_is_chosen(bot, guild, cloner):
    async def form():
        return await run(bot, guild.owner, guild.general, GENERATE, text="Hi.", persona="Ada", voice_sample=recording())

    assert "only once you confirm" in (await submit(bot, await form(), {})).text
    assert not cloner.calls
    await submit(bot, await form(), {"Voice source": "a design from the persona's description"})
    assert await bot.pool.fetchval("SELECT count(*) FROM consents") == 1

    await submit(bot, await form(), CONSENT)
    assert ["ref_audio" in call.json for call in cloner.calls] == [False, True]
    assert await bot.pool.fetchval("SELECT count(*) FROM consents WHERE user_id = $1", guild.owner.id) == 2
    assert [row[0] for row in await bot.pool.fetch("SELECT name FROM samples")] == ["Mine"]


async def test_a_stale_form_is_checked_again_and_hands_the_script_back(bot, discord, guild, alice, voices, cloner):
    forms = [await run(bot, alice, guild.general, GENERATE, persona="Ada") for _ in range(5)]

    async def refusal(**more):
        submitted = await submit(bot, forms.pop(), {"Script": "A long speech.", **more})
        assert submitted.responses[0].attachment.data == b"A long speech."
        return submitted.text

    await manage(bot, guild, "clear", persona="Ada", what="sample")
    assert "no longer has that voice source" in await refusal(**{"Voice source": "a clone of the persona's sample"})
    await connections.clear_slot(bot.pool, guild.id, "voice-design")
    assert "changed while the form was open" in await refusal()
    await manage(bot, guild, "delete", persona="Ada")
    assert "no longer exists" in await refusal()
    await choose(bot, guild, generate_roles=[guild.add_role().id])
    assert "Only certain roles" in await refusal()
    guild.general.overwrite(alice, send_voice_messages=False)
    assert "Send Voice Messages" in await refusal()
    assert not (cloner.calls or voices.calls or discord.posts)
