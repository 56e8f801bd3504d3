"""`provider ...` and `slot ...`, the same for a server under `/config` and a member under `/personal`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import discord
from discord import app_commands

from bot.administration.connections import Added, Owner, draft, label
from bot.administration.probe import Finding
from bot.messages.reasons import FAILURES
from bot.messages.wording import Phrase, Refusal, Wording, phrase
from bot.policy.profile import NOT_SERVED, is_served
from bot.speech.providers.provider import Provider
from bot.speech.providers.registry import PROVIDERS, find_provider
from bot.targets.notices import command_of, full_error_button, remedy
from bot.targets.target import PAYERS, Scope
from cogs.common.answers import answer, choices, read, think
from cogs.common.changes import log_change
from cogs.common.context import Interaction, managed_server, place_of, profile_of, wording
from cogs.common.forms import Form
from cogs.common.options import Choices
from db import connections
from db.connections import Connection

_MAX_KEY_FILE_BYTES = 20_000

ModelName = app_commands.Range[str, 1, 200]


def _finding_line(t: Wording, finding: Finding) -> str:
    target = finding.target
    name = t.join([target.name, *[PAYERS[target.scope]] * (not target.is_builtin)])
    line = t.join([target.slot.value, name, finding.says], ": ")
    advice = f". {t(remedy(finding.failure, target.scope))}" if finding.failure else ""
    return f"{'✅' if finding.works else '❌'} {line}{advice}"


async def answer_with_findings(interaction: Interaction, findings: list[Finding], *first_lines: str) -> None:
    t = wording(interaction)
    errors = {each.target.slot: each.attempt_id for each in findings if each.attempt_id and each.target.owner_id}
    buttons = [full_error_button(t, attempt_id) for attempt_id in errors.values()]
    if len(buttons) > 1:
        buttons = [replace(each, label=f"{each.label} ({slot})") for each, slot in zip(buttons, errors, strict=True)]
    await answer(interaction, *first_lines, *(_finding_line(t, each) for each in findings), buttons=buttons)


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
        self.command_name = command_of(scope)

    def owner(self, interaction: Interaction) -> Owner:
        return Owner(managed_server(interaction) if self.scope is Scope.SERVER else interaction.user.id, self.scope)

    def served_owner(self, interaction: Interaction) -> Owner:
        """`/personal` is open to everyone, but only those whom the operator serves may have the bot call a service."""
        if not is_served(interaction.client.services.settings, place_of(interaction), interaction.user.id):
            raise Refusal(NOT_SERVED)
        return self.owner(interaction)

    async def log(self, interaction: Interaction, change: Phrase) -> None:
        if self.scope is Scope.SERVER:
            await log_change(interaction, change)

    async def added(self, interaction: Interaction, typed: str) -> Choices:
        with suppress(Refusal):
            known = await connections.of_owner(interaction.client.services.pool, self.owner(interaction).id)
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
        self, interaction: Interaction, provider: str, url: str | None = None, model: ModelName | None = None
    ) -> None:
        self.served_owner(interaction)
        new, t = draft(provider, url, model), wording(interaction)
        form = _KeyForm(t.plain, new.provider)
        voices_only: discord.ui.Checkbox[Any] | None = None
        if new.also_transcribes:
            hint = (
                t.plain("Otherwise members' voice notes are sent to this service too, if no other transcribes.")
                if self.scope is Scope.SERVER
                else t.plain("Otherwise your voice notes are sent to this service too, if no other transcribes.")
            )
            voices_only = form.field(t.plain("Voices only"), discord.ui.Checkbox(), hint)

        async def submit(submitted: Interaction) -> None:
            owner = self.served_owner(submitted)
            await think(submitted)
            added = await submitted.client.services.connections.add(
                owner, new, await form.key(), submitted.user.id, voices_only=bool(voices_only and voices_only.value)
            )
            await self.log(submitted, phrase("added the provider {name}", name=new.provider.label))
            await answer(submitted, *self._outcome(t, added), *await self._warning(submitted, owner, added.connection))

        await form.open(interaction, submit)

    def _outcome(self, t: Wording, added: Added) -> Iterator[str]:
        name = PROVIDERS[added.connection.provider].label
        yield t("Added {name}.", name=name) if added.is_new else t("Added {name} again.", name=name)
        if added.filled:
            yield t("It now serves: {slots}.", slots=t.join(slot.value for slot in added.filled))
        if added.taken:
            yield t(
                "Already filled, and left alone: {slots}. Change that with `/{command} slot set`.",
                slots=t.join(slot.value for slot in added.taken),
                command=self.command_name,
            )

    @app_commands.command(name="list", description="Show the services that have been added")
    async def show(self, interaction: Interaction) -> None:
        owner, services, t = self.owner(interaction), interaction.client.services, wording(interaction)
        await think(interaction)
        slots, lines = await connections.slots(services.pool, owner.id), []
        for each in await connections.of_owner(services.pool, owner.id):
            ending = services.connections.key_ending(each)
            key = t("no key") if ending is None else t("key …{ending}", ending=ending)
            used = [
                f"{slot} ({model})" if model else slot for slot, (holder, model) in slots.items() if holder == each.id
            ]
            lines.append("- " + t.join([label(each), key, t.join(used) or t("in no slot")], " · "))
        none = t("None yet. Add one with `/{command} provider add`.", command=self.command_name)
        await answer(interaction, *lines or [none])

    @app_commands.command(description="Replace a service's key")
    @app_commands.describe(provider="A service that has been added")
    @app_commands.autocomplete(provider=ScopedGroup.added)
    async def rekey(self, interaction: Interaction, provider: str) -> None:
        known = interaction.client.services.connections
        connection = await known.find(self.served_owner(interaction), provider)
        t, kind = wording(interaction), PROVIDERS[connection.provider]
        form = _KeyForm(t.plain, kind)

        async def submit(submitted: Interaction) -> None:
            owner = self.served_owner(submitted)
            await think(submitted)
            saved = await known.rekey(owner, connection, await form.key(), submitted.user.id)
            await self.log(submitted, phrase("replaced the key of {name}", name=kind.label))
            done = t("The key of {name} is replaced.", name=kind.label)
            await answer(submitted, done, *await self._warning(submitted, owner, saved))

        await form.open(interaction, submit)

    @app_commands.command(description="Send a service a small real request for each slot it fills")
    @app_commands.describe(provider="A service that has been added")
    @app_commands.autocomplete(provider=ScopedGroup.added)
    async def test(self, interaction: Interaction, provider: str) -> None:
        owner, services = self.served_owner(interaction), interaction.client.services
        await think(interaction)
        connection = await services.connections.find(owner, provider)
        if targets := await services.connections.targets(owner, connection):
            await answer_with_findings(interaction, await services.probe.test(await profile_of(interaction), targets))
        else:
            unused = wording(interaction)("It can be reached, but it is in no slot.")
            await answer(interaction, *await self._warning(interaction, owner, connection) or [unused])

    @app_commands.command(description="Remove a service and its key, and clear the slots it fills")
    @app_commands.describe(provider="A service that has been added")
    @app_commands.autocomplete(provider=ScopedGroup.added)
    async def remove(self, interaction: Interaction, provider: str) -> None:
        owner, known, t = self.owner(interaction), interaction.client.services.connections, wording(interaction)
        await think(interaction)
        connection = await known.find(owner, provider)
        await known.remove(connection)
        name = PROVIDERS[connection.provider].label
        await self.log(interaction, phrase("removed the provider {name}", name=name))
        await answer(interaction, t("Removed {name}, and cleared the slots that it filled.", name=name))

    async def _warning(self, interaction: Interaction, owner: Owner, connection: Connection) -> list[str]:
        t, failure = wording(interaction), await interaction.client.services.connections.problem(owner, connection)
        if failure is None:
            return []
        return [t("⚠️ A check failed: {why}. {remedy}", why=FAILURES[failure], remedy=remedy(failure, self.scope))]
