"""Word errors when voice messages are heard back by faster-whisper `base`: Earshot's and stock Piper's.

Run `python -m benchmarks.piper_heard`. Every reading differs a little, so each script is read several times.
"""

import argparse
import asyncio

import jiwer

from benchmarks.corpus import units
from benchmarks.peers.voice_message import StockPiper
from benchmarks.peers.whisper import WhisperPeer
from benchmarks.piper_scripts import SCRIPTS
from benchmarks.piper_speed import say
from bot.settings import Settings
from bot.speech.local.host import EngineHost
from bot.speech.local.piper.synthesizer import PiperSynthesizer
from tests import sounds


def _words(text: str) -> str:
    return " ".join(units(text, "en"))


async def measure(rounds: int = 5) -> tuple[float, float, int]:
    """Earshot's and the peer's word error rates, and the number of words each spoke."""
    settings = Settings()
    scripts = list(SCRIPTS.values()) * rounds
    async with EngineHost(settings) as host:
        synthesizer, stock = (
            PiperSynthesizer(host, settings),
            StockPiper(host.threads, settings.default_voice),
        )
        ours = [(await say(synthesizer, text)).ogg for text in scripts]
        peers = [(await stock.voice_message(text)).ogg for text in scripts]
    listener = WhisperPeer("base", host.threads)
    said = [_words(text) for text in scripts]

    def error_rate(messages: list[bytes]) -> float:
        return jiwer.wer(said, [_words(listener.transcribe(sounds.samples(ogg), "en")) for ogg in messages])

    return error_rate(ours), error_rate(peers), len(" ".join(said).split())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    earshot, peer, words = asyncio.run(measure(parser.parse_args().rounds))
    print(f"Word errors over {words:,} words: Earshot {earshot:.2%}, stock Piper {peer:.2%}")
