"""The `/config` commands that change a server's or a channel's choices."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import discord
from discord import app_commands

from bot.messages.markup import storable
from bot.messages.parts import text_file
from bot.messages.wording import Markup, Phrase, Refusal, Wording, channel_mention, phrase
from bot.policy.permissions import missing, needed_to_post
from bot.policy.profile import retention_days
from bot.speech.contracts import Slot
from bot.speech.language import language_name
from cogs.common.answers import answer, think
from cogs.common.changes import log_change
from cogs.common.context import (
    Interaction,
    managed_server,
    permissions_in,
    place_of,
    place_of_channel,
    profile_of,
    wording,
)
from cogs.common.forms import Form
from cogs.common.options import AnyChannel, Commands, language_choices, languages_of
from db import preferences, servers

Switch = Literal["on", "off", "inherit"]
Count = app_commands.Range[int, 0, 1_000_000_000]
RuledChannel = app_commands.Transform[app_commands.AppCommandChannel | app_commands.AppCommandThread | None, AnyChannel]

_SWITCHES = {"on": True, "off": False, "inherit": None}
_MAX_TERM = 60
_MANAGERS_ONLY = 0  # no role has this id


def _given(**options: object) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if not given:
        raise Refusal("Choose at least one option to change. `/config show` has the current settings.")
    return given


async def _log(interaction: Interaction, shown: dict[str, Any], where: Markup | Phrase) -> None:
    summary = Wording(place_of(interaction).locale).settings(shown)
    await log_change(interaction, phrase("changed {where}: {summary}", where=where, summary=summary))


async def _save(
    interaction: Interaction,
    change: dict[str, Any],
    shown: dict[str, Any],
    channel: RuledChannel = None,
    remarks: Sequence[Phrase] = (),
) -> None:
    """The caller has answered with `think`."""
    server_id, pool, t = managed_server(interaction), interaction.client.services.pool, wording(interaction)
    if channel:
        await preferences.change_channel(pool, server_id, channel.id, change)
    else:
        await preferences.change_server(pool, server_id, change)
    where = channel_mention(channel.id) if channel else phrase("the server")
    await _log(interaction, shown, where)
    saved = t("Saved for {where}: {summary}", where=where, summary=t.settings(shown))
    await answer(interaction, saved, *(f"-# {t(each)}" for each in remarks))


async def _begin(interaction: Interaction) -> int:
    server_id = managed_server(interaction)
    await think(interaction)
    return server_id


async def _transcription_remarks(
    interaction: Interaction, channel: RuledChannel, mode: str | None, style: str | None
) -> list[Phrase]:
    """Why the choice will not do what it seems to."""
    settings, guild, remarks = interaction.client.services.settings, interaction.guild, []
    if mode == "automatic" and not settings.message_content:
        remarks.append(phrase("The operator runs me without Message Content, so I see notes only on request."))
    if style == "as-speaker" and guild and guild.me:
        known = channel and channel.resolve()
        if not (permissions_in(known, guild.me) if known else guild.me.guild_permissions).manage_webhooks:
            remarks.append(phrase("I need Manage Webhooks to post as the speaker. Until then I reply."))
    if style == "quiet" and not retention_days(settings, await profile_of(interaction)):
        remarks.append(phrase("Retention is 0 days, so nothing is stored and each request is transcribed anew."))
    return remarks


@app_commands.command(description="When and how notes are transcribed, in the server or in one category or channel")
@app_commands.describe(
    channel="Leave it out for the whole server. Threads follow their channel.",
    mode="Transcribe unasked, only on request, or never",
    style="Reply to the note, post as its speaker, or only store it",
    voice_notes="Transcribe voice notes unasked",
    audio_files="Transcribe short audio files unasked",
    videos="Transcribe short videos unasked",
)
async def transcription(
    interaction: Interaction,
    channel: RuledChannel = None,
    mode: Literal["automatic", "on-request", "off", "inherit"] | None = None,
    style: Literal["reply", "as-speaker", "quiet", "inherit"] | None = None,
    voice_notes: Switch | None = None,
    audio_files: Switch | None = None,
    videos: Switch | None = None,
) -> None:
    server_id = await _begin(interaction)
    given = _given(mode=mode, style=style, voice_notes=voice_notes, audio_files=audio_files, videos=videos)
    # "off" is a mode's own value, and a switch's False.
    change = {
        name: value if name in ("mode", "style") and value != "inherit" else _SWITCHES[value]
        for name, value in given.items()
    }
    await _save(interaction, change, given, channel, await _transcription_remarks(interaction, channel, mode, style))
    # A restart must not go back and transcribe what was sent under the old rules.
    await servers.advance_cursors(interaction.client.services.pool, [server_id], discord.utils.utcnow())


@app_commands.command(description="Whether the bot and its personas answer aloud, once a chat service is set")
@app_commands.describe(
    mode="Aloud, in text, or the way the member did",
    channel="Leave it out for the whole server. Threads follow their channel.",
)
async def replies(
    interaction: Interaction, mode: Literal["same-as-member", "voice", "text", "inherit"], channel: RuledChannel = None
) -> None:
    await _begin(interaction)
    await _save(interaction, {"reply_mode": None if mode == "inherit" else mode}, {"mode": mode}, channel)


@app_commands.command(description="The server's language, retention, cooldown and other choices")
@app_commands.describe(
    language="The language most often spoken here",
    retention_days="How long transcripts stay searchable. 0 keeps no text once it is posted.",
    cooldown_seconds="The wait between one member's voice messages",
    personal_keys_only="Members use only their own keys and the built-in engines",
    tidy="Have the chat service take out fillers and mend punctuation",
)
@app_commands.autocomplete(language=language_choices)
async def server(
    interaction: Interaction,
    language: str | None = None,
    retention_days: app_commands.Range[int, 0, 3650] | None = None,
    cooldown_seconds: app_commands.Range[int, 0, 86400] | None = None,
    personal_keys_only: bool | None = None,
    tidy: bool | None = None,
) -> None:
    await _begin(interaction)
    given = _given(
        language=language,
        retention_days=retention_days,
        cooldown_seconds=cooldown_seconds,
        personal_keys_only=personal_keys_only,
        tidy=tidy,
    )
    shown, locale = dict(given), interaction.locale.value
    if language is not None:
        code, *others = languages_of(language, locale) or [""]
        if others:
            raise Refusal("A server has one default language. Members can list several in `/personal settings`.")
        given["language"], shown["language"] = code or None, language_name(code, locale) if code else phrase("any")
    remarks = []
    if tidy and not interaction.client.services.speech.order.of(await profile_of(interaction), Slot.CHAT):
        remarks.append(phrase("Tidying needs a chat service. Add one with `/config provider add`."))
    await _save(interaction, given, shown, remarks=remarks)


@app_commands.command(description="Monthly limits on the server's keys")
@app_commands.describe(
    minutes="Minutes of transcription for the whole server",
    characters="Characters of speech and chat for the whole server",
    member_minutes="Minutes of transcription for one member",
    member_characters="Characters of speech and chat for one member",
)
async def budget(
    interaction: Interaction,
    minutes: Count | None = None,
    characters: Count | None = None,
    member_minutes: Count | None = None,
    member_characters: Count | None = None,
) -> None:
    await _begin(interaction)
    given = _given(
        minutes=minutes, characters=characters, member_minutes=member_minutes, member_characters=member_characters
    )
    change = {name if name.startswith("member_") else f"budget_{name}": value for name, value in given.items()}
    await _save(interaction, change, given)


def role_list(server_id: int, roles: Sequence[int], *, open_by_default: bool) -> Markup | Phrase:
    if server_id in roles or (open_by_default and not roles):
        return phrase("everyone")
    return Markup(" ".join(f"<@&{each}>" for each in roles if each != _MANAGERS_ONLY)) or phrase("managers only")


@app_commands.command(description="Which roles may generate, design and clone voices")
@app_commands.describe(
    ability="What the role may do", role="The role; @everyone for all", allowed="False takes the role off the list"
)
async def access(
    interaction: Interaction, ability: Literal["generate", "design", "clone"], role: discord.Role, allowed: bool = True
) -> None:
    server_id, name, open_by_default = await _begin(interaction), f"{ability}_roles", ability != "clone"
    current: tuple[int, ...] = getattr((await profile_of(interaction)).server, name)
    is_open = server_id in current or (open_by_default and not current)
    if not allowed and is_open and not role.is_default():
        raise Refusal("Everyone may do that now. To limit it, allow the roles that should keep it.")
    # Naming a role narrows "everyone" to it, and taking the last one away never opens the door to all.
    kept = [each for each in current if each not in (role.id, server_id, _MANAGERS_ONLY)]
    roles = kept + [role.id] * allowed or [_MANAGERS_ONLY]
    shown = {"ability": ability, "allowed": role_list(server_id, roles, open_by_default=open_by_default)}
    await _save(interaction, {name: roles}, shown)


@app_commands.command(name="log", description="Record who generated what, and changes to these settings")
@app_commands.describe(channel="Where to record it. Leave it out to stop.")
async def log_channel(interaction: Interaction, channel: discord.TextChannel | None = None) -> None:
    await _begin(interaction)
    shown = {"log": channel_mention(channel.id) if channel else "off"}
    if channel:
        needed = needed_to_post(place_of_channel(channel), voice=False)
        if lacking := missing(permissions_in(channel, channel.guild.me), needed):
            names = wording(interaction).join(lacking)
            raise Refusal("I need these permissions in {channel}: {names}.", channel=shown["log"], names=names)
    if (await profile_of(interaction)).server.log_channel_id != (channel and channel.id):
        await _log(interaction, shown, phrase("the server"))  # the old log shows who ended it
    await _save(interaction, {"log_channel_id": channel and channel.id}, shown)


async def _edit_list(interaction: Interaction, name: str, title: str, hint: str, limit: int) -> None:
    managed_server(interaction)
    form, stored_as = Form(title), name.replace("-", "_")
    current = getattr((await profile_of(interaction)).server, stored_as)
    field = form.text(title, value="\n".join(current), required=False, hint=hint)

    async def submit(submitted: Interaction) -> None:
        await _begin(submitted)
        typed = (" ".join(each.split()) for each in re.split(r"[\n,;，、]", storable(field.value)))
        terms = list({term.casefold(): term for term in typed if term}.values())
        if len(terms) > limit or any(len(term) > _MAX_TERM for term in terms):
            t = wording(submitted)
            why = t("The limit is {limit} entries of {length} characters each.", limit=limit, length=_MAX_TERM)
            await answer(submitted, why, t("What you typed is attached."), file=text_file(f"{name}.txt", field.value))
        else:
            await _save(submitted, {stored_as: terms}, {name: len(terms)})

    await form.open(interaction, submit)


@app_commands.command(description="Names and jargon that transcription should recognise")
async def glossary(interaction: Interaction) -> None:
    t = wording(interaction).plain
    await _edit_list(interaction, "glossary", t("Glossary"), t("One name or term on each line."), 100)


@app_commands.command(name="blocked-words", description="Words that the bot will neither speak nor write for a member")
async def blocked_words(interaction: Interaction) -> None:
    t = wording(interaction).plain
    hint = t("One on each line. As in AutoMod, * matches the rest of a word.")
    await _edit_list(interaction, "blocked-words", t("Blocked words"), hint, 1000)


COMMANDS: Commands = (transcription, replies, server, budget, access, log_channel, glossary, blocked_words)
