"""Looking at personas and listening to them."""

from discord import app_commands

from bot.generation import personas as managing
from bot.generation.pipeline import Casting, Speaker
from bot.generation.request import VoiceRequest
from bot.generation.sources import persona_sources
from bot.messages.markup import escape, excerpt
from bot.messages.parts import File
from bot.messages.wording import Markup, Refusal, Wording, phrase
from bot.policy.profile import Profile
from bot.targets.target import PAYERS
from cogs.common.answers import answer, think
from cogs.common.context import Interaction, asker_of, managed_server, place_of, profile_of, wording
from cogs.common.options import Commands, persona_choices
from cogs.common.speaking import submit
from db import personas, samples
from db.personas import AVATAR, Persona


def managed_owner(interaction: Interaction) -> int:
    """The server, for its managers only. Outside a server that the bot has joined, the member themselves."""
    return managed_server(interaction) if place_of(interaction).server_id else interaction.user.id


async def chosen(interaction: Interaction, typed: str) -> Persona:
    owner_id = managed_owner(interaction)
    await think(interaction)
    return await managing.find(interaction.client.services.pool, owner_id, typed)


def _effect(t: Wording, speaker: Speaker, profile: Profile, persona: Persona) -> list[str]:
    """Which source and target would speak now, and why no earlier source does."""
    casting = Casting(persona_sources(persona), as_persona=True)
    try:
        step = speaker.require_steps(profile, casting)[0]
    except Refusal as refusal:
        verdict, plain_reason = t("**It cannot speak yet.** {why}", why=refusal.phrase), []
    else:
        verdict = t(
            "**For you it speaks with** {source}, through {target} ({payer}).",
            source=step.source.name,
            target=step.target.name,
            payer=PAYERS[step.target.scope],
        )
        has_sources = phrase("That source comes first, and a service can speak it.")
        plain_reason = [has_sources if casting.sources else phrase("It has no voice source of its own yet.")]
    return [verdict, *(f"-# {t(why)}" for why in speaker.passed_over(profile, casting) or plain_reason)]


async def show_panel(interaction: Interaction, persona: Persona, *opening: str) -> None:
    services, t = interaction.client.services, wording(interaction)
    sample = await samples.get(services.pool, persona.sample_id) if persona.sample_id else None
    sprites = await personas.sprite_ids(services.pool, persona.id)
    avatar = await personas.sprite(services.pool, sprites[AVATAR]) if AVATAR in sprites else None

    profile = await profile_of(interaction)
    voice = persona.stock_voice and await services.stock_voices.name_of(profile, persona.stock_voice)

    def shown(text: str | None) -> Markup:
        return Markup(excerpt(" ".join(text.split()), 300)) if text else t("none")

    await answer(
        interaction,
        *opening,
        f"## {escape(persona.name)}",
        t("Description: {text}", text=shown(persona.description)),
        t("Sample: {name}", name=sample.name if sample else t("none")),
        *([t("Its transcript: {text}", text=shown(sample.transcript))] if sample else []),
        t("Stock voice: {text}", text=shown(voice)),
        t("First source: {name}", name=persona.first_source),
        t("Character prompt: {text}", text=shown(persona.prompt)),
        t("Sprites: {names}", names=t.join(name for name in sprites if name) or t("none")),
        *_effect(t, services.speech.speaker, profile, persona),
        file=File("avatar.png", "image/png", avatar.png) if avatar else None,
    )


@app_commands.command(description="A persona's sources, and which of them would speak")
@app_commands.describe(persona="Which persona")
@app_commands.autocomplete(persona=persona_choices)
async def show(interaction: Interaction, persona: str) -> None:
    await show_panel(interaction, await chosen(interaction, persona))


@app_commands.command(name="list", description="The personas here")
async def list_personas(interaction: Interaction) -> None:
    owner_id, t = managed_owner(interaction), wording(interaction)
    await think(interaction)
    lines = [
        "- "
        + t(
            "**{name}**: {sources}",
            name=each.name,
            sources=t.join(source.kind.value for source in persona_sources(each)) or t("the default stock voice"),
        )
        for each in await personas.of_owner(interaction.client.services.pool, owner_id)
    ]
    await answer(interaction, *lines or [t("None yet. Make one with `/persona create`.")])


@app_commands.command(description="Hear a persona privately")
@app_commands.describe(persona="Which persona", text="What it should say")
@app_commands.autocomplete(persona=persona_choices)
async def listen(interaction: Interaction, persona: str, text: str | None = None) -> None:
    found = await chosen(interaction, persona)
    request = VoiceRequest(place=place_of(interaction), person=asker_of(interaction), persona_id=found.id, private=True)
    await submit(
        interaction,
        request,
        text or wording(interaction).plain("Hello, I am {name}, and this is how I sound.", name=found.name),
    )


COMMANDS: Commands = (show, list_personas, listen)
