"""`/help`."""

from discord import app_commands

from bot.client import Earshot
from cogs.common.answers import answer
from cogs.common.context import Interaction, is_manager, place_of, wording
from cogs.common.options import everywhere


@app_commands.command(name="help", description="What Earshot does, and how to start")
async def show_help(interaction: Interaction) -> None:
    t, place = wording(interaction), place_of(interaction)
    automatic = place.joined and (place.guild_id is None or interaction.client.services.settings.message_content)
    lines = [
        t("**Earshot writes down voice notes and speaks in voice messages.**"),
        *[t("- Send a voice note, and its transcript appears below it.")] * automatic,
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
