"""Adding, listing, re-keying, testing and removing services, and filling slots."""

import logging

import pytest

from bot.speech.contracts import Slot
from bot.speech.errors import Failure
from bot.speech.providers.registry import PROVIDERS
from tests.cogs import provider_steps
from tests.standins.discord import File
from tests.standins.providers import STAND_INS, ElevenLabs, Groq, OpenAIChat, OpenRouter, Speaches, TtsClone, Vertex

steps = provider_steps.steps

TRANSCRIBERS = [name for name in STAND_INS if Slot.TRANSCRIPTION in PROVIDERS[name].serves]


@pytest.mark.parametrize("name", TRANSCRIBERS)
async def test_a_provider_added_in_discord_transcribes_the_next_note(start_bot, steps, alice, name):
    async with STAND_INS[name](transcript="Heard by the service.") as service:
        await start_bot(builtin_engines=False, origins=service.origins)

        added = await steps.add(service, provider=f" {name.upper()} ")

        assert "It now serves: transcription" in added and "⚠️" not in added and "chat" not in added
        assert "Heard by the service." in await steps.note(alice)


async def test_a_server_that_refuses_its_model_list_still_transcribes(start_bot, steps, alice):
    class BehindGateway(Speaches):
        def no_route(self):
            return self.error(Failure.KEY)

    async with BehindGateway() as service:
        await start_bot(builtin_engines=False)
        await steps.add(service)
        assert service.transcript in await steps.note(alice)


async def test_the_life_of_a_connection(start_bot, steps, discord, alice, hosted, caplog):
    caplog.set_level(logging.INFO)
    bot = await start_bot(builtin_engines=False)
    assert "/config provider add" in await steps.note(alice)
    assert "None yet" in await steps.run("config provider list")

    await steps.add(hosted, url=f" {hosted.url}/v1/audio/transcriptions/ ", key=f" Bearer {hosted.key}\n")
    listed = await steps.run("config provider list")
    assert listed == f"- openai-compatible {hosted.url}/v1 · key …{hosted.key[-4:]} · transcription"

    assert "again" in await steps.add(hosted, key="")
    assert await steps.run("config provider list") == listed
    assert "✅ transcription" in await steps.run("config provider test", provider=f"{hosted.url}/")

    old, hosted.key = hosted.key, "sk-the-second-key-0123456789"
    assert "refused the key" in await steps.rekey(hosted, "sk-mistyped-0123456789")
    assert "⚠️" not in await steps.rekey(hosted, hosted.key)
    assert hosted.transcript in await steps.note(alice)

    stored = str(await bot.pool.fetch("SELECT * FROM connections, attempts"))
    everything = stored + caplog.text + "".join(message.text for message in discord.messages.values())
    assert old not in everything and hosted.key not in everything

    assert "Removed" in await steps.run("config provider remove", provider="OpenAI-Compatible")
    assert "No transcription service" in await steps.note(alice)
    assert await bot.pool.fetchval("SELECT count(*) FROM slots") == 0


async def test_adding_fills_empty_slots_only_and_offers_voices_only(start_bot, steps, alice, hosted):
    async with ElevenLabs() as eleven, OpenRouter() as router:
        await start_bot(builtin_engines=False, origins=eleven.origins | router.origins)
        form = (await steps.form("config provider add", provider="elevenlabs")).modal
        assert len(form.text_inputs) == 1 and "members' voice notes are sent" in form.text

        assert "It now serves: voice-clone." in await steps.add(eleven, fields={"Voices only": True})
        assert "It now serves: transcription." in await steps.add(hosted)
        added = await steps.add(router)

        assert "It now serves: voice-design." in added and "left alone: transcription, voice-clone" in added
        assert hosted.transcript in await steps.note(alice)
        assert not eleven.calls and not router.calls


async def test_slots_are_set_from_the_catalogue_and_cleared(start_bot, steps, discord, guild, alice, hosted):
    hosted.models = ("Systran/faster-whisper-small", "Systran/faster-whisper-large-v3")
    await start_bot(builtin_engines=False)
    await steps.add(hosted)
    where = (guild.owner, guild.general, "config slot set")
    (offered,) = await discord.autocomplete(*where, "provider", "compat", slot="transcription")
    chosen = {"slot": "transcription", "provider": offered["value"]}

    models = await discord.autocomplete(*where, "model", "LARGE", **chosen)
    assert [each["value"] for each in models] == [hosted.models[1]]
    assert await discord.autocomplete(*where, "model", "") == []

    assert "not on its list" in await steps.run("config slot set", model="whisper-huge", **chosen)
    assert "⚠️" not in await steps.run("config slot set", model=f" {hosted.models[1].upper()} ", **chosen)
    await steps.note(alice)
    assert hosted.calls[-1].form["model"] == hosted.models[1]

    assert "cannot fill the chat slot" in await steps.run("config slot set", slot="chat", provider=offered["value"])
    await steps.run("config slot clear", slot="transcription")
    assert "No transcription service" in await steps.note(alice)
    assert "in no slot" in await steps.run("config provider test", provider=offered["value"])


