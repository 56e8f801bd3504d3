"""`/generate` from the interaction to the posted voice message, beside stock Piper and OpenClaw's procedure."""

import asyncio
import statistics
import time

from benchmarks import piper_heard
from benchmarks.peers.voice_message import StockPiper
from benchmarks.piper_scripts import SCRIPTS
from benchmarks.stage import PAUSE_SECONDS, open_stage, threads
from benchmarks.table import Comparison, Row

_ROUNDS = 9
_CHANCE_SHARE = 0.01  # every reading differs a little, so this many more words misheard still count as the same


async def generate() -> list[Row]:
    own_errors, stock_errors, _ = await piper_heard.measure()
    heard = f"heard back {own_errors:.1%} vs {stock_errors:.1%}"
    same = own_errors <= stock_errors + _CHANCE_SHARE
    stock, rows = StockPiper(threads()), []
    async with open_stage() as stage:
        await stage.start()
        for name, script in SCRIPTS.items():
            ours, theirs = [], []
            for _ in range(_ROUNDS + 1):
                await asyncio.sleep(PAUSE_SECONDS)
                ours.append((await stage.generate(script))[0])
                await asyncio.sleep(PAUSE_SECONDS)
                began = time.perf_counter()
                await stock.voice_message(script)
                theirs.append(time.perf_counter() - began)
            medians = statistics.median(ours[1:]), statistics.median(theirs[1:])
            rows.append(Comparison(f"/generate, {name}", "Piper, then OpenClaw", *medians, 2, heard, same))
    return rows
