"""faster-whisper as the best peer runs it: int8, beam 5, Silero VAD, no conditioning on earlier text."""

from pathlib import Path

from faster_whisper import BatchedInferencePipeline, WhisperModel

from benchmarks.corpus import Samples
from bot.settings import load_settings
from bot.speech.local.model_files import prepare_once
from bot.speech.local.whisper.build import build
from bot.speech.local.whisper.model import folder_name

_NO_SPEECH = 0.6
_LOG_PROBABILITY = -1.0


def model_folder(size: str) -> Path:
    repository = f"openai/whisper-{size}"
    return prepare_once(load_settings().model_dir / folder_name(repository), build, repository)


class WhisperPeer:
    def __init__(self, size: str, threads: int, *, batched: bool = False, workers: int = 1) -> None:
        """With several `workers`, call it from as many threads. Each worker has `threads` of its own."""
        model = WhisperModel(
            str(model_folder(size)), "cpu", compute_type="int8", cpu_threads=threads, num_workers=workers
        )
        self._model = BatchedInferencePipeline(model) if batched else model

    def transcribe(self, audio: Samples | Path, language: str | None = None) -> str:
        """With no language, it detects one. A file is decoded by faster-whisper itself."""
        segments, _ = self._model.transcribe(
            str(audio) if isinstance(audio, Path) else audio,
            language=language,
            beam_size=5,
            condition_on_previous_text=False,
            vad_filter=True,
            vad_parameters={"min_silence_duration_ms": 500},
            no_speech_threshold=_NO_SPEECH,
            log_prob_threshold=_LOG_PROBABILITY,
        )
        return "".join(
            segment.text
            for segment in segments
            if not (segment.no_speech_prob > _NO_SPEECH and segment.avg_logprob < _LOG_PROBABILITY)
        ).strip()
