"""A loopback Discord with one server and one member."""

import os
from pathlib import Path

import pytest

from .plain_client import logged_in
from .server import FakeDiscord


def schema_file():
    """Discord's OpenAPI file, when the shared test files are at hand."""
    folder = os.environ.get("EARSHOT_TEST_SHARED")
    return folder and Path(folder) / "discord-openapi.json"


@pytest.fixture
async def discord():
    async with FakeDiscord(schema=schema_file()) as discord:
        yield discord


@pytest.fixture
def guild(discord):
    return discord.add_guild()


@pytest.fixture
def alice(guild):
    return guild.add_member("alice")


@pytest.fixture
async def client(discord, guild):
    async with logged_in(discord) as client:
        yield client
    assert not discord.violations, discord.violations
