import json

import pytest

from bot.speech.errors import Failure
from bot.speech.providers import openai_chat
from tests.speech.providers.support import fails_as
from tests.standins.providers import OpenAIChat, tool_call

MESSAGES = [{"role": "user", "content": "Hello."}]
TOOLS = [{"type": "function", "function": {"name": "speak", "parameters": {"type": "object"}}}]


async def complete(service, tools=(), model=""):
    return await service.providers.chat(service.endpoint(model)).complete(MESSAGES, tools)


async def test_answers_with_the_servers_first_chat_model_and_without_its_thoughts(start):
    service = await start(OpenAIChat(answer="<think>A greeting.</think>\nHi!"))
    answer = await complete(service)
    assert (answer.text, answer.tools_supported, answer.usage.tokens) == ("Hi!", True, 42)
    assert service.calls[0].json == {"model": "small-talk", "messages": MESSAGES}


async def test_tool_calls_come_back_as_written(start):
    service = await start(OpenAIChat(answers=[tool_call("speak", '{"script": "Hi')]))
    answer = await complete(service, TOOLS)
    assert [(call.name, call.arguments) for call in answer.tool_calls] == [("speak", '{"script": "Hi')]
    assert answer.text == ""


async def test_a_call_without_an_id_and_with_parsed_arguments(start):
    call = {"function": {"name": "speak", "arguments": {"script": "Hi"}}}
    (call,) = (await complete(await start(OpenAIChat(answer={"tool_calls": [call]})), TOOLS)).tool_calls
    assert call.id
    assert json.loads(call.arguments) == {"script": "Hi"}


async def test_refused_tools_are_dropped_for_that_model_alone(start):
    service = await start(OpenAIChat(supports_tools=False))
    for model in ("a", "a", "b"):
        answer = await complete(service, TOOLS, model)
        assert (answer.text, answer.tools_supported) == (service.answer, False)
    assert ["tools" in call.json for call in service.calls] == [True, False, False, True, False]


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        ({"choices": [{"message": {"content": None, "refusal": "No."}}]}, Failure.REFUSAL),
        ({"choices": [{"message": {}, "finish_reason": "content_filter"}]}, Failure.REFUSAL),
        ({"error": {"code": 429, "message": "The upstream is busy."}}, Failure.RATE_LIMIT),
    ],
)
async def test_failures_that_come_with_status_200(start, body, failure):
    service = await start(OpenAIChat())
    service.reply_with(200, body)
    with fails_as(failure):
        await complete(service)


@pytest.mark.parametrize(
    ("host", "field"),
    [("OPENAI_HOST", {"store": False}), ("OPENROUTER_HOST", {"provider": {"data_collection": "deny"}})],
)
async def test_hosted_services_are_asked_not_to_keep_the_chat(start, monkeypatch, host, field):
    monkeypatch.setattr(openai_chat, host, "127.0.0.1")
    service = await start(OpenAIChat())
    service.reply_with(200, {"choices": [{"message": {"content": "Hi."}}]})
    await complete(service, model="a")
    assert service.calls[0].json == {"model": "a", "messages": MESSAGES, **field}


async def test_llama_cpps_public_catalogue_does_not_vouch_for_a_key(start):
    service = await start(OpenAIChat(owner="llamacpp"))
    await service.providers.check(service.endpoint())
    with fails_as(Failure.KEY):
        await service.providers.check(service.endpoint(key="wrong"))
