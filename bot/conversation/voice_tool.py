"""The `generate_voice_message` tool: its definition, its arguments, and what the model is told came of it."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ValidationError

from bot.messages.markup import storable
from bot.speech.contracts import ToolCall

NAME = "generate_voice_message"

_ADVICE = {
    "sent": "The member has the voice message and its text. Do not repeat it; add nothing unless it is new.",
    "unconfirmed": "It may have arrived. Do not say it again, by voice or in text.",
    "failed": "The member did not get it. Give your answer as text instead.",
}


_Text = Annotated[str, AfterValidator(storable)]


class Arguments(BaseModel):
    script: _Text
    voice_instructions: _Text | None = None
    sprite: _Text | None = None


def definition(max_characters: int, sprites: Sequence[str]) -> dict[str, Any]:
    properties: dict[str, Any] = {
        "script": {"type": "string", "description": f"The exact words to say, at most {max_characters} characters."},
        "voice_instructions": {"type": "string", "description": "How to say them, in a few words."},
    }
    if sprites:
        description = "How you appear. Leave it out to stay as you are; an empty string is your usual look."
        properties["sprite"] = {"type": "string", "enum": ["", *sprites], "description": description}
    return {
        "type": "function",
        "function": {
            "name": NAME,
            "description": "Answer aloud in a voice message. Use it when the member spoke, or asks to hear you.",
            "parameters": {"type": "object", "properties": properties, "required": ["script"]},
        },
    }


def arguments_of(call: ToolCall) -> Arguments | None:
    try:
        return Arguments.model_validate_json(call.arguments) if call.name == NAME else None
    except ValidationError:
        return None


def call_message(call: ToolCall, text: str) -> dict[str, Any]:
    """Broken arguments are not echoed, since some servers refuse a history that they cannot parse."""
    arguments = arguments_of(call)
    function = {"name": call.name, "arguments": arguments.model_dump_json(exclude_none=True) if arguments else "{}"}
    return {
        "role": "assistant",
        "content": text,
        "tool_calls": [{"id": call.id, "type": "function", "function": function}],
    }


def result_message(call_id: str, status: str, reason: str | None = None) -> dict[str, Any]:
    """`reason` is one of our own classes, never a provider's words."""
    result = {"status": status, **({"reason": reason} if reason else {}), "advice": _ADVICE[status]}
    return {"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)}
