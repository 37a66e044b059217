"""A plan as the record that an output carries, and back. docs/record.md describes it.

A record names no file. One that is read is data from anywhere: only known names are taken from it, and no string of it
is tried as a path.
"""

import hashlib
import math
import os
import zlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DeblurError
from ..estimate import Estimate
from ..io import open_image, records
from ..io.faults import reading
from ..io.outputs import PathLike
from ..noise import Noise
from ..pipeline import Plan, Restoration, psfs
from ..pipeline.findings import Finding
from ..pipeline.plan import OF_ONE_PICTURE
from ..pipeline.result import RECORD_FORMAT
from ..psf import load
from ..psf.sources import Spec
from ..settings import Settings
from .light import Light, as_gamma
from .packing import pack, unpack
from .store import as_dtype

_SETTINGS = [name for name in vars(Settings()) if name not in ("psf", "operator", "mask", "device", "options")]
_OPTIONS = (
    "step",
    "order",
    "average",
    "penalty",
    "factorisation",
    "star_fwhm",
    "batch",
    "bounds",
    "denoiser",
    "length",
    "weight",
)
_EVIDENCE = {"proposer": str, "chance": float, "sharp": float, "doubt": str, "advice": str}
_NOT_KEPT = {"not kept": "array"}
_DAMAGE = ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError, zlib.error


def about(plan: Plan, light: Light) -> dict[str, Any]:
    """What both the stored and the printed record say of a file's job."""
    settings = replace(plan.settings, gamma=str(plan.settings.gamma))
    settings = replace(settings, dtype=None if settings.dtype is None else as_dtype(settings.dtype).name)
    asked = {name: getattr(settings, name) for name in _SETTINGS}
    asked |= {name: value for name, value in settings.options.items() if value is not None}
    return {
        "source": None,
        "source_sha256": plan.source,
        "encoding": light.curve.name if light.curve else "linear",
        "settings": {name: _plain(value) for name, value in asked.items()},
    }


def stored(result: Restoration, light: Light) -> dict[str, Any]:
    """The record for inside the output."""
    plan, blur, settings = result._plan, result._blur, result._plan.settings
    warnings = [each.text for each in result.findings if each.warns and each.code != "file"]
    record = result._with(_file=about(plan, light)).record() | {"psf": label(blur), "warnings": warnings}
    del record["findings"]  # Some are counted only once the file is being written.
    masks = {name: each for name, each in (("only", plan.only), ("mask", settings.mask)) if np.ndim(each) > 1}
    used: dict[str, Any] = {name: pack(np.asarray(each) != 0) for name, each in masks.items()}
    search = f"auto:{psfs.model_of(settings.psf) or ''}".rstrip(":") if psfs.is_auto(settings.psf) else None
    kernels = [each.spec or pack(each.kernel, len(blur.psfs)) for each in blur.psfs]
    kernels = [search] if search and plan.parameter is None else kernels
    used |= {"psfs": kernels, "search": search, "gamma": plan.gamma, "white": light.scale, "depth": light.white}
    used |= {"evidence": {name: _plain(getattr(blur, name)) for name in _EVIDENCE}, "doubts": _plain(plan.findings)}
    return record | {"used": used}


def label(blur: Estimate) -> str:
    """The PSFs in a few words, without the name of a file."""
    labels = (each.label if each.spec or blur.proposer != "given" else "given" for each in blur.psfs)
    return ", ".join(dict.fromkeys(labels))


def read(path: PathLike, source: str | None, given: dict[str, Any]) -> Plan:
    """The plan in an output. What it could not hold must be `given`, if the file with this checksum needs it."""
    with open_image(path) as picture:
        record = picture.metadata.get(records.KEY)
    if record is None:
        raise DeblurError(f"{path} holds no record of a run: give a file as deblur wrote it, since editors drop it")
    if isinstance(record.get("format"), int) and record["format"] > RECORD_FORMAT:
        raise DeblurError(f"the record in {path} is from a later release: upgrade deblur")
    if "frames" in record:
        raise DeblurError(f"{path} was fused from frames, so its run cannot be repeated on one: leave --like out")
    try:
        plan, lacking = _plan(record, picture.white or 1)
    except _DAMAGE:
        raise DeblurError(f"the record in {path} is damaged: give another output, or the settings by hand") from None
    if lacking := lacking - given.keys() - {*(() if plan.is_for(source, given.get("series")) else OF_ONE_PICTURE)}:
        raise DeblurError(f"the record in {path} does not hold its {min(lacking).replace('psf', 'PSF')}: give that too")
    return plan


