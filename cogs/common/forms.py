"""Forms, built field by field within Discord's limits."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import discord

from bot.messages.wording import Refusal
from cogs.common.answers import report_error
from cogs.common.context import Interaction, wording

MAX_FIELDS = 5
MAX_TEXT = 4000
_LIFE_SECONDS = 3600

Field = TypeVar("Field", bound=discord.ui.Item[Any])
Submit = Callable[[Interaction], Awaitable[None]]


class Form(discord.ui.Modal):
    def __init__(self, title: str) -> None:
        super().__init__(title=title[:45], timeout=_LIFE_SECONDS)
        self._submit: Submit | None = None

    def field(self, label: str, component: Field, hint: str | None = None) -> Field:
        self.add_item(discord.ui.Label(text=label[:45], description=hint and hint[:100], component=component))
        return component

    def text(
        self,
        label: str,
        *,
        value: str | None = None,
        limit: int = MAX_TEXT,
        required: bool = True,
        hint: str | None = None,
    ) -> "discord.ui.TextInput[Any]":
        style = discord.TextStyle.paragraph if limit > 200 else discord.TextStyle.short
        return self.field(
            label, discord.ui.TextInput(style=style, default=value or None, max_length=limit, required=required), hint
        )

    def choice(self, label: str, options: Mapping[str, str], chosen: str) -> "discord.ui.RadioGroup[Any]":
        shown = [
            discord.RadioGroupOption(label=name[:100], value=value, default=value == chosen)
            for value, name in options.items()
        ]
        return self.field(label, discord.ui.RadioGroup(options=shown))

    def consent(self, interaction: Interaction) -> Callable[[], None]:
        """Adds the box that a sample's supplier must tick. The result raises `Refusal` if they did not."""
        t = wording(interaction).plain
        box: discord.ui.Checkbox[Any] = self.field(
            t("This is my voice, or I have permission"),
            discord.ui.Checkbox(),
            t("Your answer is recorded. Withdraw it at any time with /personal samples."),
        )

        def require() -> None:
            if not box.value:
                raise Refusal("A voice is cloned only once you confirm that it is yours or that you have permission.")

        return require

    async def open(self, interaction: Interaction, submit: Submit) -> None:
        self._submit = submit
        await interaction.response.send_modal(self)

    async def on_submit(self, interaction: Any) -> None:
        assert self._submit is not None
        await self._submit(interaction)

    async def on_error(self, interaction: Any, error: Exception, /) -> None:  # type: ignore[override]
        await report_error(interaction, error)
