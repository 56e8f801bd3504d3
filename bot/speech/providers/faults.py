"""A provider's error answer, and the class that it has unless the provider says otherwise."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.answers import amount

_CODE_FIELDS = {"code", "status", "type", "reason", "limit_source", "err_code", "category", "error"}
_MESSAGE_FIELDS = {"message", "msg", "err_msg", "detail", "details", "error", "error_description", "loc", "raw"}
_ECHOED_FIELDS = {"input", "flagged_input"}
_QUOTA_CODES = re.compile(r"insufficient_(quota|credits)|credit_balance|(spend|usage)_limit|quota_exceeded")
_REFUSAL_CODES = {"content_policy_violation", "content_filter", "moderation_blocked"}
_BY_STATUS = {
    401: Failure.KEY,
    402: Failure.QUOTA,
    403: Failure.KEY,
    408: Failure.TIMEOUT,
    429: Failure.RATE_LIMIT,
    504: Failure.TIMEOUT,
    524: Failure.TIMEOUT,
}


@dataclass(frozen=True)
class Fault:
    status: int
    codes: frozenset[str]
    message: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)

    @classmethod
    def read(cls, status: int, headers: Mapping[str, str], body: bytes) -> "Fault":
        text = body.decode(errors="replace")
        try:
            fields = list(_strings(json.loads(text), "message"))
        except (ValueError, RecursionError):
            fields = [("message", text)]
        codes = frozenset(value.lower() for name, value in fields if name in _CODE_FIELDS)
        message = " ".join(value for name, value in fields if name in _MESSAGE_FIELDS)
        return cls(status, codes, message or " ".join(sorted(codes)), headers)

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.message[:2000], re.I))

    @property
    def is_missing_route(self) -> bool:
        return self.status in (404, 405, 426, 501) and not self.says(r"\b(model|voice)\b")

    @property
    def failure(self) -> Failure:
        if any(_QUOTA_CODES.search(code) for code in self.codes):
            return Failure.QUOTA
        if self.codes & _REFUSAL_CODES:
            return Failure.REFUSAL
        if self.status in _BY_STATUS:
            return _BY_STATUS[self.status]
        if self.status >= 500:
            return Failure.SERVER
        for noun, failure in (("voice", Failure.VOICE), ("model", Failure.MODEL)):
            if self.codes & {f"{noun}_not_found", f"invalid_{noun}"} or self.says(
                rf"\b{noun}\b.{{0,120}}(not (found|installed)|does not exist|decommissioned)"
                rf"|(unknown|unsupported|invalid|no such|not a valid) {noun}\b"
            ):
                return failure
        return Failure.REJECTED


class FaultError(SpeechError):
    def __init__(self, failure: Failure, fault: Fault) -> None:
        detail = f"HTTP {fault.status}: {fault.message}".removesuffix(": ")
        super().__init__(failure, detail, retry_after=amount(fault.headers.get("retry-after")))
        self.fault = fault


def _strings(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in _ECHOED_FIELDS:  # a member's words must not decide the class
                yield from _strings(item, key)
