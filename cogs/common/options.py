"""Options that several commands share: their autocomplete, and reading what was typed."""

import re
from typing import Any, TypeVar

import discord
from discord import app_commands

from bot.messages.wording import Refusal, Wording
from bot.speech.language import LANGUAGES, language_name, parse_language
from bot.speech.words import fold, name_key
from cogs.common.answers import choices
from cogs.common.context import Interaction, place_of, profile_of, wording
from db import personas, samples

Choices = list[app_commands.Choice[str]]
Commands = tuple[app_commands.Command[Any, ..., None] | app_commands.Group, ...]
Offered = TypeVar(
    "Offered", bound="app_commands.Group | app_commands.ContextMenu | app_commands.Command[Any, ..., Any]"
)
_NONE = ("none", "auto", "any", "-", "")


class AnyChannel(app_commands.Transformer[Any]):
    """discord.py's own list of channel types has one that Discord's schema refuses, so this gives none."""

    @property
    def type(self) -> discord.AppCommandOptionType:
        return discord.AppCommandOptionType.channel

    async def transform(self, interaction: Interaction, value: Any, /) -> Any:
        return value


def owner_id_of(interaction: Interaction) -> int:
    return place_of(interaction).owner_for(interaction.user.id)


async def persona_choices(interaction: Interaction, typed: str) -> Choices:
    known = await personas.of_owner(interaction.client.services.pool, owner_id_of(interaction))
    return choices(typed, ((each.name, each.name) for each in known))


async def sample_choices(interaction: Interaction, typed: str) -> Choices:
    known = await samples.library(interaction.client.services.pool, owner_id_of(interaction))
    return choices(typed, ((each.name or "", each.name or "") for each in known))


async def voice_choices(interaction: Interaction, typed: str) -> Choices:
    voices = await interaction.client.services.stock_voices.options(await profile_of(interaction))
    return choices(typed, ((each.id, each.name) for each in voices))


async def language_choices(interaction: Interaction, typed: str) -> Choices:
    t = wording(interaction).plain
    named = ((code, language_name(code, t.locale)) for code in LANGUAGES)
    return choices(typed, [("auto", t("Detect automatically")), *named])


def _code_of(typed: str, locale: str) -> str | None:
    """From a code, or a name in English, in itself, or in the member's own language."""
    wanted = fold(name_key(typed))
    named = (code for code in LANGUAGES if fold(language_name(code, locale)) == wanted)
    return parse_language(typed) or next(named, None)


def language_of(typed: str, locale: str) -> str:
    code = _code_of(typed, locale)
    if code is None:
        raise Refusal("I do not know a language called {name}. Type its name or a code such as de.", name=typed.strip())
    return code


def languages_of(typed: str, locale: str) -> list[str]:
    """Separated by commas, or by spaces where each is one word. `none` is the empty list."""
    t = Wording(locale).plain
    if name_key(typed) in (*_NONE, t("none"), t("any"), t("Detect automatically").casefold()):
        return []
    items = [each.strip() for each in re.split(r"[,;、，]", typed) if each.strip()]
    names = [name for item in items for name in ([item] if _code_of(item, locale) else item.split())]
    return list(dict.fromkeys(language_of(name, locale) for name in names))


def everywhere(command: Offered) -> Offered:
    """Also for members who install the app themselves: in their DMs and in servers that the bot has not joined."""
    command.allowed_installs = app_commands.AppInstallationType(guild=True, user=True)
    command.allowed_contexts = app_commands.AppCommandContext(guild=True, dm_channel=True, private_channel=True)
    return command
