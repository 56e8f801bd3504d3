"""`slot set` and `slot clear`."""

from contextlib import suppress
from typing import Literal

from discord import app_commands

from bot.generation.stock_voices import quickly
from bot.messages.wording import Refusal, phrase
from bot.speech.contracts import Option, Slot
from bot.speech.providers.registry import PROVIDERS
from bot.speech.words import name_key
from bot.targets.target import Scope
from cogs.common.answers import answer, choices, think
from cogs.common.context import Interaction, wording
from cogs.common.options import Choices
from cogs.common.providers import ScopedGroup, owner_of
from db import connections

SlotName = Literal["transcription", "voice-design", "voice-clone", "chat"]


class SlotCommands(ScopedGroup):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope, "slot", "Which service and model does each job")

    async def _catalogue(self, interaction: Interaction, provider: str, slot: str) -> list[Option]:
        services = interaction.client.services
        owner, connection = await self.find(interaction, provider)
        return await quickly(
            services.speech.providers.models(services.connections.endpoint(owner, connection), Slot(slot))
        )

    async def _models(self, interaction: Interaction, typed: str) -> Choices:
        with suppress(Refusal, ValueError):
            catalogue = await self._catalogue(
                interaction, interaction.namespace.provider or "", interaction.namespace.slot
            )
            return choices(typed, ((each.id, each.name) for each in catalogue))
        return []

    @app_commands.command(name="set", description="Put a service and model in a slot")
    @app_commands.describe(
        slot="The job", provider="A service that has been added", model="The model, if not the default"
    )
    @app_commands.autocomplete(provider=ScopedGroup.added, model=_models)
    async def fill(
        self,
        interaction: Interaction,
        slot: SlotName,
        provider: str,
        model: app_commands.Range[str, 1, 200] | None = None,
    ) -> None:
        await think(interaction)
        _, connection = await self.find(interaction, provider)
        if model:
            listed = await self._catalogue(interaction, provider, slot)
            model = next(
                (each.id for each in listed if name_key(model) in (name_key(each.id), name_key(each.name))),
                model,
            )
        chosen = await interaction.client.services.connections.set_slot(connection, Slot(slot), model)
        name = f"{PROVIDERS[connection.provider].label} {chosen}".strip()
        await self.log(interaction, phrase("set the {slot} slot to {name}", slot=slot, name=name))
        await answer(interaction, wording(interaction)("The {slot} slot now uses {name}.", slot=slot, name=name))

    @app_commands.command(description="Empty a slot")
    @app_commands.describe(slot="The job")
    async def clear(self, interaction: Interaction, slot: SlotName) -> None:
        owner = owner_of(interaction, self.scope)
        await think(interaction)
        await connections.clear_slot(interaction.client.services.pool, owner.id, slot)
        await self.log(interaction, phrase("cleared the {slot} slot", slot=slot))
        await answer(interaction, wording(interaction)("The {slot} slot is empty.", slot=slot))
