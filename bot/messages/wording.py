"""Translation. The English text is the key, and `locales/<language>.toml` holds each other language."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any

from bot.messages.markup import escape


class Markup(str):
    """Text that is ready to post. Any other string put into a message is escaped."""


@dataclass(frozen=True)
class Phrase:
    """A message whose language is not known yet."""

    text: str
    values: dict[str, Any] = field(default_factory=dict, repr=False)

    def to_json(self) -> dict[str, Any]:
        values = {name: each.to_json() if isinstance(each, Phrase) else each for name, each in self.values.items()}
        return {"text": self.text, "values": values}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Phrase":
        values = stored["values"].items()
        return cls(
            stored["text"], {name: cls.from_json(each) if isinstance(each, dict) else each for name, each in values}
        )


def phrase(text: str, /, **values: object) -> Phrase:
    return Phrase(text, values)


class Refusal(Exception):
    """Something that a member should be told in plain words. `str()` holds none of the values."""

    def __init__(self, text: str | Phrase, /, **values: object) -> None:
        self.phrase = text if isinstance(text, Phrase) else Phrase(text, values)
        super().__init__(self.phrase.text)


@cache
def catalogues() -> dict[str, dict[str, str]]:
    folder = resources.files("bot.messages") / "locales"
    return {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text("utf-8"))
        for file in folder.iterdir()
        if file.name.endswith(".toml")
    }


class Wording:
    """Call it with English text and the values for its `{placeholders}`."""

    def __init__(self, locale: str = "en", *, markdown: bool = True) -> None:
        self.locale = locale
        self.language = locale.partition("-")[0]
        self._markdown = markdown

    @property
    def plain(self) -> "Wording":
        """For labels, choices and the command line, which show no Markdown and so need no escaping."""
        return Wording(self.locale, markdown=False)

    def translation(self, text: str) -> str | None:
        return catalogues().get(self.language, {}).get(text)

    def __call__(self, text: str | Phrase, /, **values: object) -> Markup:
        if isinstance(text, Phrase):
            return self(text.text, **text.values)
        template = self.translation(text) or text
        return Markup(template.format_map({name: self._shown(value) for name, value in values.items()}))

    def join(self, items: Iterable[object], separator: str = ", ") -> Markup:
        return Markup(separator.join(self._shown(item) for item in items))

    def settings(self, values: Mapping[str, object]) -> Markup:
        """Commands' options with their values, each as this language's client shows it."""
        pairs = []
        for name, value in values.items():
            if isinstance(value, bool):
                value = phrase("yes") if value else phrase("no")
            elif isinstance(value, str) and not isinstance(value, Markup):
                value = self.translation(value) or value
            pairs.append(Markup(f"`{self.translation(f'/{name}') or name}`: {self._shown(value)}"))
        return self.join(pairs)

    def _shown(self, value: object) -> str:
        match value:
            case Phrase():
                return self(value)
            case Markup():
                return value
            case str() if self._markdown:
                return escape(value)
            case float():
                return f"{value:g}"
        return str(value)


def user_mention(user_id: int) -> Markup:
    return Markup(f"<@{user_id}>")


def channel_mention(channel_id: int) -> Markup:
    return Markup(f"<#{channel_id}>")
