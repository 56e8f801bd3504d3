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
        wanted = name_key(typed)
        uncatalogued = None
        for target in self._targets(profile):
            catalogue = await self._catalogue(target)
            for option in catalogue:
                names = (option.id, option.id.partition(":")[2], option.name, option.name.rpartition(" (")[0])
                if wanted in map(name_key, names):
                    return option.id
            if target.is_builtin and (voice_id := await self._piper.resolve(typed)):
                return stock_voice(BUILTIN_PROVIDER, voice_id)
            if not catalogue and not target.is_builtin:
                uncatalogued = uncatalogued or target.endpoint.provider
        if uncatalogued:  # a server without a list is the only one who can say
            return stock_voice(uncatalogued, typed.strip().removeprefix(f"{uncatalogued}:"))
        raise Refusal("There is no voice called {name}. Pick one from the list.", name=typed)
