"""Runs one job: claims its work, calls the handler, and records how that ended."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress

from bot.jobs.job import CRASHES_BEFORE_ISOLATION, Again, Handler, Job, Slots
from db import work
from db.access import UNREACHABLE, until_stored
from db.pool import Pool
from db.work import Claim, Kind, Lane

log = logging.getLogger(__name__)

_READS_STRANGERS_FILES = (Kind.NOTE, Kind.SAMPLE, Kind.GENERATION)
_LONGEST_BACKOFF_SECONDS = 300


class Runner:
    def __init__(self, pool: Pool, handlers: Mapping[Kind, Handler], slots: Slots) -> None:
        self._pool = pool
        self._handlers = handlers
        self._slots = slots
        self._running: dict[tuple[str, int], asyncio.Event] = {}

    async def run(self, job_id: int, lane: Lane, payload: bytes) -> None:
        """Frees a slot of `lane` at the end. Never raises: PgQueuer would store the exception's text."""
        kind, _, row_id = payload.decode().partition(":")
        job: Job | None = None
        try:
            held = await self._claim(job_id, kind, int(row_id))
            if held:
                job = Job(held.row_id, held.token, lane, held.crashes, self._slots)
                await self._work(held, job)
        except UNREACHABLE:
            log.warning("The database is away; the job will be picked up again", extra={"kind": kind})
        except Exception:
            log.exception("A job could not be run", extra={"kind": kind, "id": row_id})
        finally:
            self._slots.used[job.lane if job else lane] -= 1

    async def _claim(self, job_id: int, kind: str, row_id: int) -> Claim | None:
        # After a database restart its earlier job looks dead, though it may still be running here.
        while earlier := self._running.get((kind, row_id)):
            await earlier.wait()
        return await work.claim(self._pool, kind, row_id, job_id)

    async def _work(self, held: Claim, job: Job) -> None:
        key = (held.kind, held.row_id)
        done = self._running[key] = asyncio.Event()
        try:
            again = await self._handle(held, job)
            if again is None:
                await until_stored(lambda: work.finish(self._pool, held))
            else:
                await until_stored(lambda: self._release(held, job, again))
        except asyncio.CancelledError:
            with suppress(*UNREACHABLE):  # a shutdown is not the job's fault, so it is no crash
                await asyncio.wait_for(self._release(held, job, Again()), 1)
            raise
        finally:
            done.set()
            if self._running.get(key) is done:
                del self._running[key]

    async def _handle(self, held: Claim, job: Job) -> Again | None:
        suspect = held.kind in _READS_STRANGERS_FILES and job.crashes >= CRASHES_BEFORE_ISOLATION
        if suspect and job.lane is not Lane.SUSPECT:
            return Again(lane=Lane.SUSPECT)
        try:
            await self._handlers[Kind(held.kind)](job)
        except Again as again:
            return again
        except Exception as error:
            if isinstance(error, UNREACHABLE):
                return Again(1)
            log.exception("A job failed", extra={"kind": held.kind, "id": held.row_id, "crashes": job.crashes})
            job.crashes += 1
            return Again(min(0.25 * 2 ** min(job.crashes, 16), _LONGEST_BACKOFF_SECONDS))
        return None

    async def _release(self, held: Claim, job: Job, again: Again) -> None:
        await work.release(self._pool, held, delay=again.delay, lane=again.lane or held.lane, crashes=job.crashes)
