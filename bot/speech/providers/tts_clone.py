"""Self-hosted servers with a `/synthesize` route: Chatterbox, Qwen3-TTS, Fish, CosyVoice and others."""

import base64
from collections.abc import Mapping
from typing import Any

from bot.speech.contracts import (
    ClonedVoice,
    DesignedVoice,
    Slot,
    SourceKind,
    Speech,
    SpeechRequest,
    Usage,
    VoiceAbilities,
)
from bot.speech.errors import Failure
from bot.speech.providers.adapter import Adapter, wrong_source
from bot.speech.providers.answers import MAX_AUDIO_BYTES
from bot.speech.providers.faults import FaultError
from bot.speech.providers.provider import Provider, Role

# Chatterbox's controls. Only its standard model has them; other engines ignore them.
_EXPRESSIVENESS = {
    "subtle": {"chatterbox_turbo": False, "cfg_weight": 0.7, "exaggeration": 0.25},
    "expressive": {"chatterbox_turbo": False, "cfg_weight": 0.4, "exaggeration": 0.7},
}


class TtsClone(Adapter):
    async def synthesize(self, request: SpeechRequest) -> Speech:
        slots = _slots(self.model)
        fields: dict[str, Any]
        match request.voice:
            case ClonedVoice(wav, said) if Slot.VOICE_CLONE in slots:
                fields = {"ref_audio": base64.b64encode(wav).decode(), "ref_text": said or None}
                fields |= {"instruct": request.direction} if request.direction else {}
                fields |= _EXPRESSIVENESS.get(request.expressiveness or "", {})
            case DesignedVoice(description) if Slot.VOICE_DESIGN in slots:
                fields = {"instruct": "\n".join(filter(None, (description, request.direction)))}
            case _:
                raise wrong_source(self.provider)
        # No `language`: the requester's need not be the script's, and the engines detect it.
        body = {"text": request.text, **fields}
        answer = await self.call("POST", "/synthesize", json=body, limit=MAX_AUDIO_BYTES)
        return Speech(answer.audio(), Usage(characters=len(request.text)))

    async def check(self) -> None:
        try:
            await self.probe("/health")
        except FaultError as error:
            if error.failure is not Failure.SERVER or not error.fault.says("loading"):
                raise


def _slots(mode: str) -> Mapping[Slot, str]:
    clones, designs = "clon" in mode.lower(), "design" in mode.lower()
    if clones == designs:
        return {Slot.VOICE_DESIGN: "auto", Slot.VOICE_CLONE: "auto"}
    return {Slot.VOICE_CLONE: "clone"} if clones else {Slot.VOICE_DESIGN: "design"}


PROVIDER = Provider(
    "tts-clone",
    "Voice cloning server",
    TtsClone,
    {
        Slot.VOICE_DESIGN: Role(
            ("auto", "design"), abilities=VoiceAbilities(frozenset({SourceKind.DESIGN}), direction=True)
        ),
        Slot.VOICE_CLONE: Role(
            ("auto", "clone"),
            abilities=VoiceAbilities(frozenset({SourceKind.CLONE}), direction=True, expressiveness=True),
        ),
    },
    url="required",
    key_required=False,
    routes=("/synthesize", "/health"),
    versioned=False,
    choose_slots=_slots,
)
