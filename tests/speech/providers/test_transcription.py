"""How transcription differs from one provider to the next."""

import pytest

from bot.audio.clip import Clip
from bot.audio.decode import decode
from bot.speech.contracts import Hints, Segment, Slot
from bot.speech.errors import Failure
from bot.speech.providers import whisperlive
from bot.speech.providers.hints import candidate_languages, only_language
from bot.speech.providers.transcripts import Timed, transcript
from tests.sounds import spoken
from tests.speech.providers.support import fails_as, text_of
from tests.standins import providers as services

SHORTLIST = Hints(languages=("en", "es"), likely="es")


@pytest.mark.parametrize(
    ("hints", "only", "candidates"),
    [
        (Hints(), None, []),
        (Hints(likely="de"), "de", ["de"]),
        (Hints(languages=("es",), likely="de"), "es", ["es"]),
        (Hints(languages=("en", "es"), likely="de"), None, ["en", "es"]),
        (SHORTLIST, None, ["es", "en"]),
        (Hints(languages=("en", "es"), forced="ja"), "ja", ["ja"]),
    ],
)
def test_a_shortlist_keeps_detection_on(hints, only, candidates):
    assert (only_language(hints), candidate_languages(hints)) == (only, candidates)


async def test_a_shortlist_goes_where_several_languages_fit(start, clip):
    async def sent(kind, **endpoint):
        service = await start(kind())
        await service.write_down(clip, SHORTLIST, **endpoint)
        return service.calls[-1]

    assert (await sent(services.OpenAI)).form.getall("languages[]") == ["es", "en"]
    assert (await sent(services.Deepgram)).query.getall("language_hint") == ["es", "en"]
    assert (await sent(services.Deepgram, model="nova-2")).query["detect_language"] == "true"
    assert (await sent(services.ElevenLabs, model="scribe_v3")).form["secondary_language_codes"] == "en"
    assert "language_code" not in (await sent(services.ElevenLabs)).form
    assert "language" not in (await sent(services.Groq)).form
    config = (await sent(services.Gemini)).json["generation_config"]["transcription_config"]
    assert config["language_codes"] == ["es-ES", "en-US"]


@pytest.mark.parametrize("kind", [services.ElevenLabs, services.OpenAI, services.Groq, services.WhisperLive])
async def test_a_language_off_the_shortlist_is_reported_as_uncertain(start, clip, kind):
    heard = await (await start(kind(language="de"))).write_down(clip, SHORTLIST)
    assert (heard.language, heard.uncertain) == ("de", True)


async def test_providers_are_asked_not_to_keep_the_audio(start, clip):
    async def sent(kind):
        service = await start(kind())
        await service.write_down(clip)
        return service.calls[0]

    assert (await sent(services.ElevenLabs)).query["enable_logging"] == "false"
    assert (await sent(services.OpenRouter)).json["provider"] == {"data_collection": "deny"}
    assert (await sent(services.Gemini)).json["store"] is False
    assert (await sent(services.Deepgram)).query["mip_opt_out"] == "true"
    assert (await sent(services.WhisperLiveKit)).query["mip_opt_out"] == "true"


@pytest.mark.parametrize("kind", [services.OpenRouter, services.MlxAudio, services.ElevenLabs])
async def test_a_refused_field_costs_one_request_once(start, clip, kind):
    service = await start(kind())
    service.refuses_zero_retention = True
    for _ in range(2):
        assert text_of(await service.write_down(clip, Hints(vocabulary=("Zoë",)))) == service.transcript
    assert [call.status == 200 for call in service.calls] == [False, True, True]


async def test_text_is_cut_only_at_pauses_and_loses_nothing(clip):
    parts = [Timed(0, 0.4, "Well"), Timed(0.5, 1, "yes"), Timed(2, 2.2, "Good"), Timed(2.8, 9, "bye")]
    assert transcript(clip, Hints(), "Well, yes.\nGoodbye!", parts).segments == (
        Segment(0, 1, "Well, yes."),
        Segment(2, clip.end, "Goodbye!"),
    )
    assert transcript(clip, Hints(), "Other words.", parts).segments == (Segment(0, clip.end, "Other words."),)


async def test_what_cannot_be_stored_is_dropped_from_an_answer(start, clip):
    service = await start(services.Speaches())
    usage = {"seconds": -5, "cost": float("nan"), "total_tokens": 10**400}
    service.reply_with(200, {"text": "a\0b\ud83d", "usage": usage})
    heard = await service.write_down(clip)
    assert text_of(heard) == "ab"
    assert (heard.usage.seconds, heard.usage.cost_usd, heard.usage.tokens) == (clip.duration, None, None)


