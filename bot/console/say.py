"""`earshot say`: text through the bot's own pipeline, on the instance's targets."""

import asyncio
import base64
import json
import time
from argparse import Namespace
from pathlib import Path

from bot.audio.errors import AudioError
from bot.audio.sample import prepare_sample
from bot.console.transcribe import explain, transcribe
from bot.errors import SetupError
from bot.generation.checks import require_within_limits
from bot.generation.pipeline import Casting, Speak, Spoken, Take, why_unspoken
from bot.generation.request import UPLOAD, VoiceRequest
from bot.generation.script import speakable
from bot.generation.sources import Source
from bot.generation.stock_voices import StockVoices
from bot.generation.stored_voices import StoredVoices
from bot.messages.wording import Refusal, Wording
from bot.place import Person
from bot.policy.profile import OPERATOR
from bot.settings import MIB, Settings
from bot.speech.contracts import ClonedVoice, Speech
from bot.speech_stack import SpeechStack, open_speech
from bot.storage import open_storage
from bot.targets.chain import Served, Unserved
from bot.targets.target import Target

_MAX_BYTES = 100 * MIB
_t = Wording(markdown=False)


async def say(
    settings: Settings,
    speech: SpeechStack,
    text: str,
    casting: Casting,
    sample_file: Path | None = None,
    direction: str | None = None,
) -> Served[Spoken]:
    async def sample(_: Source) -> ClonedVoice:
        assert sample_file is not None
        if (await asyncio.to_thread(sample_file.stat)).st_size > settings.max_sample_mib * MIB:
            raise SetupError(f"The voice sample is over the limit of {settings.max_sample_mib:g} MiB.")
        data = await asyncio.to_thread(sample_file.read_bytes)
        prepared = await prepare_sample(
            data, min_seconds=settings.min_sample_seconds, max_seconds=settings.max_sample_seconds
        )
        return ClonedVoice(prepared.wav, (await transcribe(settings, speech, str(sample_file))).text or None)

    async def with_stored_voice(target: Target, source: Source, speak: Speak) -> Speech:
        """The one thing here that needs the database: a voice that fails to be deleted must be on record."""
        async with open_storage(settings) as storage:
            return await StoredVoices(storage, speech.providers, speech.order).speak(None, target, source, speak)

    script = await speakable(settings, text, {}, "en")
    return await speech.speaker.speak(
        Take("say", OPERATOR, script, casting, _MAX_BYTES, sample, with_stored_voice, direction)
    )


async def _casting(speech: SpeechStack, arguments: Namespace) -> Casting:
    voices = StockVoices(speech.order, speech.providers, speech.piper)
    request = VoiceRequest(
        place=OPERATOR.place,
        person=Person(id=OPERATOR.user_id),
        sample_id=UPLOAD if arguments.voice_sample else None,
        description=(arguments.voice_design or "").strip() or None,
        voice=await voices.resolve(OPERATOR, arguments.voice) if arguments.voice else None,
    )
    return request.casting(None)


async def main(settings: Settings, arguments: Namespace) -> bool:
    try:
        require_within_limits(settings, description=arguments.voice_design or "", direction=arguments.direction or "")
        async with open_speech(settings) as speech:
            if settings.builtin_engines and not (arguments.voice_sample or arguments.voice_design):
                await speech.piper.prepare()
            casting = await _casting(speech, arguments)
            began = time.perf_counter()
            served = await say(settings, speech, arguments.text, casting, arguments.voice_sample, arguments.direction)
            elapsed = time.perf_counter() - began - speech.host.load_seconds
        await asyncio.to_thread(arguments.output.write_bytes, served.result.message.ogg)
    except Refusal as refusal:
        return _failed(arguments, _t(refusal.phrase))
    except Unserved as unserved:
        hosted = any(not miss.target.is_builtin for miss in unserved.misses)
        return _failed(arguments, explain(unserved) if hosted else _t(why_unspoken(unserved, "en")))
    except AudioError as error:
        return _failed(arguments, f"{arguments.voice_sample}: {error}")
    except OSError as error:
        return _failed(arguments, f"{error.filename or arguments.output}: {error.strerror}.")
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


def _failed(arguments: Namespace, reason: str) -> bool:
    if arguments.json:
        print(json.dumps({"file": str(arguments.output), "error": reason}, ensure_ascii=False))
    raise SetupError(reason)
