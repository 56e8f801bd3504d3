import asyncio

import pytest

from bot.errors import SetupError
from bot.speech.local.model_files import prepare

TOYS = "tests.speech.local.toy_engine"


def fetch(output, downloads):
    from bot.speech.local.model_files import download

    download("publisher/model", "config.json", downloads)


async def test_two_processes_build_once_and_leave_no_downloads(tmp_path):
    folder, log = tmp_path / "models" / "toy", tmp_path / "log"
    await asyncio.gather(*(prepare(folder, f"{TOYS}:build", log, 0.3) for _ in range(2)))
    assert log.read_text() == "built\n"
    assert sorted(path.name for path in folder.iterdir()) == ["first", "second"]
    assert [path for path in folder.parent.iterdir() if path.is_dir()] == [folder]


async def test_an_interrupted_build_is_never_taken_for_a_model(tmp_path):
    folder, log = tmp_path / "toy", tmp_path / "log"
    building = asyncio.create_task(prepare(folder, f"{TOYS}:build", log, 600))
    while not log.exists():
        await asyncio.sleep(0.02)
    building.cancel()
    await asyncio.wait([building])
    assert not folder.exists()
    await prepare(folder, f"{TOYS}:build", log)
    assert (folder / "second").exists()


@pytest.mark.parametrize(("builder", "megabytes"), [("fill_disk", 0), ("build", 10**12)])
async def test_a_full_disk_names_the_remedy(tmp_path, builder, megabytes):
    with pytest.raises(SetupError, match=r"too full.*EARSHOT_MODEL_DIR"):
        await prepare(tmp_path / "toy", f"{TOYS}:{builder}", megabytes=megabytes)
    assert not list(tmp_path.rglob("first"))


async def test_no_network_names_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(SetupError, match="Check the network"):
        await prepare(tmp_path / "toy", "tests.speech.local.test_model_files:fetch")


async def test_a_model_folder_that_cannot_be_made_names_the_setting(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="EARSHOT_MODEL_DIR"):
        await prepare(tmp_path / "file" / "toy", f"{TOYS}:build", tmp_path / "log")
