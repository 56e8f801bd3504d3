"""What holds for every adapter."""

import asyncio
import json
import traceback
from dataclasses import replace

import pytest

from bot.audio.clip import Clip
from bot.settings import MIB
from bot.speech.contracts import ClonedVoice, DesignedVoice, Hints, Slot, SpeechRequest, StockVoice
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers import elevenlabs, whisperlive
from bot.speech.providers.registry import PROVIDERS
from tests.speech.providers.support import fails_as, text_of
from tests.standins import providers as services
from tests.standins.providers import STAND_INS, tone
from tests.standins.providers.base import TRANSPORT_FAILURES, container
from tests.standins.providers.google import service_account

JOBS = [(STAND_INS[name], slot) for name, provider in PROVIDERS.items() for slot in provider.roles]
JOBS += [(kind, Slot.TRANSCRIPTION) for kind in (services.MlxAudio, services.WhisperLiveKit)]
TRANSCRIBERS = [kind for kind, slot in JOBS if slot is Slot.TRANSCRIPTION]
STREAMS = [services.WhisperLive, services.WhisperLiveKit]
UPLOADS = [kind for kind in TRANSCRIBERS if kind not in STREAMS]
SYNTHESES = [(kind, slot) for kind, slot in JOBS if slot in (Slot.VOICE_CLONE, Slot.VOICE_DESIGN)]


@pytest.fixture(autouse=True, scope="module")
def _sdk_is_loaded():
    """So that its import does not use up a short timeout."""
    elevenlabs._load_sdk()


def speech_request(service, slot):
    if slot is Slot.VOICE_DESIGN:
        stored = service.add_voice("ours") if hasattr(service, "add_voice") else None
        return SpeechRequest("Hello there.", DesignedVoice("A calm voice.", stored))
    is_stock = "stock" in PROVIDERS[service.provider].abilities(slot).sources
    return SpeechRequest("Hello there.", StockVoice() if is_stock else ClonedVoice(tone(3), "Hi."))


async def work(service, slot, clip, **endpoint):
    if slot is Slot.TRANSCRIPTION:
        return await service.write_down(clip, **endpoint)
    if slot is Slot.CHAT:
        return await service.providers.chat(service.endpoint(**endpoint)).complete([{"role": "user", "content": "Hi"}])
    synthesizer = service.providers.synthesizer(service.endpoint(**endpoint), slot)
    return await synthesizer.synthesize(speech_request(service, slot))


def everything_sent(call):
    return json.dumps([list(call.query.items()), list(call.form.items()), call.json], ensure_ascii=False)


@pytest.mark.parametrize(("kind", "slot"), JOBS)
async def test_each_error_has_its_class_after_one_attempt(start, clip, kind, slot):
    service = await start(kind())
    for failure in [*kind.errors, *TRANSPORT_FAILURES]:
        if failure is Failure.TIMEOUT:
            continue
        service.calls.clear()
        service.fail(failure, times=None)
        with pytest.raises(SpeechError) as caught:
            await work(service, slot, clip)
        service.recover()
        # A page in place of a websocket shows only that the upgrade was refused.
        expected = Failure.REJECTED if kind in STREAMS and failure is Failure.MALFORMED else failure
        assert caught.value.failure is expected, caught.value.detail
        # aiohttp repeats a GET whose connection drops; a handshake carries no audio.
        assert len(service.calls) == 1 or (kind in STREAMS and failure is Failure.NETWORK), failure
    assert "/elsewhere" not in [request.path for request in service.requests]


@pytest.mark.parametrize(("kind", "slot"), JOBS)
async def test_a_hanging_service_times_out(start, clip, kind, slot):
    service = await start(kind(), hosted_timeout_seconds=0.1, synthesis_timeout_seconds=0.1)
    service.hang()
    with fails_as(Failure.TIMEOUT):
        await work(service, slot, clip)


@pytest.mark.parametrize(("kind", "slot"), JOBS)
async def test_cancellation_is_not_turned_into_an_error(start, clip, kind, slot):
    service = await start(kind())
    service.hang()
    task = asyncio.create_task(work(service, slot, clip))
    while not (service.calls or task.done()):
        await asyncio.sleep(0.005)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


