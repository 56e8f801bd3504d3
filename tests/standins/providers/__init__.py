"""Strict loopback stand-ins for every speech provider.

    async with STAND_INS["elevenlabs"]() as service:  # or a class, such as ElevenLabs(transcript="Hi.")
        settings = Settings(allowed_private_hosts=("127.0.0.1",))  # for those reached by a typed URL
        async with Providers(settings, origins=service.origins) as providers:
            await providers.transcriber(service.endpoint()).transcribe(clip, Hints(), print)

`url` and `key` are what a user would type; `endpoint(model)` bundles them. Providers with a fixed address
are reached through `origins`, which is empty for the others.

Answers    `transcript` (text, or a list used up one a call, its last entry staying), `language`,
           `confidence`, `audio`, `audio_type`. Chat: `answer`, `answers` (used first), `supports_tools`.
Trouble    `delay` (seconds), `hang()` and `release()`, `fail(Failure.QUOTA, times=1)` (None: until
           `recover()`; `failures` lists what a service can do), `reply_with(status, body, headers)`,
           `refuses_ogg`. All of these touch only the calls that do work, not catalogues or key checks.
           Streams: `break_after` (words); Deepgram's stops after its first words while `goes_on` is cleared.
           Change `key` to revoke the one in use.
Records    `requests` is everything; `calls` only the work. Each has `method`, `path`, `query`, `headers`,
           `json`, `form`, `audio`, `filename` and `status`.
Google     `voices` (id to record), `created`, `add_voice(label)`, `expire(id)`, `fail_deletions` (a count),
           and `hold_creation()`: wait for its `reached`, then `release()` it.
"""

from tests.standins.providers.base import StandIn, tone
from tests.standins.providers.chat import OpenAIChat, tool_call
from tests.standins.providers.deepgram import Deepgram, WhisperLiveKit
from tests.standins.providers.elevenlabs import ElevenLabs
from tests.standins.providers.google import Gemini, Vertex
from tests.standins.providers.openai import Groq, MlxAudio, OpenAI, Speaches, WhisperCpp
from tests.standins.providers.openrouter import OpenRouter
from tests.standins.providers.speech_servers import Kokoro, TtsClone
from tests.standins.providers.whisperlive import WhisperLive

STAND_INS = {
    kind.provider: kind
    for kind in (
        ElevenLabs,
        OpenAI,
        Groq,
        Speaches,
        OpenRouter,
        Gemini,
        Vertex,
        Deepgram,
        WhisperLive,
        TtsClone,
        Kokoro,
        OpenAIChat,
    )
}

__all__ = [
    "STAND_INS",
    "Deepgram",
    "ElevenLabs",
    "Gemini",
    "Groq",
    "Kokoro",
    "MlxAudio",
    "OpenAI",
    "OpenAIChat",
    "OpenRouter",
    "Speaches",
    "StandIn",
    "TtsClone",
    "Vertex",
    "WhisperCpp",
    "WhisperLive",
    "WhisperLiveKit",
    "tone",
    "tool_call",
]
