"""What a file's first bytes say about it."""

import re

_MEDIA = re.compile(
    rb"""OggS | fLaC | ID3 | caff | \#!AMR | \.snd | wvpk | MAC\  | FLV\x01 | riff\x2e\x91
    | (RIFF|RIFX|RF64|BW64) .{4} (WAVE|AVI\ )
    | FORM .{4} AIF[FC]
    | [\x00-\x1f] .{3} (ftyp (?!avi[fs]|hei[cxms]|m[is]f1|crx\ ) | moov | mdat | wide | free | skip | styp)
    | \x1a\x45\xdf\xa3                              # Matroska, WebM
    | \x30\x26\xb2\x75                              # WMA, WMV
    | \x00\x00\x01\xba | (.{4})? G .{187,191} G .{187,191} G     # MPEG program and transport streams
    | \x0b\x77                                      # AC-3
    | \x00* \xff [\xe2-\xe7\xf0-\xfd]               # an MP3 or AAC frame
    """,
    re.DOTALL | re.VERBOSE,
)
_PLAYLIST = re.compile(
    rb"(\xef\xbb\xbf)?\s*(#EXTM3U|#EXTINF|ffconcat|\[playlist\]|v=0\s|(<\?.{0,200}?>\s*)?<(MPD|asx|smil|playlist)\b)",
    re.DOTALL | re.IGNORECASE,
)
HEAD_BYTES = 1024


def sniff(head: bytes) -> bool:
    """Could a file that starts so be audio or video? Give it `HEAD_BYTES` bytes."""
    return _MEDIA.match(head) is not None


def is_playlist(head: bytes) -> bool:
    return _PLAYLIST.match(head) is not None
