"""Posting a turn's answer, aloud or as text."""

from bot.conversation.turn import TurnDetails
from bot.delivery import ledger
from bot.delivery.ledger import Address, Sort, Way
from bot.generation.posting import as_persona
from bot.generation.request import VoiceRequest
from bot.generation.requests import VoiceRequests
from bot.generation.script import speakable
from bot.jobs.job import Again
from bot.messages.parts import Part, long_text, text_file
from bot.messages.voice import byline
from bot.messages.wording import Phrase, Refusal, Wording
from bot.policy.preferences import ReplyMode
from bot.policy.profile import Profile
from bot.policy.word_filter import WordFilter
from bot.settings import Settings
from db import turns
from db.access import Db, Transaction
from db.personas import Persona
from db.turns import Turn

FAILURES_BEFORE_SILENCE = 3
SILENCE_MINUTES = 10


def _request(details: TurnDetails, **more: str | None) -> VoiceRequest:
    request = VoiceRequest(place=details.place, person=details.person, persona_id=details.persona_id)
    return request.model_copy(update=more)


def _address(turn: Turn, details: TurnDetails, name: str, sort: Sort) -> Address:
    place = details.place
    return Address(f"turn:{turn.id}:{name}", sort, Way.BOT, place.locale, turn.user_id, place, turn.message_id)


class Replies:
    def __init__(self, settings: Settings, voices: VoiceRequests) -> None:
        self._settings = settings
        self._voices = voices

    async def can_speak(self, db: Db, details: TurnDetails, profile: Profile) -> bool:
        if details.voice_over or profile.rules.reply_mode is ReplyMode.TEXT:
            return False
        try:
            await self._voices.check(db, _request(details), details.rights, profile)
        except Refusal:
            return False
        return not await turns.voice_is_off(db, details.place.channel_id)

    async def speak(
        self, db: Transaction, turn: Turn, details: TurnDetails, text: str, direction: str | None, sprite: str | None
    ) -> int:
        """Queue it exactly as the command would, and return the generation's id. Raises `Refusal`."""
        script = await speakable(self._settings, text, {}, details.place.locale)
        direction = direction and direction[: self._settings.max_direction_characters]
        request = _request(details, script=script, direction=direction, sprite=sprite)
        _, steps = await self._voices.check(db, request, details.rights)
        generation = await self._voices.add(db, f"turn:{turn.id}", request, steps, {"turn_id": turn.id})
        if generation is None:  # an earlier try was stored after all, so the turn must be read again
            raise Again
        return generation.id

    async def write(
        self, db: Transaction, turn: Turn, details: TurnDetails, profile: Profile, persona: Persona | None, text: str
    ) -> None:
        place, t = details.place, Wording(details.place.locale)
        address, marks = _address(turn, details, "reply", Sort.REPLY), []
        if persona:
            address = await as_persona(db, address, persona, None)
            marks = byline(t, persona.name, turn.user_id, answering=True)
        [text] = await WordFilter(profile, details.person.role_ids).masked([text])
        as_file = text_file("reply.txt", text) if place.upload_limit else None
        await ledger.show(db, address, long_text(t, text, marks, (), as_file=as_file))

    async def apologise(self, db: Transaction, turn: Turn, details: TurnDetails, why: Phrase) -> None:
        content = Wording(details.place.locale)("I could not answer. {why}", why=why)
        await ledger.show(db, _address(turn, details, "failure", Sort.NOTICE), [Part(f"-# {content}")])

    async def count_failure(self, db: Transaction, turn: Turn, details: TurnDetails) -> None:
        if await turns.count_voice_failure(db, turn.channel_id, FAILURES_BEFORE_SILENCE, SILENCE_MINUTES * 60):
            content = Wording(details.place.locale)(
                "Speaking failed {number} times in a row, so I will answer in text here for {minutes} minutes.",
                number=FAILURES_BEFORE_SILENCE,
                minutes=SILENCE_MINUTES,
            )
            await ledger.show(db, _address(turn, details, "silence", Sort.NOTICE), [Part(f"-# {content}")])
