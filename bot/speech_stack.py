"""The engines, providers and pipelines, built once. The command line needs nothing more than this."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass

from bot.generation.pipeline import Speaker
from bot.settings import Settings
from bot.speech.local.host import EngineHost
from bot.speech.local.piper.synthesizer import PiperSynthesizer
from bot.speech.local.transcriber import BuiltinTranscriber
from bot.speech.providers.service import Providers
from bot.storage import Storage
from bot.targets.books import Books, DatabaseBooks
from bot.targets.chain import Chain
from bot.targets.order import Order
from bot.transcription.pipeline import Listener


@dataclass(frozen=True)
class SpeechStack:
    host: EngineHost
    recognizer: BuiltinTranscriber
    piper: PiperSynthesizer
    providers: Providers
    order: Order
    chain: Chain
    listener: Listener
    speaker: Speaker


@asynccontextmanager
async def open_speech(
    settings: Settings,
    storage: Storage | None = None,
    origins: Mapping[str, str] | None = None,
    open_host: EngineHost | None = None,
) -> AsyncIterator[SpeechStack]:
    """`origins` lets tests stand in for the hosted services, whose addresses are otherwise fixed."""
    order = Order(settings, storage.secrets if storage else None)
    chain = Chain(DatabaseBooks(storage, settings) if storage else Books())
    hosting = nullcontext(open_host) if open_host else EngineHost(settings)
    async with hosting as host, Providers(settings, origins=origins or {}) as providers:
        recognizer, piper = BuiltinTranscriber(host, settings), PiperSynthesizer(host, settings)
        listener = Listener(settings, order, chain, providers, recognizer)
        yield SpeechStack(
            host,
            recognizer,
            piper,
            providers,
            order,
            chain,
            listener,
            Speaker(order, chain, providers, piper),
        )
