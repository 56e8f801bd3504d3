"""Persona files as people edit and save them."""

import base64
import json

import pytest

from bot.generation.persona_file import parse
from bot.messages.wording import Refusal, Wording

FIELDS = {"earshot_persona": 1, "name": "Zoë", "first_source": "clone", "prompt": "Writes \\u0000 in C."}
TEXT = json.dumps(FIELDS, ensure_ascii=False, indent=2)


def changed(**fields):
    return json.dumps(FIELDS | fields).encode()


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        f"\n{TEXT}\n\n".encode(),
        changed(name=" Zoë\0 ", first_source=" Clone", earshot_persona="1"),
        changed(name="Zo\ud800ë", description=None, pictures=None, sample=None),
    ],
)
def test_the_same_persona_however_it_was_saved(data):
    file = parse(data)
    assert (file.name, file.first_source, file.prompt) == ("Zoë", "clone", "Writes \\u0000 in C.")


def test_a_line_break_typed_into_a_text_is_kept():
    assert parse(TEXT.replace(" in C", "\nin C").encode()).prompt.endswith("\nin C.")


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
def test_pictures_in_any_usual_base64(encode):
    data = bytes(range(256))
    assert parse(changed(pictures={"": encode(data).decode()})).pictures == {"": data}


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "line 1, column 1"),
        (TEXT.replace('"Zoë",', '"Zoë"').encode(), "line 4"),
        (TEXT.encode("cp1252"), "save it as UTF-8"),
        (changed(descripton="Warm"), "no field called descripton"),
        (changed(first_source="loudest"), "first_source is missing or wrong"),
        (changed(earshot_persona=2), "earshot_persona is missing or wrong"),
        (changed(sample={"wav": "not base64!"}), "sample.wav is missing or wrong"),
        (b'{"name": "A card", "personality": "From another program"}', "not a file from"),
        (b"[]", "not a file from"),
        (b"[" * 100_000, "not a file from"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_refused_with_the_cause(data, reason):
    with pytest.raises(Refusal) as refused:
        parse(data)
    assert reason in Wording().plain(refused.value.phrase)
