import asyncio
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from bot import secrets
from bot.errors import SetupError
from bot.secrets import Secrets, rotate_key
from bot.storage import open_storage

OLD, NEW = "correct horse battery stäple", "a second, different passphrase"


async def store(settings):
    async with open_storage(settings) as storage:
        await storage.pool.execute('CREATE TABLE "Vault" (a_encrypted bytea, b_encrypted bytea, audio bytea)')
        await storage.pool.execute(
            """INSERT INTO "Vault" VALUES ($1, $2, 'plain'), (NULL, NULL, NULL)""",
            storage.secrets.encrypt("one"),
            storage.secrets.encrypt("two"),
        )


async def assert_readable(settings):
    async with open_storage(settings) as storage:
        a, b, audio = await storage.pool.fetchrow('SELECT * FROM "Vault" WHERE audio IS NOT NULL')
        assert (storage.secrets.decrypt(a), storage.secrets.decrypt(b), audio) == ("one", "two", b"plain")


@given(st.text())
def test_text_comes_back_and_never_encrypts_the_same_way_twice(text):
    box = Secrets(bytes(32))
    assert box.decrypt(box.encrypt(text)) == text
    assert box.encrypt(text) != box.encrypt(text)


def test_another_key_cannot_decrypt():
    with pytest.raises(ValueError, match="cannot be decrypted"):
        Secrets(bytes(32)).decrypt(Secrets(b"k" * 32).encrypt("text"))


async def test_processes_starting_together_agree_on_one_private_key_file(settings):
    async def start():
        async with open_storage(settings) as storage:
            return storage.secrets

    first, *others = await asyncio.gather(*(start() for _ in range(4)))
    assert [other.decrypt(first.encrypt("text")) for other in others] == ["text"] * 3
    (file,) = settings.data_dir.iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


async def test_a_missing_or_wrong_key_is_refused_and_the_files_text_works_as_a_setting(settings):
    await store(settings)
    file = settings.data_dir / "secret.key"
    key = file.read_text().strip()
    file.unlink()
    with pytest.raises(SetupError, match=r"secret\.key is missing"):
        await assert_readable(settings)
    assert not file.exists()
    file.write_text(NEW)
    with pytest.raises(SetupError, match=r"secret\.key does not match"):
        await assert_readable(settings)
    file.write_text(f"\ufeff{key} \r\n")
    await assert_readable(settings)
    settings.secret_key = SecretStr(NEW)
    with pytest.raises(SetupError, match="EARSHOT_SECRET_KEY does not match"):
        await assert_readable(settings)
    settings.secret_key = SecretStr(key)
    await assert_readable(settings)


async def test_a_short_key_is_refused(settings):
    settings.secret_key = SecretStr("short")
    with pytest.raises(SetupError, match="at least 16 characters"):
        await store(settings)


async def test_rotating_the_key_file(settings):
    await store(settings)
    old = (settings.data_dir / "secret.key").read_text().strip()
    assert "again: 2." in await rotate_key(settings)
    assert [file.name for file in settings.data_dir.iterdir()] == ["secret.key"]
    await assert_readable(settings)
    settings.secret_key = SecretStr(old)
    with pytest.raises(SetupError, match="does not match"):
        await assert_readable(settings)


async def test_rotating_a_key_in_the_environment_can_be_repeated(settings, monkeypatch):
    settings.secret_key = SecretStr(OLD)
    await store(settings)
    with pytest.raises(SetupError, match="EARSHOT_NEW_SECRET_KEY"):
        await rotate_key(settings)
    monkeypatch.setenv("EARSHOT_NEW_SECRET_KEY", f" {NEW} ")
    assert NEW not in await rotate_key(settings)
    assert "already uses the new key" in await rotate_key(settings)
    settings.secret_key = SecretStr(NEW)
    await assert_readable(settings)
    assert not settings.data_dir.exists()


@pytest.mark.parametrize("step", ["write_key", "rename_durably"])
@pytest.mark.parametrize("step_done", [False, True])
async def test_a_rotation_cut_short_loses_nothing(settings, monkeypatch, step, step_done):
    await store(settings)
    real = getattr(secrets, step)

    def crash(*arguments):
        if step_done:
            real(*arguments)
        raise RuntimeError

    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(secrets, step, crash)
        await rotate_key(settings)
    await assert_readable(settings)


async def test_rotation_is_refused_while_earshot_runs(settings, storage):
    with pytest.raises(SetupError, match="Stop them all first"):
        await rotate_key(settings)
