"""A chat completions server."""

import json
import secrets

from bot.speech.errors import Failure
from tests.standins.providers.base import ErrorAnswer, StandIn
from tests.standins.providers.openai import OPENAI_ERRORS, openai_error


def tool_call(name, arguments, content=None):
    """An answer that calls a tool. Give `arguments` as text to make them broken."""
    function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    call = {"id": f"call_{secrets.token_hex(6)}", "type": "function", "function": function}
    return {"content": content, "tool_calls": [call]}


class OpenAIChat(StandIn):
    """An answer is text, a `tool_call`, or a function from the request's JSON to one of those."""

    provider = "openai-chat"
    errors = OPENAI_ERRORS | {
        Failure.REJECTED: (400, openai_error("The context is too long.", code="context_length_exceeded")),
        Failure.REFUSAL: (400, openai_error("The prompt was rejected.", code="content_policy_violation")),
    }

    def prepare(self):
        self.answer = "Nice to hear from you."
        self.answers = []
        self.supports_tools = True
        self.owner = "library"
        self.models = ("nomic-embed-text", "small-talk")

    def routes(self):
        return [
            ("POST", "/v1/chat/completions", self.complete, True),
            ("GET", "/v1/models", self.list_models, False),
            ("GET", "/props", self.describe, False),
        ]

    def is_authorized(self, request):
        return (self.owner == "llamacpp" and request.path == "/v1/models") or super().is_authorized(request)

    async def describe(self, request):
        return {"total_slots": 1}

    def invalid(self, message):
        return ErrorAnswer(400, openai_error(message))

    async def list_models(self, request):
        return {"object": "list", "data": [{"id": model, "owned_by": self.owner} for model in self.models]}

    async def complete(self, request):
        body = request.json
        self.require_fields(body, "model messages", "tools tool_choice store temperature")
        self._check_messages(body["messages"])
        if "tools" in body:
            self.require(self.supports_tools, f"{body['model']} does not support tools")
            self.require(body["tools"], "[] is too short")
            for tool in body["tools"]:
                self.require(tool.get("type") == "function" and tool["function"]["name"], "not a function")
        answer = self.answers.pop(0) if self.answers else self.answer
        answer = answer(body) if callable(answer) else answer
        message = {"role": "assistant", **({"content": answer} if isinstance(answer, str) else answer)}
        reason = "tool_calls" if "tool_calls" in message else "stop"
        return {
            "object": "chat.completion",
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {"prompt_tokens": 30, "completion_tokens": 12, "total_tokens": 42},
        }

    def _check_messages(self, messages):
        self.require(messages, "messages is empty")
        unanswered = set()
        for message in messages:
            self.require_fields(message, "role", "content name tool_calls tool_call_id")
            self.require(message["role"] in ("system", "user", "assistant", "tool"), "unknown role")
            self.require(message.get("content") is not None or message.get("tool_calls"), "content is null")
            if message["role"] == "tool":
                self.require(message.get("tool_call_id") in unanswered, "a result answers no call")
                unanswered.remove(message["tool_call_id"])
            else:
                self.require(not unanswered, "a call has no result")
                unanswered = {call["id"] for call in message.get("tool_calls", ())}
        self.require(not unanswered, "a call has no result")
