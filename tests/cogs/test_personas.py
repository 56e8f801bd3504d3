"""`/persona`: making, changing, hearing and moving personas."""

import json

import pytest

from tests.harness import hosted_only
from tests.speaking import CONSENT, GENERATE, add_sample, connect, manage, picture, run, submit
from tests.standins.discord import File
from tests.standins.providers import OpenRouter, TtsClone


@pytest.fixture
async def bot(start_bot, guild, alice, voices):
    return await start_bot(**hosted_only(voices, "voice-clone"))


async def saved(bot, name="Ada"):
    return await bot.pool.fetchrow("SELECT * FROM personas WHERE name = $1 ORDER BY id DESC", name)


async def test_a_persona_is_made_found_in_any_case_renamed_and_deleted(bot, discord, guild, alice):
    await manage(bot, guild, "create", name="  Ada   *Star* ", description="Warm", avatar=picture("red", "JPEG"))
    assert "already" in await manage(bot, guild, "create", name="ADA *star*")
    offered = await discord.autocomplete(alice, guild.general, GENERATE, "persona", "sta")
    assert [each["name"] for each in offered] == ["Ada *Star*"]

    await manage(bot, guild, "edit", persona="ada *STAR*", name="Ada", prompt="Cheerful")
    panel = await run(bot, guild.owner, guild.general, "persona show", persona="ada")
    assert "Warm" in panel.text and "Cheerful" in panel.text and panel.original.attachment.data.startswith(b"\x89PNG")
    assert "Ada" in await manage(bot, guild, "list")

    await manage(bot, guild, "delete", persona="Ada")
    assert "no persona called Ada" in await manage(bot, guild, "show", persona="Ada")
    assert not await bot.pool.fetchval("SELECT count(*) FROM sprites")


async def test_bad_input_is_refused_and_makes_nothing(bot, guild):
    for name in ("My DISCORD pal", "Clyde", "everyone", "a" * 81, "\u200b", "```"):
        assert "Discord does not allow that name" in await manage(bot, guild, "create", name=name)
    for options, reason in [
        ({"description": "a" * 1001}, "limit of 1000"),
        ({"avatar": File(b"not a picture", "a.png")}, "not a picture"),
        ({"voice": "nobody"}, "no voice called"),
        ({"sample": "nothing"}, "no sample called"),
    ]:
        assert reason in await manage(bot, guild, "create", name="Ada", **options)
    assert not await bot.pool.fetchval("SELECT count(*) FROM personas")


async def test_a_servers_personas_need_manage_server_and_ones_own_stay_ones_own(bot, discord, guild, alice):
    await manage(bot, guild, "create", name="Ada")
    for command, options in (("create", {"name": "Eve"}), ("delete", {"persona": "Ada"}), ("assign", {})):
        refused = await run(bot, alice, guild.general, f"persona {command}", override=True, **options)
        assert "Manage Server" in refused.text

    assert "Created" in (await run(bot, alice, discord.dm(alice), "persona create", name="Eve")).text
    for channel, name in ((guild.general, "Eve"), (discord.dm(alice), "Ada")):
        assert "no persona called" in (await run(bot, alice, channel, GENERATE, text="Hi.", persona=name)).text


async def test_the_panel_says_what_will_speak_and_clearing_leaves_the_other_sources(bot, guild):
    await add_sample(bot, guild)
    panel = await manage(bot, guild, "create", name="Ada", description="Warm", sample="mine", voice="AF_Heart")
    assert "speaks with** the persona's stock voice" in panel and "Words in the sample." in panel
    assert "No service that designs" in panel and "No service that clones" in panel

    async with TtsClone() as service:
        await connect(bot, guild.owner, service)
        assert "address that you typed cannot voice a persona" in await manage(bot, guild, "show", persona="Ada")
        await connect(bot, guild, service)
        panel = await manage(bot, guild, "edit", persona="Ada", first="clone")
        assert "speaks with** a clone" in panel and "server's key" in panel and "comes first" in panel
        await connect(bot, guild.owner, OpenRouter(), slots=["voice-design"])
        assert "comes later in your order" in await manage(bot, guild, "show", persona="Ada")

    left = {"description", "sample_id", "stock_voice"}
    for what, column in (("sample", "sample_id"), ("description", "description"), ("voice", "stock_voice")):
        await manage(bot, guild, "clear", persona="Ada", what=what)
        left.remove(column)
        persona = await saved(bot)
        assert persona[column] is None and all(persona[each] for each in left) and persona["first_source"] == "clone"


async def test_listening_is_private(bot, discord, guild, voices):
    await manage(bot, guild, "create", name="Ada", voice="bm_george")

    heard = (await run(bot, guild.owner, guild.general, "persona listen", persona="Ada")).original

    assert heard.ephemeral and heard.attachment.data.startswith(b"OggS") and not heard.buttons and not discord.posts
    assert voices.calls[0].json["voice"] == "bm_george"


async def test_an_export_comes_back_whole_with_fresh_consent_and_no_keys(bot, guild, voices):
    await add_sample(bot, guild, "Ada")
    sources = {"description": "Warm", "sample": "Ada", "voice": "af_heart", "first": "stock", "prompt": "Cheerful"}
    await manage(bot, guild, "create", name="Ada", avatar=picture("red"), **sources)
    await manage(bot, guild, "sprite add", persona="Ada", name="Happy", picture=picture("green"))

    async def exported(member):
        return (await run(bot, member, guild.general, "persona export", persona="Ada")).original

    data = (await exported(guild.owner)).attachment.data
    assert voices.key.encode() not in data and voices.url.encode() not in data
    by_another = await exported(guild.add_member("bob", roles=[guild.add_role(manage_guild=True)]))
    assert json.loads(by_another.attachment.data)["sample"] is None and "left out" in by_another.content
    await manage(bot, guild, "delete", persona="Ada")

    for values, said in (({}, "only once you confirm"), (CONSENT, "Imported")):
        form = await run(bot, guild.owner, guild.general, "persona import", file=File(data, "persona.json"))
        assert said in (await submit(bot, form, values)).text
    assert (await exported(guild.owner)).attachment.data == data


async def test_a_file_written_by_hand_is_imported(bot, guild):
    def file(**fields):
        return File(json.dumps({"earshot_persona": 1, "name": "Ada", **fields}).encode("utf-8-sig"), "Ada.JSON.txt")

    assert "does not allow that name" in await manage(bot, guild, "import", file=file(name="Clyde"))
    assert "no voice called" in await manage(bot, guild, "import", file=file(stock_voice="nobody"))
    assert "Imported" in await manage(bot, guild, "import", file=file(stock_voice="BM_George", description=""))
    assert "`name` option" in await manage(bot, guild, "import", file=file())
    assert "Imported" in await manage(bot, guild, "import", file=file(), name="Eve")

    persona = await saved(bot)
    assert (persona["stock_voice"], persona["description"]) == ("openai-speech:bm_george", None)