async def test_bad_input_is_refused_before_the_key_is_asked_for(start_bot, steps):
    await start_bot(builtin_engines=False)
    refusals = {
        "Choose one of: elevenlabs": {"provider": "whispr"},
        "needs the URL": {"provider": "openai-compatible"},
        "fixed address": {"provider": "groq", "url": "https://speech.test"},
        "The key goes in the form": {"provider": "openai-compatible", "url": "https://me:secret@speech.test"},
        "name one in `model`": {"provider": "openai-chat", "url": "openrouter.ai"},
    }
    for expected, options in refusals.items():
        assert expected in await steps.run("config provider add", **options)
    assert "No provider called groq" in await steps.run("config provider remove", provider="groq")


async def test_only_openai_chat_fills_chat_and_a_local_one_needs_no_model(start_bot, steps):
    async with OpenAIChat() as chat, TtsClone() as clone:
        await start_bot(builtin_engines=False)
        assert "It now serves: voice-design, voice-clone." in await steps.add(clone)
        assert "It now serves: chat." in await steps.add(chat)
        assert (await steps.run("config provider test", provider="tts-clone")).count("✅") == 2
        assert "✅ chat" in await steps.run("config provider test", provider="openai-chat")


async def test_a_vertex_key_can_be_uploaded(start_bot, steps, alice):
    async with Vertex() as vertex:
        await start_bot(builtin_engines=False, origins=vertex.origins)
        assert "needs a key" in await steps.add(vertex, key="")
        await steps.add(vertex, key="", fields={"Key file": [File(vertex.key.encode(), "key.json")]})
        assert vertex.transcript in await steps.note(alice)


async def test_manage_server_is_checked_on_every_command_and_form(start_bot, steps, discord, guild, alice, hosted):
    role = guild.add_role("managers", manage_guild=True)
    bob = guild.add_member("bob", roles=[role])
    bot = await start_bot(builtin_engines=False)
    await steps.add(hosted)
    provider, slot = {"provider": hosted.provider}, {"slot": "transcription"}
    commands = {f"provider {name}": provider for name in ("add", "rekey", "test", "remove")}
    commands |= {
        "slot set": provider | slot,
        "slot clear": slot,
        "provider list": {},
        "show": {},
        "test": {},
        "usage": {},
    }

    for name, options in commands.items():
        assert "Manage Server" in await steps.run(f"config {name}", alice, override=True, **options), name
    assert await discord.autocomplete(alice, guild.general, "config provider remove", "provider", override=True) == []

    forms = [
        await steps.form("config provider add", bob, url=f"{hosted.url}/other", **provider),
        await steps.form("config provider rekey", bob, **provider),
    ]
    role.set(manage_guild=False)
    for form in forms:
        assert "Manage Server" in (await (await form.submit({"Key": "sk-of-bob"})).answer()).text
    assert await bot.pool.fetchval("SELECT count(*) FROM connections") == 1
    assert hosted.transcript in await steps.note(alice)


async def test_a_key_stays_with_its_url(start_bot, steps, alice, hosted):
    async with Speaches(key="") as other:
        await start_bot(builtin_engines=False)
        await steps.add(hosted)
        await steps.add(other)
        assert "several" in await steps.run("config slot set", slot="transcription", provider=hosted.provider)
        await steps.run("config slot set", slot="transcription", provider=other.url)

        assert other.transcript in await steps.note(alice)
        assert not any("Authorization" in request.headers for request in other.requests)


async def test_a_private_address_needs_the_operators_list_and_is_never_a_members(start_bot, steps, alice, hosted):
    async with Speaches() as unlisted:
        bot = await start_bot(builtin_engines=False, allowed_private_hosts=f"127.0.0.1:{hosted.port}")

        assert "EARSHOT_ALLOWED_PRIVATE_HOSTS" in await steps.add(unlisted)
        assert "public internet" in await steps.add(hosted, alice)

        assert not unlisted.requests and not hosted.requests
        assert await bot.pool.fetchval("SELECT count(*) FROM connections") == 0


async def test_the_panels_show_the_order_and_health(start_bot, steps, alice, hosted):
    async with Groq() as groq:
        await start_bot(builtin_engines=False, origins=groq.origins)
        await steps.add(hosted)
        await steps.add(groq, alice)
        groq.fail(Failure.QUOTA)
        await steps.note(alice)

        personal, server = await steps.run("personal show", alice), await steps.run("config show")

    assert "1. Groq (whisper-large-v3-turbo) · personal key · last call failed: its quota" in personal
    assert "2. OpenAI-compatible at 127.0.0.1 · server's key · ready" in personal
    assert "1. OpenAI-compatible at 127.0.0.1" in server and "Groq" not in server


async def test_config_test_tries_each_target_and_names_missing_permissions(start_bot, steps, guild, hosted, voices):
    logs = guild.add_channel("logs")
    bot = await start_bot()
    await steps.add(hosted)
    await steps.add(voices)
    await steps.run("config log", channel=logs)
    await bot.idle()
    hosted.fail(Failure.MODEL)
    guild.general.overwrite(guild.me, attach_files=False)
    logs.overwrite(guild.me, send_messages=False)

    answer = await steps.answer("config test")
    text = provider_steps.plain(answer)

    assert "❌ I lack these permissions here: Attach Files" in text and "cannot post in the log channel" in text
    assert "❌ transcription: OpenAI-compatible, server's key: it does not have that model. Choose another" in text
    assert "✅ transcription: the built-in engine" in text and text.count("✅ voice-clone") == 2
    assert "not installed locally" in await steps.click(guild.owner, answer, "Show full error")
    await bot.idle()
    assert not steps.direct_messages(guild.owner)
