"""Shows a slow note's text as it arrives, by editing one message now and then."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from bot.messages.markup import storable
from bot.speech.text import join_text
from bot.transcription.pipeline import Heard
from db.access import UNREACHABLE

INTERVAL_SECONDS = 2
_SEGMENTS_SHOWN = 60


class Progress:
    def __init__(self) -> None:
        self._settled = ""
        self._under_way = ""
        self._changed = asyncio.Event()
        self._due = asyncio.Event()

    def set_heard(self, heard: Heard, *, show_now: bool = False) -> None:
        self._settled = join_text(segment.text for segment in heard.segments[-_SEGMENTS_SHOWN:])
        self.set_piece_text("")
        if show_now:
            self._due.set()

    def set_piece_text(self, text: str) -> None:
        self._under_way = storable(text)
        if text or self._settled:
            self._changed.set()

    @asynccontextmanager
    async def shown_by(self, show: Callable[[str], Awaitable[None]]) -> AsyncIterator[None]:
        task = asyncio.create_task(self._run(show))
        try:
            yield
        finally:
            task.cancel()

    async def _run(self, show: Callable[[str], Awaitable[None]]) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._due.wait(), INTERVAL_SECONDS)
        while True:
            await self._changed.wait()
            self._changed.clear()
            if text := join_text([self._settled, self._under_way]):
                with suppress(*UNREACHABLE):
                    await asyncio.shield(show(text))
                await asyncio.sleep(INTERVAL_SECONDS)
