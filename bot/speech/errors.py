"""The one set of error classes that every engine and provider is translated into."""

from enum import StrEnum


class Failure(StrEnum):
    TIMEOUT = "timeout"
    NETWORK = "network"
    SERVER = "server"
    RATE_LIMIT = "rate_limit"

    KEY = "key"
    QUOTA = "quota"
    MODEL = "model"
    VOICE = "voice"  # the target has no such voice
    MALFORMED = "malformed"  # the answer was not what the contract promises
    REJECTED = "rejected"  # the target refused a request that we hold to be valid
    ADDRESS = "address"  # the URL leads somewhere that is not allowed

    INPUT = "input"
    TOO_LONG = "too_long"
    LANGUAGE = "language"  # no voice speaks the script's language
    REFUSAL = "refusal"

    @property
    def is_temporary(self) -> bool:
        """Worth one retry on the same target."""
        return self in (Failure.TIMEOUT, Failure.NETWORK, Failure.SERVER, Failure.RATE_LIMIT)

    @property
    def is_final(self) -> bool:
        """About the request, so no other target is tried and none is blamed."""
        return self in (Failure.INPUT, Failure.TOO_LONG, Failure.LANGUAGE, Failure.REFUSAL)


class SpeechError(Exception):
    """`str()` is only the class, so it is safe to log. `detail` is for the key's owner alone."""

    def __init__(self, failure: Failure, detail: str = "", *, retry_after: float | None = None) -> None:
        super().__init__(failure.value)
        self.failure = failure
        self.detail = detail
        self.retry_after = retry_after
