"""py3langid's detector, unpacked once among the models.

As shipped, each process would spend half a second decompressing it and then hold 80 MB. Unpacked, it is mapped.
"""

import threading
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bot.errors import SetupError
from bot.settings import load_settings
from bot.speech.local.model_files import prepare_once

_TABLES = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")
_loading = threading.Lock()


def rank(text: str) -> list[tuple[str, float]]:
    """Each of the detector's labels with its probability."""
    with _loading:
        detector = _detector()
    return list(detector.rank(text))


@cache
def _detector() -> Any:
    try:
        return unpacked(load_settings().model_dir)
    except SetupError:  # the model folder may be read-only
        return as_shipped()


def as_shipped() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def unpacked(model_dir: Path) -> Any:
    import numpy as np
    from py3langid.langid import LanguageIdentifier

    folder = prepare_once(model_dir / f"py3langid-{version('py3langid')}", _unpack)
    tables: dict[str, Any] = {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in _TABLES}
    # These are read an item at a time, which is quicker through a memoryview.
    walked = {name: memoryview(table) for name, table in tables.items() if name.startswith("tk_")}
    return LanguageIdentifier(**tables | walked | {"nb_classes": tables["nb_classes"].tolist()}, norm_probs=True)


def _unpack(output: Path, _downloads: Path) -> None:
    import numpy as np

    detector = as_shipped()
    for name in _TABLES:
        np.save(output / f"{name}.npy", getattr(detector, name))
