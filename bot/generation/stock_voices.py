"""The stock voices that a member can choose from, across their targets."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from bot.errors import SetupError
from bot.generation.sources import stock_voice
from bot.messages.wording import Refusal
from bot.policy.profile import Profile
from bot.speech.contracts import Option, SourceKind
from bot.speech.errors import SpeechError
from bot.speech.local.piper.synthesizer import PiperSynthesizer
from bot.speech.providers.registry import PROVIDERS
from bot.speech.providers.service import Providers
from bot.speech.words import name_key
from bot.targets.order import VOICE_SLOTS, Order
from bot.targets.target import BUILTIN_PROVIDER, Target

LOOKUP_SECONDS = 1.5  # an autocomplete or a form has three in all


async def quickly(catalogue: Awaitable[list[Option]]) -> list[Option]:
    """A catalogue that is slow counts as empty this time, but goes on loading into its cache for the next."""
    lookup = asyncio.ensure_future(catalogue)
    lookup.add_done_callback(lambda done: done.cancelled() or done.exception())
    with suppress(SpeechError, SetupError, TimeoutError):
        return await asyncio.wait_for(asyncio.shield(lookup), LOOKUP_SECONDS)
    return []


def is_qualified(voice: str) -> bool:
    """Whether it names its provider, as a stored voice does."""
    provider, _, voice_id = voice.partition(":")
    return bool(voice_id) and provider in (*PROVIDERS, BUILTIN_PROVIDER)


class StockVoices:
    def __init__(self, order: Order, providers: Providers, piper: PiperSynthesizer) -> None:
        self._order = order
        self._providers = providers
        self._piper = piper

    def _targets(self, profile: Profile) -> list[Target]:
        return [each for each in self._order.of(profile, *VOICE_SLOTS) if SourceKind.STOCK in each.abilities.sources]

    async def options(self, profile: Profile) -> list[Option]:
        """Ids are `provider:id`."""
        catalogues = await asyncio.gather(*map(self._catalogue, self._targets(profile)))
        return list({option.id: option for catalogue in catalogues for option in catalogue}.values())

    async def _catalogue(self, target: Target) -> list[Option]:
        provider = target.endpoint.provider
        voices = await quickly(self._piper.voices() if target.is_builtin else self._providers.voices(target.endpoint))
        suffix = "" if target.is_builtin else f" ({PROVIDERS[provider].label})"
        return [Option(stock_voice(provider, voice.id), voice.name + suffix) for voice in voices]

    async def resolve(self, profile: Profile, typed: str) -> str:
        """A choice from the list, or an id or name typed out in any case."""
        wanted, targets = name_key(typed), self._targets(profile)
        catalogues = await asyncio.gather(*map(self._catalogue, targets))
        for target, catalogue in zip(targets, catalogues, strict=True):
            for option in catalogue:
                names = (option.id, option.id.partition(":")[2], option.name, option.name.rsplit(" (", 1)[0])
                if wanted in map(name_key, names):
                    return option.id
            if target.is_builtin and catalogue and (voice_id := await self._piper.resolve(typed)):
                return stock_voice(BUILTIN_PROVIDER, voice_id)
        # A server without a list is the only one who can say.
        for target, catalogue in zip(targets, catalogues, strict=True):
            if not catalogue and not target.is_builtin:
                provider = target.endpoint.provider
                return stock_voice(provider, typed.strip().removeprefix(f"{provider}:"))
        raise Refusal("There is no voice called {name}. Pick one from the list.", name=typed)

    async def name_of(self, profile: Profile, voice: str) -> str:
        return next((option.name for option in await self.options(profile) if option.id == voice), voice)
