"""A persona as one JSON file that can move between servers. It holds no keys and no stored voices."""

import asyncio
import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from bot.messages.markup import storable
from bot.messages.wording import Refusal
from bot.speech.contracts import SourceKind
from bot.speech.words import name_key
from db import personas, samples
from db.access import Db
from db.personas import Persona


def _any_case(value: Any) -> Any:
    return name_key(value) if isinstance(value, str) else value


def _unwrapped(value: Any) -> Any:
    return "".join(value.split()) if isinstance(value, str) else value


Binary = Annotated[bytes, BeforeValidator(_unwrapped)]
Text = Annotated[str, AfterValidator(lambda text: storable(text).strip()), Field(max_length=10_000)]


class _Strict(BaseModel):
    """A misspelt field is an error, since dropping it would lose what someone wrote."""

    model_config = ConfigDict(
        extra="forbid", ser_json_bytes="base64", val_json_bytes="base64", coerce_numbers_to_str=True
    )


class SampleFile(_Strict):
    wav: Binary
    transcript: Text | None = None


class PersonaFile(_Strict):
    earshot_persona: Annotated[Literal[1], BeforeValidator(lambda version: 1 if version == "1" else version)]
    name: Text
    description: Text | None = None
    stock_voice: Text | None = None
    first_source: Annotated[SourceKind | None, BeforeValidator(lambda kind: _any_case(kind) or None)] = None
    prompt: Text | None = None
    pictures: dict[Text, Binary] | None = None  # "" is the avatar, and the rest are sprites
    sample: SampleFile | None = None


async def export(db: Db, persona: Persona, user_id: int) -> tuple[bytes, bool]:
    """The file, and whether a sample was left out: someone else's consent does not travel with it."""
    pictures = {}
    for name, sprite_id in (await personas.sprite_ids(db, persona.id)).items():
        if sprite := await personas.sprite(db, sprite_id):
            pictures[name] = sprite.png
    sample = await samples.get(db, persona.sample_id) if persona.sample_id else None
    wav = await samples.audio(db, sample.id) if sample and sample.supplier_id == user_id else None
    file = PersonaFile(
        earshot_persona=1,
        name=persona.name,
        description=persona.description,
        stock_voice=persona.stock_voice,
        first_source=SourceKind(persona.first_source),
        prompt=persona.prompt,
        pictures=pictures,
        sample=SampleFile(wav=wav, transcript=sample.transcript) if wav and sample else None,
    )
    return (await asyncio.to_thread(file.model_dump_json, indent=2)).encode(), bool(sample) and wav is None


def parse(data: bytes) -> PersonaFile:
    try:
        return PersonaFile.model_validate(json.loads(data, strict=False))
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))[:100] or "earshot_persona"
        if problem["type"] == "extra_forbidden":
            raise Refusal("A persona file has no field called {field}.", field=field) from None
        raise Refusal("That is not a file from `/persona export`: {field} is missing or wrong.", field=field) from None
    except UnicodeDecodeError:
        raise Refusal("That file is not UTF-8 text. If you edited it, save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise Refusal(
            "That file is not valid JSON: see line {line}, column {column}.", line=error.lineno, column=error.colno
        ) from None
    except (ValueError, RecursionError):
        raise Refusal("That is not a file from `/persona export`.") from None
