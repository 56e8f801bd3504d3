"""Plain words for each way that audio, a target or a post can fail."""

from enum import StrEnum

from bot.audio.errors import AudioError, AudioProblem
from bot.messages.wording import Phrase, phrase
from bot.speech.errors import Failure


class Ending(StrEnum):
    """Why a delivery ended without being shown."""

    CHANNEL_GONE = "channel_gone"
    SOURCE_GONE = "source_gone"
    THREAD_CLOSED = "thread_closed"
    NO_PERMISSION = "no_permission"
    MEMBER_MAY_NOT = "member_may_not"
    NO_LONGER_ALLOWED = "no_longer_allowed"
    BLOCKED = "blocked"
    TOO_LARGE = "too_large"
    EXPIRED = "expired"
    REFUSED = "refused"
    UNCONFIRMED = "unconfirmed"
    ABANDONED = "abandoned"


ENDINGS = {
    Ending.CHANNEL_GONE: phrase("the channel was deleted"),
    Ending.SOURCE_GONE: phrase("the message it answers was deleted"),
    Ending.THREAD_CLOSED: phrase("the thread is locked or archived"),
    Ending.NO_PERMISSION: phrase("I am not permitted to post there"),
    Ending.MEMBER_MAY_NOT: phrase("you may no longer post there"),
    Ending.NO_LONGER_ALLOWED: phrase("the settings changed while it waited"),
    Ending.BLOCKED: phrase("AutoMod blocked it"),
    Ending.TOO_LARGE: phrase("it is over the channel's upload limit"),
    Ending.EXPIRED: phrase("the 15 minutes that Discord allows for an answer ran out"),
    Ending.REFUSED: phrase("Discord refused it"),
    Ending.UNCONFIRMED: phrase("Discord did not say whether it arrived"),
    Ending.ABANDONED: phrase("it stayed undelivered for too long"),
}

FAILURES = {
    Failure.TIMEOUT: phrase("it did not answer in time"),
    Failure.NETWORK: phrase("it could not be reached"),
    Failure.SERVER: phrase("it had an internal error"),
    Failure.RATE_LIMIT: phrase("its rate limit was reached"),
    Failure.KEY: phrase("it refused the key"),
    Failure.QUOTA: phrase("its quota or credit is used up"),
    Failure.MODEL: phrase("it does not have that model"),
    Failure.VOICE: phrase("it does not have that voice"),
    Failure.MALFORMED: phrase("its answer was unusable"),
    Failure.REJECTED: phrase("it rejected the request"),
    Failure.ADDRESS: phrase("its address is not allowed"),
    Failure.INPUT: phrase("it cannot take this input"),
    Failure.TOO_LONG: phrase("the script is too long for it"),
    Failure.LANGUAGE: phrase("it has no voice for the script's language"),
    Failure.REFUSAL: phrase("it declined the content"),
}

_AUDIO = {
    AudioProblem.EMPTY: phrase("The file is empty."),
    AudioProblem.NOT_AUDIO: phrase("The file is not audio, or is too damaged to decode."),
    AudioProblem.NO_SOUND: phrase("The video has no sound track."),
    AudioProblem.TRUNCATED: phrase("The file is truncated: its end is missing."),
    AudioProblem.PLAYLIST: phrase("The file is a playlist, not audio."),
    AudioProblem.TOO_COSTLY: phrase("Decoding the file took too much time or memory."),
}


def audio_problem(error: AudioError) -> Phrase:
    limit = float(error.limit or 0)
    match error.problem:
        case AudioProblem.TOO_BIG:
            return phrase("The audio is over the limit of {limit} MiB.", limit=round(limit / 2**20, 1))
        case AudioProblem.TOO_SHORT:
            return phrase("The audio is too short: it needs at least {limit} seconds.", limit=limit)
        case AudioProblem.TOO_LONG if limit > 60 and limit % 60 == 0:
            return phrase("The audio is longer than the limit of {limit} minutes.", limit=limit / 60)
        case AudioProblem.TOO_LONG:
            return phrase("The audio is longer than the limit of {limit} seconds.", limit=limit)
    return _AUDIO[error.problem]


GAVE_UP = phrase("It went wrong several times in a row, so I gave up.")
