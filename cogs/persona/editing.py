"""Creating, changing and deleting personas and their sprites, and giving one a channel."""

from typing import Literal

import discord
from discord import app_commands

from bot.generation import personas as managing
from bot.messages.wording import Refusal, channel_mention, phrase
from bot.speech.contracts import Slot
from bot.speech.words import name_key
from cogs.common.answers import answer, read, think
from cogs.common.changes import log_change
from cogs.common.context import Interaction, place_of, profile_of, wording
from cogs.common.options import Commands, persona_choices, sample_choices, voice_choices
from cogs.persona.viewing import chosen, managed_owner, show_panel
from db import personas, preferences
from db.access import transaction
from db.personas import AVATAR

SourceName = Literal["design", "clone", "stock"]
SpriteName = app_commands.Range[str, 1, managing.MAX_SPRITE_NAME]
Columns = dict[str, str | int | None]

_OPTIONS = {
    "name": "The name that it posts under",
    "description": "How its voice sounds, for a service that designs voices",
    "avatar": "Its picture",
    "sample": "A recording from the library, for a service that clones voices",
    "voice": "A stock voice, which needs no key",
    "first": "Which voice source to try first",
    "prompt": "Its character, for conversations",
}
_CLEARED = {"description": "description", "sample": "sample_id", "voice": "stock_voice", "prompt": "prompt"}


async def _picture(attachment: discord.Attachment) -> bytes:
    managing.require_picture_size(attachment.size)
    return await managing.picture(await read(attachment))


async def _columns(interaction: Interaction, sample: str | None, voice: str | None, **texts: str | None) -> Columns:
    services = interaction.client.services
    columns: Columns = {name: value for name, value in texts.items() if value is not None}
    if sample:
        columns["sample_id"] = (await services.samples.find(managed_owner(interaction), sample)).id
    if voice:
        columns["stock_voice"] = await services.stock_voices.resolve(await profile_of(interaction), voice)
    return columns


@app_commands.command(description="Make a persona")
@app_commands.describe(**_OPTIONS)
@app_commands.autocomplete(sample=sample_choices, voice=voice_choices)
async def create(
    interaction: Interaction,
    name: str,
    description: str | None = None,
    avatar: discord.Attachment | None = None,
    sample: str | None = None,
    voice: str | None = None,
    first: SourceName | None = None,
    prompt: str | None = None,
) -> None:
    owner_id, services = managed_owner(interaction), interaction.client.services
    await think(interaction)
    columns = await _columns(interaction, sample, voice, description=description, first_source=first, prompt=prompt)
    png = await _picture(avatar) if avatar else None
    async with transaction(services.pool) as db:
        persona = await managing.change(db, services.settings, await managing.create(db, owner_id, name), columns)
        if png:
            await managing.set_sprite(db, persona, AVATAR, png)
    await log_change(interaction, phrase("created the persona {name}", name=persona.name))
    await show_panel(
        interaction, persona, wording(interaction)("Created. Use it with `/generate voice-message persona:`.")
    )


@app_commands.command(description="Change a persona. What you leave out stays as it is.")
@app_commands.describe(persona="Which persona", **_OPTIONS)
@app_commands.autocomplete(persona=persona_choices, sample=sample_choices, voice=voice_choices)
async def edit(
    interaction: Interaction,
    persona: str,
    name: str | None = None,
    description: str | None = None,
    avatar: discord.Attachment | None = None,
    sample: str | None = None,
    voice: str | None = None,
    first: SourceName | None = None,
    prompt: str | None = None,
) -> None:
    found, services = await chosen(interaction, persona), interaction.client.services
    columns = await _columns(
        interaction, sample, voice, name=name, description=description, first_source=first, prompt=prompt
    )
    png = await _picture(avatar) if avatar else None
    async with transaction(services.pool) as db:
        found = await managing.change(db, services.settings, found, columns)
        if png:
            await managing.set_sprite(db, found, AVATAR, png)
    await log_change(interaction, phrase("changed the persona {name}", name=found.name))
    await show_panel(interaction, found, wording(interaction)("Saved."))


