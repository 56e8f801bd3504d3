"""`/personal`: a member's privacy, languages, own services and data."""

from typing import Literal

from discord import app_commands

from bot.administration import member_data
from bot.administration.panels import order_lines
from bot.client import Earshot
from bot.messages.parts import Action, Button, File, Part, Style
from bot.messages.wording import Refusal, phrase
from bot.policy.preferences import Privacy
from bot.policy.profile import retention_days
from bot.speech.contracts import Slot
from bot.speech.language import language_name
from bot.targets.order import VOICE_SLOTS
from bot.targets.target import Scope
from cogs.common.answers import answer, answer_with, think
from cogs.common.context import Interaction, profile_of, wording
from cogs.common.options import Commands, everywhere, languages_of
from cogs.common.providers import ProviderCommands
from cogs.common.slots import SlotCommands
from db import preferences, samples

_MAX_LANGUAGES = 10
_PRIVACY = {
    Privacy.ANY: phrase("Your voice notes may go to any of the services below."),
    Privacy.BUILTIN_ONLY: phrase("Only the built-in engines get your voice notes, and no chat model gets their text."),
    Privacy.OPTED_OUT: phrase("You have opted out: your voice notes are not transcribed, whoever asks."),
}


async def _panel(interaction: Interaction) -> None:
    services, t, profile = interaction.client.services, wording(interaction), await profile_of(interaction)
    order, member = services.speech.order, profile.member
    days = retention_days(services.settings, profile)
    languages = t.join(language_name(code, t.locale) for code in member.languages) or t("any")
    lines: list[str] = [
        t(_PRIVACY[member.privacy]),
        t("Languages: {languages}", languages=languages),
        t("Fall back to the server's keys: {answer}", answer=t("yes") if member.fallback else t("no")),
        t("Transcripts are stored here for {days} days.", days=days)
        if days
        else t("No text is kept here once it is posted."),
    ]
    for title, targets, slots in (
        (t("**Who gets your audio here, in order**"), services.speech.listener.targets(profile), (Slot.TRANSCRIPTION,)),
        (t("**Who speaks for you**"), order.of(profile, *VOICE_SLOTS), VOICE_SLOTS),
        (t("**Who chats with you**"), order.of(profile, Slot.CHAT), (Slot.CHAT,)),
    ):
        denial = order.why_not_more(profile, *slots)
        lines += [title, *await order_lines(services.pool, t, targets), *([f"-# {t(denial)}"] if denial else [])]
    await answer(interaction, *lines)


@app_commands.command(description="Your choices, and which services would get your audio here")
async def show(interaction: Interaction) -> None:
    await think(interaction)
    await _panel(interaction)


@app_commands.command(description="Opt out, keep to the built-in engines, or list your languages")
@app_commands.describe(
    privacy="Who may be sent your voice notes",
    languages="The languages you speak, such as: English, de. Type none to detect any.",
    fallback="Use the server's keys when your own service fails",
)
async def settings(
    interaction: Interaction,
    privacy: Literal["any-service", "built-in-only", "opt-out"] | None = None,
    languages: str | None = None,
    fallback: bool | None = None,
) -> None:
    await think(interaction)
    shortlist = None if languages is None else languages_of(languages, interaction.locale.value)
    if len(shortlist or ()) > _MAX_LANGUAGES:
        raise Refusal("List {limit} languages at most.", limit=_MAX_LANGUAGES)
    change = {"privacy": privacy, "languages": shortlist, "fallback": fallback}
    given = {name: value for name, value in change.items() if value is not None}
    await preferences.change_member(interaction.client.services.pool, interaction.user.id, given)
    await _panel(interaction)


@app_commands.command(name="samples", description="The voice samples that you supplied, each with a way to withdraw it")
async def list_samples(interaction: Interaction) -> None:
    await think(interaction)
    t = wording(interaction)
    own = await samples.supplied_by(interaction.client.services.pool, interaction.user.id)
    buttons = [
        Button(
            t.plain("Withdraw {name}", name=each.name or t.plain("a one-off upload"))[:80],
            Action.WITHDRAW,
            (each.id,),
            Style.DANGER,
        )
        for each in own
    ]
    text = (
        t("Withdrawing a sample deletes it at once, and no voice is cloned from it again.")
        if own
        else t("You have supplied no samples.")
    )
    await answer_with(interaction, [Part(text, buttons[start : start + 25]) for start in range(0, len(own) or 1, 25)])


async def withdraw(interaction: Interaction, sample_id: int) -> None:
    await think(interaction)
    await interaction.client.services.samples.withdraw(sample_id, interaction.user.id)
    await answer(interaction, wording(interaction)("Your consent is withdrawn, and the sample is deleted."))


@app_commands.command(description="Download everything that is stored about you")
async def export(interaction: Interaction) -> None:
    await think(interaction)
    archives = await member_data.export(
        interaction.client.services.pool, interaction.user.id, interaction.filesize_limit
    )
    text = wording(interaction)("Everything that is stored about you, apart from keys.")
    files = [File(f"earshot-data-{number}.zip", "application/zip", data) for number, data in enumerate(archives, 1)]
    await answer_with(interaction, [Part(text, file=file) for file in files])


@app_commands.command(description="Delete everything that is stored about you")
async def erase(interaction: Interaction) -> None:
    t = wording(interaction)
    warning = t(
        "This deletes your transcripts and generated messages from Discord and from my database, with your keys, "
        "samples and own personas. It cannot be undone. Your privacy choice stays in force."
    )
    await answer(interaction, warning, buttons=[Button(t.plain("Erase everything"), Action.ERASE, style=Style.DANGER)])


async def confirm_erase(interaction: Interaction) -> None:
    await interaction.response.defer()
    await member_data.erase(interaction.client.services.pool, interaction.user.id)
    await interaction.edit_original_response(content=wording(interaction)("Your data is erased."), view=None)


async def setup(bot: Earshot) -> None:
    group = everywhere(
        app_commands.Group(name="personal", description="Your privacy, languages, own services and data")
    )
    services: Commands = (ProviderCommands(Scope.PERSONAL), SlotCommands(Scope.PERSONAL))
    for command in (show, settings, list_samples, export, erase, *services):
        group.add_command(command)
    bot.tree.add_command(group)
    bot.buttons |= {Action.WITHDRAW: withdraw, Action.ERASE: confirm_erase}
