import asyncio
import os
import signal
import sys

import psutil
import pytest

from bot.settings import Settings
from bot.speech.errors import Failure, SpeechError
from bot.speech.local.host import Engine, EngineHost
from bot.speech.local.resources import cpu_quota, memory_limit

FACTORY = "tests.speech.local.toy_engine:Toy"
TOY = Engine(FACTORY)


def hosting(**settings):
    return EngineHost(Settings(_env_file=None, **settings))


async def ended(pid):
    async with asyncio.timeout(30):
        while True:
            try:
                if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                    return True
            except psutil.NoSuchProcess:
                return True
            await asyncio.sleep(0.02)


async def test_an_engine_is_loaded_once_in_another_process_and_ends_with_the_host():
    async with hosting(threads=3) as host:
        pid = await host.call(TOY, "pid")
        spent = host.load_seconds
        assert await host.call(TOY, "pid") == pid != os.getpid()
        assert await host.call(TOY, "attribute", "threads") == 3
        assert await host.call(TOY, "echo", b"x" * 5_000_000) == b"x" * 5_000_000
        assert host.load_seconds == spent > 0
    assert not psutil.pid_exists(pid)


async def test_partial_results_arrive_in_order():
    async with hosting() as host:
        seen = []
        assert await host.call(TOY, "count", 3, on_partial=seen.append) == "done"
        assert seen == [item async for item in host.stream(TOY, "count", 3)] == [0, 1, 2]


async def test_errors_keep_their_class_and_leak_no_text(caplog):
    async with hosting() as host:
        with pytest.raises(SpeechError) as refused:
            await host.call(TOY, "refuse")
        with pytest.raises(SpeechError) as failed:
            await host.call(TOY, "fail", "canary")
    assert (refused.value.failure, refused.value.detail) == (Failure.LANGUAGE, "no voice")
    assert failed.value.failure is Failure.SERVER
    assert "ValueError" in caplog.text
    assert "canary" not in caplog.text + failed.value.detail


async def test_a_crash_is_a_server_error_and_the_next_call_works():
    async with hosting() as host:
        with pytest.raises(SpeechError, match="server"):
            await host.call(TOY, "crash")
        assert await host.call(TOY, "echo", 1) == 1


async def test_cancelling_stops_the_work_but_keeps_the_engine():
    async with hosting() as host:
        pid = await host.call(TOY, "pid")
        stream = host.stream(TOY, "count", 10_000, 0.01)
        await anext(stream)
        await stream.aclose()
        assert await host.call(TOY, "attribute", "counted") < 9_999
        assert await host.call(TOY, "pid") == pid


async def test_another_lane_waits_for_one_call_of_a_backlog():
    order = []

    async def run(engine):
        await host.call(engine, "count", 1, 0.01)
        order.append(engine.lane)

    async with hosting() as host:
        await asyncio.gather(*[run(Engine(FACTORY, lane=lane)) for lane in ["notes"] * 5 + ["voice"]])
    assert order.index("voice") == 1


async def test_calls_run_side_by_side_where_the_engine_allows_it():
    pair = Engine(FACTORY, at_once=2)
    async with hosting() as host:
        assert await asyncio.gather(*(host.call(pair, "meet", n) for n in range(6))) == list(range(6))
        results = await asyncio.gather(host.call(pair, "meet", 0), host.call(pair, "crash"), return_exceptions=True)
        assert [error.failure for error in results] == [Failure.SERVER] * 2


async def test_closing_the_host_does_not_wait_for_a_busy_engine():
    async with hosting() as host:
        pid = await host.call(TOY, "pid")
        stream = host.stream(TOY, "count", 1, 6000)
        await anext(stream)
    assert not psutil.pid_exists(pid)
    await stream.aclose()


async def test_the_least_recently_used_engine_makes_room():
    first, second, third = (Engine(FACTORY, (name,), megabytes=400) for name in "abc")
    async with hosting(engine_memory_mb=1000) as host:
        for engine in (first, second, first, third):
            await host.load(engine)
        assert set(host.loaded) == {first, third}


async def test_an_idle_engine_is_unloaded_and_comes_back():
    async with hosting(engine_idle_seconds=0.1) as host:
        assert await ended(await host.call(TOY, "pid"))
        assert await host.call(TOY, "echo", 1) == 1


async def test_signals_meant_for_the_bot_leave_the_engine_running():
    async with hosting() as host:
        pid = await host.call(TOY, "pid")
        os.kill(pid, signal.SIGINT)
        os.kill(pid, signal.SIGTERM)
        assert await host.call(TOY, "pid") == pid


async def test_a_busy_engine_dies_with_a_killed_parent():
    script = f"""
import asyncio
from bot.settings import Settings
from bot.speech.local.host import Engine, EngineHost
async def main():
    host, toy = EngineHost(Settings(_env_file=None)), Engine({FACTORY!r})
    pid = await host.call(toy, "pid")
    await host.call(toy, "count", 1, 600, on_partial=lambda _: print(pid, flush=True))
asyncio.run(main())
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", script, stdout=-1, env=environment)
    pid = int(await parent.stdout.readline())
    parent.kill()
    await parent.wait()
    assert await ended(pid)


@pytest.mark.parametrize(
    ("files", "cores", "memory"),
    [
        ({}, float("inf"), float("inf")),
        (
            {
                "proc/self/cgroup": "0::/slice/bot\n",
                "sys/fs/cgroup/slice/bot/cpu.max": "max 100000\n",
                "sys/fs/cgroup/slice/cpu.max": "150000 100000\n",
                "sys/fs/cgroup/slice/bot/memory.max": "2000\n",
                "sys/fs/cgroup/slice/memory.max": "max\n",
            },
            1.5,
            2000,
        ),
        (
            {
                "proc/self/cgroup": "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n",
                "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "200000\n",
                "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
                "sys/fs/cgroup/memory/memory.limit_in_bytes": "3000\n",
            },
            2,
            3000,
        ),
    ],
)
def test_container_limits_are_read(tmp_path, files, cores, memory):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (cpu_quota(tmp_path), memory_limit(tmp_path)) == (cores, memory)
