"""The built-in voices. This side only chooses and fetches; `engine.py` speaks, in another process."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from bot.audio.voice_message import PcmStream
from bot.errors import SetupError
from bot.settings import Settings
from bot.speech.contracts import Option, Speech, SpeechRequest, StockVoice, Usage
from bot.speech.errors import Failure, SpeechError
from bot.speech.language import parse_language
from bot.speech.local.host import Engine, EngineHost
from bot.speech.local.piper.catalogue import Catalogue, Entry
from bot.speech.local.piper.routing import reading_languages
from bot.speech.script import without_tags

ENGINE = Engine("bot.speech.local.piper.engine:PiperEngine", megabytes=250, lane="synthesis")
_BUILD = "bot.speech.local.piper.build"
_FORMAT = "piper-1"  # raise it when prepared voices change shape


class PiperSynthesizer:
    def __init__(self, host: EngineHost, settings: Settings) -> None:
        self._host = host
        self._folder = settings.model_dir / _FORMAT
        self._default_voice = settings.default_voice
        self._loaded: Catalogue | None = None
        self._listing = asyncio.Lock()
        self._preparing = asyncio.Lock()

    async def prepare(self) -> None:
        """Fetch the list of voices and the default one. Raises `SetupError`."""
        await self._prepared(self._default(await self._catalogue()))

    async def warm(self) -> None:
        """Load all that the first script would have to wait for."""
        folder = await self._prepared(self._default(await self._catalogue()))
        await asyncio.gather(self._host.call(ENGINE, "speak", folder, "1"), self._candidates("Ready", None))

    async def voices(self) -> list[Option]:
        return list((await self._catalogue()).options)

    async def resolve(self, typed: str) -> str | None:
        entry = (await self._catalogue()).find(typed)
        return entry.id if entry else None

    async def synthesize(self, request: SpeechRequest) -> Speech:
        """The speaking starts when the stream is first read, and its failures come from there."""
        if not isinstance(request.voice, StockVoice):
            raise SpeechError(Failure.VOICE, "The built-in engine has stock voices only.")
        text = without_tags(request.text)
        if not any(map(str.isalnum, text)):
            raise SpeechError(Failure.INPUT, "There is nothing to say.")
        try:
            entry, folder = await self._choose(text, request.voice.voice_id, request.language)
        except SetupError as error:
            raise SpeechError(Failure.NETWORK, str(error)) from None
        config = json.loads(await asyncio.to_thread((folder / "config.json").read_bytes))
        stream = PcmStream(config["audio"]["sample_rate"], self._host.stream(ENGINE, "speak", folder, text))
        return Speech(stream, Usage(characters=len(request.text)), entry.name)

    async def _choose(self, text: str, voice_id: str | None, language: str | None) -> tuple[Entry, Path]:
        if not voice_id:
            *preferred, last = await self._candidates(text, language)
        elif found := (await self._catalogue()).find(voice_id):
            preferred, last = [], found
        else:
            raise SpeechError(Failure.VOICE, "The built-in engine has no such voice.")
        for entry in preferred:
            with suppress(SetupError):
                return entry, await self._prepared(entry)
        return last, await self._prepared(last)

    async def _candidates(self, text: str, requester_language: str | None) -> list[Entry]:
        catalogue = await self._catalogue()
        default = self._default(catalogue)
        voiced = catalogue.by_language | {default.language: default}

        def languages() -> list[str]:
            requested = parse_language(requester_language) if requester_language else None
            return reading_languages(text, dict.fromkeys([requested or default.language, default.language]), voiced)

        codes = await asyncio.to_thread(languages)
        if codes[0] not in voiced:
            raise SpeechError(Failure.LANGUAGE, codes[0])
        return [voiced[code] for code in codes]

    def _default(self, catalogue: Catalogue) -> Entry:
        if entry := catalogue.find(self._default_voice):
            return entry
        raise SetupError(
            f"EARSHOT_DEFAULT_VOICE: there is no Piper voice {self._default_voice!r} that Earshot can use. "
            "Give an id such as en_US-ljspeech-medium."
        )

    async def _catalogue(self) -> Catalogue:
        async with self._listing:
            if self._loaded is None:
                folder = self._folder / "catalogue"
                await self._host.prepare(folder, f"{_BUILD}:build_catalogue")
                self._loaded = await asyncio.to_thread(Catalogue, folder / "voices.json")
            return self._loaded

    async def _prepared(self, entry: Entry) -> Path:
        """One at a time, since each preparation takes a process and its memory."""
        folder = self._folder / entry.id
        if await asyncio.to_thread(folder.is_dir):
            return folder
        async with self._preparing:
            await self._host.prepare(
                folder,
                f"{_BUILD}:build_voice",
                entry.model,
                disk_mb=3 * entry.megabytes,
                memory_mb=5 * entry.megabytes,
            )
        return folder
