"""Encryption at rest, and the master key behind it."""

import asyncio
import os
from pathlib import Path
from secrets import token_urlsafe

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from pydantic import SecretStr
from pydantic_settings import BaseSettings

from bot.database import open_database, setup_errors
from bot.errors import SetupError
from bot.settings import Settings
from db import keys
from db.files import private_file, rename_durably
from db.keys import KeyCheck
from db.pool import Connection

KEY_FILE = "secret.key"
# A key is written here before the database changes to it, so that a crash between the two loses neither.
NEXT_KEY_FILE = "secret.key.next"
_MIN_KEY_CHARACTERS = 16
_NONCE_BYTES = 12


class Secrets:
    """AES-256-GCM. A blob is a random nonce followed by the ciphertext."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(key)

    def encrypt(self, text: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, text.encode(), None)

    def decrypt(self, blob: bytes) -> str:
        """Raises ValueError for a blob that is damaged or was made with another key."""
        try:
            return self._cipher.decrypt(blob[:_NONCE_BYTES], blob[_NONCE_BYTES:], None).decode()
        except InvalidTag:
            raise ValueError("A stored secret cannot be decrypted with this key.") from None


def _derive(passphrase: str, salt: bytes) -> Secrets:
    return Secrets(Scrypt(salt, length=32, n=2**14, r=8, p=1).derive(os.fsencode(passphrase)))


def _enrol(passphrase: str, source: str) -> tuple[Secrets, KeyCheck]:
    if len(passphrase) < _MIN_KEY_CHARACTERS:
        raise SetupError(
            f"{source} is too short: a secret key needs at least {_MIN_KEY_CHARACTERS} characters. "
            "Make one with `openssl rand -base64 32`."
        )
    salt = os.urandom(16)
    secrets = _derive(passphrase, salt)
    return secrets, KeyCheck(salt, secrets.encrypt("earshot"))


def _try_key(passphrase: str | None, check: KeyCheck) -> Secrets | None:
    if passphrase is None:
        return None
    secrets = _derive(passphrase, check.salt)
    try:
        secrets.decrypt(check.proof)
    except ValueError:
        return None
    return secrets


def read_key(file: Path) -> str | None:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace").strip()
    except FileNotFoundError:
        return None


def write_key(file: Path, passphrase: str) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with private_file(file) as output:
        output.write(f"{passphrase}\n".encode())


def _first_key(settings: Settings) -> tuple[Secrets, KeyCheck]:
    if settings.secret_key:
        return _enrol(settings.secret_key.get_secret_value(), "EARSHOT_SECRET_KEY")
    file = settings.data_dir / KEY_FILE
    passphrase = read_key(file)
    if passphrase is None:
        write_key(file, passphrase := token_urlsafe(32))
    return _enrol(passphrase, str(file))


def _known_key(settings: Settings, check: KeyCheck) -> Secrets:
    file, next_file = settings.data_dir / KEY_FILE, settings.data_dir / NEXT_KEY_FILE
    if settings.secret_key:
        if secrets := _try_key(settings.secret_key.get_secret_value(), check):
            return secrets
        raise SetupError(
            "The secret key in EARSHOT_SECRET_KEY does not match this database. Set it to the key that the "
            f"database was made with or last rotated to, or unset it if that key is in {file}."
        )
    if secrets := _try_key(read_key(next_file), check):
        rename_durably(next_file, file)
        return secrets
    if secrets := _try_key(read_key(file), check):
        return secrets
    problem = "does not match this database" if file.exists() else "is missing, and this database has a key"
    raise SetupError(
        f"The secret key file {file} {problem}. Copy {KEY_FILE} from the machine or backup that the database "
        "came from, or set EARSHOT_SECRET_KEY to its key."
    )


async def unlock(connection: Connection, settings: Settings) -> Secrets:
    """Find the database's key. A new database takes the configured key, or a new key file."""
    async with connection.transaction():
        if check := await keys.lock_check(connection):
            return await asyncio.to_thread(_known_key, settings, check)
        secrets, check = await asyncio.to_thread(_first_key, settings)
        await keys.save_check(connection, check)
        return secrets


class _Rotation(BaseSettings):
    model_config = Settings.model_config

    new_secret_key: SecretStr = SecretStr("")


async def rotate_key(settings: Settings) -> str:
    """Encrypt everything again under a new key, in one transaction. Returns what to tell the operator."""
    given = _Rotation().new_secret_key.get_secret_value().strip() or None
    if settings.secret_key and given is None:
        raise SetupError("Put the new key in EARSHOT_NEW_SECRET_KEY, and leave EARSHOT_SECRET_KEY as it is.")
    passphrase = given or token_urlsafe(32)
    new, new_check = await asyncio.to_thread(_enrol, passphrase, "EARSHOT_NEW_SECRET_KEY")
    file = settings.data_dir / KEY_FILE
    next_step = (
        "Set EARSHOT_SECRET_KEY to the new key on every machine, and remove EARSHOT_NEW_SECRET_KEY."
        if settings.secret_key
        else f"The new key is in {file}. Copy it to any other machine that runs Earshot."
    )
    with setup_errors(settings):
        async with open_database(settings, size=1) as (pool, _), pool.acquire() as connection:
            async with connection.transaction():
                check = await keys.lock_check(connection)
                fits = await asyncio.to_thread(_try_key, given, check) if settings.secret_key and check else None
                if fits:
                    return f"The database already uses the new key. {next_step}"
            await unlock(connection, settings)  # Committed first: a new database has no key yet.
            async with connection.transaction():
                old = await unlock(connection, settings)
                if await keys.others_connected(connection):
                    raise SetupError("Other Earshot processes are using the database. Stop them all first.")
                count = await _encrypt_again(connection, old, new)
                await keys.save_check(connection, new_check)
                if not settings.secret_key:
                    await asyncio.to_thread(write_key, settings.data_dir / NEXT_KEY_FILE, passphrase)
            if not settings.secret_key:
                await unlock(connection, settings)  # Moves the new key file into place.
    return f"The key is rotated; stored secrets encrypted again: {count}. {next_step}"


async def _encrypt_again(connection: Connection, old: Secrets, new: Secrets) -> int:
    try:
        return await keys.rewrite_encrypted(connection, lambda blob: new.encrypt(old.decrypt(blob)))
    except ValueError:
        raise SetupError(
            "A stored secret is damaged, so the key was not changed. Remove the provider that no longer "
            "works, or restore a backup."
        ) from None
