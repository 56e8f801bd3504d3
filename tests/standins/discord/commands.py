"""Application commands: checking what the bot registers, and filling one in as a member's client would."""

import re

from discord import Locale

from .clock import snowflake
from .errors import possible, require, require_count, require_text, require_unique

SLASH, USER_MENU, MESSAGE_MENU = 1, 2, 3
SUBCOMMAND, GROUP, STRING, INTEGER, BOOLEAN, USER, CHANNEL, ROLE, MENTIONABLE, NUMBER, ATTACHMENT = range(1, 12)
PLAIN_TYPES = {STRING: (str,), INTEGER: (int,), BOOLEAN: (bool,), NUMBER: (int, float)}
LOCALES = {locale.value for locale in Locale}


def checked_commands(discord, commands):
    require(isinstance(commands, list), "commands must be a list")
    commands = [command | {"type": command.get("type") or SLASH} for command in commands]
    require_unique(((command["type"], command.get("name")) for command in commands), "commands")
    for kind, most in ((SLASH, 100), (USER_MENU, 15), (MESSAGE_MENU, 15)):
        require_count([each for each in commands if each["type"] == kind], f"commands of type {kind}", most)
    known_ids = {(command["type"], command["name"]): command["id"] for command in discord.commands}
    for command in commands:
        if command["type"] == SLASH:
            size = _check_node(command, allowed=range(1, 12))
            require(size <= 8000, f"/{command['name']} has {size} characters of names, descriptions and choices")
        else:
            _spellings(command, "name", 32)
            require(
                not command.get("description") and not command.get("options"),
                "a menu command has only a name",
            )
        installs = command.get("integration_types") or [0]
        require(discord.user_installable or 1 not in installs, "this app cannot be installed by users")
        needed = command.get("default_member_permissions")
        command |= {
            "id": known_ids.get((command["type"], command["name"])) or str(snowflake()),
            "application_id": str(discord.bot.id),
            "version": str(snowflake()),
            "description": command.get("description") or "",
            "default_member_permissions": None if needed is None else str(needed),
            "integration_types": installs,
        }
    return commands


def _spellings(node, key, most):
    translations = node.get(f"{key}_localizations") or {}
    require(translations.keys() <= LOCALES, f"unknown locales {translations.keys() - LOCALES}")
    spellings = [node.get(key), *translations.values()]
    for spelling in spellings:
        require_text(spelling, f"the {key} of {node.get('name')!r} ({spelling!r})", most, 1)
    return spellings


def _check_node(node, allowed):
    """Check a command or an option, and return how many characters it counts for."""
    names = _spellings(node, "name", 32)
    for name in names:
        valid = re.fullmatch(r"[-_'\w\u0900-\u097f\u0e00-\u0e7f]+", name) and name == name.lower()
        require(valid, f"{name!r} is not a valid name")
    size = max(map(len, names)) + max(map(len, _spellings(node, "description", 100)))
    choices = require_count(node.get("choices"), "choices", 25)
    require(not (choices and node.get("autocomplete")), f"{node['name']} has both choices and autocomplete")
    for choice in choices:
        require_text(str(choice.get("value", "")), "a choice's value", 100, 1)
        size += max(map(len, _spellings(choice, "name", 100))) + len(str(choice["value"]))

    options = require_count(node.get("options"), f"the options of {node['name']}", 25)
    for locale in {None, *(each for option in options for each in option.get("name_localizations") or {})}:
        shown = ((option.get("name_localizations") or {}).get(locale, option.get("name")) for option in options)
        require_unique(shown, "option names")
    require(all(option.get("type") in allowed for option in options), f"{node['name']} nests its options wrongly")
    require(len({option["type"] <= GROUP for option in options}) <= 1, "subcommands and options do not mix")
    required = [bool(option.get("required")) for option in options]
    require(required == sorted(required, reverse=True), "required options come first")
    inner = {GROUP: [SUBCOMMAND], SUBCOMMAND: range(3, 12)}
    return size + sum(_check_node(option, inner.get(option["type"], ())) for option in options)


def _named(nodes, name, what):
    by_name = {node["name"]: node for node in nodes}
    node = by_name.get(name) or by_name.get(name.replace("_", "-"))
    possible(node, f"there is no {what} {name!r}; there are {list(by_name)}")
    return node


def registered(discord, name, kind):
    return _named([each for each in discord.commands if each["type"] == kind], name, "registered command")


def invocation(command, path, values, resolved, focused=None):
    """The `options` of an interaction for the subcommand at `path`."""
    declared = command.get("options") or []
    subcommands = [option for option in declared if option["type"] <= GROUP]
    if path or subcommands:
        child = _named(subcommands, path[0] if path else "", "subcommand")
        options = invocation(child, path[1:], values, resolved, focused)
        return [{"type": child["type"], "name": child["name"], "options": options}]
    options = []
    for name, value in values.items():
        option = _named(declared, name, "option")
        entry = {"type": option["type"], "name": option["name"]}
        if name == focused:
            possible(option.get("autocomplete"), f"{name} has no autocomplete")
            options.append(entry | {"value": str(value), "focused": True})
        elif value is not None:
            options.append(entry | {"value": _option_value(option, value, resolved)})
    missing = {option["name"] for option in declared if option.get("required")} - {each["name"] for each in options}
    possible(focused or not missing, f"required options are missing: {missing}")
    return options


def _option_value(option, value, resolved):
    name, kind = option["name"], option["type"]
    if kind not in PLAIN_TYPES:
        wanted = {USER: ["users"], CHANNEL: ["channels"], ROLE: ["roles"], ATTACHMENT: ["attachments"]}
        return resolved.add(value, wanted.get(kind, ["users", "roles"]), option.get("channel_types"))
    if choices := option.get("choices"):
        picked = [choice["value"] for choice in choices if value in (choice["value"], choice["name"])]
        possible(picked, f"{value!r} is not a choice for {name}: {[choice['value'] for choice in choices]}")
        return picked[0]
    possible(type(value) in PLAIN_TYPES[kind], f"{name} cannot be {value!r}")
    if kind == STRING:
        least, most = option.get("min_length") or 1, option.get("max_length") or 6000
        possible(least <= len(value) <= most, f"{name} takes {least}-{most} characters, not {len(value)}")
    else:
        least, most = option.get("min_value"), option.get("max_value")
        possible((least is None or value >= least) and (most is None or value <= most), f"{name} is out of range")
    return value
