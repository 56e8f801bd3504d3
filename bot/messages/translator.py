"""discord.py's translator, over the same catalogues that workers use for what they post."""

import discord
from discord import app_commands
from discord.app_commands import TranslationContextLocation as Location

from bot.messages.wording import Wording, catalogues

_NAMES = (Location.command_name, Location.group_name, Location.parameter_name)


def catalogue_key(text: str, location: Location) -> str:
    """A command's or option's name is looked up as `/name`, since it must obey Discord's rules for names."""
    return "/" * (location in _NAMES and text.islower()) + text


class Translator(app_commands.Translator):
    async def load(self) -> None:
        catalogues()

    async def translate(
        self, string: app_commands.locale_str, locale: discord.Locale, context: app_commands.TranslationContextTypes
    ) -> str | None:
        return self.wording(locale).translation(catalogue_key(string.message, context.location))

    def wording(self, locale: discord.Locale) -> Wording:
        return Wording(locale.value)
