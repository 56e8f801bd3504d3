"""Notes and voice messages over a gateway and two workers, with kills, a database restart and failing posts.

Run `python -m benchmarks.chaos`. The speech services are stand-ins, so that every call to them is counted.
Half of all posts go through webhooks, which have no nonce, and the gateway echoes none of them.
"""

import argparse
import asyncio
import random
from collections import Counter
from dataclasses import dataclass

import asyncpg

from benchmarks.stage import Stage, open_stage
from tests.harness import hosted_only, instance_target
from tests.sounds import spoken
from tests.standins.discord import Message
from tests.standins.providers import Kokoro, Speaches

_HEARD = "Written down."
_FAILING_SHARE = 0.1


@dataclass(frozen=True)
class Outcome:
    notes: int
    voice_messages: int
    kills: int
    failed_posts: int
    lost: int
    doubled: int
    syntheses_of_stored_audio: int
    unconfirmed_with_history: int
    unconfirmed_without_history: int
    paid_calls_cut_off: int
    commands_typed_again: int  # never accepted: the gateway was killed first, or said that the database was away


class _Chaos:
    def __init__(self, stage: Stage, settings: dict[str, object], seed: int) -> None:
        self.stage, self.discord, self.random = stage, stage.discord, random.Random(seed)
        guild = stage.guild
        self.members = [guild.add_member(f"member{number}") for number in range(40)]
        self.channels = [guild.add_channel(f"channel{number}") for number in range(4)]
        self.blind = guild.add_channel("no-history")
        self.blind.overwrite(guild.me, read_message_history=False)
        self.roles = [("run", settings | {"worker": False}), ("worker", settings), ("worker", settings)]
        self.notes: list[Message] = []
        self.scripts: dict[int, str] = {}  # by interaction
        self.typed_again = 0

    async def set_up(self) -> None:
        self.running = [await self.stage.start(command, **settings) for command, settings in self.roles]
        owner, general = self.stage.guild.owner, self.stage.guild.general
        changes = [("config transcription", {"channel": each, "style": "as-speaker"}) for each in self.channels[:2]]
        for name, options in [*changes, ("persona create", {"name": "Narrator"})]:
            await (await self.discord.command(owner, general, name, **options)).answer()

    async def query(self, sql: str, *values: object) -> list[asyncpg.Record]:
        while True:
            try:
                connection = await asyncpg.connect(self.stage.database.url())
                try:
                    return await connection.fetch(sql, *values)
                finally:
                    connection.terminate()
            except (
                OSError,
                asyncpg.InterfaceError,
                asyncpg.PostgresConnectionError,
                asyncpg.OperatorInterventionError,
            ):
                await asyncio.sleep(0.25)

    async def send_note(self, audio: bytes) -> None:
        channel, member = self.random.choice(self.channels), self.random.choice(self.members)
        self.notes.append(self.discord.send_voice_note(channel, member, audio))

    async def generate(self, script: str) -> None:
        channel, member = self.random.choice([*self.channels, self.blind]), self.random.choice(self.members)
        options = {"text": script} | self.random.choice([{}, {"persona": "Narrator"}])
        while True:
            await self.discord.until(lambda: self.discord.gateway.connected and "Ready" in self.running[0].output, 120)
            asked = await self.discord.command(member, channel, "generate voice-message", wait=False, **options)
            asked.deadline.cancel()  # a killed gateway misses deadlines
            gateway = self.running[0].process
            await self.discord.until(lambda: asked.responses or gateway.returncode, 300)  # noqa: B023
            if await self.query("SELECT true FROM generations WHERE key = $1", f"interaction:{asked.id}"):
                self.scripts[asked.id] = script
                return
            self.typed_again += 1
            await asyncio.sleep(1)

    async def kill_one(self) -> None:
        """While it posts, if it does so soon: that is where a kill does most harm."""
        which = self.random.choices(range(3), weights=(1, 2, 2))[0]
        posting = asyncio.Event()
        hook = self.discord.on_request("post", lambda _: posting.set(), after=self.random.random() < 0.5)
        await asyncio.wait([waiter := asyncio.create_task(posting.wait())], timeout=self.random.random())
        waiter.cancel()
        hook.cancel()
        await self.running[which].kill()
        command, settings = self.roles[which]
        self.running[which] = await self.stage.launch(command, **settings)

    async def restart_database(self) -> None:
        await asyncio.to_thread(self.stage.database.cluster.stop)  # the bot's processes start it again

    async def settle(self) -> None:
        async def finished() -> bool:
            await asyncio.sleep(1)
            (row,) = await self.query(
                "SELECT (SELECT count(*) FROM notes), (SELECT count(*) FROM work WHERE lane <> 'upkeep')"
            )
            return tuple(row) == (len(self.notes), 0)

        await self.discord.until(finished, 300)

    async def tally(self, kills: int, failed_posts: int, syntheses: int) -> Outcome:
        posts = [post for post in self.discord.posts if post.channel.guild]
        answers = [
            [post for post in note.channel.posts if post.reference is note or f"/{note.id}>" in post.content]
            for note in self.notes
        ]
        audio = Counter(post.attachment.filename for post in posts if post.attachments)
        captions = Counter(post.content.partition("\n")[0] for post in posts)
        doubtful = await self.query(
            """SELECT channel_id, (SELECT key FROM generations WHERE id = generation_id),
                (SELECT message_id IS NULL FROM posts WHERE delivery_id = deliveries.id AND position = 0) AS audio_too,
                (SELECT body -> 'attachments' -> 0 ->> 'filename' FROM posts
                    WHERE delivery_id = deliveries.id AND position = 0) AS file
            FROM deliveries WHERE state = 'unconfirmed' AND guild_id IS NOT NULL"""
        )
        apart = {row["key"] for row in doubtful}
        certain = [script for asked, script in self.scripts.items() if f"interaction:{asked}" not in apart]
        expected_audio = len(self.scripts) - sum(row["audio_too"] for row in doubtful if row["key"])
        ((recorded, late, cut_off),) = await self.query(
            """SELECT count(*) FILTER (WHERE slot <> 'transcription'),
                count(*) FILTER (WHERE started_at > (
                    SELECT owed_since FROM deliveries WHERE subject LIKE 'generation:' || generation_id || ':%'
                    AND kind = 'voice')),
                count(*) FILTER (WHERE outcome IN ('interrupted', 'started')) FROM attempts"""
        )
        blind = sum(row["channel_id"] == self.blind.id for row in doubtful)
        return Outcome(
            notes=len(self.notes),
            voice_messages=len(self.scripts),
            kills=kills,
            failed_posts=failed_posts,
            lost=sum(not any(_HEARD in post.content for post in each) for each in answers)
            + sum(not captions[script] for script in certain)
            + max(0, expected_audio - len(audio.keys() - {row["file"] for row in doubtful})),
            doubled=sum(len(each) > 1 for each in answers)
            + sum(captions[script] > 1 for script in self.scripts.values())
            + sum(count > 1 for count in audio.values())
            + max(0, len(audio) - len(self.scripts)),
            syntheses_of_stored_audio=late + max(0, syntheses - recorded),
            unconfirmed_with_history=len(doubtful) - blind,
            unconfirmed_without_history=blind,
            paid_calls_cut_off=cut_off,
            commands_typed_again=self.typed_again,
        )


