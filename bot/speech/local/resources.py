"""How much processor and memory this process may really use, inside a container or out."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from bot.settings import MIB, Settings

_MOST_THREADS = 8  # a note's matrices are too small to keep more busy
_USABLE_MEMORY = 0.82
_BOT_AND_DATABASE_MB = 300


def engine_threads(settings: Settings) -> int:
    if settings.threads:
        return settings.threads
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = psutil.cpu_count(logical=False) or allowed
    return max(1, math.floor(min(allowed, cores, cpu_quota(), _MOST_THREADS)))


def engine_megabytes(settings: Settings) -> float:
    if settings.engine_memory_mb:
        return settings.engine_memory_mb
    return min(psutil.virtual_memory().total, memory_limit()) / MIB * _USABLE_MEMORY - _BOT_AND_DATABASE_MB


def cpu_quota(root: Path = Path("/")) -> float:
    v1 = zip(_limits(root, "cpu", "cpu.cfs_quota_us"), _limits(root, "cpu", "cpu.cfs_period_us"), strict=True)
    pairs = [*(text.split() for text in _limits(root, "", "cpu.max")), *v1]
    return min((int(quota) / int(period) for quota, period in pairs if quota.isdigit()), default=math.inf)


def memory_limit(root: Path = Path("/")) -> float:
    limits = [*_limits(root, "", "memory.max"), *_limits(root, "memory", "memory.limit_in_bytes")]
    return min((int(limit) for limit in limits if limit.isdigit()), default=math.inf)


def _limits(root: Path, controller: str, name: str) -> Iterator[str]:
    """The file's text in our control group and each above it. Version 2 has no controller name."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError):
                    yield (root / "sys/fs/cgroup" / controller / folder / name).read_text().strip()
