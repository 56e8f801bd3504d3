"""Every shared object of a running process, built once and passed in."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

import aiohttp

from bot.administration.connections import Connections
from bot.administration.probe import Probe
from bot.conversation.admission import TurnAdmission
from bot.conversation.chat import ChatModel
from bot.conversation.job import TurnJob
from bot.conversation.replies import Replies
from bot.conversation.text_tools import TextTools
from bot.delivery.job import DeliveryJob, Recheck
from bot.delivery.ledger import Sort
from bot.delivery.rest import Rest
from bot.delivery.sender import Sender
from bot.generation.job import GenerationJob
from bot.generation.posting import ReceiptJob
from bot.generation.requests import VoiceRequests
from bot.generation.samples import Samples
from bot.generation.stock_voices import StockVoices
from bot.generation.stored_voices import StoredVoices
from bot.jobs.job import Handler
from bot.jobs.upkeep import Upkeep
from bot.place import Place
from bot.policy.profile import Profile, load_profile
from bot.settings import Settings
from bot.speech_stack import SpeechStack, open_speech
from bot.storage import Storage, open_storage
from bot.transcription.admission import Admission
from bot.transcription.download import Downloader
from bot.transcription.job import NoteJob
from bot.transcription.presenter import Presenter
from bot.transcription.requests import NoteRequests
from db import instance
from db.access import UNREACHABLE
from db.work import Kind


class Services:
    def __init__(
        self, settings: Settings, storage: Storage, speech: SpeechStack, session: aiohttp.ClientSession
    ) -> None:
        pool = storage.pool
        self.settings = settings
        self.storage = storage
        self.pool = pool
        self.speech = speech
        self.rest = rest = Rest(session, settings.discord_api_url, settings.require_token(), self._share_pause)

        downloader, presenter = Downloader(session, rest), Presenter(settings, speech.order)
        stored_voices = StoredVoices(storage, speech.providers, speech.order)
        chat = ChatModel(speech.order, speech.chain, speech.providers)
        self.text_tools = TextTools(chat)
        self.admission = Admission(pool, settings, downloader, speech.listener, presenter)
        self.notes = NoteRequests(pool, settings, self.admission, presenter)
        self.samples = Samples(pool, settings, speech.listener)
        self.voices = VoiceRequests(pool, settings, speech.speaker)
        self.stock_voices = StockVoices(speech.order, speech.providers, speech.piper)
        self.turns = TurnAdmission(pool, settings, speech.order)
        self.connections = Connections(storage, speech.providers)
        self.probe = Probe(speech.listener, speech.speaker, chat, stored_voices)
        self.upkeep = Upkeep(pool, settings, presenter)

        note_job = NoteJob(pool, settings, downloader, speech.listener, presenter, self.text_tools)
        generation_job = GenerationJob(pool, settings, rest, speech.speaker, self.samples, stored_voices)
        rechecks: dict[str, Recheck] = {Sort.TRANSCRIPT: note_job.recheck, Sort.VOICE: generation_job.recheck}
        self.handlers: dict[Kind, Handler] = {
            Kind.NOTE: note_job,
            Kind.GENERATION: generation_job,
            Kind.RECEIPT: ReceiptJob(pool, settings),
            Kind.SAMPLE: self.samples.transcribe,
            Kind.TURN: TurnJob(pool, settings, rest, chat, Replies(settings, self.voices)),
            Kind.DELIVERY: DeliveryJob(pool, Sender(storage, rest, settings), rechecks),
            Kind.HOUSEKEEPING: self.upkeep.housekeep,
            Kind.VOICE_CLEANUP: stored_voices.clean_up,
        }

    async def profile(self, place: Place, user_id: int) -> Profile:
        return await load_profile(self.pool, self.settings, place, user_id)

    async def _share_pause(self, seconds: float) -> None:
        with suppress(*UNREACHABLE):
            await instance.pause_requests(self.pool, seconds)


@asynccontextmanager
async def open_services(settings: Settings, origins: Mapping[str, str] | None = None) -> AsyncIterator[Services]:
    settings.require_token()
    async with (
        open_storage(settings) as storage,
        open_speech(settings, storage, origins) as speech,
        aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(sock_connect=10), cookie_jar=aiohttp.DummyCookieJar()
        ) as session,
    ):
        yield Services(settings, storage, speech, session)
