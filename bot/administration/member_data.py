"""Handing a member all that is stored about them, and erasing it."""

import asyncio
import io
import zipfile

from bot.generation.samples import remove_sample
from bot.generation.stored_voices import request_cleanup
from bot.removal import erase_generations, erase_notes
from db import erasure, generations, notes, samples
from db.access import transaction
from db.pool import Pool

_BATCH = 100
_ENTRY_OVERHEAD = 200  # a file's two headers in a ZIP
_GROWTH = 1.01  # what does not compress grows a little


async def export(pool: Pool, user_id: int, max_bytes: int) -> list[bytes]:
    """ZIP files that each fit an upload. Keys are left out."""
    files = {f"{name}.json": text.encode() for name, text in (await erasure.export_member(pool, user_id)).items()}
    for sample in await samples.supplied_by(pool, user_id):
        files[f"sample-{sample.id}.wav"] = await samples.audio(pool, sample.id) or b""
    for picture_id, png in (await erasure.pictures_of_member(pool, user_id)).items():
        files[f"picture-{picture_id}.png"] = png
    return await asyncio.to_thread(archives, files, max_bytes)


def archives(files: dict[str, bytes], max_bytes: int) -> list[bytes]:
    """A file too large for one archive goes in numbered parts, to be joined end to end."""
    groups: list[dict[str, bytes]] = []
    capacity, room = int(max_bytes / _GROWTH), 0
    step = capacity - _ENTRY_OVERHEAD
    for name, data in files.items():
        starts = range(0, len(data) or 1, step)
        for number, start in enumerate(starts, 1):
            piece = data[start : start + step]
            if len(piece) + _ENTRY_OVERHEAD > room:
                groups.append({})
                room = capacity
            room -= len(piece) + _ENTRY_OVERHEAD
            groups[-1][name if len(starts) == 1 else f"{name}.{number:03}"] = piece
    return [_zip(group) for group in groups]


def _zip(files: dict[str, bytes]) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return output.getvalue()


async def erase(pool: Pool, user_id: int) -> None:
    """Their transcripts and generated messages are taken out of Discord too."""
    for ids, erase_some in (
        (await notes.ids_of_member(pool, user_id), erase_notes),
        (await generations.ids_of_member(pool, user_id), erase_generations),
    ):
        for start in range(0, len(ids), _BATCH):
            async with transaction(pool) as db:
                await erase_some(db, ids[start : start + _BATCH])
    async with transaction(pool) as db:
        for sample in await samples.supplied_by(db, user_id):
            await remove_sample(db, sample.id, withdrawn=True)
        await erasure.erase_member(db, user_id)
        await request_cleanup(db)
