"""What members and admins do, in one line each."""

from contextlib import suppress
from types import SimpleNamespace

import pytest

from bot.jobs.job import Again
from tests.harness import hosted_only

SAID = "Hello from the stand-in."


class Scene:
    """A bot whose only transcriber is a stand-in, in a server with one member."""

    def __init__(self, start_bot, discord, guild, alice, hosted, speech):
        self._start_bot, self.discord, self.guild, self.alice = start_bot, discord, guild, alice
        self.hosted, self.speech, self.bot = hosted, speech, None

    async def start(self, **settings):
        """Or restart."""
        if self.bot:
            await self.bot.stop()
        self.bot = await self._start_bot(**hosted_only(self.hosted) | settings)
        await self.bot.idle()

    async def note(self, said=SAID, channel=None, member=None):
        """A voice note, once the bot has done whatever it does about it."""
        self.hosted.transcript = said
        note = self.discord.send_voice_note(channel or self.guild.general, member or self.alice, self.speech)
        await self.bot.idle()
        return note

    async def _answered(self, interaction):
        await self.bot.idle()
        await interaction.answer()
        return interaction

    async def command(self, member, name, where=None, **options):
        return await self._answered(await self.discord.command(member, where or self.guild.general, name, **options))

    async def config(self, name, **options):
        return await self.command(self.guild.owner, f"config {name}", **options)

    async def block(self, words):
        form = await self.discord.command(self.guild.owner, self.guild.general, "config blocked-words")
        return await self._answered(await form.submit({"Blocked words": words}))

    async def right_click(self, member, message):
        """The private answer."""
        return (await self._answered(await self.discord.context_menu(member, message, "Transcribe"))).original

    async def press(self, member, message, label, fields=None):
        """Press a button, and fill in its form if given `fields`."""
        interaction = await self.discord.click(member, message, label)
        if fields is not None:
            interaction = await interaction.submit(fields)
        await self.bot.idle()
        return interaction

    async def search(self, member, query, where=None, **options):
        return (await self.command(member, "transcripts search", where, query=query, **options)).text

    async def tables_holding(self, text):
        """Every table with this text anywhere in it, files included."""
        pool = self.bot.pool
        names = [row[0] for row in await pool.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        query = "SELECT true FROM {} line WHERE strpos(lower(line::text), lower($1)) > 0 OR strpos(line::text, $2) > 0"
        return {name for name in names if await pool.fetchval(query.format(name), str(text), str(text).encode().hex())}

    async def housekeep(self):
        """Bring the periodic clean-up forward."""
        with suppress(Again):
            await self.bot.services.upkeep.housekeep(SimpleNamespace())


@pytest.fixture
def scene(start_bot, discord, guild, alice, hosted, speech):
    return Scene(start_bot, discord, guild, alice, hosted, speech)


@pytest.fixture
def bob(guild):
    return guild.add_member("bob")
