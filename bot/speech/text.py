"""Tidies what recognition returns: joins its pieces, removes phantoms and makes paragraphs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bot.speech.contracts import Segment

Spans = Sequence[tuple[float, float]]

# Han, kana and their punctuation. Korean is written with spaces.
_UNSPACED = "\u2e80-\u2fdf\u3001-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U0003ffff"
_STRAY_SPACE = re.compile(
    rf"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}\d,.!?])|(?<=\d) (?=[{_UNSPACED}])"
    r"|(?<=[。、，！？：；「」『』（）]) | (?=[。、，！？：；「」『』（）])"
)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?…؟।])\s+|(?<=[。！？])")
_SENTENCE_END = re.compile(r"[.!?…؟।。！？][\"'”’»」』)]*$")

# Learnt by Whisper from the ends of subtitle files. Matched against a whole sentence in `_plain` form.
_CREDITS = re.compile(
    r"""(subtitles|sous\ titres|untertitel(ung)?|subt[ií]tul\w+|legendas|sottotitoli|ondertitel\w+|napisy)
        (\ \w+){0,2} \ (by|par|der|por|pela|dalla|door|przez) (\ \w+){0,3} \ amara\ org (\ \w+)?
    | (小編|小编)? (字幕)? 由\ ?amara\ org\ ?社[群区]提供的? (字幕)?
    | (www\ )?(amara\ org|mooji\ org)
    | untertitel(ung)?\ (im\ auftrag\ )?de[sr]\ (zdf|wdr|swr|ard|br)(\ f[uü]r\ funk)?\ \d{4}
    | copyright\ wdr\ \d{4}
    | sous\ titrage\ (st\ ?\d+|soci[eé]t[eé]\ radio\ canada|fr\ \d+|mfp)
    | sottotitoli\ (e\ revisione\ )?a\ cura\ di\ qtss
    | субтитры\ \w+\ dimatorzok | редактор\ субтитров\ \w\ \w+(\ корректор\ \w\ \w+)?
    | altyaz[ıi]\ m\ k | ترجمة\ نانسي\ قنقر
    | transcri\w+\ by\ (castingwords|eso\ translation\ by|https\ otter\ ai)
    | 请不吝点赞.{0,20}明镜.{0,10} | (中文)?字幕志愿者.{2,5} | 字幕by索兰娅 | 优优独播剧场.{0,40}
    | mbc\ 뉴스\ \w+입니다
    | hãy\ subscribe\ cho\ kênh\ ghiền\ mì\ gõ.{0,60}
    """,
    re.VERBOSE,
)
# Whisper's answers to silence that people also say.
_SIGN_OFFS = re.compile(
    r"""you | bye(\ bye)? | the\ end
    | thank(s|\ you)(\ (so|very)\ much)?(\ for\ (watching|listening))?
    | (please\ |don\ t\ forget\ to\ )?(like\ and\ )?subscribe(\ to\ (my|the|our)\ channel)?
    | (i\ ll\ )?see\ you\ (next\ time|in\ the\ next\ (video|one))
    | (subtitles|captions|transcribed)\ by(\ \w+){1,4}
    | (vielen\ dank|danke)(\ f[uü]rs?(\ s)?\ zu(schauen|sehen))? | bis\ zum\ nächsten\ mal
    | merci(\ d\ avoir\ regardé(\ cette\ vidéo|\ la\ vidéo)?)? | abonnez\ vous
    | (muchas\ )?gracias(\ por\ ver(\ el\ v[ií]deo)?)? | suscríbete(\ al\ canal)?
    | obrigad[oa](\ por\ assistir)? | inscreva\ se\ no\ canal
    | grazie(\ per\ (la\ visione|aver\ guardato(\ il\ video)?))?
    | bedankt\ voor\ het\ kijken | dzięk(i|uję)\ za\ (oglądanie|uwagę|obejrzenie)
    | спасибо(\ за\ (просмотр|внимание))? | продолжение\ следует | дякую\ за\ перегляд
    | i\ ?zlediğiniz\ için\ teşekkür\ ederim | اشتركوا\ في\ القناة | شكرا\ (على\ المشاهدة|للمشاهدة)
    | (最後まで)?ご[視清]聴(いただき)?ありがとうございま(した|す) | チャンネル登録.{0,8}お願い.{0,6}
    | (谢谢|謝謝|感谢|感謝)(大家)?(观看|觀看|收看)?
    | (시청해\ ?주셔서\ )?감사합니다 | 구독과\ 좋아요.{0,12}
    """,
    re.VERBOSE,
)
_LONGEST_PHANTOM = 160
_FASTEST_SPEECH = 40  # UTF-8 bytes a second; brisk English is 20
_TIMING_SLACK = 0.3

_LONG_PAUSE = 2.0
_PAUSE = 0.6
_SHORT_PARAGRAPH = 120
_FULL_PARAGRAPH = 280
_LONG_PARAGRAPH = 600
_LONGEST_PARAGRAPH = 1000


def join_text(parts: Iterable[str]) -> str:
    return _STRAY_SPACE.sub("", " ".join(word for part in parts for word in part.split()))


def drop_phantoms(segments: Sequence[Segment], speech: Spans) -> tuple[Segment, ...]:
    """`speech` is where voice was detected, on the segments' clock.

    Subtitle credits always go. A phrase that a person might say goes only when its segment
    holds too little voice for it to have been said.
    """
    kept = []
    for segment in segments:
        sentences = _sentences(segment.text)
        real = [sentence for sentence in sentences if not _is(_CREDITS, sentence)]
        if _is(_CREDITS, segment.text):
            continue
        while real and _is(_SIGN_OFFS, real[-1]) and not _could_be_said(real, segment, speech):
            real.pop()
        if any(map(str.isalnum, "".join(real))):
            kept.append(segment if real == sentences else replace(segment, text=join_text(real)))
    return tuple(kept)


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_BREAK.split(text) if sentence.strip()]


def _is(phantom: re.Pattern[str], text: str) -> bool:
    return len(text) <= _LONGEST_PHANTOM and phantom.fullmatch(_plain(text)) is not None


def _plain(text: str) -> str:
    return join_text(re.findall(r"\w+", unicodedata.normalize("NFKC", text).lower()))


def _could_be_said(sentences: list[str], segment: Segment, speech: Spans) -> bool:
    if segment.end <= segment.start:  # a target that gives no times
        voiced = sum(end - start for start, end in speech)
    else:
        first, last = segment.start - _TIMING_SLACK, segment.end + _TIMING_SLACK
        voiced = sum(max(0, min(end, last) - max(start, first)) for start, end in speech)
    return voiced * _FASTEST_SPEECH >= len(_plain(" ".join(sentences)).encode())


def paragraphs(segments: Iterable[Segment]) -> list[Segment]:
    """The longer a paragraph has become, the less of a pause it takes to end it."""
    merged: list[Segment] = []
    for segment in (part for whole in segments for part in _parts(whole)):
        if merged and not _ends_paragraph(merged[-1], segment.start - merged[-1].end):
            last = merged[-1]
            merged[-1] = Segment(last.start, max(last.end, segment.end), join_text([last.text, segment.text]))
        else:
            merged.append(segment)
    return merged


def _parts(segment: Segment) -> Iterator[Segment]:
    """A long segment by sentences, with times shared out by length: many targets give one a clip."""
    text = join_text([segment.text])
    start = segment.start
    sentences = _sentences(text) if len(text) > _LONG_PARAGRAPH else [text] if text else []
    total = sum(map(len, sentences))
    for count, sentence in enumerate(sentences, 1):
        share = (segment.end - segment.start) * len(sentence) / total
        end = segment.end if count == len(sentences) else start + share
        yield Segment(start, end, sentence)
        start = end


def _ends_paragraph(paragraph: Segment, pause: float) -> bool:
    size = len(paragraph.text.encode())  # bytes, since a Chinese character says as much as three letters
    if not _SENTENCE_END.search(paragraph.text[-4:]):
        return size >= _LONGEST_PARAGRAPH or (size >= _FULL_PARAGRAPH and pause >= _LONG_PAUSE)
    return (
        size >= _LONG_PARAGRAPH
        or (size >= _FULL_PARAGRAPH and pause >= _PAUSE)
        or (size >= _SHORT_PARAGRAPH and pause >= _LONG_PAUSE)
        or pause >= 2 * _LONG_PAUSE
    )
