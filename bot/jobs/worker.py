"""PgQueuer under supervision: per-lane capacity, a new connection after a restart, and draining."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Mapping
from datetime import timedelta

import asyncpg
from pgqueuer import AsyncpgDriver, Queries, QueueManager
from pgqueuer.domain.models import Job as QueuedJob
from pgqueuer.domain.types import QueueEntrypoint

from bot.jobs.job import Handler, Slots
from bot.jobs.runner import Runner
from bot.storage import Storage
from db import work
from db.work import Kind, Lane

log = logging.getLogger(__name__)

# A worker that dies is noticed at once by its connection; this is for one that hangs or is cut off.
_HEARTBEAT_TIMEOUT = timedelta(seconds=30)
_POLL = timedelta(seconds=5)
_RECONNECT_SECONDS = 0.5


class _LaneManager(QueueManager):
    """PgQueuer's own limits are shared by all workers, but a lane's capacity belongs to one machine."""

    slots: Slots

    def entrypoints_below_capacity_limits(self) -> set[QueueEntrypoint]:
        return {QueueEntrypoint(lane) for lane in self.slots.free_lanes()}

    async def fetch_jobs(
        self, batch_size: int, global_concurrency_limit: int | None, heartbeat_timeout: timedelta
    ) -> AsyncGenerator[QueuedJob, None]:
        async for job in super().fetch_jobs(batch_size, global_concurrency_limit, heartbeat_timeout):
            if job.id not in self.job_context:
                self.slots.used[Lane(job.entrypoint)] += 1
            yield job


class Worker:
    def __init__(self, storage: Storage, handlers: Mapping[Kind, Handler], lanes: frozenset[Lane]) -> None:
        self._storage = storage
        self._slots = Slots(lanes)
        self._runner = Runner(storage.pool, handlers, self._slots)
        self._jobs: set[asyncio.Task[None]] = set()
        self._managers: dict[asyncio.Task[None], _LaneManager] = {}
        self._draining = False
        self.connected = False

    async def run(self) -> None:
        while not self._draining:
            lost = asyncio.Event()
            manager = asyncio.create_task(self._manage(lost))
            manager.add_done_callback(lambda _, lost=lost: lost.set())  # type: ignore[misc]
            # Its jobs may run on for minutes, so the next manager does not wait for it to end.
            await lost.wait()
            self.connected = False
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def drain(self, seconds: float) -> None:
        """Let running jobs end and post their results. What is left after `seconds` is handed back."""
        self._slots.closed = set(Lane) - {Lane.DELIVERY}
        deadline = asyncio.get_running_loop().time() + seconds
        quiet_rounds = 0
        while quiet_rounds < 3 and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(0.05)
            quiet_rounds = 0 if self._jobs else quiet_rounds + 1
        self._draining = True
        for manager in self._managers.values():
            manager.shutdown.set()
        for job in self._jobs:
            job.cancel()
        if self._managers:
            await asyncio.wait(self._managers, timeout=3)

    async def _manage(self, lost: asyncio.Event) -> None:
        task = asyncio.current_task()
        assert task is not None
        connection = None
        try:
            connection = await asyncpg.connect(self._storage.dsn, timeout=10, command_timeout=30)
            manager = self._managers[task] = self._manager(connection)
            # `work.recover` finds live workers by this name. Losing a pick in a crash costs nothing.
            await connection.execute(
                f"SET application_name = '{manager.queue_manager_id}'; SET synchronous_commit = off"
            )

            def on_lost(_: object) -> None:
                manager.shutdown.set()
                lost.set()

            connection.add_termination_listener(on_lost)
            await work.recover(self._storage.pool)
            self.connected = True
            if not self._draining:
                await manager.run(
                    dequeue_timeout=_POLL,
                    batch_size=1,
                    heartbeat_timeout=_HEARTBEAT_TIMEOUT,
                    shutdown_on_listener_failure=True,
                    log_aggregation_interval=timedelta(0),
                )
        except Exception as error:
            log.warning("The job queue is unreachable; reconnecting", extra={"error": type(error).__name__})
        finally:
            self._managers.pop(task, None)
            if connection:
                connection.terminate()

    def _manager(self, connection: "asyncpg.Connection[asyncpg.Record]") -> _LaneManager:
        manager = _LaneManager(Queries(AsyncpgDriver(connection)))
        manager.slots = self._slots
        for lane in self._slots.used:
            manager.entrypoint(lane, accepts_context=False)(self._run_job)
        return manager

    async def _run_job(self, job: QueuedJob) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._jobs.add(task)
        try:
            await self._runner.run(job.id, Lane(job.entrypoint), job.payload or b"")
        finally:
            self._jobs.discard(task)
