"""What a released Earshot stored must open in every later one. Add to these values; never change them."""

import hashlib

import asyncpg

from bot.storage import open_storage
from db.embedded.programs import MAJOR
from db.migrate import MIGRATIONS

RELEASED_MIGRATIONS = {
    "0001_key_check.sql": "c7b6f49c4386810f",
    "0002_pgqueuer.sql": "5707dd058d57087c",
    "0003_earshot.sql": "d99b3cfbe0fec0e7",
}
KEY = "a key for this test only"
SALT = bytes.fromhex("40d0ff00dc7b00a610f043e59f3073cf")
PROOF = bytes.fromhex("b1371d3f7679bbac0cfdeb7d9bf4f146ff3e60aeb8ad28a65074d2dd20a1a3229cf615")
BLOB = bytes.fromhex("1590bbd56f232d9a3b3f621cb23ecc66d2ca89fc760badf48a5e42493ae62f01939a8d6dde")


def test_released_migrations_and_the_servers_major_version_are_unchanged():
    digests = {name: hashlib.sha256((MIGRATIONS / name).read_bytes()).hexdigest()[:16] for name in RELEASED_MIGRATIONS}

    assert digests == RELEASED_MIGRATIONS
    assert MAJOR == "18"


async def test_a_released_key_file_opens_what_it_encrypted(settings, database_url):
    settings.data_dir.mkdir()
    (settings.data_dir / "secret.key").write_text(KEY + "\n")
    connection = await asyncpg.connect(database_url)
    await connection.execute("INSERT INTO key_check (salt, proof) VALUES ($1, $2)", SALT, PROOF)
    await connection.close()

    async with open_storage(settings) as storage:
        assert storage.secrets.decrypt(BLOB) == "sk-stored"
