"""Greedy search over Parakeet's token-and-duration transducer."""

from dataclasses import dataclass

import numpy as np

from bot.speech.local.checkpoint import Floats
from bot.speech.local.parakeet.model import BLANK
from bot.speech.local.parakeet.network import Context, Network

_TOKENS_A_FRAME = 10


@dataclass(frozen=True)
class Emission:
    text: str
    frame: int
    frames: int
    log_probability: float


@dataclass(frozen=True)
class Place:
    """A point in the search, with all that was emitted on the way there."""

    context: Context
    frame: int = 0
    emitted: tuple[Emission, ...] = ()


@dataclass(frozen=True)
class Choice:
    """What may be emitted at a place."""

    place: Place
    scores: Floats
    skip: int


@dataclass(frozen=True)
class Word:
    choice: Choice  # where it began, so that another word can be tried there
    tokens: list[Emission]

    @property
    def text(self) -> str:
        return "".join(token.text for token in self.tokens)


class Search:
    def __init__(self, network: Network, tokens: tuple[str, ...], frames: Floats) -> None:
        self._network, self._tokens, self._frames = network, tokens, frames

    def run(self) -> list[Word]:
        words: list[Word] = []
        place = Place(self._network.start)
        while choice := self.next_emission(place):
            place = self.take(choice, int(choice.scores.argmax()))
            token = place.emitted[-1]
            if not words or token.text.startswith(" "):
                words.append(Word(choice, []))
            words[-1].tokens.append(token)
        return words

    def choice(self, place: Place) -> Choice | None:
        if place.frame >= len(self._frames):
            return None
        return Choice(place, *self._network.scores(self._frames[place.frame], place.context))

    def next_emission(self, place: Place) -> Choice | None:
        while (choice := self.choice(place)) and choice.scores.argmax() == BLANK:
            place = self.take(choice, BLANK)
        return choice

    def take(self, choice: Choice, token: int) -> Place:
        place, scores, skip = choice.place, choice.scores, choice.skip
        if token == BLANK:
            return Place(place.context, place.frame + max(skip, 1), place.emitted)
        if len(place.emitted) >= _TOKENS_A_FRAME and place.emitted[-_TOKENS_A_FRAME].frame == place.frame:
            skip = max(skip, 1)
        best = scores.max()
        log_probability = float(scores[token] - best - np.log(np.exp(scores - best).sum()))
        emission = Emission(self._tokens[token], place.frame, max(skip, 1), log_probability)
        return Place(self._network.after(place.context, token), place.frame + skip, (*place.emitted, emission))
