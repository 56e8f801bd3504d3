import pytest

from tests.speaking import talking
from tests.standins.providers import OpenAIChat


@pytest.fixture
async def chat():
    async with OpenAIChat() as service:
        yield service


@pytest.fixture
async def bot(start_bot, guild, alice, chat, voices, hosted):
    return await start_bot(**talking(chat, voices, hosted))
