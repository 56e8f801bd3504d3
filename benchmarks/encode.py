"""From a provider's audio to a postable voice message, beside OpenClaw's procedure.

Run `python -m benchmarks.encode`. Both use the same ffmpeg and ask for 64 kbit/s. The peer leaves Opus at its
default complexity of 10; Earshot uses 3, and also evens the loudness.
"""

import argparse
import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable
from functools import partial

import numpy as np

from benchmarks.peers.voice_message import openclaw_voice_message
from benchmarks.piper_scripts import SIXTY_WORDS
from bot.audio.voice_message import encode_voice_message
from tests import sounds

SECONDS = (3, 15, 120)
SOURCES = {"wav": 24_000, "mp3": 44_100}  # what most speech servers and ElevenLabs answer with


async def in_turns(rounds: int, *contenders: Callable[[], Awaitable[object]]) -> list[float]:
    """Each one's median seconds, after a round to warm up."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for contender, own in zip(contenders, times, strict=True):
            await asyncio.sleep(0.05)  # lets the other's threads stop spinning
            began = time.perf_counter()
            await contender()
            own.append(time.perf_counter() - began)
    return [statistics.median(own[1:]) for own in times]


async def measure(rounds: int = 9) -> dict[str, tuple[float, float]]:
    """Earshot's and the peer's seconds for each clip."""
    results = {}
    for extension, rate in SOURCES.items():
        speech = sounds.samples(sounds.spoken(SIXTY_WORDS), rate)
        for seconds in SECONDS:
            audio = sounds.wav(np.resize(speech, seconds * rate), rate)
            if extension == "mp3":
                audio = sounds.convert(audio, "mp3", "-b:a", "128k")
            ours, peer = await in_turns(
                rounds,
                partial(encode_voice_message, audio, max_bytes=10 * 2**20),
                partial(openclaw_voice_message, audio, extension),
            )
            results[f"{seconds} s {extension.upper()}"] = ours, peer
    return results


def print_table(results: dict[str, tuple[float, float]]) -> None:
    print("| Input | Earshot | Peer | Ratio |\n|---|---|---|---|")
    for name, (ours, peer) in results.items():
        print(f"| {name} | {ours * 1000:.0f} ms | {peer * 1000:.0f} ms | {peer / ours:.2f}x |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    print_table(asyncio.run(measure(parser.parse_args().rounds)))
