"""The `/config` commands that change a server's or a channel's choices."""

import re
from typing import Any, Literal

import discord
from discord import app_commands

from bot.generation.checks import Rights, require_may_post
from bot.messages.wording import Markup, Refusal, channel_mention, phrase
from bot.policy.permissions import Standing
from cogs.common.answers import answer, think
from cogs.common.changes import log_change
from cogs.common.context import (
    Interaction,
    managed_server,
    permissions_in,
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
_MAX_TERM = 50


def _given(**options: object) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if not given:
        raise Refusal("Choose at least one option to change. `/config show` has the current settings.")
    return given


async def _save(
    interaction: Interaction,
    change: dict[str, Any],
    shown: dict[str, Any],
    channel: RuledChannel = None,
) -> None:
    server_id, pool, t = managed_server(interaction), interaction.client.services.pool, wording(interaction)
    await think(interaction)
    if channel:
        await preferences.change_channel(pool, server_id, channel.id, change)
    else:
        await preferences.change_server(pool, server_id, change)
    summary = t.join(t("`{name}`: {value}", name=Markup(name), value=value) for name, value in shown.items())
    where = channel_mention(channel.id) if channel else phrase("the server")
    await log_change(interaction, phrase("changed {where}: {summary}", where=where, summary=summary))
    await answer(interaction, t("Saved for {where}: {summary}", where=where, summary=summary))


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
    server_id = managed_server(interaction)
    given = _given(mode=mode, style=style, voice_notes=voice_notes, audio_files=audio_files, videos=videos)
    # "off" is a mode's own value, and a switch's False.
    change = {
        name: value if name in ("mode", "style") and value != "inherit" else _SWITCHES[value]
        for name, value in given.items()
    }
    await _save(interaction, change, given, channel)
    # A restart must not go back and transcribe what was sent under the old rules.
    await servers.advance_cursors(interaction.client.services.pool, [server_id], discord.utils.utcnow())


@app_commands.command(description="Whether the bot and its personas answer aloud, once a chat service is set")
@app_commands.describe(
    mode="Aloud, in text, or the way the member did",
    channel="Leave it out for the whole server. Threads follow their channel.",
)
async def replies(
    interaction: Interaction,
    mode: Literal["same-as-member", "voice", "text", "inherit"],
    channel: RuledChannel = None,
) -> None:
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
    managed_server(interaction)
    given = _given(
        language=language,
        retention_days=retention_days,
        cooldown_seconds=cooldown_seconds,
        personal_keys_only=personal_keys_only,
        tidy=tidy,
    )
    if language is not None:
        code, *others = languages_of(language, interaction.locale.value) or [""]
        if others:
            raise Refusal("A server has one default language. Members can list several in `/personal settings`.")
        given["language"] = code or None
    await _save(interaction, given, {name: "auto" if value is None else value for name, value in given.items()})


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
    managed_server(interaction)
    given = _given(
        budget_minutes=minutes,
        budget_characters=characters,
        member_minutes=member_minutes,
        member_characters=member_characters,
    )
    await _save(interaction, given, given)


@app_commands.command(description="Which roles may generate, design and clone voices")
@app_commands.describe(
    ability="What the role may do",
    role="The role; @everyone for all",
    allowed="False takes the role off the list",
)
async def access(
    interaction: Interaction,
    ability: Literal["generate", "design", "clone"],
    role: discord.Role,
    allowed: bool = True,
) -> None:
    managed_server(interaction)
    name = f"{ability}_roles"
    current: tuple[int, ...] = getattr((await profile_of(interaction)).server, name)
    roles = [each for each in current if each != role.id] + [role.id] * allowed
    if not roles and not allowed and ability != "clone" and role.is_default():
        roles = [0]  # no role has this id, which leaves only managers
    shown = Markup(" ".join(f"<@&{each}>" for each in roles if each)) or (
        phrase("managers only") if roles or ability == "clone" else phrase("everyone")
    )
    await _save(interaction, {name: roles}, {ability: shown})


@app_commands.command(name="log", description="Record who generated what, and changes to these settings")
@app_commands.describe(channel="Where to record it. Leave it out to stop.")
async def log_channel(interaction: Interaction, channel: discord.TextChannel | None = None) -> None:
    managed_server(interaction)
    if channel:
        rights = Rights(Standing(discord.Permissions.all()), permissions_in(channel, channel.guild.me))
        require_may_post(place_of_channel(channel), rights, voice=False, locale=interaction.locale.value)
    await _save(
        interaction,
        {"log_channel_id": channel and channel.id},
        {"log": channel_mention(channel.id) if channel else "off"},
    )


async def _edit_list(interaction: Interaction, name: str, title: str, hint: str, limit: int) -> None:
    managed_server(interaction)
    form = Form(title)
    field = form.text(
        title,
        value="\n".join(getattr((await profile_of(interaction)).server, name)),
        required=False,
        hint=hint,
    )

    async def submit(submitted: Interaction) -> None:
        terms = list(
            dict.fromkeys(filter(None, (" ".join(each.split()) for each in re.split(r"[\n,;，、]", field.value))))
        )
        if len(terms) > limit or any(len(term) > _MAX_TERM for term in terms):
            raise Refusal("The limit is {limit} entries of {length} characters each.", limit=limit, length=_MAX_TERM)
        await _save(submitted, {name: terms}, {name: phrase("{number} entries", number=len(terms))})

    await form.open(interaction, submit)


@app_commands.command(description="Names and jargon that transcription should recognise")
async def glossary(interaction: Interaction) -> None:
    t = wording(interaction).plain
    await _edit_list(interaction, "glossary", t("Glossary"), t("One name or term on each line."), 100)


@app_commands.command(name="blocked-words", description="Words that the bot will neither speak nor write for a member")
async def blocked_words(interaction: Interaction) -> None:
    t = wording(interaction).plain
    await _edit_list(
        interaction,
        "blocked_words",
        t("Blocked words"),
        t("One on each line. As in AutoMod, * matches the rest of a word."),
        1000,
    )


COMMANDS: Commands = (transcription, replies, server, budget, access, log_channel, glossary, blocked_words)
