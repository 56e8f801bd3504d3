"""Whether a container promises more bytes than its file has. ffmpeg decodes most such files in silence."""

import os
from typing import IO

from bot.audio.wav import read_layout

_LARGEST_OGG_PAGE = 27 + 255 + 255 * 255
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_AMR_FRAME_BYTES = {
    b"#!AMR\n": (13, 14, 16, 18, 20, 21, 27, 32, 6, 1, 1, 1, 1, 1, 1, 1),
    b"#!AMR-WB\n": (18, 24, 33, 37, 41, 47, 51, 59, 61, 6, 1, 1, 1, 1, 1, 1),
}
_MAX_BOXES = 10_000
_MAX_AMR_FRAMES = 500_000
_UNKNOWN_FROM = 2**29  # streaming writers leave a huge number in place of a length


def is_truncated(file: IO[bytes]) -> bool:
    size = file.seek(0, os.SEEK_END)
    head = _read(file, 0, 4096)
    if head.startswith(b"OggS"):
        return _ends_inside_a_page(_read(file, max(0, size - _LARGEST_OGG_PAGE), _LARGEST_OGG_PAGE))
    if head.startswith(b"#!AMR"):
        return _amr_end(file, head) > size
    if head.startswith(b"caff"):
        return _caf_end(file, size) > size
    if head[4:8] == b"ftyp":
        return _mp4_end(file, size) > size
    if wav := read_layout(file):
        return wav.length is not None and wav.offset + wav.length > size + 1
    return size + 1 < _declared_size(head) < _UNKNOWN_FROM


def _read(file: IO[bytes], offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def _declared_size(head: bytes) -> int:
    if head[:4] == b"FORM" and head[8:11] == b"AIF":
        return 8 + int.from_bytes(head[4:8], "big")
    if head[:4] == b"RIFF" and head[8:12] in (b"AVI ", b"WAVE"):
        return 8 + int.from_bytes(head[4:8], "little")
    if head.startswith(b"\x30\x26\xb2\x75") and (at := head.find(_ASF_FILE_PROPERTIES)) > 0:
        return int.from_bytes(head[at + 40 : at + 48], "little")
    return 0


def _ends_inside_a_page(tail: bytes) -> bool:
    """Recorders often leave out the end-of-stream flag, so only half a page counts."""
    is_cut = False
    start = len(tail)
    while (start := tail.rfind(b"OggS\x00", 0, start)) >= 0:
        page = tail[start:]
        if len(page) < 27:
            return True
        missing = 27 + page[26] + sum(page[27 : 27 + page[26]]) - len(page)
        if missing <= 0:
            is_last = page[5] & 4
            return is_cut or (missing < 0 and not is_last and b"OggS".startswith(page[missing:][:4]))
        is_cut = True
    return is_cut


def _mp4_end(file: IO[bytes], size: int) -> int:
    end = 0
    for _ in range(_MAX_BOXES):
        box = _read(file, end, 16)
        length = int.from_bytes(box[:4], "big")
        if length == 1:
            length = int.from_bytes(box[8:], "big")
        if length < 8 or (end + length > size and box[4:8] not in (b"mdat", b"moov", b"moof")):
            break
        end += length
        if end >= size:
            break
    return end


def _caf_end(file: IO[bytes], size: int) -> int:
    end = 8
    for _ in range(_MAX_BOXES):
        if end + 12 > size or (length := int.from_bytes(_read(file, end + 4, 8), "big")) >= _UNKNOWN_FROM:
            break
        end += 12 + length
    return end


def _amr_end(file: IO[bytes], head: bytes) -> int:
    magic = head[: head.find(b"\n") + 1]
    if magic not in _AMR_FRAME_BYTES:
        return 0
    end = len(magic)
    for _ in range(_MAX_AMR_FRAMES):
        if not (first := _read(file, end, 1)):
            break
        end += _AMR_FRAME_BYTES[magic][first[0] >> 3 & 15]
    return end
