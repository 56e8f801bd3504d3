"""Starts `earshot transcribe`: the engine's process loads while this one imports the rest of the pipeline."""

import asyncio
from argparse import Namespace
from importlib import import_module

from bot.settings import Settings
from bot.speech.local.host import EngineHost
from bot.speech.local.transcriber import BuiltinTranscriber


async def main(settings: Settings, arguments: Namespace) -> bool:
    async with EngineHost(settings) as host:
        if settings.builtin_engines and not settings.transcription_provider:
            BuiltinTranscriber(host, settings).start_loading()
        command = await asyncio.to_thread(import_module, "bot.console.transcribe")
        succeeded: bool = await command.main(settings, arguments, host)
        return succeeded
