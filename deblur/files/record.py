"""The record that an output carries: how it was made, with no folder's name. docs/record.md describes it."""

import hashlib
import math
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..noise import Noise
from ..pipeline import Restoration, psfs
from ..psf import Loaded
from ..settings import Settings
from .packing import pack
from .source import Source, read_mask

BOXES = "region", "trail", "only"


def about(source: Path | None, opened: Source, settings: Settings, **given: Any) -> dict[str, Any]:
    """What both the stored and the printed record say of a job. `given` has its other arguments, unless None."""
    plain = {name: value for name, value in vars(settings).items() if name not in ("options", "device")}
    plain |= {name: value for name, value in (settings.options | given).items() if value is not None}
    if isinstance(settings.only, str):
        plain["only"] = Path()  # A file is never named.
    return {
        "source": source and source.name,
        "source_sha256": source and checksum(source),
        "encoding": opened.light.curve.name if opened.light.curve else "linear",
        "settings": {name: _plain(value) for name, value in plain.items()},
    }


def stored(result: Restoration, opened: Source, facts: dict[str, Any], psf: Any, mask: Any) -> dict[str, Any]:
    """The record for inside the output. `psf` and `mask` are as the user gave them."""
    record = result.record() | facts
    del record["findings"]  # Some are counted only once the file is being written.
    record["warnings"] = [each.text for each in result.findings if each.warns and each.code != "file"]
    masks = {"only": None if isinstance(result.only, tuple | list) else result.only, "mask": read_mask(mask)}
    used: dict[str, Any] = {name: pack(np.asarray(each) != 0) for name, each in masks.items() if each is not None}
    used |= {"psfs": list(_psfs(result, opened.loaded, psf)), "gamma": opened.gamma, "white": opened.light.scale}
    return record | {"used": used}


def _psfs(result: Restoration, loaded: list[Loaded], given: Any) -> Iterator[Any]:
    """A spec wherever one gives the same kernel again, and otherwise the values."""
    if result.parameter is None and psfs.is_auto(given):
        yield f"auto:{psfs.model_of(given) or ''}".rstrip(":")
    elif loaded and not result._changed_psf:
        yield from (each.spec or pack(each.kernel) for each in loaded)
    else:
        yield from map(pack, result.psf if isinstance(result.psf, list) else [result.psf])


def checksum(path: Path) -> str:
    """The SHA-256 of a file. That of a Zarr folder is over the name and checksum of each file, in order."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    names = sorted(each.relative_to(path).as_posix() for each in path.rglob("*") if each.is_file())
    return hashlib.sha256(b"".join(os.fsencode(f"{checksum(path / name)}  {name}\n") for name in names)).hexdigest()


def _plain(value: Any) -> Any:
    """For JSON. What is not data, such as a file, a mask or a user's function, is only described."""
    if isinstance(value, np.generic | np.ndarray) and value.ndim < 2:
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, Noise):
        return {name: float(number) for name, number in asdict(value).items()}
    if isinstance(value, slice):
        return _plain([value.start, value.stop])
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return value if isinstance(value, str | int | float | None) else {"not kept": type(value).__name__}
