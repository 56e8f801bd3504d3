"""An engine and a model builder that are small enough to test residency with."""

import errno
import os
import threading
import time

from bot.speech.errors import Failure, SpeechError


class Toy:
    def __init__(self, name="", *, threads):
        self.threads = threads
        self.counted = 0
        self.meeting = threading.Barrier(2)

    def pid(self):
        print("libraries print")
        return os.getpid()

    def meet(self, value):
        self.meeting.wait(30)
        return value

    def echo(self, value):
        return value

    def count(self, limit, pause=0.0):
        for self.counted in range(limit):
            yield self.counted
            time.sleep(pause)
        return "done"

    def attribute(self, name):
        return getattr(self, name)

    def refuse(self):
        raise SpeechError(Failure.LANGUAGE, "no voice")

    def fail(self, text):
        raise ValueError(text)

    def crash(self):
        os._exit(3)


def build(output, downloads, log, pause=0.0):
    (downloads / "source").write_text("large")
    (output / "first").write_text("1")
    with log.open("a") as file:
        file.write("built\n")
    time.sleep(pause)
    (output / "second").write_text("2")


def fill_disk(output, downloads):
    (output / "first").write_text("1")
    raise OSError(errno.ENOSPC, "No space left on device")
