"""A quicker way through ffmpeg for the MP3 that speech services answer with.

Ordinarily ffmpeg hands every 26 ms frame through five threads, which costs more than decoding it. As a filter
graph's source, the file is read in one.
"""

import re
import struct
from typing import Any

import ffmpeg

_SOURCE = r"amovie=filename='fd\:':format_name=mp3:format_opts='protocol_whitelist=fd':dec_threads=1"
_LAYER_THREE = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")
_LENGTHS = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.DOTALL)  # frames, then bytes
_FIRST_FRAME_BYTES = 64


def is_plain_mp3(data: bytes) -> bool:
    """One that starts with a frame, after any tag, and is as long as it says. This way would not notice a cut."""
    start = 0
    if data.startswith(b"ID3"):
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(data[6:10])))
    first = data[start : start + _FIRST_FRAME_BYTES]
    if stated := _LENGTHS.search(first):
        is_whole = struct.unpack(">I", stated[1]) == (len(data) - start,)
    else:
        is_whole = not re.search(b"Xing|Info|VBRI", first)
    return is_whole and _LAYER_THREE.match(first) is not None


def mp3_input(filters: str) -> Any:
    """The MP3 on standard input, through `filters`."""
    return ffmpeg.input(f"{_SOURCE},asetnsamples=16384:pad=0,{filters}", format="lavfi", probesize=32)
