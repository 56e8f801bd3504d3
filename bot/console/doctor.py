"""`earshot doctor`: checks ffmpeg and the database, then speaks a sentence and transcribes it back."""

import asyncio
import tempfile
import time
from argparse import Namespace
from difflib import SequenceMatcher

from bot.administration.probe import SENTENCE
from bot.audio.ffmpeg import ffmpeg_version
from bot.audio.voice_message import VoiceMessage
from bot.console.routes import report_routes
from bot.console.say import say
from bot.console.transcribe import explain, transcribe
from bot.errors import SetupError
from bot.generation.pipeline import Casting
from bot.messages.wording import Refusal, Wording
from bot.settings import Settings
from bot.speech.words import query_words
from bot.speech_stack import SpeechStack, open_speech
from bot.storage import open_storage
from bot.targets.chain import Unserved

_WORDS_THAT_MUST_MATCH = 0.8


def _report(name: str, passed: bool, text: str) -> bool:
    print(f"{'ok' if passed else 'FAILED':<7}{name:<14}{text}", flush=True)
    return passed


async def _database(settings: Settings) -> bool:
    try:
        async with open_storage(settings) as storage:
            version = await storage.pool.fetchval("SHOW server_version")
    except SetupError as error:
        return _report("database", False, str(error))
    where = "DATABASE_URL" if settings.database_url else f"embedded, in {settings.data_dir}"
    return _report("database", True, f"PostgreSQL {version} ({where})")


async def _speak(settings: Settings, speech: SpeechStack) -> VoiceMessage | None:
    t = Wording(markdown=False)
    began, loading = time.perf_counter(), speech.host.load_seconds
    try:
        served = await say(settings, speech, SENTENCE, Casting())
    except (Refusal, Unserved) as error:
        _report("speak", False, explain(error) if isinstance(error, Unserved) else t(error.phrase))
        return None
    elapsed = time.perf_counter() - began - (speech.host.load_seconds - loading)
    message = served.result.message
    speed = (
        f"{message.duration:.1f} s spoken and encoded in {elapsed:.2f} s ({message.duration / elapsed:.0f}x real time)"
    )
    _report("speak", True, f"{speed} by {t(served.target.name)}")
    return message


async def _hear(settings: Settings, speech: SpeechStack, message: VoiceMessage) -> bool:
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        await asyncio.to_thread(file.write, message.ogg)
        result = await transcribe(settings, speech, file.name)
    if result.error:
        return _report("transcribe", False, result.error)
    _report("transcribe", True, f"in {result.elapsed:.2f} s ({message.duration / result.elapsed:.0f}x real time)")
    alike = SequenceMatcher(a=query_words(SENTENCE), b=query_words(result.text)).ratio()
    return _report("heard", alike >= _WORDS_THAT_MUST_MATCH, result.text)


async def main(settings: Settings, arguments: Namespace) -> bool:
    if arguments.channel:
        settings.require_token()
    try:
        _report("ffmpeg", True, await ffmpeg_version())
    except (OSError, RuntimeError):
        return _report("ffmpeg", False, "It does not run. Reinstall imageio-ffmpeg, or unset IMAGEIO_FFMPEG_EXE.")
    passed = await _database(settings)
    async with open_speech(settings) as speech:
        if settings.builtin_engines:
            await speech.recognizer.prepare()
            await speech.piper.prepare()
            began = time.perf_counter()
            await asyncio.gather(speech.piper.warm(), speech.recognizer.warm())
            _report("engines", True, f"loaded in {time.perf_counter() - began:.1f} s, {speech.host.threads} threads")
        message = await _speak(settings, speech)
        passed &= message is not None and await _hear(settings, speech, message)
    if arguments.channel and message:
        passed &= await report_routes(settings, arguments.channel, message, _report)
    return passed
