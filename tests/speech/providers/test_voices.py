"""How synthesis, catalogues and stored voices differ from one provider to the next."""

import asyncio
from datetime import UTC, datetime

import pytest

from bot.speech.contracts import ClonedVoice, DesignedVoice, Slot, SpeechRequest, StockVoice
from bot.speech.errors import Failure
from tests.speech.providers.support import fails_as
from tests.standins import providers as services
from tests.standins.providers import tone
from tests.standins.providers.google import MAX_VOICES, service_account

google = pytest.mark.parametrize("kind", [services.Gemini, services.Vertex])


async def say(service, voice, text="Hello.", model="", **more):
    slot = Slot.VOICE_DESIGN if isinstance(voice, DesignedVoice) else Slot.VOICE_CLONE
    synthesizer = service.providers.synthesizer(service.endpoint(model), slot)
    return await synthesizer.synthesize(SpeechRequest(text, voice, **more))


async def model_ids(service, slot):
    return [model.id for model in await service.providers.models(service.endpoint(), slot)]


async def test_the_elevenlabs_catalogue_is_paged_and_cached_for_one_key(start):
    service = await start(services.ElevenLabs(voices={f"v{n}": f"Voice {n}" for n in range(250)}))
    for _ in range(2):
        assert [voice.id for voice in await service.providers.voices(service.endpoint())] == [*service.voices]
    assert len(service.requests) == 3
    assert (await say(service, StockVoice("v249"))).voice_name == "Voice 249"
    assert await model_ids(service, Slot.VOICE_CLONE) == list(service.models)
    with fails_as(Failure.KEY):
        await service.providers.voices(service.endpoint(key="another"))


@pytest.mark.parametrize("kind", [services.ElevenLabs, services.Kokoro])
@pytest.mark.parametrize("voice_id", ["gone", "..", "../../v1/models?x="])
async def test_an_unknown_stock_voice_stays_a_voice_id(start, kind, voice_id):
    service = await start(kind())
    with fails_as(Failure.VOICE):
        await say(service, StockVoice(voice_id))


@pytest.mark.parametrize(
    ("text", "language", "voice"),
    [
        ("Hi.", None, "af_heart"),
        ("Hola.", "es", "ef_dora"),
        ("Buenos días a todos, nos vemos mañana por la tarde.", "en", "ef_dora"),
        ("Good morning everyone, see you all tomorrow afternoon.", "es", "af_heart"),
    ],
)
async def test_kokoros_default_voice_follows_the_script(start, text, language, voice):
    service = await start(services.Kokoro())
    assert (await say(service, StockVoice(), text, language=language)).voice_name == voice


async def test_a_clone_server_gets_the_sample_and_keeps_to_its_mode(start):
    service = await start(services.TtsClone(mode="clone"))
    await say(service, ClonedVoice(tone(3), "What I said."), model="clone")
    with fails_as(Failure.REJECTED):
        await say(service, DesignedVoice("Calm."), model="clone")
    (call,) = service.calls
    assert (call.audio, call.json["ref_text"]) == (tone(3), "What I said.")


async def test_a_seed_script_cannot_leave_its_quotes(start):
    service = await start(services.OpenRouter())
    await say(service, DesignedVoice('A "pirate"'), 'Say "hi".', direction="softly")
    assert service.calls[0].json["input"] == """Speaker (A 'pirate') says, softly: "Say 'hi'.\""""


async def test_seeds_ceilings_are_too_long(start):
    service = await start(services.OpenRouter())
    await say(service, DesignedVoice("Calm."), "a" * 1100)
    for description, script in (("Calm.", "a" * 1101), ("d" * 1000, "a" * 1100)):
        with fails_as(Failure.TOO_LONG):
            await say(service, DesignedVoice(description), script)
    assert len(service.calls) == 1
    service.reply_with(400, {"error": {"code": 400, "message": "Output exceeds 120 seconds."}})
    with fails_as(Failure.TOO_LONG):
        await say(service, DesignedVoice("Calm."))


