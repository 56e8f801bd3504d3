"""Voice notes from the gateway event to the posted transcript, beside bare faster-whisper."""

import asyncio
import itertools
import re
import statistics
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import corpus
from benchmarks.corpus import Note
from benchmarks.engines import short_notes
from benchmarks.peers.whisper import WhisperPeer
from benchmarks.stage import PAUSE_SECONDS, WAIT_SECONDS, Stage, is_transcript, last_change, open_stage, threads
from benchmarks.table import Comparison, Figure, Row, rates
from tests import sounds
from tests.harness import free_port
from tests.standins.discord import Channel


class Results:
    def __init__(self) -> None:
        self.times: list[float] = []
        self.texts: list[tuple[Note, str]] = []

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    @property
    def errors(self) -> dict[str, float]:
        return corpus.error_rates(self.texts)


def joined(notes: Sequence[Note], minutes: float, folder: Path) -> Note:
    """English notes one after another, as one voice note of about that length."""
    english = itertools.cycle(note for note in notes if note.language == "en")
    parts: list[Note] = []
    while sum(part.seconds + 0.4 for part in parts) < minutes * 60 - 6:
        parts.append(next(english))
    samples = np.concatenate([each for part in parts for each in (part.samples(), sounds.silence(0.4))])
    path = folder / f"{minutes}-minutes.ogg"
    path.write_bytes(sounds.voice_note(samples))
    return Note(path, "en", len(samples) / corpus.RATE, " ".join(part.text for part in parts))


def posted_text(channel: Channel) -> str:
    if attached := [post.attachment for post in channel.posts if post.attachments]:
        return re.sub(r"(?m)^\[[\d:]+\] ", "", attached[0].data.decode())
    return " ".join(re.sub(r"(?m)^-# .*", "", post.content).replace("\\", "") for post in channel.posts)


async def _by_earshot(stage: Stage, note: Note, results: Results) -> Channel:
    channel = stage.guild.add_channel()
    await asyncio.sleep(PAUSE_SECONDS)
    seconds, _ = await stage.transcribe(note.path.read_bytes(), channel=channel)
    await asyncio.sleep(PAUSE_SECONDS)
    results.times.append(seconds)
    results.texts.append((note, posted_text(channel)))
    return channel


async def _by_peer(peer: WhisperPeer, note: Note, results: Results, *, told: bool = True) -> None:
    began = time.perf_counter()
    text = await asyncio.to_thread(peer.transcribe, note.path, note.language if told else None)
    results.times.append(time.perf_counter() - began)
    results.texts.append((note, text))


async def _in_turns(
    stage: Stage, notes: Sequence[Note], peers: Mapping[str, WhisperPeer], *, told: bool = True
) -> dict[str, Results]:
    for batch in (notes[:2], notes):  # the first only warms up
        results = {name: Results() for name in ("Earshot", *peers)}
        for note in batch:
            await _by_earshot(stage, note, results["Earshot"])
            for name, peer in peers.items():
                await _by_peer(peer, note, results[name], told=told)
    return results


def _compared(path: str, peer: str, ours: Results, theirs: Results, target: float, error_share: float) -> Comparison:
    accurate = all(rate <= theirs.errors[group] * error_share for group, rate in ours.errors.items())
    return Comparison(path, peer, ours.seconds, theirs.seconds, target, rates(ours.errors, theirs.errors), accurate)


async def median_note(folder: Path) -> list[Row]:
    peers = {size: WhisperPeer(size, threads()) for size in ("base", "small")}
    async with open_stage() as stage:
        await stage.start()
        results = await _in_turns(stage, short_notes(folder), peers)
    return [
        _compared("Median note", f"faster-whisper {size}", results["Earshot"], results[size], target, error_share)
        for size, target, error_share in (("base", 5, 0.5), ("small", 12, 1))
    ]


async def unspaced_note(folder: Path) -> list[Row]:
    """These are too few to halve."""
    notes = [note for note in corpus.load(folder) if note.language in corpus.GROUPS["ja/zh"]]
    async with open_stage() as stage:
        await stage.start()
        results = await _in_turns(stage, notes, {"small": WhisperPeer("small", threads())}, told=False)
    return [_compared("Japanese or Chinese note", "faster-whisper small", results["Earshot"], results["small"], 2, 1)]


async def long_notes(folder: Path) -> list[Row]:
    peers = {"base": WhisperPeer("base", threads()), "base, batched": WhisperPeer("base", threads(), batched=True)}
    rows: list[Row] = []
    async with open_stage() as stage:
        await stage.start()
        await _in_turns(stage, short_notes(folder)[:2], peers)
        for minutes in (1, 3, 10):
            note = await asyncio.to_thread(joined, short_notes(folder), minutes, stage.folder)
            ours, theirs = Results(), {name: Results() for name in peers}
            channel = await _by_earshot(stage, note, ours)
            for name, peer in peers.items():
                await _by_peer(peer, note, theirs[name])
            best = min(theirs, key=lambda name: theirs[name].seconds)
            rows.append(_compared(f"{minutes}-minute note", f"faster-whisper {best}", ours, theirs[best], 3, 1))
            sent, first = channel.messages[:2]
            rows.append(Figure(f"First words of a {minutes}-minute note", first.stored_at - sent.stored_at, "s", 1.5))
    return rows


async def longest_stall(port: int) -> float:
    """Of the bot's event loop since the last time this was asked."""
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics") as response:
        families = text_string_to_metric_families(await response.text())
    return next(each.samples[0].value for each in families if each.name == "earshot_loop_longest_stall_seconds")


async def burst(folder: Path) -> list[Row]:
    notes, port = list(itertools.islice(itertools.cycle(short_notes(folder)), 100)), free_port()
    async with open_stage() as stage:
        members = [stage.guild.add_member(f"member{number}") for number in range(20)]
        channels = [stage.guild.add_channel() for _ in notes]
        await stage.start(health_port=port)
        await _in_turns(stage, notes[:2], {})
        await longest_stall(port)
        audio, began = [note.path.read_bytes() for note in notes], time.perf_counter()
        sent = list(map(stage.discord.send_voice_note, channels, itertools.cycle(members), audio))
        replies = [await stage.discord.wait_for_reply(note, WAIT_SECONDS, match=is_transcript) for note in sent]
        ours = Results()
        ours.times, stall = [max(map(last_change, replies)) - began], await longest_stall(port)
        ours.texts = list(zip(notes, map(posted_text, channels), strict=True))
    theirs = {}
    for workers in (1, 2):
        peer = WhisperPeer("base", max(1, threads() // workers), workers=workers)
        peer.transcribe(notes[0].path, notes[0].language)
        theirs[workers], began = Results(), time.perf_counter()
        with ThreadPoolExecutor(workers) as pool:
            texts = pool.map(peer.transcribe, [note.path for note in notes], [note.language for note in notes])
            theirs[workers].texts = list(zip(notes, texts, strict=True))
        theirs[workers].times = [time.perf_counter() - began]
    best = min(theirs, key=lambda workers: theirs[workers].seconds)
    return [
        _compared("Burst of 100 notes", f"faster-whisper base, {best} at once", ours, theirs[best], 5, 1),
        Figure("Longest stall of the event loop under the burst", stall, "s", 0.05),
    ]
