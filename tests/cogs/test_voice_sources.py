"""Each kind of source on each provider, and what happens when a target fails."""

import pytest

from bot.speech.errors import Failure
from db import preferences
from tests import sounds
from tests.harness import hosted_only
from tests.speaking import CONSENT, GENERATE, add_sample, choose, connect, manage, recording, run, submit
from tests.standins.providers import ElevenLabs, Gemini, OpenRouter, TtsClone, Vertex, tone


@pytest.fixture
async def router():
    async with OpenRouter() as service:
        yield service


@pytest.fixture
async def cloner():
    async with TtsClone() as service:
        yield service


@pytest.fixture
async def eleven():
    async with ElevenLabs() as service:
        yield service


@pytest.fixture
async def bot(start_bot, guild, alice, voices, router, eleven):
    return await start_bot(origins=router.origins | eleven.origins, **hosted_only(voices, "voice-clone"))


async def told(bot, guild, member, text="Hello.", **options):
    return (await run(bot, member, guild.general, GENERATE, text=text, **options)).text


@pytest.mark.parametrize("kind", [TtsClone, OpenRouter, Gemini, Vertex])
async def test_a_typed_description_and_direction_reach_each_design_service(start_bot, discord, guild, alice, kind):
    async with kind() as service:
        bot = await start_bot(origins=service.origins, builtin_engines=False)
        await connect(bot, guild, service)

        receipt = await told(bot, guild, alice, voice_design="A gravelly sailor", direction="wearily")

        sent = str([call.json for call in service.calls])
        assert "A gravelly sailor" in sent and "wearily" in sent
        assert "typed description" in receipt and "server's key" in receipt
        assert discord.posts[0].voice and "Synthetic" not in discord.posts[1].content


async def test_an_upload_comes_before_a_description_and_that_before_the_persona(bot, discord, guild, cloner):
    await connect(bot, guild, cloner)
    await manage(bot, guild, "create", name="Ada", description="Saved voice")
    options = {"persona": "Ada", "voice_design": "Typed voice"}

    form = await run(bot, guild.owner, guild.general, GENERATE, text="Hello.", voice_sample=recording(), **options)
    assert "uploaded sample" in (await submit(bot, form, CONSENT)).text
    await told(bot, guild, guild.owner, **options)
    await told(bot, guild, guild.owner, persona="Ada")

    assert [call.json.get("instruct") for call in cloner.calls] == [None, "Typed voice", "Saved voice"]
    assert sounds.duration(cloner.calls[0].audio) == pytest.approx(4, abs=0.01)
    assert ["Synthetic cloned voice" in each.content for each in discord.posts[1::2]] == [True, False, False]


async def test_a_failed_personal_target_falls_back_and_the_receipt_says_so(bot, guild, alice, router, cloner):
    await connect(bot, alice, router)
    await connect(bot, guild, cloner)
    assert "personal key" in await told(bot, guild, alice, voice_design="Deep")

    router.fail(Failure.QUOTA, times=None)
    receipt = await told(bot, guild, alice, voice_design="Deep")
    assert "server's key" in receipt and "Fell back from OpenRouter" in receipt and "quota" in receipt

    await preferences.change_member(bot.pool, alice.id, {"fallback": False})
    assert "No voice message was made" in await told(bot, guild, alice, voice_design="Deep")
    assert len(cloner.calls) == 1


async def test_a_failed_design_never_becomes_another_kind_of_voice(bot, discord, guild, alice, voices, cloner):
    await connect(bot, guild, cloner)
    await add_sample(bot, guild)
    await manage(bot, guild, "create", name="Ada", description="Warm", sample="Mine", voice="af_heart")
    cloner.fail(Failure.QUOTA, times=None)

    assert "quota" in await told(bot, guild, alice, persona="Ada")
    assert "quota" in await told(bot, guild, alice, persona="Ada", voice_design="Deep")

    assert [call.json["instruct"] for call in cloner.calls] == ["Warm", "Deep"]
    assert not voices.calls and not discord.posts


async def test_the_next_owner_resolves_a_personas_sources_afresh(bot, guild, alice, router, cloner):
    await connect(bot, alice, router, slots=["voice-design"])
    await connect(bot, guild, cloner, "clone")
    await add_sample(bot, guild)
    await manage(bot, guild, "create", name="Ada", description="Warm", sample="Mine")
    router.fail(Failure.KEY, times=None)

    assert "clone of the persona's sample" in await told(bot, guild, alice, persona="Ada")
    assert cloner.calls[0].json["ref_text"] == "Words in the sample."


async def test_a_source_without_a_service_is_refused_or_named_in_the_receipt(bot, guild, alice, voices):
    await manage(bot, guild, "create", name="Ada", description="Warm")

    assert "No service that designs voices" in await told(bot, guild, alice, voice_design="Deep")
    assert "No service that clones voices" in await told(bot, guild, guild.owner, voice_sample=recording())
    assert not voices.calls
    receipt = await told(bot, guild, alice, persona="Ada")
    assert "Posted" in receipt and "Not used: a design from the persona's description" in receipt

    await choose(bot, guild, personal_keys_only=True)
    assert "only personal keys" in await told(bot, guild, alice)


async def test_a_voice_id_stays_with_its_provider(bot, discord, guild, alice, voices, eleven):
    eleven.voices = {f"voice{number:04}": f"Speaker {number}" for number in range(230)}
    await connect(bot, guild, eleven)

    async def offered():
        return await discord.autocomplete(alice, guild.general, GENERATE, "voice", "speaker 229")

    assert [each["value"] for each in await discord.until(offered, 30)] == ["elevenlabs:voice0229"]
    assert "Posted" in await told(bot, guild, alice, voice="SPEAKER 229")
    assert eleven.calls[0].path.endswith("/voice0229")

    eleven.fail(Failure.QUOTA)
    assert "Fell back from ElevenLabs" in await told(bot, guild, alice, voice="Speaker 229")
    assert "voice0229" not in str(voices.calls[0].json)


async def test_tags_reach_only_voices_that_act_them_and_the_caption_follows(bot, discord, guild, alice, voices, eleven):
    await told(bot, guild, alice, "[laughs] Oh no.")
    await connect(bot, guild, eleven, "eleven_v3")
    await told(bot, guild, alice, "[laughs] Oh no.")

    assert (voices.calls[0].json["input"], eleven.calls[0].json["text"]) == ("Oh no.", "[laughs] Oh no.")
    assert ["laughs" in caption.content for caption in discord.posts[1::2]] == [False, True]


async def test_a_refusal_and_a_script_past_a_ceiling_are_final(bot, discord, guild, alice, router, cloner):
    await connect(bot, alice, router)
    await connect(bot, guild, cloner)

    assert "too long" in await told(bot, guild, alice, "word " * 250, voice_design="Deep")
    assert not router.calls
    router.fail(Failure.REFUSAL)
    assert "declined the content" in await told(bot, guild, alice, voice_design="Deep")
    assert len(router.calls) == 1 and not cloner.calls and not discord.posts


@pytest.mark.parametrize(
    ("audio", "audio_type"),
    [(b"", "audio/wav"), (tone(2)[:30_000], "audio/wav"), (b"<html></html>", "text/html"), (tone(230), "audio/wav")],
    ids=["empty", "truncated", "wrongly typed", "oversized"],
)
async def test_unusable_audio_from_a_provider_is_not_posted(bot, discord, guild, alice, voices, audio, audio_type):
    voices.audio, voices.audio_type = audio, audio_type

    assert "No voice message was made" in await told(bot, guild, alice)
    assert not discord.posts and len(voices.calls) == 1
