"""The turn job. Each step is committed with whatever it queues or posts, so a turn answers exactly once."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from bot.conversation import voice_tool
from bot.conversation.chat import ChatModel, Messages
from bot.conversation.context import Context, build_context
from bot.conversation.history import fetch_history
from bot.conversation.replies import Replies
from bot.conversation.turn import Speaking, TurnDetails
from bot.delivery.rest import Rest
from bot.jobs.job import Again, Job
from bot.messages.reasons import GAVE_UP, Ending
from bot.messages.wording import Phrase, Refusal, phrase
from bot.policy.preferences import ReplyMode
from bot.policy.profile import Profile, load_profile, retention_days
from bot.settings import Settings
from bot.speech.contracts import ChatAnswer
from bot.speech.script import loses_content
from bot.speech.words import name_key, query_words
from bot.targets.chain import Unserved
from bot.targets.target import Target
from db import generations, notes, personas, transcripts, turns
from db.access import Transaction, transaction, until_stored
from db.personas import AVATAR, Persona
from db.pool import Pool
from db.turns import Turn

_POLL_SECONDS = 2  # a finished note or voice message wakes the turn sooner
_OWN_URL_ONLY = phrase("A chat service at an address that you typed cannot answer as a server's persona.")


@dataclass
class _Run:
    job: Job
    turn: Turn
    details: TurnDetails
    profile: Profile
    persona: Persona | None


class TurnJob:
    def __init__(self, pool: Pool, settings: Settings, rest: Rest, chat: ChatModel, replies: Replies) -> None:
        self._pool = pool
        self._settings = settings
        self._rest = rest
        self._chat = chat
        self._replies = replies

    async def __call__(self, job: Job) -> None:
        turn = await turns.get(self._pool, job.row_id)
        if turn is None or turn.details is None:
            return
        details = TurnDetails.model_validate(turn.details)
        profile = await load_profile(self._pool, self._settings, details.place, turn.user_id)
        persona = await personas.get(self._pool, details.persona_id) if details.persona_id else None
        run = _Run(job, turn, details.model_copy(update={"persona_id": persona and persona.id}), profile, persona)
        if job.exhausted:
            await self._end(run, details.unsaid, None if details.said else GAVE_UP)
            return
        if details.speaking:
            await self._hear_back(run, details.speaking)
        await self._answer(run)

    @asynccontextmanager
    async def _step(self, run: _Run) -> AsyncIterator[tuple[Transaction, dict[str, Any]]]:
        """A transaction, and the changes to the turn that are committed with it."""
        changes: dict[str, Any] = {}
        async with transaction(self._pool) as db:
            yield db, changes
            details = run.details.model_copy(update=changes)
            turn = await turns.advance(db, run.turn, run.job.claim, details.model_dump(mode="json"))
            if turn is None:
                raise Again
        run.turn, run.details = turn, details

    async def _hear_back(self, run: _Run, speaking: Speaking) -> None:
        """Take in how the voice message ended."""
        generation = await generations.get(self._pool, speaking.generation_id)
        if generation and generation.state in ("waiting", "posting"):
            raise Again(10 * _POLL_SECONDS)
        reason = (generation.result or {}).get("failure") if generation and generation.state == "failed" else None
        status = "sent" if reason is None else "unconfirmed" if reason == Ending.UNCONFIRMED else "failed"
        result = [voice_tool.result_message(speaking.call_id, status, reason)] if speaking.call_id else []
        async with self._step(run) as (db, changes):
            if status == "failed":
                await self._replies.count_failure(db, run.turn, run.details)
            elif status == "sent":
                await turns.clear_voice_failures(db, run.turn.channel_id)
            changes.update(speaking=None, voice_over=True, exchange=(*run.details.exchange, *result))
            if status != "failed":
                changes["said"] = speaking.script
            if status == "failed" or loses_content(speaking.script):
                changes["unsaid"] = speaking.script

    async def _answer(self, run: _Run) -> None:
        if run.details.voice_over and not run.details.exchange:  # the answer itself was spoken, or failed to be
            await self._end(run, run.details.unsaid)
            return
        context = await self._context(run)
        if not context.heard and not run.details.text.strip() and not run.details.exchange:
            await self._end(run, None)
            return
        can_speak = await self._replies.can_speak(self._pool, run.details, run.profile)
        try:
            answer = await self._ask(run, context, with_tool=can_speak)
        except Unserved as unserved:
            why = unserved.sentence if unserved.misses else _OWN_URL_ONLY
            await self._end(run, run.details.unsaid, None if run.details.said else why)
            return
        wanted = {ReplyMode.VOICE: True, ReplyMode.SAME: context.heard}.get(run.profile.rules.reply_mode, False)
        if can_speak and (answer.tool_calls or (wanted and answer.text)):
            if not await until_stored(lambda: self._speak(run, answer)):
                await self._answer(run)
                return
            raise Again(10 * _POLL_SECONDS)
        no_answer = None if run.details.said else phrase("The chat model gave no answer.")
        await self._end(run, _new_text(run.details, answer), no_answer)

    async def _context(self, run: _Run) -> Context:
        """History is fetched first, while the note is still being transcribed."""
        turn = run.turn
        if run.details.history is None:
            run.details = run.details.model_copy(update={"history": await fetch_history(self._pool, self._rest, turn)})
        waited = (datetime.now(UTC) - turn.created_at).total_seconds()
        may_wait = run.details.has_audio and waited < self._settings.turn_wait_seconds and not run.details.exchange
        if may_wait and any(note.state == "waiting" for note in await notes.of_messages(self._pool, [turn.message_id])):
            if turn.step == 0:
                async with self._step(run) as (_, changes):
                    changes["history"] = run.details.history
            raise Again(_POLL_SECONDS)
        return await build_context(self._pool, turn, run.details)

    async def _ask(self, run: _Run, context: Context, *, with_tool: bool) -> ChatAnswer:
        def messages(target: Target) -> Messages:
            return [*context.messages(run.persona, only_requesters=target.is_members_own_url), *run.details.exchange]

        sprites = await personas.sprite_ids(self._pool, run.persona.id) if run.persona and with_tool else {}
        named = [name for name in sprites if name != AVATAR]
        tools = [voice_tool.definition(self._settings.max_script_characters, named)] * with_tool
        subject = f"turn:{run.turn.id}:{len(run.details.exchange)}"
        all_their_own = run.persona is None or run.persona.owner_id == run.turn.user_id
        return await self._chat.ask(subject, run.profile, messages, only_own_content=all_their_own, tools=tools)

    async def _speak(self, run: _Run, answer: ChatAnswer) -> bool:
        """False: it cannot be spoken, and that has been recorded as the tool's result. A turn speaks once."""
        call = answer.tool_calls[0] if answer.tool_calls else None
        arguments = voice_tool.arguments_of(call) if call else voice_tool.Arguments(script=answer.text)
        exchange = (*run.details.exchange, *([voice_tool.call_message(call, answer.text)] if call else []))
        call_id = call.id if call else None
        if arguments:
            with suppress(Refusal):
                async with self._step(run) as (db, changes):
                    sprite = arguments.sprite and name_key(arguments.sprite)
                    generation_id = await self._replies.speak(
                        db, run.turn, run.details, arguments.script, arguments.voice_instructions, sprite
                    )
                    speaking = Speaking(generation_id=generation_id, script=arguments.script, call_id=call_id)
                    changes.update(exchange=exchange, speaking=speaking)
                return True
        reason = "script_not_speakable" if arguments else "invalid_arguments"
        result = [voice_tool.result_message(call_id, "failed", reason)] if call_id else []
        unsaid = arguments.script if arguments else answer.text
        async with self._step(run) as (_, changes):
            changes.update(exchange=(*exchange, *result), voice_over=True, unsaid=unsaid)
        return False

    async def _end(self, run: _Run, text: str | None, failure: Phrase | None = None) -> None:
        async def write() -> None:
            async with transaction(self._pool) as db:
                if await turns.advance(db, run.turn, run.job.claim, None) is None:
                    return
                if text and text.strip():
                    await self._replies.write(db, run.turn, run.details, run.profile, run.persona, text)
                elif failure:
                    await self._replies.apologise(db, run.turn, run.details, failure)
                if not retention_days(self._settings, run.profile):
                    await transcripts.delete_of_message(db, run.turn.channel_id, run.turn.message_id)

        await until_stored(write)


def _new_text(details: TurnDetails, answer: ChatAnswer) -> str | None:
    """What is still to be written: never what was just said aloud, and always what could not be."""
    words = set(query_words(answer.text))
    if details.unsaid:
        return answer.text if set(query_words(details.unsaid)) <= words and words else details.unsaid
    if details.said:
        return None if words <= set(query_words(details.said)) else answer.text
    called = (each.script for each in map(voice_tool.arguments_of, answer.tool_calls) if each)
    return answer.text or next(called, None)