@pytest.mark.parametrize(("kind", "slot"), [job for job in JOBS if job[0] not in STREAMS])
async def test_an_echoed_key_is_removed(start, clip, kind, slot):
    service = await start(kind())
    await work(service, slot, clip)
    secret = next(iter(service.tokens)) if kind is services.Vertex else service.key
    service.reply_with(429, {"error": {"message": f"Slow down, {secret}."}}, {"Retry-After": "7"})
    with fails_as(Failure.RATE_LIMIT) as caught:
        await work(service, slot, clip)
    assert (caught.value.detail, caught.value.retry_after) == ("HTTP 429: Slow down, [key].", 7)
    assert secret not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(("kind", "slot"), [job for job in JOBS if job[0] not in STREAMS])
async def test_an_answer_of_the_wrong_shape_or_size_is_malformed(start, clip, kind, slot):
    service = await start(kind())
    shapes = [[], {}, None, {"text": 5, "choices": [5], "results": "x", "candidates": {}}, "[" * 100_000]
    for body in [*shapes, b"x" * 16 * MIB]:
        service.reply_with(200, body)
        with fails_as(Failure.MALFORMED):
            await work(service, slot, clip)


@pytest.mark.parametrize("kind", STAND_INS.values())
async def test_check_tells_a_good_key_from_a_bad_one_for_free(start, kind):
    service = await start(kind())
    await service.providers.check(service.endpoint())
    with fails_as(Failure.KEY):
        wrong = service_account() if kind is services.Vertex else "sk-wrong"
        await service.providers.check(service.endpoint(key=wrong))
    assert not any(request.audio or request.json for request in service.requests)


@pytest.mark.parametrize("kind", [kind for kind in STAND_INS.values() if not kind.hosted])
async def test_a_server_that_is_down_fails_the_check(start, kind):
    async with kind() as stopped:
        pass
    service = await start(kind())
    with fails_as(Failure.NETWORK):
        await service.providers.check(stopped.endpoint())


@pytest.mark.parametrize("kind", TRANSCRIBERS)
async def test_transcribes(start, clip, kind):
    service = await start(kind())
    transcript = await service.write_down(clip)
    assert text_of(transcript) == service.transcript
    assert transcript.language in ("en", None)
    assert not transcript.uncertain
    assert transcript.usage.seconds == pytest.approx(3, abs=1.1)


@pytest.mark.parametrize("kind", TRANSCRIBERS)
async def test_no_speech_is_an_empty_transcript(start, clip, kind, monkeypatch):
    monkeypatch.setattr(whisperlive, "QUIET_SECONDS", 0.05)
    transcript = await (await start(kind(transcript=""))).write_down(clip)
    assert (transcript.segments, transcript.uncertain) == ((), False)


@pytest.mark.parametrize("kind", TRANSCRIBERS)
async def test_more_text_than_anyone_could_say_is_malformed(start, clip, kind):
    with fails_as(Failure.MALFORMED):
        await (await start(kind(transcript="a" * 300_000))).write_down(clip)


@pytest.mark.parametrize("kind", TRANSCRIBERS)
async def test_times_are_those_of_the_recording(start, long_recording, kind):
    transcript = await (await start(kind())).write_down(Clip(long_recording, 40, 45))
    assert transcript.segments[0].start == pytest.approx(40)
    assert transcript.segments[-1].end == pytest.approx(45)


@pytest.mark.parametrize("kind", TRANSCRIBERS)
async def test_language_and_glossary_reach_the_provider_within_its_limits(start, clip, kind):
    service = await start(kind())
    glossary = ("Zoë & <Co>", "x" * 300, "one two three four five six", *(f"Name{n}" for n in range(2000)))
    await service.write_down(clip, Hints(forced="de", vocabulary=glossary))
    sent = everything_sent(service.calls[-1])
    assert '"de"' in sent or '"de-DE"' in sent
    assert "Zoë &" in sent
    assert "Name0" in sent
    assert "Name1999" not in sent


@pytest.mark.parametrize("kind", UPLOADS)
async def test_a_voice_note_goes_up_unconverted_and_named_for_its_container(start, clip, note, kind):
    service = await start(kind())
    await service.write_down(clip)
    (call,) = service.calls
    assert call.audio == note.read_bytes()
    assert call.filename in (None, "audio.ogg")


