"""The sweeper that every process runs, and the housekeeping that one of them does for all."""

import asyncio
import itertools
import logging

from bot.delivery.upkeep import abandon_overdue, expire_tokens
from bot.generation.stored_voices import request_cleanup
from bot.jobs.job import Again, Job
from bot.settings import Settings
from bot.transcription.presenter import Presenter
from db import attempts, budgets, erasure, generations, notes, samples, servers, transcripts, turns, work
from db.access import UNREACHABLE, transaction
from db.pool import Pool
from db.work import Kind, Lane

log = logging.getLogger(__name__)

QUEUED_AFTER_SECONDS = 5
_SWEEP_SECONDS = 0.5
_SWEEPS_PER_RECOVERY = 4
_HOUSEKEEPING_SECONDS = 30
_PREVIEW_HOURS = 24
_ATTEMPT_DAYS = 90


class Upkeep:
    def __init__(self, pool: Pool, settings: Settings, presenter: Presenter) -> None:
        self._pool = pool
        self._settings = settings
        self._presenter = presenter

    async def sweep_forever(self) -> None:
        await work.wake(self._pool, Kind.HOUSEKEEPING, 0, Lane.UPKEEP)
        await request_cleanup(self._pool)
        for count in itertools.count(1):
            await asyncio.sleep(_SWEEP_SECONDS)
            try:
                if count % _SWEEPS_PER_RECOVERY == 0:
                    await work.recover(self._pool)
                await self._show_queued()
            except UNREACHABLE:
                pass  # the worker has said so already
            except Exception:
                log.exception("The sweep failed")

    async def _show_queued(self) -> None:
        if await notes.any_overdue(self._pool, QUEUED_AFTER_SECONDS):
            async with transaction(self._pool) as db:
                for note in await notes.newly_overdue(db, QUEUED_AFTER_SECONDS):
                    await self._presenter.waiting(db, note)

    async def housekeep(self, job: Job) -> None:
        pool, settings = self._pool, self._settings
        await expire_tokens(pool)
        await abandon_overdue(pool, settings)
        await transcripts.expire(pool, settings.retention_days)
        await notes.forget_expired_links(pool)
        await generations.prune(pool, _PREVIEW_HOURS, settings.undelivered_days)
        await samples.delete_spent_one_offs(pool)
        await turns.prune(pool)
        await attempts.prune(pool, _ATTEMPT_DAYS)
        await budgets.prune(pool)
        await work.prune_job_log(pool)
        for guild_id in await servers.departed(pool, settings.departed_server_days):
            async with transaction(pool) as db:
                await erasure.erase_server(db, guild_id)
                await request_cleanup(db)
        job.crashes = 0
        raise Again(_HOUSEKEEPING_SECONDS)
