"""Everything an operator can set, read from the environment and `.env`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from bot.errors import SetupError

MIB = 1024 * 1024
NEW_TOKEN = (
    "Copy one from https://discord.com/developers/applications (Bot > Reset Token; it is not the client secret) "
    "and put DISCORD_TOKEN=... in the environment or in a .env file."
)


def _items(value: Any) -> Any:
    return re.findall(r"[^,\s]+", value.lower()) if isinstance(value, str) else value


def _shard_ranges(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    ranges = [item.partition("-") for item in _items(re.sub(r"\s*-\s*", "-", value))]
    return sorted({shard for first, _, last in ranges for shard in range(int(first), int(last or first) + 1)})


def _bare(value: Any) -> Any:
    """`docker run --env-file` leaves a value's quotes on."""
    return re.sub(r"""(?s)^(["'])(.*)\1$""", r"\2", value.strip()).strip() if isinstance(value, str) else value


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_items)]
Ids = Annotated[tuple[int, ...], NoDecode, BeforeValidator(_items)]
IdsOrAll = Annotated[tuple[int | Literal["*"], ...], NoDecode, BeforeValidator(_items)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
BaseUrl = Annotated[str, AfterValidator(lambda url: url.rstrip("/"))]
AnyCase = BeforeValidator(_lower)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="EARSHOT_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        extra="ignore",
        populate_by_name=True,
    )

    discord_token: SecretStr | None = Field(default=None, validation_alias="DISCORD_TOKEN")
    database_url: SecretStr | None = Field(default=None, validation_alias="DATABASE_URL")
    data_dir: Folder = Field(default_factory=lambda: platformdirs.user_data_path("earshot"))
    model_dir: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("earshot"))
    secret_key: SecretStr | None = None
    discord_api_url: BaseUrl = "https://discord.com/api/v10"
    discord_gateway_url: str | None = None
    allowed_private_hosts: Names = ()

    # Processes
    message_content: bool = True
    worker: bool = True
    shard_count: PositiveInt | None = None
    shards: Annotated[tuple[int, ...], NoDecode, BeforeValidator(_shard_ranges)] = ()
    health_host: str = "127.0.0.1"
    health_port: NonNegativeInt = 8477
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    log_format: Annotated[Literal["auto", "json", "text"], AnyCase] = "auto"
    drain_seconds: PositiveFloat = 20
    settle_seconds: PositiveFloat = 5
    nonce_seconds: PositiveFloat = 60

    # Built-in engines
    builtin_engines: bool = True
    whisper_model: str = "openai/whisper-small"
    default_voice: str = "en_US-ljspeech-medium"
    threads: PositiveInt | None = None
    engine_memory_mb: PositiveInt | None = None
    engine_idle_seconds: NonNegativeFloat = 1800

    # The instance's own targets
    transcription_provider: Annotated[str | None, AnyCase] = None
    transcription_url: str | None = None
    transcription_model: str | None = None
    transcription_key: SecretStr | None = None
    voice_design_provider: Annotated[str | None, AnyCase] = None
    voice_design_url: str | None = None
    voice_design_model: str | None = None
    voice_design_key: SecretStr | None = None
    voice_clone_provider: Annotated[str | None, AnyCase] = None
    voice_clone_url: str | None = None
    voice_clone_model: str | None = None
    voice_clone_key: SecretStr | None = None
    chat_provider: Annotated[str | None, AnyCase] = None
    chat_url: str | None = None
    chat_model: str | None = None
    chat_key: SecretStr | None = None

    # Who is served, and who may spend the instance's keys
    allowed_servers: Ids = ()
    allowed_users: Ids = ()
    sponsored: IdsOrAll = ()
    sponsor_skus: Ids = ()

    # Limits
    auto_file_seconds: PositiveFloat = 300
    catch_up_hours: NonNegativeFloat = 24
    cooldown_seconds: NonNegativeInt = 10
    budget_minutes: NonNegativeInt = 600
    budget_characters: NonNegativeInt = 100_000
    member_budget_share: Annotated[float, Field(gt=0, le=1)] = 0.2
    direct_budget_minutes: NonNegativeInt = 120
    direct_budget_characters: NonNegativeInt = 20_000
    max_file_mb: PositiveFloat = 100
    max_audio_minutes: PositiveFloat = 60
    max_attachments: PositiveInt = 10
    hosted_piece_seconds: PositiveFloat = 60
    hosted_timeout_seconds: PositiveFloat = 60
    max_script_characters: Annotated[int, Field(gt=0, le=4000)] = 2000
    max_description_characters: Annotated[int, Field(gt=0, le=4000)] = 1000
    max_direction_characters: Annotated[int, Field(gt=0, le=4000)] = 300
    synthesis_timeout_seconds: PositiveFloat = 240
    max_sample_mib: PositiveFloat = 10
    min_sample_seconds: PositiveFloat = 3
    max_sample_seconds: PositiveFloat = 130
    turn_wait_seconds: PositiveFloat = 60
    max_waiting_per_member: PositiveInt = 50
    max_waiting_per_server: PositiveInt = 1000
    undelivered_days: PositiveFloat = 7
    undelivered_mib: PositiveFloat = 512
    retention_days: NonNegativeInt = 30
    departed_server_days: NonNegativeFloat = 7

    @model_validator(mode="before")
    @classmethod
    def _blank_means_unset(cls, values: dict[str, Any]) -> dict[str, Any]:
        stripped = {name: _bare(value) for name, value in values.items()}
        return {name: value for name, value in stripped.items() if value != ""}

    @model_validator(mode="after")
    def _shards_fit(self) -> "Settings":
        if self.shards and max(self.shards) >= (self.shard_count or 0):
            raise ValueError("EARSHOT_SHARDS needs an EARSHOT_SHARD_COUNT above its highest shard")
        return self

    @property
    def max_file_bytes(self) -> int:
        return int(self.max_file_mb * 1_000_000)

    @property
    def max_audio_seconds(self) -> float:
        return self.max_audio_minutes * 60

    def require_token(self) -> str:
        if self.discord_token is None:
            raise SetupError(f"No bot token is set. {NEW_TOKEN}")
        token = re.sub(r"(?i)^bot\s+", "", self.discord_token.get_secret_value())
        if not re.fullmatch(r"[!-~]+", token):
            raise SetupError(f"DISCORD_TOKEN has spaces or other characters that no token has. {NEW_TOKEN}")
        return token


def load_settings() -> Settings:
    try:
        return Settings()
    except UnicodeDecodeError:
        raise SetupError(f"{Path('.env').absolute()} is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        problems = [
            "".join(f"EARSHOT_{name}: ".upper() for name in problem["loc"][:1]) + problem["msg"]
            for problem in error.errors()
        ]
        raise SetupError(os.linesep.join(["A setting is wrong.", *problems])) from None
