import re
from pathlib import Path

import pytest

from bot.errors import SetupError
from bot.settings import Settings, load_settings

DOCS = Path(__file__).parent.parent / "docs"


@pytest.fixture
def dotenv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / ".env"


def test_the_manual_lists_exactly_the_settings_there_are():
    names = {field.validation_alias or f"EARSHOT_{name}".upper() for name, field in Settings.model_fields.items()}
    listed = set(re.findall(r"`([A-Z]+_[A-Z_]+)`", (DOCS / "settings.md").read_text(encoding="utf-8")))

    assert listed == names | {"EARSHOT_NEW_SECRET_KEY"}


@pytest.mark.parametrize(
    "saved",
    [
        b"DISCORD_TOKEN=a.b.c\nEARSHOT_SHARD_COUNT=4\nEARSHOT_SHARDS=0-1,3",
        b"\xef\xbb\xbfDISCORD_TOKEN=a.b.c\r\nEARSHOT_SHARD_COUNT=4\r\nEARSHOT_SHARDS=0-1,3\r\n",
        b'# Mine\nexport discord_token = "Bot a.b.c "\nEARSHOT_SHARD_COUNT=4  # all\nEARSHOT_SHARDS=3, 0 - 1,\n'
        b"DATABASE_URL=\n",
    ],
    ids=["clean", "from Windows", "typed by hand"],
)
def test_a_dotenv_file_as_people_save_it(dotenv, saved):
    dotenv.write_bytes(saved)
    settings = load_settings()

    assert (settings.require_token(), settings.shards, settings.database_url) == ("a.b.c", (0, 1, 3), None)


def test_quotes_that_docker_leaves_on_are_not_part_of_a_value(dotenv, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", '"a.b.c"')
    monkeypatch.setenv("EARSHOT_DISCORD_API_URL", "'http://proxy.test/api/v10/' ")
    settings = load_settings()

    assert (settings.require_token(), settings.discord_api_url) == ("a.b.c", "http://proxy.test/api/v10")


@pytest.mark.parametrize(
    ("saved", "cause"),
    [("DISCORD_TOKEN=a".encode("utf-16"), "Save it as UTF-8"), (b"EARSHOT_THREADS=many", "EARSHOT_THREADS")],
)
def test_an_unusable_file_is_refused_by_its_cause(dotenv, saved, cause):
    dotenv.write_bytes(saved)

    with pytest.raises(SetupError, match=cause):
        load_settings()