async def measure(notes: int = 1000, voices: int = 200, kills: int = 50, seed: int = 1, **settings: object) -> Outcome:
    """All that happens is spread over about three seconds for each kill."""
    audio = await asyncio.to_thread(spoken, "Hello there, how are you?")
    async with open_stage() as stage, Speaches(transcript=_HEARD) as listener, Kokoro() as speaker:
        chaos = _Chaos(stage, hosted_only(listener) | instance_target(speaker, "voice-clone") | settings, seed)
        await chaos.set_up()
        stage.discord.drop_echoes = True
        faults = stage.discord.fail_randomly(_FAILING_SHARE, seed=seed)
        events = ["note"] * notes + ["voice"] * voices + ["kill"] * kills
        chaos.random.shuffle(events)
        events.insert(len(events) // 2, "restart")
        one_kill = asyncio.Lock()

        async def happen(number: int, event: str) -> None:
            await asyncio.sleep(number * 3 * max(kills, 1) / len(events))
            if event == "note":
                await chaos.send_note(audio)
            elif event == "voice":
                await chaos.generate(f"This is message number {number}.")
            else:
                async with one_kill:
                    await (chaos.kill_one() if event == "kill" else chaos.restart_database())

        await asyncio.gather(*(happen(number, event) for number, event in enumerate(events)))
        await chaos.settle()
        return await chaos.tally(kills, len(faults.hits), len(speaker.calls))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"notes": 1000, "voices": 200, "kills": 50, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    for name, value in vars(asyncio.run(measure(**vars(parser.parse_args())))).items():
        print(f"{name.replace('_', ' '):30}{value:6}")
