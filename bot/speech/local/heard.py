"""What the recognisers answer. Times are seconds into the samples that they were given."""

from dataclasses import dataclass

UNSPACED = {"ja", "zh", "yue", "th", "lo", "km", "my", "bo"}


@dataclass(frozen=True)
class Phrase:
    """A word or more. The text begins with a space where the language has one."""

    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Heard:
    phrases: tuple[Phrase, ...] = ()
    confidence: float = 0.0  # the tokens' mean log-probability
    tokens: int = 0

    @property
    def text(self) -> str:
        return "".join(phrase.text for phrase in self.phrases).strip()


@dataclass(frozen=True)
class Verdict:
    heard: Heard
    language: str | None
    uncertain: bool = False
