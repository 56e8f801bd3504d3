"""`slot set` and `slot clear`."""

from contextlib import suppress
from typing import Literal

from discord import app_commands

from bot.messages.wording import Refusal, phrase
from bot.speech.contracts import Slot
from bot.speech.providers.registry import PROVIDERS
from bot.targets.target import Scope
from cogs.common.answers import answer, choices, think
from cogs.common.context import Interaction, wording
from cogs.common.options import Choices
from cogs.common.providers import ModelName, ScopedGroup
from db import connections

SlotName = Literal["transcription", "voice-design", "voice-clone", "chat"]


class SlotCommands(ScopedGroup):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope, "slot", "Which service and model does each job")

    async def _models(self, interaction: Interaction, typed: str) -> Choices:
        known, given = interaction.client.services.connections, interaction.namespace
        with suppress(Refusal, ValueError):  # the other options may be missing or half typed
            owner = self.served_owner(interaction)
            catalogue = await known.catalogue(owner, await known.find(owner, given.provider or ""), Slot(given.slot))
            return choices(typed, ((each.id, each.name) for each in catalogue))
        return []

    @app_commands.command(name="set", description="Put a service and model in a slot")
    @app_commands.describe(
        slot="The job", provider="A service that has been added", model="The model, if not the default"
    )
    @app_commands.autocomplete(provider=ScopedGroup.added, model=_models)
    async def fill(
        self, interaction: Interaction, slot: SlotName, provider: str, model: ModelName | None = None
    ) -> None:
        owner, known, t = self.served_owner(interaction), interaction.client.services.connections, wording(interaction)
        await think(interaction)
        connection = await known.find(owner, provider)
        chosen, is_unlisted = await known.set_slot(owner, connection, Slot(slot), model or "")
        name = PROVIDERS[connection.provider].label + (f" ({chosen})" if chosen else "")
        await self.log(interaction, phrase("set the {slot} slot to {name}", slot=slot, name=name))
        doubt = t("⚠️ That model is not on its list. Try it with `/{command} provider test`.", command=self.command_name)
        await answer(interaction, t("The {slot} slot now uses {name}.", slot=slot, name=name), *[doubt] * is_unlisted)

    @app_commands.command(description="Empty a slot")
    @app_commands.describe(slot="The job")
    async def clear(self, interaction: Interaction, slot: SlotName) -> None:
        owner = self.owner(interaction)
        await think(interaction)
        await connections.clear_slot(interaction.client.services.pool, owner.id, slot)
        await self.log(interaction, phrase("cleared the {slot} slot", slot=slot))
        await answer(interaction, wording(interaction)("The {slot} slot is empty.", slot=slot))
