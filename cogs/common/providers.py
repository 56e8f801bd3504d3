"""`provider ...` and `slot ...`, the same for a server under `/config` and a member under `/personal`."""

from contextlib import suppress
from typing import Any

import discord
from discord import app_commands

from bot.administration.connections import Owner, draft, label
from bot.administration.probe import Finding
from bot.messages.parts import Button
from bot.messages.reasons import FAILURES, remedy
from bot.messages.wording import Phrase, Refusal, Wording, phrase
from bot.speech.providers.provider import Provider
from bot.speech.providers.registry import PROVIDERS, find_provider
from bot.targets.books import full_error_button
from bot.targets.target import Scope
from cogs.common.answers import answer, choices, read, think
from cogs.common.changes import log_change
from cogs.common.context import Interaction, managed_server, profile_of, wording
from cogs.common.forms import Form
from cogs.common.options import Choices
from db import connections
from db.connections import Connection

_MAX_KEY_FILE_BYTES = 20_000


def owner_of(interaction: Interaction, scope: Scope) -> Owner:
    return Owner(managed_server(interaction) if scope is Scope.SERVER else interaction.user.id, scope)


def finding_line(t: Wording, finding: Finding) -> str:
    mark = "✅" if finding.works else "❌"
    return f"{mark} " + t(
        "{slot}: {target}: {says}",
        slot=finding.target.slot.value,
        target=finding.target.name,
        says=finding.says,
    )


def finding_buttons(t: Wording, findings: list[Finding]) -> list[Button]:
    return [full_error_button(t, each.attempt_id) for each in findings if each.attempt_id and each.target.owner_id][:5]


class _KeyForm(Form):
    """Its one text field is the key. Keys are never command options, which Discord shows and remembers."""

    def __init__(self, t: Wording, provider: Provider) -> None:
        super().__init__(t("Key for {name}", name=provider.label))
        self._file: discord.ui.FileUpload[Any] | None = None
        if provider.name == "vertex":
            self._key = self.text(
                t("Key"), required=False, hint=t("Paste the service account's JSON, or upload it below.")
            )
            self._file = self.field(t("Key file"), discord.ui.FileUpload(required=False))
        else:
            hint = t("Stored encrypted.") if provider.key_required else t("Leave it blank if the server needs none.")
            self._key = self.text(t("Key"), required=provider.key_required, hint=hint)

    async def key(self) -> str:
        if not (self._file and self._file.values):
            return self._key.value
        if self._file.values[0].size > _MAX_KEY_FILE_BYTES:
            raise Refusal("That file is too large to be a key.")
        return (await read(self._file.values[0])).decode("utf-8-sig", "replace")


class ScopedGroup(app_commands.Group):
    def __init__(self, scope: Scope, name: str, description: str) -> None:
        super().__init__(name=name, description=description)
        self.scope = scope
        self.command_name = "config" if scope is Scope.SERVER else "personal"

    async def find(self, interaction: Interaction, typed: str) -> tuple[Owner, Connection]:
        owner = owner_of(interaction, self.scope)
        return owner, await interaction.client.services.connections.find(owner, typed)

    async def log(self, interaction: Interaction, change: Phrase) -> None:
        if self.scope is Scope.SERVER:
            await log_change(interaction, change)

    async def added(self, interaction: Interaction, typed: str) -> Choices:
        with suppress(Refusal):
            known = await connections.of_owner(interaction.client.services.pool, owner_of(interaction, self.scope).id)
            return choices(typed, ((label(each)[:100], label(each)) for each in known))
        return []


