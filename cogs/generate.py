"""`/generate voice-message`, its form, and the buttons of its preview and caption."""

from typing import get_args

import discord
from discord import app_commands

from bot.client import Earshot
from bot.generation import personas
from bot.generation.pipeline import Casting
from bot.generation.request import UPLOAD, VoiceRequest, persona_of
from bot.generation.samples import require_sample_size
from bot.generation.sources import Source, Step, persona_sources
from bot.messages.parts import Action, text_file
from bot.messages.wording import Refusal
from bot.speech.contracts import Expressiveness
from cogs.common.answers import answer, think
from cogs.common.context import Interaction, asker_of, is_moderator, place_of, profile_of, rights_of, token_of, wording
from cogs.common.forms import MAX_TEXT, Form
from cogs.common.options import everywhere, owner_id_of, persona_choices, voice_choices
from cogs.common.speaking import submit


@app_commands.command(name="voice-message", description="Speak text as a native voice message")
@app_commands.describe(
    text="What to say. Leave it out for a form.",
    persona="Who says it",
    voice="A stock voice. By default it follows the text's language.",
    voice_sample="A recording to clone, for this message only",
    voice_design="A description of a voice, for this message only",
    direction="How to say it, where the service takes direction",
    preview="Listen privately before it is sent",
)
@app_commands.autocomplete(persona=persona_choices, voice=voice_choices)
async def voice_message(
    interaction: Interaction,
    text: str | None = None,
    persona: str | None = None,
    voice: str | None = None,
    voice_sample: discord.Attachment | None = None,
    voice_design: str | None = None,
    direction: str | None = None,
    preview: bool = False,
) -> None:
    services = interaction.client.services
    needs_form = text is None or voice_sample is not None  # a sample needs its supplier's consent
    if not needs_form:
        await think(interaction)
    if voice_sample:
        require_sample_size(services.settings, voice_sample.size)
    request = VoiceRequest(
        place=place_of(interaction),
        person=asker_of(interaction),
        persona_id=(await personas.find(services.pool, owner_id_of(interaction), persona)).id if persona else None,
        sample_id=UPLOAD if voice_sample else None,
        description=(voice_design or "").strip() or None,
        voice=await services.stock_voices.resolve(await profile_of(interaction), voice) if voice else None,
        direction=(direction or "").strip() or None,
        preview=preview,
    )
    if needs_form:
        await _open_form(interaction, request, text, voice_sample)
    else:
        await submit(interaction, request, text or "")


async def _open_form(
    interaction: Interaction, request: VoiceRequest, text: str | None, upload: discord.Attachment | None
) -> None:
    services, t = interaction.client.services, wording(interaction).plain
    settings, speaker = services.settings, services.speech.speaker
    profile, steps = await services.voices.check(services.pool, request, rights_of(interaction))
    await services.voices.require_cooled_down(request)
    persona = await persona_of(services.pool, request)
    usable: dict[Source, Step] = {}
    for source in [*request.own_sources, *(persona_sources(persona) if persona else [])]:
        if plan := speaker.steps(profile, Casting([source], explicit=True, as_persona=persona is not None)):
            usable[source] = plan[0]
    sources, abilities = list(usable), [step.target.abilities for step in (steps[0], *usable.values())]
    default = sources.index(steps[0].source) if steps[0].source in usable else 0

    form = Form(t("Voice message"))
    typed = (text or "")[:MAX_TEXT]  # one that is too long is shown whole, to be shortened
    script = form.text(t("Script"), value=typed, limit=max(settings.max_script_characters, len(typed)))
    chosen = direction = expressiveness = None
    if len(sources) > 1:
        names = {str(number): t(each.name) for number, each in enumerate(sources)}
        chosen = form.choice(t("Voice source"), names, str(default))
    if any(each.direction for each in abilities):
        direction = form.text(
            t("Direction"), value=request.direction, limit=settings.max_direction_characters, required=False
        )
    if any(each.expressiveness for each in abilities):
        levels = dict(zip(get_args(Expressiveness), (t("Subtle"), t("Normal"), t("Expressive")), strict=True))
        expressiveness = form.choice(t("Expressiveness"), levels, "normal")
    require_consent = form.consent(interaction) if upload else None

    async def on_submit(submitted: Interaction) -> None:
        await think(submitted)
        final = request.model_copy(
            update={
                "place": place_of(submitted),
                "person": asker_of(submitted),
                "direction": direction.value.strip() or None if direction else request.direction,
                "expressiveness": expressiveness and expressiveness.value,
            }
        )
        # Leaving the persona's own first choice alone keeps its fallback to its other sources.
        shown = sources[int(chosen.value)] if chosen and chosen.value else steps[0].source
        if shown != steps[0].source or (chosen and request.own_sources):
            final = final.narrowed_to(shown)
        try:
            if require_consent and final.sample_id is not None:
                require_consent()
            _, current = await services.voices.check(services.pool, final, rights_of(submitted))
            if current[0].source != shown:
                raise Refusal("The voice changed while the form was open. Run the command again.")
            await submit(submitted, final, script.value, upload if final.sample_id is not None else None)
        except Refusal as refusal:
            await _hand_back(submitted, refusal, script.value)

    await form.open(interaction, on_submit)


async def _hand_back(interaction: Interaction, refusal: Refusal, script: str) -> None:
    """The form has closed, so this is the only copy of what was typed."""
    t = wording(interaction)
    await answer(interaction, t(refusal.phrase), t("Your script is attached."), file=text_file("script.txt", script))


async def _in_own_channel(interaction: Interaction, generation_id: int) -> None:
    await interaction.response.defer()
    if await interaction.client.services.voices.channel_of(generation_id) != interaction.channel_id:
        raise Refusal("That preview can no longer be used. Run the command again in its channel.")


async def send(interaction: Interaction, generation_id: int, take: int) -> None:
    await _in_own_channel(interaction, generation_id)
    await interaction.client.services.voices.send(
        generation_id, take, interaction.user.id, rights_of(interaction), token_of(interaction)
    )


async def again(interaction: Interaction, generation_id: int, take: int) -> None:
    await _in_own_channel(interaction, generation_id)
    await interaction.client.services.voices.again(
        generation_id, take, interaction.user.id, rights_of(interaction), token_of(interaction)
    )


async def discard(interaction: Interaction, generation_id: int, take: int) -> None:
    await interaction.response.defer()
    await interaction.client.services.voices.discard(generation_id, take, interaction.user.id)
    await interaction.edit_original_response(content=wording(interaction)("Discarded."), attachments=[], view=None)


async def unsay(interaction: Interaction, generation_id: int) -> None:
    await think(interaction)
    await interaction.client.services.voices.unsay(
        generation_id, interaction.user.id, moderator=is_moderator(interaction)
    )
    await answer(interaction, wording(interaction)("Removed."))


async def setup(bot: Earshot) -> None:
    group = everywhere(app_commands.Group(name="generate", description="Have the bot speak"))
    group.add_command(voice_message)
    bot.tree.add_command(group)
    bot.buttons |= {Action.SEND: send, Action.AGAIN: again, Action.DISCARD: discard, Action.UNSAY: unsay}
