"""Redraws docs/pictures from what the bot, with its built-in engines, sends to the loopback Discord.

    python -m scripts.pictures [FOLDER]

It needs the font Inter or DejaVu Sans.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import numpy as np

from bot.settings import Settings
from scripts.pictures.drawing import Picture
from tests.harness import START_SECONDS, InProcessBot, reaching
from tests.sounds import samples, spoken
from tests.standins.discord import FakeDiscord, Member, Message


class Flows:
    def __init__(self, discord: FakeDiscord) -> None:
        self.discord, self.guild = discord, discord.add_guild()
        self.member, self.reader = self.guild.add_member("Member"), self.guild.add_member("Reader")
        self.admin = self.guild.add_member("Admin", roles=[self.guild.add_role(manage_guild=True)])
        self.music, self.log = self.guild.add_channel("music"), self.guild.add_channel("earshot-log")
        self.bot: InProcessBot

    async def note(self, words: str, channel: object = None) -> Message:
        audio = await asyncio.to_thread(spoken, words)
        levels = np.array([each.std() for each in np.array_split(samples(audio), 64)])
        waveform = (255 * levels / levels.max()).astype(np.uint8).tobytes()
        note = self.discord.send_voice_note(channel or self.guild.general, self.member, audio, waveform=waveform)
        await self.bot.idle(START_SECONDS)
        return note

    async def command(self, member: Member, name: str, /, **options: object) -> tuple[Message, str]:
        """The answer, and the line that Discord shows above it."""
        interaction = await self.discord.command(member, self.guild.general, name, **options)
        await self.bot.idle(START_SECONDS)
        return await interaction.answer(), f"{member.name} used /{name}"

    def picture(self) -> Picture:
        return Picture(self.discord)

    async def overview(self) -> Picture:
        note = await self.note("The meeting has moved to the small room. Could you bring the blue folder?")
        await self.command(self.reader, "generate voice-message", text="Of course. I will be there in ten minutes.")
        transcript, voice, caption = self.guild.general.posts
        return self.picture().message(note).message(transcript).message(voice).message(caption)

    async def modes(self) -> Picture:
        await self.command(self.admin, "config log", channel=self.log)
        saved = await self.command(self.admin, "config transcription", channel=self.music, mode="on-request")
        return self.picture().message(*saved).message(*await self.command(self.admin, "config show"))

    async def transcribe(self) -> Picture:
        note = await self.note("We can practise the new song after the meeting.", self.music)
        asked = await self.discord.context_menu(self.reader, note, "Transcribe")
        await self.bot.idle()
        return self.picture().message(note).message(await asked.answer(), "Reader used Transcribe")

    async def correct(self) -> Picture:
        (post,) = (await self.note("The flour is for the front desk.")).replies
        form, typed = await self.discord.click(self.member, post, "Correct"), "The flowers are for the front desk."
        picture = self.picture().message(post).form(form.modal, typed)
        await form.submit({"Transcript": typed})
        await self.bot.idle()
        return picture.message(post)

    async def search(self) -> Picture:
        return self.picture().message(*await self.command(self.reader, "transcripts search", query="meeting"))

    async def personal(self) -> Picture:
        options = {"privacy": "built-in-only", "languages": "English, German"}
        return self.picture().message(*await self.command(self.member, "personal settings", **options))

    async def help(self) -> Picture:
        return self.picture().message(*await self.command(self.member, "help"))

    async def audit(self) -> Picture:
        await self.command(self.member, "generate voice-message", text="Doors open at seven.")
        *_, change, generated = self.log.posts
        return self.picture().message(change).message(generated)


async def draw_all(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as data:
        async with FakeDiscord() as discord:
            flows = Flows(discord)
            settings = Settings(_env_file=None, data_dir=Path(data), database_url=None, **reaching(discord))
            flows.bot = InProcessBot(discord, settings, None, gateway=True)
            try:
                await discord.wait_connected(START_SECONDS)
                for name in ("overview", "modes", "transcribe", "correct", "search", "personal", "help", "audit"):
                    (await getattr(flows, name)()).save(folder / f"{name}.png")
            finally:
                await flows.bot.stop()


asyncio.run(draw_all(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "docs" / "pictures"))