class ProviderCommands(ScopedGroup):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope, "provider", "Speech and chat services, and their keys")

    async def _kinds(self, interaction: Interaction, typed: str) -> Choices:
        return choices(typed, ((each.name, each.label) for each in PROVIDERS.values()))

    async def _known_models(self, interaction: Interaction, typed: str) -> Choices:
        provider = find_provider(interaction.namespace.provider or "")
        models = {model: None for role in provider.roles.values() for model in role.models} if provider else {}
        return choices(typed, ((model, model) for model in models))

    @app_commands.command(description="Add a service. Its key is asked for next, in a form.")
    @app_commands.describe(
        provider="Which kind of service",
        url="Its address, for a server of your own",
        model="The model, if not the default",
    )
    @app_commands.autocomplete(provider=_kinds, model=_known_models)
    async def add(
        self,
        interaction: Interaction,
        provider: str,
        url: str | None = None,
        model: app_commands.Range[str, 1, 200] | None = None,
    ) -> None:
        owner_of(interaction, self.scope)
        new, t = draft(provider, url, model), wording(interaction)
        form = _KeyForm(t.plain, new.provider)
        voices_only: discord.ui.Checkbox[Any] | None = None
        if new.also_transcribes:
            hint = t.plain("Otherwise voice notes are sent to this service too, if that slot is empty.")
            voices_only = form.field(t.plain("Voices only"), discord.ui.Checkbox(), hint)

        async def submit(submitted: Interaction) -> None:
            owner = owner_of(submitted, self.scope)
            await think(submitted)
            connection, filled = await submitted.client.services.connections.add(
                owner,
                new,
                await form.key(),
                submitted.user.id,
                voices_only=bool(voices_only and voices_only.value),
            )
            await self.log(submitted, phrase("added the provider {name}", name=new.provider.label))
            slots = (
                t("It now serves: {slots}.", slots=t.join(slot.value for slot in filled))
                if filled
                else t(
                    "No slot was changed. Use `/{command} slot set` to put it in one.",
                    command=self.command_name,
                )
            )
            await answer(
                submitted,
                t("Added {name}.", name=new.provider.label),
                slots,
                *await self._warning(submitted, owner, connection),
            )

        await form.open(interaction, submit)

    @app_commands.command(name="list", description="Show the services that have been added")
    async def show(self, interaction: Interaction) -> None:
        owner, services, t = (
            owner_of(interaction, self.scope),
            interaction.client.services,
            wording(interaction),
        )
        await think(interaction)
        slots, lines = await connections.slots(services.pool, owner.id), []
        for each in await connections.of_owner(services.pool, owner.id):
            ending = services.connections.key_ending(each)
            key = t("no key") if ending is None else t("key …{ending}", ending=ending)
            used = [
                f"{slot} ({model})" if model else slot for slot, (holder, model) in slots.items() if holder == each.id
            ]
            lines.append(f"- {t('{name}', name=label(each))} · {key} · {t.join(used) or t('in no slot')}")
        await answer(
            interaction,
            *lines or [t("None yet. Add one with `/{command} provider add`.", command=self.command_name)],
        )

    @app_commands.command(description="Replace a service's key")
    @app_commands.describe(provider="A service that has been added")
    @app_commands.autocomplete(provider=ScopedGroup.added)
    async def rekey(self, interaction: Interaction, provider: str) -> None:
        _, connection = await self.find(interaction, provider)
        t, kind = wording(interaction), PROVIDERS[connection.provider]
        form = _KeyForm(t.plain, kind)

        async def submit(submitted: Interaction) -> None:
            owner = owner_of(submitted, self.scope)
            await think(submitted)
            saved = await submitted.client.services.connections.rekey(
                owner, connection, await form.key(), submitted.user.id
            )
            await self.log(submitted, phrase("replaced the key of {name}", name=kind.label))
            await answer(
                submitted,
                t("The key of {name} is replaced.", name=kind.label),
                *await self._warning(submitted, owner, saved),
            )

        await form.open(interaction, submit)

    @app_commands.command(description="Send a service a small real request for each slot it fills")
    @app_commands.describe(provider="A service that has been added")
    @app_commands.autocomplete(provider=ScopedGroup.added)
    async def test(self, interaction: Interaction, provider: str) -> None:
        await think(interaction)
        owner, connection = await self.find(interaction, provider)
        services, profile, t = (
            interaction.client.services,
            await profile_of(interaction),
            wording(interaction),
        )
        findings = [
            await services.probe.test(profile, each) for each in await services.connections.targets(owner, connection)
        ]
        lines = [finding_line(t, each) for each in findings] or await self._warning(interaction, owner, connection)
        await answer(
            interaction,
            *lines or [t("It can be reached, but it is in no slot.")],
            buttons=finding_buttons(t, findings),
        )

    @app_commands.command(description="Remove a service and its key, and clear the slots it fills")
    @app_commands.describe(provider="A service that has been added")
    @app_commands.autocomplete(provider=ScopedGroup.added)
    async def remove(self, interaction: Interaction, provider: str) -> None:
        await think(interaction)
        _, connection = await self.find(interaction, provider)
        await interaction.client.services.connections.remove(connection)
        name = PROVIDERS[connection.provider].label
        await self.log(interaction, phrase("removed the provider {name}", name=name))
        await answer(
            interaction,
            wording(interaction)("Removed {name}, and cleared the slots that it filled.", name=name),
        )

    async def _warning(self, interaction: Interaction, owner: Owner, connection: Connection) -> list[str]:
        failure = await interaction.client.services.connections.problem(owner, connection)
        if failure is None:
            return []
        return [
            wording(interaction)(
                "⚠️ A check failed: {why}. {remedy}",
                why=FAILURES[failure],
                remedy=remedy(failure, self.command_name),
            )
        ]
