"""A spoken answer to a voice note, beside transcribing that note and speaking that answer separately.

    python -m benchmarks.reply

The chat model is a stand-in that answers at once, so what is left over is the cost of the turn itself.
"""

import asyncio
import statistics
from dataclasses import dataclass

from benchmarks.stage import WAIT_SECONDS, Stage, open_stage
from bot.conversation.voice_tool import NAME
from tests.harness import instance_target
from tests.sounds import spoken
from tests.standins.providers import OpenAIChat, tool_call

TARGET = 1.15
ROUNDS = 11
_PAUSE_SECONDS = 0.3  # lets the captions and bookkeeping of one measurement end before the next
EXCHANGES = {
    "short": ("Are you coming tonight?", "Yes, I will be there at eight."),
    "ordinary": (
        "I was wondering whether you could tell me what we should bring to the picnic on Saturday afternoon.",
        "Bring a blanket, some bread and cheese, and plenty of water. It may rain later, so take a coat as well.",
    ),
}


@dataclass(frozen=True)
class Timing:
    """Medians, in seconds."""

    transcribe: float
    speak: float
    reply: float

    @property
    def ratio(self) -> float:
        return self.reply / (self.transcribe + self.speak)


async def _compare(stage: Stage, chat: OpenAIChat, note: bytes, answer: str, *, by_tool: bool, rounds: int) -> Timing:
    discord, channel = stage.discord, stage.guild.general

    async def transcribe() -> float:
        return (await stage.transcribe(note))[0]

    async def speak() -> float:
        return (await stage.generate(answer))[0]

    async def reply() -> float:
        chat.answers = [tool_call(NAME, {"script": answer}), ""] if by_tool else [answer]
        sent = discord.send_voice_note(channel, stage.member, note, reply_to=channel.posts[-1])
        voice = await discord.wait_for_message(channel, WAIT_SECONDS, voice=True, after=sent)
        await discord.until(lambda: not chat.answers)
        return float(voice.stored_at - sent.stored_at)

    steps = (transcribe, speak, reply)
    seconds: list[list[float]] = [[], [], []]
    for _ in range(rounds + 1):  # in turn, so that a busy machine slows all three alike
        for step, taken in zip(steps, seconds, strict=True):
            taken.append(await step())
            await asyncio.sleep(_PAUSE_SECONDS)
    return Timing(*(statistics.median(taken[1:]) for taken in seconds))  # the first round warms up


async def measure(rounds: int = ROUNDS) -> dict[str, Timing]:
    """For each exchange, with the answer spoken by the reply mode and by the model's tool."""
    notes = {name: await asyncio.to_thread(spoken, question) for name, (question, _) in EXCHANGES.items()}
    async with OpenAIChat() as chat, open_stage() as stage:
        await stage.start(**instance_target(chat, "chat"))
        return {
            f"{name}, {way}": await _compare(stage, chat, notes[name], answer, by_tool=way == "tool", rounds=rounds)
            for name, (_, answer) in EXCHANGES.items()
            for way in ("reply mode", "tool")
        }


def main() -> None:
    print(f"{'':22}{'transcribe':>11}{'speak':>9}{'reply':>9}  ratio (target {TARGET})")
    for name, each in asyncio.run(measure()).items():
        print(f"{name:22}{each.transcribe:9.3f} s{each.speak:7.3f} s{each.reply:7.3f} s  {each.ratio:.2f}")


if __name__ == "__main__":
    main()
