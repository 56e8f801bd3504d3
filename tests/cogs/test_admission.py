"""Message admission, driven by dpytest: what becomes a note and a job."""

import discord
import pytest
from discord.ext import commands
from discord.ext import test as dpytest

from bot.services import open_services
from cogs.listening import Listening


@pytest.fixture
async def queued(settings):
    """Call it for the message id of each attachment that has a job."""
    settings = settings.model_validate(settings.model_dump() | {"discord_token": "unused"})
    async with open_services(settings) as services:
        bot = commands.Bot(command_prefix=(), intents=discord.Intents.all())
        bot.services = services
        await bot._async_setup_hook()
        await bot.add_cog(Listening(bot))
        dpytest.configure(bot)

        async def messages():
            rows = await services.pool.fetch(
                """SELECT message_id FROM notes JOIN pgqueuer ON payload = convert_to('note:' || notes.id, 'UTF8')
                ORDER BY notes.id"""
            )
            return [row[0] for row in rows]

        yield messages
        await dpytest.empty_queue()


def files(folder, *names):
    for name in names:
        (folder / name).write_bytes(b"The bytes are read later, by the job.")
    return [str(folder / name) for name in names]


async def test_each_audio_attachment_becomes_one_job(queued, tmp_path):
    message = await dpytest.message("Two of them", attachments=files(tmp_path, "a.ogg", "NOTE.M4A"))

    assert await queued() == [message.id, message.id]


async def test_a_message_seen_twice_is_one_job(queued, tmp_path):
    message = await dpytest.message("", attachments=files(tmp_path, "a.ogg"))
    dpytest.get_config().client.dispatch("message", message)
    await dpytest.run_all_events()

    assert await queued() == [message.id]


async def test_text_and_bots_make_no_job(queued, tmp_path):
    await dpytest.message("Only text")
    await dpytest.message("", member=dpytest.get_config().guilds[0].me, attachments=files(tmp_path, "a.ogg"))

    assert await queued() == []
