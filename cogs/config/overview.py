"""The `/config` commands that only look: the panel, the test and the usage view."""

from dataclasses import replace
from typing import Any

from discord import Thread, app_commands

from bot.administration.panels import order_lines
from bot.administration.usage import usage_view
from bot.messages.wording import Markup, Wording, channel_mention
from bot.policy.permissions import INVITED, missing
from bot.policy.preferences import MemberPreferences
from bot.policy.profile import Profile, retention_days
from bot.settings import Settings
from bot.speech.contracts import Slot
from bot.speech.language import language_name
from cogs.common.answers import answer, answer_with, think
from cogs.common.context import Interaction, managed_server, permissions_in, place_of, wording
from cogs.common.options import Commands
from cogs.common.providers import answer_with_findings
from cogs.config.choices import role_list
from db import preferences

_MAX_CHANNEL_LINES = 40


async def _server_profile(interaction: Interaction) -> Profile:
    """As an ordinary member would have it: without the manager's own keys and choices."""
    managed_server(interaction)
    await think(interaction)
    profile = await interaction.client.services.profile(place_of(interaction), 0)
    return replace(profile, user_id=interaction.user.id, member=MemberPreferences())


def _rules(t: Wording, rules: dict[str, Any]) -> Markup:
    options = t.settings({name: value for name, value in rules.items() if name != "persona_id"})
    return t.join(filter(None, [options, rules.get("persona_id") and t("has a persona")]))


def _choices(t: Wording, settings: Settings, profile: Profile) -> list[str]:
    server, yes_no = profile.server, {True: t("yes"), False: t("no")}
    server_id = profile.place.server_id or 0
    cooldown = settings.cooldown_seconds if server.cooldown_seconds is None else server.cooldown_seconds
    return [
        t(
            "Language: {language} · Retention: {days} days · Cooldown: {seconds} s · Log: {log}",
            language=language_name(server.language, t.locale) if server.language else t("any"),
            days=retention_days(settings, profile),
            seconds=cooldown,
            log=channel_mention(server.log_channel_id) if server.log_channel_id else t("no"),
        ),
        t(
            "Personal keys only: {only} · Tidying: {tidy}",
            only=yes_no[server.personal_keys_only],
            tidy=yes_no[server.tidy],
        ),
        t(
            "Glossary: {terms} terms · Blocked words: {words} · AutoMod rules read: {rules}",
            terms=len(server.glossary),
            words=len(server.blocked_words),
            rules=len(profile.automod),
        ),
        t(
            "Generate: {generate} · Design: {design} · Clone: {clone}",
            generate=role_list(server_id, server.generate_roles, open_by_default=True),
            design=role_list(server_id, server.design_roles, open_by_default=True),
            clone=role_list(server_id, server.clone_roles, open_by_default=False),
        ),
    ]


@app_commands.command(description="The order of services in effect, their health, and this server's settings")
async def show(interaction: Interaction) -> None:
    profile, services, t = await _server_profile(interaction), interaction.client.services, wording(interaction)
    lines: list[str] = [t("-# A member's own service, if they have one, always comes first.")]
    for slot in Slot:
        denial = services.speech.order.why_not_more(profile, slot)
        order = await order_lines(services.pool, t, services.speech.order.of(profile, slot))
        lines += [f"**{slot}**", *order, *([f"-# {t(denial)}"] if denial else [])]
    lines += [t("**Settings**"), *_choices(t, services.settings, profile)]
    lines.append(t("In this channel: {rules}", rules=_rules(t, profile.rules.model_dump(mode="json"))))
    overrides = list((await preferences.of_channels(services.pool, managed_server(interaction))).items())
    lines += [
        f"- {channel_mention(channel_id)}: {_rules(t, rules)}" for channel_id, rules in overrides[:_MAX_CHANNEL_LINES]
    ]
    await answer(interaction, *lines, *["- …"] * (len(overrides) > _MAX_CHANNEL_LINES))


@app_commands.command(description="Try each service for real, and check my permissions in this channel")
async def test(interaction: Interaction) -> None:
    profile, services, t = await _server_profile(interaction), interaction.client.services, wording(interaction)
    unused = "send_messages" if profile.place.parent_id else "send_messages_in_threads"
    lacking = missing(interaction.app_permissions, [name for name in INVITED if name != unused])
    lines = [
        "❌ " + t("I lack these permissions here: {names}.", names=t.join(lacking))
        if lacking
        else "✅ " + t("I have every permission that I need here.")
    ]
    if not services.settings.message_content:
        lines.append(
            t("The operator runs me without the Message Content intent, so notes here are transcribed only on request.")
        )
    if (log_id := profile.server.log_channel_id) and not _may_post_in(interaction, log_id):
        lines.append("❌ " + t("I cannot post in the log channel, {channel}.", channel=channel_mention(log_id)))
    targets = services.speech.order.of(profile, *Slot)
    if not services.settings.worker and any(each.is_builtin for each in targets):
        lines.append(t("The built-in engines run on other machines, so I cannot try them from here."))
        targets = [each for each in targets if not each.is_builtin]
    if not services.speech.listener.targets(profile):
        lines.append("❌ " + t(services.speech.listener.no_target(profile).phrase))
    await answer_with_findings(interaction, await services.probe.test(profile, targets), *lines)


def _may_post_in(interaction: Interaction, channel_id: int) -> bool:
    guild = interaction.guild
    if not (guild and (channel := guild.get_channel_or_thread(channel_id))):
        return False
    granted = permissions_in(channel, guild.me)
    return granted.view_channel and (
        granted.send_messages_in_threads if isinstance(channel, Thread) else granted.send_messages
    )


@app_commands.command(description="This month's budget and the last 30 days, with cost where it is known")
async def usage(interaction: Interaction) -> None:
    profile, services = await _server_profile(interaction), interaction.client.services
    await answer_with(interaction, [await usage_view(services.pool, services.settings, profile, wording(interaction))])


COMMANDS: Commands = (show, test, usage)
