from contextlib import contextmanager

import pytest

from bot.speech.errors import SpeechError
from bot.speech.text import join_text


def text_of(transcript):
    return join_text(segment.text for segment in transcript.segments)


@contextmanager
def fails_as(failure):
    with pytest.raises(SpeechError) as caught:
        yield caught
    assert caught.value.failure is failure, caught.value.detail
