"""`earshot transcribe`: files through the bot's own pipeline, on the instance's targets."""

import asyncio
import json
import sys
import time
from argparse import Namespace
from dataclasses import asdict, dataclass
from pathlib import Path

from bot.audio.errors import AudioError
from bot.audio.opus_note import decode_lazily
from bot.errors import SetupError
from bot.messages.wording import Refusal, Wording
from bot.policy.profile import OPERATOR
from bot.settings import Settings
from bot.speech.language import parse_language
from bot.speech.local.host import EngineHost
from bot.speech.text import paragraphs
from bot.speech_stack import SpeechStack, open_speech
from bot.targets.chain import Unserved
from bot.transcription.pipeline import Listening


@dataclass(frozen=True)
class Result:
    file: str
    text: str = ""
    language: str | None = None
    duration: float | None = None
    elapsed: float = 0
    error: str | None = None


async def transcribe(settings: Settings, speech: SpeechStack, file: str, language: str | None = None) -> Result:
    began, loading = time.perf_counter(), speech.host.load_seconds
    listening = Listening(file, OPERATOR, speech.listener.own_targets, OPERATOR.hints(language))
    try:
        if (await asyncio.to_thread(Path(file).stat)).st_size > settings.max_file_bytes:
            return Result(
                file,
                error=f"The file is over the limit of {settings.max_file_mb:g} MB (EARSHOT_MAX_FILE_MB).",
            )
        async with decode_lazily(Path(file), max_seconds=settings.max_audio_seconds) as recording:
            heard, duration = await speech.listener.whole(recording, listening), recording.duration
    except AudioError as error:
        return Result(file, error=str(error))
    except OSError as error:
        return Result(file, error=f"{error.strerror}.")
    except Refusal:
        return Result(file, error="The built-in engines are off, and EARSHOT_TRANSCRIPTION_PROVIDER is not set.")
    except Unserved as unserved:
        return Result(file, error=explain(unserved))
    elapsed = time.perf_counter() - began - (speech.host.load_seconds - loading)
    text = "\n\n".join(paragraph.text for paragraph in paragraphs(heard.segments))
    return Result(file, text, heard.language, round(duration, 3), round(elapsed, 3))


def explain(unserved: Unserved) -> str:
    """The operator owns these keys, so they see the provider's own words too."""
    details = [miss.error.detail for miss in unserved.misses if miss.error and miss.error.detail]
    return " ".join([f"Failed ({Wording(markdown=False)(unserved.why)}).", *details])


async def main(settings: Settings, arguments: Namespace, host: EngineHost) -> bool:
    language = arguments.language and parse_language(arguments.language)
    if arguments.language and not language:
        raise SetupError(f"{arguments.language!r} is not a language that I know. Give a name or a code such as de.")
    succeeded = True
    async with open_speech(settings, open_host=host) as speech:
        if (targets := speech.listener.targets(OPERATOR)) and targets[0].is_builtin:
            await speech.recognizer.warm()
        for file in arguments.files:
            result = await transcribe(settings, speech, file, language)
            succeeded &= result.error is None
            if arguments.json:
                fields = {name: value for name, value in asdict(result).items() if name != "error" or value}
                print(json.dumps(fields, ensure_ascii=False), flush=True)
            elif result.error or not result.text:
                print(f"{file}: {result.error or 'No speech was heard.'}", file=sys.stderr)
            else:
                print(f"{file}: {result.text}" if len(arguments.files) > 1 else result.text, flush=True)
    return succeeded
