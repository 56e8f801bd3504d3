"""What an admin or a member does with services, as one object."""

import pytest

from tests.sounds import spoken

WORDS = "The meeting starts at nine in the small room."


class Steps:
    def __init__(self, discord, guild):
        self.discord, self.guild, self.admin = discord, guild, guild.owner

    async def answer(self, name, user=None, **options):
        """The message that a command is answered with."""
        interaction = await self.discord.command(user or self.admin, self.guild.general, name, **options)
        return await interaction.answer(60)

    async def run(self, name, user=None, **options):
        return plain(await self.answer(name, user, **options))

    async def form(self, name, user=None, **options):
        interaction = await self.discord.command(user or self.admin, self.guild.general, name, **options)
        assert interaction.modal, await interaction.answer()
        return interaction

    async def add(self, service, member=None, *, key=None, fields=None, **options):
        """As the server's service, or as `member`'s own."""
        typed = {"provider": service.provider} | ({} if service.hosted else {"url": service.url}) | options
        form = await self.form(f"{'personal' if member else 'config'} provider add", member, **typed)
        submitted = await form.submit({"Key": service.key if key is None else key, **(fields or {})})
        return plain(await submitted.answer(30))

    async def rekey(self, service, key):
        form = await self.form("config provider rekey", provider=service.provider)
        return plain(await (await form.submit({"Key": key})).answer(30))

    def send(self, member, audio=None, channel=None):
        return self.discord.send_voice_note(channel or self.guild.general, member, audio or spoken(WORDS))

    async def reply(self, note):
        return await self.discord.wait_for_reply(note, 60, match=is_final)

    async def note(self, member, audio=None, channel=None):
        """What a voice note is answered with."""
        return plain(await self.reply(self.send(member, audio, channel)))

    async def click(self, user, message, label):
        return plain(await (await self.discord.click(user, message, label)).answer())

    def direct_messages(self, user):
        return self.discord.dm(user).posts


def is_final(message):
    return "Queued" not in message.text and "Transcribing…" not in message.text


def plain(message):
    """As it reads, without the backslashes that keep Markdown off."""
    return message.text.replace("\\", "")


@pytest.fixture
def steps(discord, guild):
    return Steps(discord, guild)