@app_commands.command(description="Take one thing off a persona, leaving the rest")
@app_commands.describe(persona="Which persona", what="What to take off")
@app_commands.autocomplete(persona=persona_choices)
async def clear(
    interaction: Interaction, persona: str, what: Literal["description", "sample", "voice", "prompt", "avatar"]
) -> None:
    found, services = await chosen(interaction, persona), interaction.client.services
    async with transaction(services.pool) as db:
        if what == "avatar":
            await personas.delete_sprite(db, found.id, AVATAR)
        else:
            found = await managing.change(db, services.settings, found, {_CLEARED[what]: None})
    await log_change(interaction, phrase("changed the persona {name}", name=found.name))
    await show_panel(interaction, found, wording(interaction)("Saved."))


@app_commands.command(description="Delete a persona")
@app_commands.describe(persona="Which persona")
@app_commands.autocomplete(persona=persona_choices)
async def delete(interaction: Interaction, persona: str) -> None:
    found = await chosen(interaction, persona)
    async with transaction(interaction.client.services.pool) as db:
        await managing.delete(db, found)
    await log_change(interaction, phrase("deleted the persona {name}", name=found.name))
    await answer(interaction, wording(interaction)("Deleted {name}.", name=found.name))


@app_commands.command(description="Have a persona answer every message in this channel")
@app_commands.describe(persona="Which persona. Leave it out to stop.")
@app_commands.autocomplete(persona=persona_choices)
async def assign(interaction: Interaction, persona: str | None = None) -> None:
    owner_id, place = managed_owner(interaction), place_of(interaction)
    bot, t = interaction.client, wording(interaction)
    if not place.joined:
        raise Refusal(
            "I cannot read messages here. Assign a persona in a server that I have joined, "
            "or in a direct message with me."
        )
    await think(interaction)
    found = await managing.find(bot.services.pool, owner_id, persona) if persona else None
    await preferences.change_channel(bot.services.pool, owner_id, place.channel_id, {"persona_id": found and found.id})
    (bot.persona_channels.add if found else bot.persona_channels.discard)(place.channel_id)
    where, name = channel_mention(place.channel_id), found.name if found else phrase("no persona")
    await log_change(interaction, phrase("assigned {where} to {name}", where=where, name=name))
    lines = [
        t("Every message in {where} is now answered by {name}.", where=where, name=name)
        if found
        else t("No persona answers here unasked now.")
    ]
    if found and not bot.services.speech.order.of(await profile_of(interaction), Slot.CHAT):
        lines.append(t("It stays silent until the `chat` slot is filled: add the provider `openai-chat`."))
    if found and place.server_id and not bot.services.settings.message_content:
        lines.append(t("I run without the Message Content intent, so it hears only messages that mention me."))
    await answer(interaction, *lines)


@app_commands.command(name="add", description="Give a persona a named appearance that it can choose in conversation")
@app_commands.describe(persona="Which persona", name="The appearance's name, such as happy", picture="Its picture")
@app_commands.autocomplete(persona=persona_choices)
async def add_sprite(interaction: Interaction, persona: str, name: SpriteName, picture: discord.Attachment) -> None:
    found = await chosen(interaction, persona)
    png = await _picture(picture)
    async with transaction(interaction.client.services.pool) as db:
        await managing.set_sprite(db, found, name_key(name), png)
    await log_change(interaction, phrase("changed the persona {name}", name=found.name))
    await show_panel(interaction, found, wording(interaction)("Saved."))


@app_commands.command(name="remove", description="Take an appearance off a persona")
@app_commands.describe(persona="Which persona", name="The appearance's name, such as happy")
@app_commands.autocomplete(persona=persona_choices)
async def remove_sprite(interaction: Interaction, persona: str, name: SpriteName) -> None:
    found = await chosen(interaction, persona)
    if not await personas.delete_sprite(interaction.client.services.pool, found.id, name_key(name)):
        raise Refusal("{persona} has no sprite called {name}.", persona=found.name, name=name)
    await log_change(interaction, phrase("changed the persona {name}", name=found.name))
    await show_panel(interaction, found, wording(interaction)("Saved."))


COMMANDS: Commands = (create, edit, clear, delete, assign)
SPRITE_COMMANDS: Commands = (add_sprite, remove_sprite)
