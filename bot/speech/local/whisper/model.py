"""The facts about Whisper that the bot and the benchmarks share."""

import re

# For whisper-small. A larger model is counted at its real size once it is loaded.
RESIDENT_MB = 470
PREPARATION_MB = 500
PREPARATION_DISK_MB = 1250


def folder_name(repository: str) -> str:
    return re.sub(r"[^\w.]+", "-", repository.lower()).strip("-.") + "-int8-1"
