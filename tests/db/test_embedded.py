import asyncio
import os
import pwd
import signal
import stat
import subprocess
import sys
from pathlib import Path

import asyncpg
import psutil
import pytest

from db.embedded import EmbeddedServer, embedded_database, programs
from db.errors import DatabaseSetupError

HOLDER = """
import signal, sys, pathlib
from db.embedded import EmbeddedServer
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
server = EmbeddedServer(pathlib.Path(sys.argv[1]))
server.join()
print(server.url(), flush=True)
sys.stdin.read()
server.leave()
"""
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    yield folder
    EmbeddedServer(folder).cluster.stop()


@pytest.fixture
def start_holder(data):
    """Another process with a share in the server, until its input is closed."""
    started = []

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", HOLDER, data]
        root = Path(__file__).parents[2]
        started.append(subprocess.Popen(command, cwd=root, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


async def query(url, sql):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetchval(sql)
    finally:
        await connection.close()


def server_pid(data):
    return int((data / "postgres/postmaster.pid").read_text().split()[0])


def running(data):
    return EmbeddedServer(data).cluster.alive()


@pytest.mark.parametrize("name", ["it's my dätä, 100% $HOME", "long " * 40])
async def test_data_outlives_the_server_wherever_it_is_kept(tmp_path, name):
    async with embedded_database(tmp_path / name) as url:
        await query(url, "CREATE TABLE kept AS SELECT 'こんにちは' AS word")
    assert not running(tmp_path / name)
    async with embedded_database(tmp_path / name) as url:
        assert await query(url, "SELECT word FROM kept") == "こんにちは"


async def test_the_server_is_durable_unicode_and_off_the_network(postgres):
    url = postgres.url()
    assert (await query(url, "SHOW server_version")).startswith("18.")
    assert await query(url, "SHOW fsync") == "on"
    assert await query(url, "SHOW listen_addresses") == ""
    words = await query(url, "SELECT tsvector_to_array(to_tsvector('simple', '«ÜBER»—Привет…'))")
    assert words == ["über", "привет"]


async def test_failed_statements_stay_out_of_the_log(postgres):
    with pytest.raises(asyncpg.DataError):
        await query(postgres.url(), "SELECT 'canary'::int")
    log = postgres.cluster.path.with_suffix(".log").read_text()
    assert "ready to accept connections" in log
    assert "canary" not in log


async def test_processes_starting_together_share_one_server_and_the_last_stops_it(data, start_holder):
    holders = [start_holder() for _ in range(3)]
    urls = [holder.stdout.readline().strip() for holder in holders]
    assert len({await query(url, "SELECT pg_postmaster_start_time()") for url in urls}) == 1
    for holder in holders:
        assert running(data)
        holder.communicate()
        assert holder.returncode == 0
    assert not running(data)


async def test_the_server_survives_ctrl_c_and_kill_and_is_adopted(data, start_holder):
    holder = start_holder()
    url = holder.stdout.readline().strip()
    pid = server_pid(data)
    os.killpg(holder.pid, signal.SIGINT)
    assert holder.stdout.readline() == "interrupted\n"
    assert await query(url, "SELECT 1") == 1
    holder.kill()
    holder.wait()
    async with embedded_database(data):
        assert server_pid(data) == pid
    assert not running(data)


async def test_a_killed_server_is_started_again_with_its_data(data):
    async with embedded_database(data) as url:
        await query(url, "CREATE TABLE kept AS SELECT 7 AS n")
        os.kill(server_pid(data), signal.SIGKILL)
        async with asyncio.timeout(60):
            while True:
                await asyncio.sleep(0.1)
                (result,) = await asyncio.gather(query(url, "SELECT n FROM kept"), return_exceptions=True)
                if result == 7:
                    break
    assert not running(data)


async def test_a_stale_process_id_now_in_use_does_not_block_the_start(data, postgres):
    async with embedded_database(data):
        stale = (data / "postgres/postmaster.pid").read_text().splitlines()
    other = server_pid(postgres.cluster.path.parent)
    (data / "postgres/postmaster.pid").write_text("\n".join([str(other), *stale[1:]]))
    async with embedded_database(data) as url:
        assert await query(url, "SELECT 1") == 1
    assert server_pid(postgres.cluster.path.parent) == other


async def test_a_half_made_database_is_made_again(data):
    (data / ".being-created/base").mkdir(parents=True)
    async with embedded_database(data) as url:
        assert await query(url, "SELECT 1") == 1


async def test_a_cancelled_start_leaves_no_server(data):
    async def hold():
        async with embedded_database(data):
            await asyncio.Event().wait()

    task = asyncio.create_task(hold())
    while not (data / "users.lock").exists():
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert (data / "postgres/PG_VERSION").exists()
    assert not running(data)


@pytest.mark.parametrize(("major", "words"), [("16", "PostgreSQL 16.*PostgreSQL 18"), ("18", "could not start")])
async def test_another_major_version_or_damage_is_named(data, major, words):
    (data / "postgres").mkdir(parents=True)
    (data / "postgres/PG_VERSION").write_text(f"{major}\n")
    with pytest.raises(DatabaseSetupError, match=words):
        async with embedded_database(data):
            pass


async def test_folders_keep_their_permissions_and_the_database_is_private(tmp_path):
    home = tmp_path / "home"
    home.mkdir(mode=0o700)
    watched = [home, *home.parents, *programs.installed("postgres").parents]
    before = [folder.stat().st_mode for folder in watched]
    async with embedded_database(home / "data"):
        for name in ("", "postgres", "postgres/.s.PGSQL.5432", "postgres.log"):
            assert stat.S_IMODE((home / "data" / name).stat().st_mode) & 0o077 == 0
    assert [folder.stat().st_mode for folder in watched] == before


@as_root
def test_root_runs_the_server_under_its_own_account(postgres):
    server = psutil.Process(server_pid(postgres.cluster.path.parent))
    assert set(server.uids()) == {pwd.getpwnam("earshot-db").pw_uid}
