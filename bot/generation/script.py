"""What a member typed, as the words to be spoken."""

import asyncio
from collections.abc import Mapping

from bot.generation.checks import require_within_limits
from bot.messages.markup import storable
from bot.messages.wording import Refusal
from bot.settings import Settings
from bot.speech.script import clean_script, without_tags


async def speakable(settings: Settings, typed: str, names: Mapping[int, str], locale: str) -> str:
    require_within_limits(settings, script=typed.strip())
    script = await asyncio.to_thread(clean_script, storable(typed), names=names, locale=locale)
    if not without_tags(script):
        raise Refusal("Nothing is left to say once formatting, code and emoji are taken out.")
    require_within_limits(settings, script=script)
    return script
