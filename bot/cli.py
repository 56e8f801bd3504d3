"""The `earshot` program."""

import argparse
import asyncio
import atexit
import errno
import gc
import os
import sys
from collections.abc import Coroutine, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from bot.errors import SetupError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "earshot", description="Voice notes to text, and text to voice messages, on Discord."
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    parser.set_defaults(command="run")
    commands.add_parser("run", help="run the bot (the default)")
    commands.add_parser("worker", help="run jobs for a bot on the same database")

    doctor = commands.add_parser("doctor", help="check this installation; needs no token")
    doctor.add_argument("--channel", type=int, metavar="ID", help="also post real test messages in this channel")

    transcribe = commands.add_parser("transcribe", help="write down audio files")
    transcribe.add_argument("files", nargs="+", metavar="FILE")
    transcribe.add_argument("--language", help="the language spoken, if it should not be detected")
    transcribe.add_argument("--json", action="store_true", help="print one JSON line for each file")

    say = commands.add_parser("say", help="speak text into an Ogg Opus file")
    say.add_argument("text", metavar="TEXT")
    say.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    say.add_argument("--voice", help="a stock voice's name or id")
    say.add_argument("--voice-design", metavar="DESCRIPTION", help="describe a voice for the instance's design target")
    say.add_argument("--voice-sample", type=Path, metavar="FILE", help="clone a voice that you have permission to use")
    say.add_argument("--direction", help="how to say it, for targets that take direction")
    say.add_argument("--json", action="store_true", help="print the result as JSON")

    commands.add_parser("backup", help="save the embedded database and key file").add_argument("file", type=Path)
    restore = commands.add_parser("restore", help="bring a backup back")
    restore.add_argument("file", type=Path)
    restore.add_argument("--replace", action="store_true", help="overwrite the data that is there")
    commands.add_parser("rotate-key", help="encrypt all stored secrets under a new master key")
    return parser


def _command(arguments: argparse.Namespace) -> Coroutine[Any, Any, bool]:
    """Each command's module is imported only when it runs, so that the small ones start quickly."""
    from bot.logs import configure_logging
    from bot.settings import load_settings

    settings = load_settings()
    configure_logging(settings)
    module = {"doctor": "doctor", "transcribe": "head_start", "say": "say"}.get(arguments.command, "service")
    work: Coroutine[Any, Any, bool] = import_module(f"bot.console.{module}").main(settings, arguments)
    return work


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads would spin on the engines' cores
    atexit.register(gc.freeze)  # collecting every object just before the end only delays it
    try:
        return 0 if asyncio.run(_command(arguments)) else 1
    except SetupError as error:
        print(error, file=sys.stderr)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        print(
            "The disk is full. Free some space, or move EARSHOT_DATA_DIR, EARSHOT_MODEL_DIR or TMPDIR.",
            file=sys.stderr,
        )
    except KeyboardInterrupt:
        return 130
    return 1


if __name__ == "__main__":
    sys.exit(main())
