"""A persona as one JSON file that can move between servers. It holds no keys and no stored voices."""

import asyncio
import json
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from bot.messages.markup import storable
from bot.messages.wording import Refusal
from bot.speech.contracts import SourceKind
from db import personas, samples
from db.access import Db
from db.personas import Persona


class _Binary(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class SampleFile(_Binary):
    wav: bytes
    transcript: str | None = None


class PersonaFile(_Binary):
    earshot_persona: Literal[1]
    name: str
    description: str | None = None
    stock_voice: str | None = None
    first_source: SourceKind = SourceKind.DESIGN
    prompt: str | None = None
    pictures: dict[str, bytes] = {}  # "" is the avatar, and the rest are sprites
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
        text = storable(json.dumps(json.loads(data), ensure_ascii=False).replace("\\u0000", ""))
        return PersonaFile.model_validate_json(text)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "earshot_persona"
        raise Refusal("That is not a file from `/persona export`: {field} is missing or wrong.", field=where) from None
    except (ValueError, RecursionError):
        raise Refusal("That is not a file from `/persona export`: it is not JSON.") from None
