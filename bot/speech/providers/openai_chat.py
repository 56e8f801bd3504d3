"""Chat completions on OpenAI, OpenRouter, Ollama, llama.cpp and their like."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from bot.speech.contracts import ChatAnswer, Option, Slot, ToolCall
from bot.speech.errors import Failure, SpeechError
from bot.speech.providers import openrouter
from bot.speech.providers.answers import Answer, each, find, need
from bot.speech.providers.faults import Fault, FaultError
from bot.speech.providers.openai_style import (
    HOSTED,
    OPENAI_HOST,
    OPENROUTER_HOST,
    ROUTES,
    SPEECH_MODELS,
    TRANSCRIPTION_MODELS,
    OpenAIStyle,
    usage_of,
)
from bot.speech.providers.provider import Provider, Role

_OTHER_MODELS = f"{TRANSCRIPTION_MODELS}|{SPEECH_MODELS}|embed|rerank|moderation|dall-e|image|realtime"
_THOUGHTS = re.compile(r"\A\s*<(think|thinking)>.*?(</\1>|\Z)", re.S)


class OpenAIChat(OpenAIStyle):
    async def complete(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()
    ) -> ChatAnswer:
        if not self.model and self.provider.needs_model(self.typed_url):
            raise SpeechError(Failure.MODEL, "This service has many models at many prices. Name one.")
        body: dict[str, Any] = {"messages": [dict(message) for message in messages]}
        if model := await self.model_or_first(Slot.CHAT):
            body["model"] = model

        async def send(with_tools: bool) -> ChatAnswer:
            offered = {"tools": [dict(tool) for tool in tools]} if with_tools else {}
            return self._read(await self._post(body | offered), tools_supported=with_tools or not tools)

        return await (self.unless_refused("tools", _refuses_tools, send) if tools else send(False))

    async def models(self, slot: Slot) -> list[Option]:
        return await self.catalogue(_OTHER_MODELS, wanted=False)

    def classify(self, fault: Fault) -> Failure:
        return openrouter.classify(fault)

    async def _post(self, body: dict[str, Any]) -> Answer:
        if self.host == OPENROUTER_HOST:
            return await openrouter.post_privately(self, "/chat/completions", body)
        privacy = {"store": False} if self.host == OPENAI_HOST else {}
        return await self.call("POST", "/chat/completions", json=body | privacy)

    def _read(self, answer: Answer, tools_supported: bool) -> ChatAnswer:
        data = openrouter.json_or_error(self, answer)
        message = need(dict, data, "choices", 0, "message")
        if find(str, message, "refusal") or find(str, data, "choices", 0, "finish_reason") == "content_filter":
            raise SpeechError(Failure.REFUSAL, "The model declined to answer.")
        parts = (find(str, part, "text") or "" for part in each(message, "content"))
        text = _THOUGHTS.sub("", find(str, message, "content") or "".join(parts)).strip()
        calls = tuple(_tool_call(call, index) for index, call in enumerate(each(message, "tool_calls")))
        return ChatAnswer(text, calls, tools_supported, usage_of(data))


def _tool_call(call: Any, index: int) -> ToolCall:
    arguments = find(str, call, "function", "arguments")
    if arguments is None:  # some servers parse them
        arguments = json.dumps(find(dict, call, "function", "arguments") or {})
    return ToolCall(find(str, call, "id") or f"call_{index}", need(str, call, "function", "name"), arguments)


def _refuses_tools(error: FaultError) -> bool:
    """Ollama and vLLM answer 400, OpenRouter 404, llama.cpp 500."""
    return error.fault.status in (400, 404, 422, 500, 501) and error.fault.says(r"\btool|function.call")


PROVIDER = Provider(
    "openai-chat",
    "OpenAI-style chat",
    OpenAIChat,
    {Slot.CHAT: Role()},
    url="required",
    key_required=False,
    routes=ROUTES,
    hosts_without_default=HOSTED,
)
