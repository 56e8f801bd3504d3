"""Every text that needs translating: from the source's syntax tree, and from the command tree."""

import ast
import importlib
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import discord
from discord import app_commands

from bot.client import EXTENSIONS
from bot.messages.translator import Translator, catalogue_key

ROOT = Path(__file__).parents[2]


def _is_wording(node):
    """`t`, `wording(interaction)` or `Wording(locale)`, with or without `.plain`."""
    match node:
        case ast.Name("t") | ast.Call(ast.Name("wording" | "Wording")):
            return True
        case ast.Attribute(inner, "plain"):
            return _is_wording(inner)
    return False


@cache
def _calls():
    """Each with its file and line."""
    return [
        (node, f"{path.relative_to(ROOT)}:{node.lineno}")
        for path in sorted([*ROOT.glob("bot/**/*.py"), *ROOT.glob("cogs/**/*.py")])
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and node.args
    ]


def first_arguments():
    for call, place in _calls():
        if _is_wording(call.func) or getattr(call.func, "id", None) in ("phrase", "Refusal"):
            yield call.args[0], place


def _literals(node):
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.IfExp(_, one, other):
            return _literals(one) + _literals(other)
        case ast.BoolOp(_, values):
            return [text for each in values for text in _literals(each)]
    return []


def source_texts():
    """With where each is used."""
    return {text: place for node, place in first_arguments() for text in _literals(node)}


def form_texts():
    """The titles, labels and hints that are written where a form is built, with the most that Discord shows."""
    limits = {}
    for call, _ in _calls():
        match call.func:
            case ast.Name("Form") | ast.Attribute(ast.Name("form" | "self"), "text" | "field" | "choice"):
                hints = [*call.args[2:], *(each.value for each in call.keywords if each.arg == "hint")]
                for node, limit in [(call.args[0], 45), *((hint, 100) for hint in hints)]:
                    if isinstance(node, ast.Call) and _is_wording(node.func):
                        limits |= dict.fromkeys(_literals(node.args[0]), limit)
    return limits


class Recorder(Translator):
    def __init__(self):
        self.keys = {}

    async def translate(self, string, locale, context):
        self.keys[catalogue_key(string.message, context.location)] = context.location.name
        return await super().translate(string, locale, context)


async def registered_commands():
    """The payloads that Discord is sent, and the keys that were looked up for them."""

    async def add_cog(cog):
        pass

    tree, recorder = app_commands.CommandTree(discord.Client(intents=discord.Intents.none())), Recorder()
    bot = SimpleNamespace(tree=tree, buttons={}, add_cog=add_cog, services=SimpleNamespace(pool=None))
    for name in EXTENSIONS:
        await importlib.import_module(name).setup(bot)
    return [await each.get_translated_payload(tree, recorder) for each in tree.get_commands()], recorder.keys
