"""Other bots' published audio procedures, reimplemented with the same ffmpeg that Earshot uses."""

import asyncio
import io
import re
import tempfile
import wave
from dataclasses import dataclass
from pathlib import Path

import imageio_ffmpeg
import numpy as np

FFMPEG = imageio_ffmpeg.get_ffmpeg_exe()


@dataclass(frozen=True)
class PeerMessage:
    ogg: bytes
    duration: float
    waveform: bytes


async def _ffmpeg(*arguments: object, check: bool = True) -> str:
    process = await asyncio.create_subprocess_exec(
        FFMPEG, *map(str, arguments), stdin=asyncio.subprocess.DEVNULL, stderr=asyncio.subprocess.PIPE
    )
    log = (await process.communicate())[1].decode(errors="replace")
    if check and process.returncode:
        raise RuntimeError(log)
    return log


async def _probe_duration(path: Path) -> float:
    """Stands in for ffprobe, which is not bundled: `ffmpeg -i` with no output reads as much, then exits."""
    log = await _ffmpeg("-hide_banner", "-i", path, check=False)
    hours, minutes, seconds = map(float, re.findall(r"Duration: (\d+):(\d+):([\d.]+)", log)[0])
    return hours * 3600 + minutes * 60 + seconds


async def openclaw_voice_message(audio: bytes, extension: str = "wav") -> PeerMessage:
    """Encode at 64 kbit/s, then probe the duration while decoding again for the waveform."""
    only_sound = ("-vn", "-sn", "-dn", "-t", 1200)
    with tempfile.TemporaryDirectory() as folder:
        source, ogg, raw = (Path(folder, name) for name in (f"speech.{extension}", "out.ogg", "out.raw"))
        source.write_bytes(audio)
        await _ffmpeg("-y", "-i", source, *only_sound, "-ar", 48000, "-c:a", "libopus", "-b:a", "64k", ogg)
        to_pcm = ("-f", "s16le", "-acodec", "pcm_s16le", "-ac", 1, "-ar", 8000)
        duration, _ = await asyncio.gather(_probe_duration(ogg), _ffmpeg("-y", "-i", ogg, *only_sound, *to_pcm, raw))
        magnitudes = np.abs(np.fromfile(raw, "<i2").astype(np.float32))
        means = magnitudes[: len(magnitudes) // 256 * 256].reshape(256, -1).mean(axis=1)
        return PeerMessage(ogg.read_bytes(), duration, bytes((means / 32767 * 255).round().astype(np.uint8)))


async def tomori_mp3(audio: bytes, extension: str = "ogg") -> bytes:
    """What TomoriBot makes of every voice note before it goes to a hosted service."""
    with tempfile.TemporaryDirectory() as folder:
        source, mp3 = (Path(folder, name) for name in (f"note.{extension}", "out.mp3"))
        source.write_bytes(audio)
        options = ("-vn", "-ar", 16000, "-ac", 1, "-c:a", "libmp3lame", "-b:a", "64k", "-f", "mp3")
        await _ffmpeg("-y", "-i", source, *options, mp3)
        return mp3.read_bytes()


class StockPiper:
    """piper-tts as published, kept loaded, with its thread count set to match Earshot's."""

    def __init__(self, threads: int, voice: str = "en_US-ljspeech-medium") -> None:
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from piper import PiperVoice

        locale, name, quality = voice.split("-")
        published = f"{locale.split('_')[0]}/{locale}/{name}/{quality}/{voice}.onnx"
        model, config = (hf_hub_download("rhasspy/piper-voices", published + end) for end in ("", ".json"))
        self._voice = PiperVoice.load(model, config)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._voice.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def wav(self, text: str) -> bytes:
        file = io.BytesIO()
        with wave.open(file, "wb") as writer:
            self._voice.synthesize_wav(text, writer)
        return file.getvalue()

    async def voice_message(self, text: str) -> PeerMessage:
        return await openclaw_voice_message(await asyncio.to_thread(self.wav, text))
