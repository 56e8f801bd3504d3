"""Every catalogue in bot/messages/locales is complete, and fits Discord."""

import ast
import re
from collections import Counter
from string import Formatter
from types import SimpleNamespace

import discord
import pytest

from bot.messages.wording import catalogues
from tests.messages.sources import first_arguments, form_texts, registered_commands, source_texts
from tests.standins.discord.commands import checked_commands


@pytest.fixture(params=sorted(catalogues()))
def language(request):
    return request.param


@pytest.fixture
def catalogue(language):
    return catalogues()[language]


async def test_it_has_every_text_and_no_other(catalogue):
    _, looked_up = await registered_commands()
    wanted = looked_up | source_texts()

    assert {text: place for text, place in wanted.items() if not catalogue.get(text)} == {}
    assert [text for text in catalogue if text not in wanted] == []


def test_no_text_is_put_together_before_it_is_looked_up():
    assert [place for node, place in first_arguments() if isinstance(node, ast.JoinedStr | ast.BinOp)] == []


def test_placeholders_and_markup_are_the_same(catalogue):
    def shape(text):
        fields = Counter(name for _, name, _, _ in Formatter().parse(text) if name is not None)
        return fields, text.count("**"), text.count("`"), re.match(r"(-#? )?", text)[0]

    assert [text for text, translated in catalogue.items() if shape(text) != shape(translated)] == []


def test_forms_show_their_labels_and_hints_whole(catalogue):
    limits = form_texts()

    assert len(limits) > 10
    assert [text for text, limit in limits.items() if max(len(text), len(catalogue[text])) > limit] == []


async def test_discord_takes_the_translated_commands():
    commands, _ = await registered_commands()

    checked_commands(SimpleNamespace(commands=[], user_installable=True, bot=SimpleNamespace(id=1)), commands)


def _can_be_typed(words, nodes, locale):
    """A path of commands, then perhaps one of its options."""
    if not words:
        return True
    named = {(each.get("name_localizations") or {}).get(locale, each["name"]): each for each in nodes}
    node = named.get(words[0].partition(":")[0])
    return node is not None and _can_be_typed(words[1:], node.get("options", []), locale)


async def test_quoted_commands_are_spelled_as_that_client_shows_them(language, catalogue):
    commands, _ = await registered_commands()
    locale = next(each.value for each in discord.Locale if each.value.partition("-")[0] == language)

    def wrong(texts, locale):
        quoted = [each for text in texts for each in re.findall(r"(?:`|\s)/([\w{][^`.]*)", text)]
        assert len(quoted) > 20
        typed = {each.format(command=root) for each in quoted for root in ("config", "personal")}
        return [each for each in typed if not _can_be_typed(each.split(), commands, locale)]

    assert wrong(catalogue.keys(), "en-US") == []
    assert wrong(catalogue.values(), locale) == []
