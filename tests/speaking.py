"""Shorthand for tests that have the bot speak."""

import io

from PIL import Image

from bot.speech.providers.registry import PROVIDERS, normalize_key, normalize_url
from db import connections, preferences
from tests.harness import hosted_only, instance_target
from tests.standins.discord import File
from tests.standins.providers import tone

GENERATE = "generate voice-message"
CONSENT = {"This is my voice, or I have permission": True}


def recording(seconds=4.0):
    return File(tone(seconds), "me.wav")


def picture(colour, form="PNG"):
    file = io.BytesIO()
    Image.new("RGB", (64, 48), colour).save(file, form)
    return File(file.getvalue(), f"{colour}.{form.lower()}")


async def connect(bot, owner, service, model="", *, slots=None):
    """Put a stand-in in a server's or a member's slots."""
    provider = PROVIDERS[service.provider]
    key = bot.services.storage.secrets.encrypt(normalize_key(provider, service.key))
    url = normalize_url(provider, service.endpoint().url)
    connection = await connections.save(bot.pool, owner.id, provider.name, url, key, None)
    for slot, chosen in provider.slots(model).items():
        if slot in slots if slots else slot != "transcription":
            await connections.fill_slot(bot.pool, connection, slot, chosen, replace=True)
    return connection


async def choose(bot, guild, **choices):
    await preferences.change_server(bot.pool, guild.id, choices)


async def run(bot, member, channel, command, **options):
    """The interaction, once it has been answered and everything that it started is done."""
    return await finished(bot, await bot.discord.command(member, channel, command, **options))


async def submit(bot, interaction, values):
    return await finished(bot, await interaction.submit(values))


async def click(bot, member, message, label):
    interaction = await bot.discord.click(member, message, label)
    await interaction.wait_for(lambda _: True)
    await bot.idle()
    return interaction


async def finished(bot, interaction):
    if not interaction.modal:
        await interaction.wait_for(lambda message: message.content != "Speaking…", 60)
        await bot.idle()
    return interaction


async def manage(bot, guild, command, **options):
    """What `/persona COMMAND` tells the server's owner."""
    return (await run(bot, guild.owner, guild.general, f"persona {command}", **options)).text


async def add_sample(bot, guild, name="Mine", said="Words in the sample."):
    form = await run(bot, guild.owner, guild.general, "persona sample add", file=recording(), name=name)
    return await submit(bot, form, CONSENT | {"What is said in it": said})


def talking(chat, voices, hosted):
    """Settings that give the instance stand-ins for all that a conversation needs."""
    return hosted_only(hosted) | instance_target(voices, "voice-clone") | instance_target(chat, "chat")


async def say_to_bot(bot, channel, member, text="Hello?", **more):
    """What the bot posted after being mentioned."""
    message = bot.discord.send(channel, member, text, mentions=[bot.discord.bot], **more)
    return await posts_after(bot, message)


async def posts_after(bot, message):
    await bot.idle()
    return [each for each in message.channel.posts if each.id > message.id]


def heard_by(chat):
    """The members' lines in the last request to the chat stand-in."""
    messages = chat.calls[-1].json["messages"]
    return [line for each in messages if each["role"] == "user" for line in each["content"].split("\n")]
