"""`/help`."""

from discord import app_commands

from bot.client import Earshot
from bot.messages.wording import Wording
from bot.policy.preferences import Mode, PostStyle
from bot.policy.profile import Profile
from bot.settings import Settings
from bot.transcription.admission import is_wanted
from bot.transcription.note import Media
from cogs.common.answers import answer, think
from cogs.common.context import Interaction, is_manager, profile_of, wording
from cogs.common.options import everywhere


def _in_this_channel(t: Wording, settings: Settings, profile: Profile) -> list[str]:
    place, rules = profile.place, profile.rules
    if rules.mode is Mode.OFF:
        return [t("Transcription is off in this channel.")]
    sees_notes = place.joined and (place.guild_id is None or settings.message_content)
    automatic = sees_notes and is_wanted(rules, Media.VOICE) and rules.style is not PostStyle.QUIET
    return [t("- Send a voice note, and its transcript appears below it.")] * automatic


@app_commands.command(name="help", description="What Earshot does, and how to start")
async def show_help(interaction: Interaction) -> None:
    await think(interaction)
    t, profile = wording(interaction), await profile_of(interaction)
    place = profile.place
    lines = [
        t("**Earshot writes down voice notes and speaks in voice messages.**"),
        *_in_this_channel(t, interaction.client.services.settings, profile),
        t("- Right-click or long-press any audio or video, then Apps > **Transcribe**, to read it privately."),
        t("- Under your own transcript, **Correct**, **Other language** and **Remove** put it right."),
        t("- `/generate voice-message` speaks your text. Add `preview` to listen first."),
        t("- `/transcripts search` finds what was said, and `/transcripts recent` catches you up."),
        t("- `/personal settings` sets your languages or opts you out; `/personal show` says who gets your audio."),
        t("- `/status` says how I am doing here."),
    ]
    if place.server_id and is_manager(interaction):
        lines.append(
            t(
                "**For you as a manager:** `/config show` has the settings, `/config test` checks them, "
                "and `/persona create` makes a voice."
            )
        )
    await answer(interaction, *lines)


async def setup(bot: Earshot) -> None:
    bot.tree.add_command(everywhere(show_help))
