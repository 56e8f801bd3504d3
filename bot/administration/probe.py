"""Testing one target with a real, small request."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path
from uuid import uuid4

from bot.audio.decode import decode
from bot.audio.sample import prepare_sample
from bot.conversation.chat import ChatModel
from bot.generation.pipeline import Casting, Speaker, Take
from bot.generation.sources import DEFAULT_VOICE, Source
from bot.generation.stored_voices import StoredVoices
from bot.messages.wording import Phrase, Refusal, phrase
from bot.policy.profile import Profile
from bot.settings import MIB
from bot.speech.contracts import ClonedVoice, Hints, Slot, SourceKind
from bot.speech.errors import Failure
from bot.targets.chain import Unserved
from bot.targets.target import Target
from bot.transcription.pipeline import Listener, Listening

SENTENCE = "The quick brown fox jumps over the lazy dog, and then it runs all the way home to rest in the shade."
RECORDING = Path(str(resources.files("bot.administration") / "probe.ogg"))
"""`SENTENCE` in the default built-in voice, so that a process without engines can test the others."""

_SOURCES = {
    SourceKind.STOCK: DEFAULT_VOICE,
    SourceKind.DESIGN: Source(SourceKind.DESIGN, description="A calm, clear adult voice."),
    SourceKind.CLONE: Source(SourceKind.CLONE),
}


@dataclass(frozen=True)
class Finding:
    target: Target
    works: bool
    says: Phrase
    attempt_id: int | None = None
    failure: Failure | None = None


class Probe:
    def __init__(self, listener: Listener, speaker: Speaker, chat: ChatModel, stored: StoredVoices) -> None:
        self._listener = listener
        self._speaker = speaker
        self._chat = chat
        self._stored = stored

    async def test(self, profile: Profile, targets: Sequence[Target]) -> list[Finding]:
        """All at once, so that one that hangs delays the answer by its own timeout only."""
        return await asyncio.gather(*(self._test(profile, target) for target in targets))

    async def _test(self, profile: Profile, target: Target) -> Finding:
        began, subject = time.monotonic(), f"test:{uuid4()}"
        try:
            if target.slot is Slot.TRANSCRIPTION:
                await self._transcribe(subject, profile, target)
            elif target.slot is Slot.CHAT:
                question = [{"role": "user", "content": "Answer with one word: ready."}]
                await self._chat.ask(subject, profile, lambda _: question, only_own_content=True, only=target)
            else:
                await self._speak(subject, profile, target)
        except Unserved as unserved:
            if not unserved.misses:
                return Finding(target, False, unserved.why)
            miss = unserved.misses[0]
            return Finding(target, False, miss.why, miss.attempt_id, miss.error.failure if miss.error else None)
        except Refusal as refusal:
            return Finding(target, False, refusal.phrase)
        return Finding(target, True, phrase("works ({seconds} s)", seconds=round(time.monotonic() - began, 1)))

    async def _transcribe(self, subject: str, profile: Profile, target: Target) -> None:
        async def only(_: Profile) -> list[Target]:
            return [target]

        async with decode(RECORDING, max_seconds=30) as recording:
            heard = await self._listener.whole(recording, Listening(subject, profile, only, Hints(), probing=True))
        if not heard.segments:
            raise Refusal("it heard no words in the test recording")

    async def _speak(self, subject: str, profile: Profile, target: Target) -> None:
        async def sample(_: Source) -> ClonedVoice:
            prepared = await prepare_sample(
                await asyncio.to_thread(RECORDING.read_bytes), min_seconds=1, max_seconds=30
            )
            return ClonedVoice(prepared.wav, SENTENCE)

        own_kind = SourceKind.DESIGN if target.slot is Slot.VOICE_DESIGN else SourceKind.CLONE
        casting = Casting([_SOURCES[own_kind], *_SOURCES.values()], explicit=True)
        stored = partial(self._stored.speak, None)
        await self._speaker.speak(
            Take(subject, profile, "This is a test.", casting, 10 * MIB, sample, stored, only=target)
        )
