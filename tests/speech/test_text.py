import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.speech.contracts import Segment
from bot.speech.text import drop_phantoms, join_text, paragraphs

SENTENCE = "This sentence is of quite an ordinary length for speech."


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        ([" Hello ", "", " there.\n"], "Hello there."),
        (["今天 天气", "很好。", " OK"], "今天天气很好。OK"),
        (["これは", "テスト です 。"], "これはテストです。"),
        (["我有 3 个", "New York 的朋友"], "我有3个 New York 的朋友"),
        (["안녕하세요", "반갑 습니다"], "안녕하세요 반갑 습니다"),
    ],
)
def test_joining(parts, text):
    assert join_text(parts) == text


def left_of(text, speech):
    return join_text(segment.text for segment in drop_phantoms([Segment(0, 10, text)], speech))


@pytest.mark.parametrize(
    "credit",
    [
        "Subtitles by the Amara.org community",
        "Untertitel im Auftrag des ZDF für funk, 2017",
        "Untertitel der Amara.org-Community",
        "Sous-titres réalisés par la communauté d'Amara.org",
        "Sous-titrage ST' 501",
        "Subtítulos realizados por la comunidad de Amara.org",
        "Legendas pela comunidade Amara.org",
        "Субтитры сделал DimaTorzok",
        "Редактор субтитров А.Синецкая Корректор А.Егорова",
        "字幕由Amara.org社区提供",
        "请不吝点赞 订阅 转发 打赏支持明镜与点点栏目",
        "Altyazı M.K.",
        "MBC 뉴스 이덕영입니다.",
    ],
)
def test_subtitle_credits_go_and_the_speech_before_them_stays(credit):
    assert left_of(credit, [(0, 10)]) == ""
    assert left_of(f"See you at five. {credit}", [(0, 10)]) == "See you at five."


@pytest.mark.parametrize(
    "phrase",
    [
        "Thank you.",
        "Thanks for watching!",
        "you",
        "ご視聴ありがとうございました",
        "谢谢观看",
        "Продолжение следует...",
    ],
)
def test_a_sign_off_stays_only_where_somebody_spoke(phrase):
    assert left_of(phrase, [(2, 3.3)]) == phrase
    assert left_of(phrase, []) == ""
    assert left_of(phrase, [(20, 30)]) == ""


def test_a_sign_off_after_real_speech():
    speech = [(0, 3)]
    real, phantom = Segment(0, 3, SENTENCE), Segment(6, 8, "Thank you.")
    assert drop_phantoms([real, phantom], speech) == (real,)
    assert left_of(f"{SENTENCE} Thank you.", speech) == f"{SENTENCE} Thank you."
    assert left_of("Yes. Thank you so much for watching.", [(0, 0.4)]) == "Yes."


@pytest.mark.parametrize(
    "text",
    [
        "Thank you for the flowers.",
        "I make subtitles for Amara.org in my spare time.",
        "Subtitles are easy. I use Amara.org",
        "Transcribe it on Amara.org",
        "The subtitles by that studio are bad.",
    ],
)
def test_other_speech_stays_even_where_no_voice_was_detected(text):
    assert left_of(text, []) == text


def test_paragraphs_break_at_pauses_after_sentences():
    times = [0, 4, 8, 15, 19]
    first, second = paragraphs([Segment(start, start + 3.8, SENTENCE) for start in times])
    assert (first.start, first.end, first.text) == (0, 11.8, " ".join([SENTENCE] * 3))
    assert (second.start, second.end) == (15, 22.8)


def test_a_hesitation_does_not_break_a_sentence():
    assert paragraphs([Segment(0, 1, "I think"), Segment(6, 7, "so.")]) == [Segment(0, 7, "I think so.")]


def test_one_segment_for_a_whole_clip_is_broken_at_sentences():
    result = paragraphs([Segment(0, 120, " ".join([SENTENCE] * 40))])
    assert len(result) == 4
    assert all(paragraph.text.endswith(".") for paragraph in result)
    assert (result[0].start, result[-1].end) == (0, 120)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([SENTENCE, "and ", "", "你好。"]), st.integers(1, 30))))
def test_paragraphs_lose_nothing(parts):
    segments, clock = [], 0
    for pause, text, times in parts:
        segments.append(Segment(clock + pause, clock + pause + 2, " ".join([text] * times)))
        clock += pause + 2
    result = paragraphs(segments)
    assert join_text(paragraph.text for paragraph in result) == join_text(part.text for part in segments)
    assert [paragraph.start for paragraph in result] == sorted(paragraph.start for paragraph in result)
