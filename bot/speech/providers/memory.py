"""What was lately learned about endpoints: catalogues, tokens, and what a server does not take."""

import time
from collections.abc import Hashable
from typing import Any

CATALOGUE_SECONDS = 600
_MAX_ENTRIES = 2000


class Memory:
    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[float, Any]] = {}

    def get(self, key: Hashable) -> Any:
        expires, value = self._entries.get(key, (0.0, None))
        return value if expires > time.monotonic() else None

    def put(self, key: Hashable, value: Any, seconds: float) -> None:
        now = time.monotonic()
        fresh = [item for item in self._entries.items() if item[1][0] > now and item[0] != key]
        self._entries = dict([*fresh[-_MAX_ENTRIES:], (key, (now + seconds, value))])
