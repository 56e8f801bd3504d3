"""Creating and changing personas."""

import asyncio
import io
import unicodedata

import asyncpg
from PIL import Image, ImageOps, UnidentifiedImageError

from bot.delivery.webhooks import is_usable_name
from bot.generation.checks import require_within_limits
from bot.generation.stored_voices import request_cleanup
from bot.messages.wording import Refusal
from bot.settings import MIB, Settings
from bot.speech.words import name_key
from db import personas
from db.access import Db, Transaction
from db.personas import AVATAR, Persona

MAX_PERSONAS = 100
MAX_SPRITES = 25
MAX_SPRITE_NAME = 40
MAX_PROMPT_CHARACTERS = 4000
MAX_PICTURE_BYTES = 10 * MIB
_MAX_PIXELS = 50_000_000
_PICTURE_SIDE = 256


def _usable(name: str) -> str:
    name = "".join(each for each in " ".join(name.split()) if unicodedata.category(each) != "Cc")
    if not is_usable_name(name) or all(unicodedata.category(each)[0] in "CMZ" for each in name):
        raise Refusal(
            "Discord does not allow that name. It needs 1 to 80 visible characters, may not contain “discord”, "
            "“clyde” or three backticks, and may not be “everyone” or “here”."
        )
    return name


def _taken(name: str) -> Refusal:
    return Refusal("There is a persona called {name} already. Choose another with the `name` option.", name=name)


async def find(db: Db, owner_id: int, typed: str) -> Persona:
    for persona in await personas.of_owner(db, owner_id):
        if persona.name_key == name_key(typed):
            return persona
    raise Refusal("There is no persona called {name} here. `/persona list` shows them.", name=typed)


async def create(db: Transaction, owner_id: int, name: str) -> Persona:
    name = _usable(name)
    if len(await personas.of_owner(db, owner_id)) >= MAX_PERSONAS:
        raise Refusal("There are {limit} personas here already, which is the limit.", limit=MAX_PERSONAS)
    try:
        return await personas.add(db, owner_id, name, name_key(name))
    except asyncpg.UniqueViolationError:
        raise _taken(name) from None


async def change(
    db: Transaction, settings: Settings, persona: Persona, columns: dict[str, str | int | None]
) -> Persona:
    """Only the given columns change, so clearing one voice source leaves the others."""
    columns = {name: value.strip() or None if isinstance(value, str) else value for name, value in columns.items()}
    require_within_limits(settings, description=str(columns.get("description") or ""))
    if len(str(columns.get("prompt") or "")) > MAX_PROMPT_CHARACTERS:
        raise Refusal("The character prompt is over the limit of {limit} characters.", limit=MAX_PROMPT_CHARACTERS)
    if "name" in columns:
        name = _usable(str(columns["name"] or ""))
        columns |= {"name": name, "name_key": name_key(name)}
    try:
        changed = await personas.change(db, persona.id, **columns) if columns else persona
    except asyncpg.UniqueViolationError:
        raise _taken(str(columns["name"])) from None
    if changed is None:
        raise Refusal("That persona no longer exists.")
    if persona.description and changed.description != persona.description:
        await request_cleanup(db)
    return changed


async def delete(db: Transaction, persona: Persona) -> None:
    await personas.delete(db, persona)
    await request_cleanup(db)


async def set_sprite(db: Transaction, persona: Persona, name: str, png: bytes) -> None:
    known = await personas.sprite_ids(db, persona.id)
    if name != AVATAR and name not in known and len(known.keys() - {AVATAR}) >= MAX_SPRITES:
        raise Refusal("A persona can have {limit} sprites at most.", limit=MAX_SPRITES)
    await personas.set_sprite(db, persona.id, name, png)


def require_picture_size(size: int) -> None:
    if size > MAX_PICTURE_BYTES:
        raise Refusal("The picture is over the limit of {limit} MiB.", limit=MAX_PICTURE_BYTES // MIB)


async def picture(data: bytes) -> bytes:
    """Any ordinary image as the square PNG that a webhook wears."""
    return await asyncio.to_thread(_square_png, data)


def _square_png(data: bytes) -> bytes:
    try:
        with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "WEBP", "GIF", "AVIF", "BMP"]) as image:
            if image.width * image.height > _MAX_PIXELS:
                raise Image.DecompressionBombError
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (UnidentifiedImageError, OSError, ValueError, Image.DecompressionBombError):
        raise Refusal(
            "That is not a picture I can read. Use a PNG, JPEG, WebP or GIF of up to 50 megapixels."
        ) from None
    output = io.BytesIO()
    ImageOps.fit(upright, (_PICTURE_SIDE, _PICTURE_SIDE)).save(output, "PNG")
    return output.getvalue()