def _plan(record: dict[str, Any], own_white: float) -> tuple[Plan, set[str]]:
    """And the settings that were too large to keep, or were code. Keys that came later follow from the first ones."""
    used, asked, parameter = record["used"], record["settings"], record["parameter"]
    values = {key: asked[key] for key in (*_SETTINGS, *_OPTIONS) if key in asked}
    values |= {key: dict(used[key] or _NOT_KEPT) for key in ("only", "mask") if key in used}
    values["psf"] = _NOT_KEPT if None in used["psfs"] else used["psfs"]
    lacking = {key for key, value in values.items() if isinstance(value, dict) and "not kept" in value}
    values = {key: _value(key, value) for key, value in values.items() if key not in lacking}
    psf, subject = values.pop("psf", "auto"), values.pop("only", None) if asked["only"] is None else None
    search = used.get("search", "auto" if subject is not None or asked["region"] or asked["trail"] else None)
    settings = Settings(psf if search is None else _psf(search)).updated(**values)
    depth = used.get("depth", used["white"] or (None if asked.get("dtype") else own_white))
    method, gamma = str(record["method"]), as_gamma(used["gamma"])
    choices = psf, gamma, method, parameter, depth and float(depth), used["white"] is not None
    doubts = tuple(Finding(str(code), float(value), str(text)) for code, value, text, _ in used.get("doubts", ()))
    plan = Plan(settings, record["source_sha256"], *choices, Estimate((), subject=subject, **_evidence(record)), doubts)
    # What is wrong here is the record's fault, and not the user's.
    as_gamma(settings.gamma)
    if "method" not in lacking:
        held = settings if parameter is None else replace(plan.effective, method=method)
        held.check(np.size(held.parameter), has_truth=True)
    if not all(0 < float(level) < math.inf for level in (used["white"], depth) if level is not None):
        raise ValueError("white")
    return plan, lacking - {"stop"} if parameter is not None else lacking


def _evidence(record: dict[str, Any]) -> dict[str, Any]:
    verdict = record["verdict"]
    unsure = {"chance": 0.5, "doubt": "it was in the run that is repeated", "advice": verdict["advice"]}
    evidence = record["used"].get("evidence", unsure if verdict["outcome"] == "unsure" else {})
    return {name: kind(evidence[name]) for name, kind in _EVIDENCE.items() if evidence.get(name) is not None}


def checksum(path: Path) -> str:
    """The SHA-256 of a file. That of a Zarr folder is over the name and checksum of each file, in order."""
    with reading(path):
        if not path.is_dir():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        names = sorted(each.relative_to(path).as_posix() for each in path.rglob("*") if each.is_file())
    return hashlib.sha256(b"".join(os.fsencode(f"{checksum(path / name)}  {name}\n") for name in names)).hexdigest()


def _plain(value: Any) -> Any:
    """For JSON. What is not data, such as a mask or a user's function, is only described."""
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


def _value(key: str, value: Any) -> Any:
    """The way back from `_plain` and `pack`."""
    if key == "psf":
        first, *others = map(_psf, value)
        return [first, *others] if others else first
    if isinstance(value, dict) and key in ("only", "mask", "noise"):
        return Noise(**value) if key == "noise" else unpack(value)
    if key in ("region", "trail", "only") and value is not None:
        rows, columns = (slice(*(None if end is None else int(end) for end in (start, stop))) for start, stop in value)
        return rows, columns
    if key == "bounds":
        return [None if each is None else float(each) for each in value]
    if isinstance(value, dict | list) and key not in ("parameter", "focus"):
        raise ValueError(key)
    return float(value) if key == "saturation" and value == "inf" else value


def _psf(stored: Any) -> Any:
    if not isinstance(stored, str):
        return replace(load(unpack(stored)), label="of the earlier run")
    return f"auto:{psfs.model_of(stored) or ''}" if stored.partition(":")[0] == "auto" else Spec(stored)