@pytest.mark.parametrize("cost", [0.004, None])
async def test_openrouters_cost_is_looked_up_but_not_needed(start, cost):
    service = await start(services.OpenRouter(cost=cost))
    speech = await say(service, ClonedVoice(tone(3)))
    assert (speech.audio, speech.usage.cost_usd) == (service.audio, cost)


async def test_an_openrouter_model_that_always_collects_data_is_left_to_the_account(start):
    service = await start(services.OpenRouter())
    await say(service, ClonedVoice(tone(3)), model="fish-audio/s2.1-pro-free:free")
    assert ["provider" in call.json for call in service.calls] == [True, False]


async def test_openrouters_catalogue_is_by_ability(start):
    service = await start(services.OpenRouter())
    assert await model_ids(service, Slot.VOICE_CLONE) == ["fish-audio/s2.1-pro", "fish-audio/s2.1-pro-free:free"]
    assert await model_ids(service, Slot.VOICE_DESIGN) == ["bytedance-seed/seed-audio-1-0"]
    assert await model_ids(service, Slot.CHAT) == []
    assert service.providers.voice_store(service.endpoint()) is None


@google
async def test_the_life_of_a_stored_voice(start, kind):
    service = await start(kind())
    store = service.providers.voice_store(service.endpoint())
    assert await store.stored() == []
    voice = await store.create("A calm voice.", "ours")
    assert voice.expires_at > datetime.now(UTC)
    assert await store.stored() == [voice]
    assert await store.exists(voice.id)
    assert (await say(service, DesignedVoice("A calm voice.", voice.id))).audio == service.audio
    for _ in range(2):
        await store.delete(voice.id)
    assert not await store.exists(voice.id)
    with fails_as(Failure.VOICE):
        await say(service, DesignedVoice("A calm voice.", voice.id))


@google
async def test_a_missing_model_is_not_a_missing_voice(start, kind):
    service = await start(kind())
    with fails_as(Failure.MODEL):
        await say(service, DesignedVoice("Calm.", service.add_voice("ours")), model="retired")


@google
async def test_a_failed_creation_or_deletion_is_reported_and_not_repeated(start, kind):
    service = await start(kind(fail_deletions=1))
    store = service.providers.voice_store(service.endpoint())
    for failure in (Failure.SERVER, Failure.NETWORK):
        service.fail(failure)
        with fails_as(failure):
            await store.create("Calm.", "ours")
    assert (len(service.calls), service.created) == (2, 0)
    with fails_as(Failure.SERVER):
        await store.delete(service.add_voice("ours"))


@google
async def test_a_voice_whose_creation_was_cancelled_is_found_by_its_label(start, kind):
    service = await start(kind())
    store, hold = service.providers.voice_store(service.endpoint()), service.hold_creation()
    creation = asyncio.create_task(store.create("Calm.", "ours"))
    await hold.reached.wait()
    creation.cancel()
    assert [voice.label for voice in await store.stored()] == ["ours"]


@google
async def test_a_full_project_is_listed_whole_and_is_out_of_quota(start, kind):
    service = await start(kind())
    made = [service.add_voice("theirs") for _ in range(MAX_VOICES)]
    store = service.providers.voice_store(service.endpoint())
    assert [voice.id for voice in await store.stored()] == made
    with fails_as(Failure.QUOTA):
        await store.create("Calm.", "ours")


async def test_vertex_gets_one_token_from_the_pinned_address(start):
    elsewhere = await start(services.Vertex())
    service = await start(services.Vertex(key=service_account(token_uri=f"{elsewhere.url}/token")))
    for _ in range(2):
        await service.providers.check(service.endpoint())
    assert (len(service.tokens), elsewhere.requests) == (1, [])


async def test_a_damaged_private_key_is_a_bad_key(start):
    service = await start(services.Vertex())
    damaged = service_account(private_key="-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n")
    with fails_as(Failure.KEY):
        await service.providers.check(service.endpoint(key=damaged))
