import asyncio
import stat
import tarfile

import pytest
from pydantic import SecretStr

from bot.backup import backup, restore
from bot.errors import SetupError
from bot.settings import Settings
from bot.storage import open_storage


def embedded(folder, **values):
    return Settings(_env_file=None, data_dir=folder, **values)


async def write(storage, text):
    await storage.pool.execute("CREATE TABLE vault (text_encrypted bytea)")
    await storage.pool.execute("INSERT INTO vault VALUES ($1)", storage.secrets.encrypt(text))


async def read(settings):
    async with open_storage(settings) as storage:
        return storage.secrets.decrypt(await storage.pool.fetchval("SELECT * FROM vault"))


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Made while the bot has the database open."""
    folder = tmp_path_factory.mktemp("backup")

    async def make():
        async with open_storage(embedded(folder / "data")) as storage:
            await write(storage, "backed up")
            for _ in range(2):
                await backup(embedded(folder / "data"), folder / "my backup")

    asyncio.run(make())
    return folder / "my backup"


@pytest.fixture
async def present(tmp_path):
    settings = embedded(tmp_path / "data")
    async with open_storage(settings) as storage:
        await write(storage, "present")
    return settings


async def test_a_private_archive_restores_on_a_new_machine(archive, tmp_path):
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    assert {path.name for path in archive.parent.iterdir()} == {"data", archive.name}
    await restore(embedded(tmp_path / "new data"), archive, replace=False)
    assert await read(embedded(tmp_path / "new data")) == "backed up"


async def test_data_is_replaced_only_when_asked_and_not_in_use(archive, present):
    with pytest.raises(SetupError, match="--replace"):
        await restore(present, archive, replace=False)
    async with open_storage(present):
        with pytest.raises(SetupError, match="Stop it first"):
            await restore(present, archive, replace=True)
    assert await read(present) == "present"
    (present.data_dir / "postgres/global/pg_control").unlink()  # Even a wrecked database can be replaced.
    await restore(present, archive, replace=True)
    assert await read(present) == "backed up"
    assert [path.name for path in present.data_dir.iterdir() if path.is_dir()] == ["postgres"]


async def test_a_bad_archive_loses_nothing(archive, present, tmp_path):
    good, bad = archive.read_bytes(), tmp_path / "bad"
    with pytest.raises(SetupError, match="cannot be read"):
        await restore(present, bad, replace=True)
    for content in (b"", b"some text", good[: len(good) // 2], good[:-8] + bytes(8)):
        bad.write_bytes(content)
        with pytest.raises(SetupError, match="damaged"):
            await restore(present, bad, replace=True)
    for swapped, words in (("database.dump", "pg_restore failed"), ("secret.key", "key.*does not match")):
        with tarfile.open(archive) as source, tarfile.open(bad, "w:gz") as target:
            for member in source:
                if member.name == swapped:
                    target.add(present.data_dir / "secret.key", swapped)
                else:
                    target.addfile(member, source.extractfile(member))
        with pytest.raises(SetupError, match=words):
            await restore(present, bad, replace=True)
    assert await read(present) == "present"


async def test_a_restore_cut_off_in_the_swap_keeps_the_old_data(present):
    (present.data_dir / "postgres").rename(present.data_dir / ".being-replaced")
    (present.data_dir / "secret.key.next").write_text("the key of the archive")
    assert await read(present) == "present"


async def test_a_key_from_the_environment_stays_out_of_the_archive(tmp_path):
    key = SecretStr("correct horse battery staple")
    async with open_storage(embedded(tmp_path / "old", secret_key=key)) as storage:
        await write(storage, "kept")
    await backup(embedded(tmp_path / "old", secret_key=key), tmp_path / "file")
    with pytest.raises(SetupError, match="EARSHOT_SECRET_KEY"):
        await restore(embedded(tmp_path / "new"), tmp_path / "file", replace=False)
    await restore(embedded(tmp_path / "new", secret_key=key), tmp_path / "file", replace=False)
    assert await read(embedded(tmp_path / "new", secret_key=key)) == "kept"


async def test_backups_that_cannot_be_made_say_why(settings, present, tmp_path):
    with pytest.raises(SetupError, match="pg_dump"):
        await backup(settings, tmp_path / "file")
    with pytest.raises(SetupError, match="no database"):
        await backup(embedded(tmp_path / "typo"), tmp_path / "file")
    with pytest.raises(SetupError, match="cannot be written"):
        await backup(present, tmp_path / "absent/file")
    with pytest.raises(SetupError, match="not an Earshot backup"):
        await backup(present, present.data_dir / "secret.key")


async def test_a_key_file_alone_is_not_overwritten_unasked(archive, tmp_path):
    (tmp_path / "secret.key").write_text("the key of some other database")
    with pytest.raises(SetupError, match="--replace"):
        await restore(embedded(tmp_path), archive, replace=False)
