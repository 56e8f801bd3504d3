"""`earshot say`: text through the bot's own pipeline, on the instance's targets."""

import asyncio
import base64
import json
import sys
import time
from argparse import Namespace
from pathlib import Path

from bot.console.transcribe import explain, transcribe
from bot.errors import SetupError
from bot.generation.checks import require_within_limits
from bot.generation.pipeline import Casting, Speak, Spoken, Take, why_unspoken
from bot.generation.request import UPLOAD, VoiceRequest
from bot.generation.samples import prepare, require_sample_size
from bot.generation.script import speakable
from bot.generation.sources import Source
from bot.generation.stock_voices import StockVoices
from bot.generation.stored_voices import StoredVoices
from bot.messages.wording import Refusal, Wording
from bot.place import Person
from bot.policy.profile import OPERATOR
from bot.settings import MIB, Settings
from bot.speech.contracts import ClonedVoice, SourceKind, Speech
from bot.speech.errors import Failure
from bot.speech_stack import SpeechStack, open_speech
from bot.storage import open_storage
from bot.targets.chain import Served, Unserved
from bot.targets.target import Target

_MAX_BYTES = 100 * MIB
_t = Wording(markdown=False)
_NEEDS = {
    SourceKind.CLONE: "--voice-sample needs a service that clones voices. Set EARSHOT_VOICE_CLONE_PROVIDER.",
    SourceKind.DESIGN: "--voice-design needs a service that designs voices. Set EARSHOT_VOICE_DESIGN_PROVIDER.",
    SourceKind.STOCK: "--voice needs the service that has that voice. Set EARSHOT_VOICE_CLONE_PROVIDER.",
}


async def say(
    settings: Settings,
    speech: SpeechStack,
    text: str,
    casting: Casting,
    sample_file: Path | None = None,
    direction: str | None = None,
) -> Served[Spoken]:
    script = await speakable(settings, text, {}, "en")
    steps = speech.speaker.steps(OPERATOR, casting)
    if casting.sources and (not steps or steps[0].source != casting.sources[0]):
        raise SetupError(_NEEDS[casting.sources[0].kind])
    reference = await _reference(settings, speech, sample_file) if sample_file else None

    async def sample(_: Source) -> ClonedVoice:
        assert reference is not None
        return reference

    async def with_stored_voice(target: Target, source: Source, speak: Speak) -> Speech:
        """The one thing here that needs the database: a voice that fails to be deleted must be on record."""
        async with open_storage(settings) as storage:
            return await StoredVoices(storage, speech.providers, speech.order).speak(None, target, source, speak)

    take = Take("say", OPERATOR, script, casting, _MAX_BYTES, sample, with_stored_voice, direction)
    return await speech.speaker.speak(take)


async def _reference(settings: Settings, speech: SpeechStack, file: Path) -> ClonedVoice:
    require_sample_size(settings, (await asyncio.to_thread(file.stat)).st_size)
    prepared = await prepare(settings, await asyncio.to_thread(file.read_bytes))
    return ClonedVoice(prepared.wav, (await transcribe(settings, speech, str(file))).text or None)


async def _casting(settings: Settings, speech: SpeechStack, arguments: Namespace) -> Casting:
    if settings.builtin_engines and (arguments.voice or not (arguments.voice_sample or arguments.voice_design)):
        await speech.piper.prepare()
    voices = StockVoices(speech.order, speech.providers, speech.piper)
    request = VoiceRequest(
        place=OPERATOR.place,
        person=Person(id=OPERATOR.user_id),
        sample_id=UPLOAD if arguments.voice_sample else None,
        description=(arguments.voice_design or "").strip() or None,
        voice=await voices.resolve(OPERATOR, arguments.voice) if arguments.voice else None,
    )
    return request.casting(None)


async def _write(settings: Settings, arguments: Namespace) -> tuple[Served[Spoken], float]:
    """What was spoken into the file, and the seconds that took without loading models."""
    require_within_limits(settings, description=arguments.voice_design or "", direction=arguments.direction or "")
    output: Path = arguments.output
    if await asyncio.to_thread(lambda: output.is_dir() or not output.parent.is_dir()):  # before anything is paid for
        raise SetupError(f"{output}: give the name of a file in a folder that exists.")
    async with open_speech(settings) as speech:
        casting = await _casting(settings, speech, arguments)
        began, loading = time.perf_counter(), speech.host.load_seconds
        served = await say(settings, speech, arguments.text, casting, arguments.voice_sample, arguments.direction)
        elapsed = time.perf_counter() - began - (speech.host.load_seconds - loading)
    await asyncio.to_thread(output.write_bytes, served.result.message.ogg)
    return served, elapsed


def _reason(error: Refusal | Unserved | SetupError | OSError) -> str:
    match error:
        case Refusal():
            return _t(error.phrase)
        case Unserved():
            no_voice = [miss.error and miss.error.failure for miss in error.misses] == [Failure.LANGUAGE]
            return _t(why_unspoken(error, "en")) if no_voice else explain(error)
        case OSError() if error.filename:
            return f"{error.filename}: {error.strerror}."
    return str(error)


async def main(settings: Settings, arguments: Namespace) -> bool:
    try:
        served, elapsed = await _write(settings, arguments)
    except (Refusal, Unserved, SetupError, OSError) as error:
        if arguments.json:
            print(json.dumps({"file": str(arguments.output), "error": _reason(error)}, ensure_ascii=False))
        raise SetupError(_reason(error)) from None
    for miss in served.misses:
        print(_t("Fell back from {miss}.", miss=miss.phrase), file=sys.stderr)
    message, voice = served.result.message, served.result.voice_name or _t(served.result.source.name)
    if arguments.json:
        result = {
            "file": str(arguments.output),
            "duration": message.duration,
            "waveform": base64.b64encode(message.waveform).decode(),
            "voice": voice,
            "target": _t(served.target.name),
            "elapsed": round(elapsed, 3),
        }
        print(json.dumps(result, ensure_ascii=False))
    else:
        print(f"{arguments.output}: {message.duration:.1f} s of speech by {_t(served.target.name)} ({voice}).")
    return True