@pytest.mark.parametrize("suffix", ["", "/", "/v1", "/v1/", "/v1/audio/transcriptions"])
async def test_every_form_of_the_url_works(start, clip, suffix):
    service = await start(services.Speaches(key=""))
    assert text_of(await service.write_down(clip, url=service.url + suffix)) == service.transcript
    assert "Authorization" not in service.calls[0].headers


async def test_an_empty_model_is_taken_from_the_catalogue_which_is_cached(start, clip):
    service = await start(services.Speaches(models=("speaches-ai/Kokoro", "Systran/faster-whisper-small")))
    await service.write_down(clip)
    listed = await service.providers.models(service.endpoint(), Slot.TRANSCRIPTION)
    assert [service.calls[0].form["model"]] == [model.id for model in listed] == ["Systran/faster-whisper-small"]
    assert len(service.requests) == 2


@pytest.mark.parametrize(
    ("path", "typed", "refuses_ogg"),
    [
        ("/inference", "", True),
        ("/inference", "/inference", True),
        ("/v1/audio/transcriptions", "/v1", True),
        ("/v1/audio/transcriptions", "/v1", False),
    ],
)
async def test_whisper_cpp_gets_wav_and_detects_the_language(start, clip, path, typed, refuses_ogg):
    service = await start(services.WhisperCpp(inference_path=path, refuses_ogg=refuses_ogg, language="de"))
    await service.providers.check(service.endpoint(url=service.url + typed))
    assert text_of(await service.write_down(clip, url=service.url + typed)) == service.transcript
    service.requests.clear()
    await service.write_down(clip, url=service.url + typed)
    assert [request.filename for request in service.requests] == ["audio.wav"]


async def test_deepgram_streams_to_a_websocket_url(start, clip):
    service = await start(services.Deepgram())
    heard = await service.write_down(clip, Hints(vocabulary=("Zoë",)), url=service.socket_url, model="nova-2")
    assert text_of(heard) == service.transcript
    (call,) = service.calls
    assert (call.query["keywords"], len(call.audio)) == ("Zoë", 2 * len(clip.samples()))


async def test_a_stream_that_advances_may_outlast_the_timeout(start, long_recording):
    service = await start(services.WhisperLiveKit(transcript="word " * 60, word_delay=0.02), hosted_timeout_seconds=1)
    assert len(text_of(await service.write_down(Clip(long_recording, 0, 20))).split()) == 60


@pytest.fixture
async def long_speech(tmp_path):
    """Between one and two of WhisperLive's pieces."""
    (tmp_path / "long.ogg").write_bytes(spoken("We will meet at the station tomorrow morning. " * 7))
    async with decode(tmp_path / "long.ogg", max_seconds=60) as recording:
        yield Clip(recording, 0, min(recording.duration, 18))


async def test_whisperlive_gets_long_audio_piece_by_piece(start, long_speech):
    pieces = [" ".join(f"{piece}{word}" for word in range(45)) for piece in "ab"]
    heard = await (await start(services.WhisperLive(transcript=list(pieces)))).write_down(long_speech)
    assert text_of(heard) == " ".join(pieces)
    assert heard.segments[-1].end == pytest.approx(long_speech.end, abs=0.6)
    assert not heard.uncertain


async def test_whisperlive_text_that_stops_short_is_uncertain(start, long_speech, monkeypatch):
    monkeypatch.setattr(whisperlive, "QUIET_SECONDS", 0.2)
    service = await start(services.WhisperLive(transcript=["Only the start.", ""]))
    heard = await service.write_down(long_speech)
    assert (text_of(heard), heard.uncertain) == ("Only the start.", True)


@pytest.mark.parametrize(
    ("greeting", "failure"),
    [
        ({"status": "WAIT", "message": 1.5}, Failure.RATE_LIMIT),
        ({"status": "ERROR", "message": "Failed to load model: x"}, Failure.MODEL),
        ({"message": "DISCONNECT"}, Failure.SERVER),
        ({"type": "config"}, Failure.MALFORMED),
    ],
)
async def test_whisperlive_that_is_not_ready_gets_no_audio(start, clip, greeting, failure):
    service = await start(services.WhisperLive(greeting=greeting))
    with fails_as(failure):
        await service.write_down(clip)
    assert not service.calls[0].audio


@pytest.mark.parametrize(
    ("endpoint", "failure"),
    [({"key": ""}, Failure.KEY), ({"key": "a\nb"}, Failure.KEY), ({"url": "127.0.0.1:1"}, Failure.ADDRESS)],
)
async def test_a_misconfigured_target_is_blamed_so_that_the_next_is_tried(start, clip, endpoint, failure):
    service = await start(services.OpenAI())
    with fails_as(failure):
        await service.write_down(clip, **endpoint)
    assert not service.requests