@pytest.mark.parametrize("kind", UPLOADS)
async def test_a_refused_format_is_converted_once_and_not_tried_again(start, clip, kind):
    service = await start(kind(refuses_ogg=True))
    for _ in range(2):
        assert text_of(await service.write_down(clip)) == service.transcript
    assert [container(call.audio) for call in service.calls] == ["ogg", "wav", "wav"]


@pytest.mark.parametrize("kind", UPLOADS)
async def test_a_refusal_of_both_formats_moves_on(start, clip, kind):
    service = await start(kind())
    service.reply_with(415, "Unsupported Media Type", times=5)
    with fails_as(Failure.REJECTED):
        await service.write_down(clip)
    assert len(service.calls) == 2


@pytest.mark.parametrize(
    "kind", [services.ElevenLabs, services.Groq, services.Speaches, services.Deepgram, services.WhisperLiveKit]
)
async def test_low_confidence_is_uncertain(start, clip, kind):
    assert (await (await start(kind(confidence=0.2))).write_down(clip)).uncertain


@pytest.mark.parametrize("kind", STREAMS)
async def test_a_stream_shows_all_text_so_far(start, clip, kind):
    service = await start(kind(transcript="one two three four five"))
    await service.write_down(clip)
    assert service.shown == ["one", "one two three", "one two three four", "one two three four five"]


@pytest.mark.parametrize("kind", STREAMS)
async def test_a_stream_puts_no_spaces_into_japanese(start, clip, kind):
    service = await start(kind(transcript="今日は いい 天気 ですね。"))
    transcript = await service.write_down(clip)
    assert transcript.segments[0].text == service.shown[-1] == "今日はいい天気ですね。"


@pytest.mark.parametrize("kind", STREAMS)
async def test_a_broken_stream_is_an_error_not_half_a_transcript(start, clip, kind):
    service = await start(kind(break_after=3))
    with fails_as(Failure.SERVER):
        await service.write_down(clip)
    assert service.shown[-1] == "The quick brown"


@pytest.mark.parametrize(("kind", "slot"), SYNTHESES)
async def test_synthesizes(start, clip, kind, slot):
    service = await start(kind())
    speech = await work(service, slot, clip)
    assert (speech.audio, speech.usage.characters) == (service.audio, len("Hello there."))


@pytest.mark.parametrize(("kind", "slot"), SYNTHESES)
@pytest.mark.parametrize(("size", "audio_type"), [(0, "audio/wav"), (9, "text/html"), (10 * MIB + 1, "audio/wav")])
async def test_unusable_audio_is_malformed(start, clip, kind, slot, size, audio_type):
    service = await start(kind(audio=bytes(size), audio_type=audio_type))
    with fails_as(Failure.MALFORMED):
        await work(service, slot, clip)


@pytest.mark.parametrize(("kind", "slot"), SYNTHESES)
async def test_audio_that_is_cut_off_is_malformed(start, clip, kind, slot):
    service = await start(kind())
    headers = {"Content-Type": "audio/wav", "Content-Length": "999999", "Connection": "close"}
    service.reply_with(200, tone(), headers)
    with fails_as(Failure.MALFORMED):
        await work(service, slot, clip)


@pytest.mark.parametrize(("kind", "slot"), SYNTHESES)
async def test_a_source_it_lacks_never_becomes_another_voice(start, kind, slot):
    service = await start(kind())
    request = speech_request(service, slot)
    other = DesignedVoice("Calm.") if isinstance(request.voice, StockVoice) else StockVoice()
    with fails_as(Failure.REJECTED):
        await service.providers.synthesizer(service.endpoint(), slot).synthesize(replace(request, voice=other))
    assert not service.calls


@pytest.mark.parametrize(("kind", "slot"), SYNTHESES)
async def test_declared_abilities_change_the_request(start, kind, slot):
    service = await start(kind())
    synthesizer = service.providers.synthesizer(service.endpoint(), slot)
    plain, abilities = speech_request(service, slot), PROVIDERS[kind.provider].abilities(slot)
    for request in (plain, replace(plain, direction="whispering"), replace(plain, expressiveness="subtle")):
        await synthesizer.synthesize(request)
    first, directed, subtle = (call.json for call in service.calls)
    assert ("whispering" in json.dumps(directed)) == abilities.direction
    assert (subtle != first) == abilities.expressiveness
