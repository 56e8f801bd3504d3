"""From a script to a postable voice message, beside stock Piper followed by OpenClaw's procedure.

Run `python -m benchmarks.piper_speed`. Both are warm and have the same threads.
"""

import argparse
import asyncio
from functools import partial

from benchmarks.encode import in_turns, print_table
from benchmarks.peers.voice_message import StockPiper
from benchmarks.piper_scripts import SCRIPTS
from bot.audio.voice_message import VoiceMessage, encode_voice_message
from bot.settings import Settings
from bot.speech.contracts import SpeechRequest
from bot.speech.local.host import EngineHost
from bot.speech.local.piper.synthesizer import PiperSynthesizer


async def say(synthesizer: PiperSynthesizer, text: str) -> VoiceMessage:
    speech = await synthesizer.synthesize(SpeechRequest(text))
    return await encode_voice_message(speech.audio, max_bytes=10 * 2**20)


async def measure(rounds: int = 7) -> dict[str, tuple[float, float]]:
    """Earshot's and the peer's seconds for each script."""
    settings = Settings()
    results = {}
    async with EngineHost(settings) as host:
        synthesizer = PiperSynthesizer(host, settings)
        await synthesizer.warm()
        stock = StockPiper(host.threads, settings.default_voice)
        for name, text in SCRIPTS.items():
            ours, peer = await in_turns(rounds, partial(say, synthesizer, text), partial(stock.voice_message, text))
            results[name] = ours, peer
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    print_table(asyncio.run(measure(parser.parse_args().rounds)))
