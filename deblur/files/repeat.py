"""From an output's record to the arguments that repeat its run.

A record is data from anywhere. Only known names are taken from it, and no string of it is tried as a path.
"""

import zlib
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from ..errors import DeblurError
from ..io import open_image, records
from ..io.outputs import PathLike
from ..methods import METHODS
from ..noise import Noise
from ..pipeline import psfs
from ..pipeline.result import RECORD_FORMAT
from ..psf.sources import Spec
from ..settings import Settings
from .light import as_gamma
from .packing import unpack
from .record import BOXES

_SETTINGS = "method", "stop", "parameter", "noise", "boundary", "saturation", "outliers", "offset", "tile", "rng"
_SETTINGS += (*BOXES, "amount", "grain", "gamma", "dtype", "series")  # type: ignore[assignment]
_OPTIONS = "step", "order", "average", "penalty", "factorisation", "star_fwhm"
_DAMAGE = ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError, zlib.error


@dataclass(frozen=True)
class Repeat:
    arguments: dict[str, Any]  # of `restore_file`
    white: float | None  # the value of white in the picture that they were chosen for

    @classmethod
    def of(cls, path: PathLike, given: dict[str, Any]) -> "Repeat":
        """What the record in this file adds to the arguments that are `given`, which overrule it."""
        with open_image(path) as picture:
            record = picture.metadata.get(records.KEY)
        if record is None:
            raise DeblurError(f"{path} holds no record of a run: give a file as deblur wrote it, since editors drop it")
        if isinstance(record.get("format"), int) and record["format"] > RECORD_FORMAT:
            raise DeblurError(f"the record in {path} is from a later release: upgrade deblur")
        try:
            arguments, white = _arguments(record, given), record["used"]["white"]
            if white is not None and not 0 < float(white) < np.inf:
                raise ValueError("white")
        except _Lacking as lack:
            raise DeblurError(f"the record in {path} does not hold its {lack}: give that too") from None
        except _DAMAGE:
            raise DeblurError(
                f"the record in {path} is damaged: give another output, or the settings by hand"
            ) from None
        return cls(arguments, white and float(white))

    def for_white(self, white: float | None) -> dict[str, Any]:
        """Between pictures of different depths, what is in the units of their values goes with white."""
        arguments = dict(self.arguments)
        if not white or not self.white or white == self.white:
            return arguments
        factor, method = white / self.white, METHODS.get(arguments.get("method", ""))
        for name in "noise", "saturation", "offset":
            if isinstance(arguments.get(name), int | float | Noise):
                arguments[name] = arguments[name] * factor
        if method and method.degree and arguments.get("parameter") is not None:
            arguments["parameter"] = np.multiply(arguments["parameter"], factor**method.degree).tolist()
        return arguments


class _Lacking(Exception):
    """Something was too large to keep, or was code."""


def _arguments(record: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The choices are held, unless there were none, or what they rest on is now given anew."""
    used, asked = record["used"], record["settings"]
    found = {key: asked[key] for key in (*_SETTINGS, *_OPTIONS) if key in asked} | {"psf": used["psfs"]}
    if record["parameter"] is not None and not given.keys() & {"psf", "method", "stop"}:
        found |= {"parameter": record["parameter"], "stop": "auto", "gamma": used["gamma"]}
        found["method"] = record["method"] if isinstance(asked["method"], str) else asked["method"]
    if "method" in given:
        found = {key: value for key, value in found.items() if key not in _OPTIONS}
    if given.keys() & {"method", "stop"}:
        found["parameter"] = None
    if "parameter" in given:
        found["stop"] = "auto"
    found |= {key: used[key] or {"not kept": ""} for key in ("only", "mask") if key in used}
    arguments = {key: _value(key, value) for key, value in found.items() if key not in given}
    if not psfs.is_auto(given.get("psf", arguments.get("psf"))):
        arguments |= dict.fromkeys({"region", "trail"} - given.keys())
    # What is wrong here is the record's fault, and not the user's.
    as_gamma(arguments.get("gamma", "auto"))
    own = Settings.of(**{key: arguments[key] for key in arguments.keys() - {"psf", "mask", "gamma", "dtype", "series"}})
    if not given.keys() & {"method", "parameter", "boundary"}:
        own.check(np.size(own.parameter), has_truth=True)
    return arguments


def _value(key: str, value: Any) -> Any:
    if key == "psf":
        each = list(map(_psf, value))
        return each if len(each) > 1 else each[0] if each else _refuse(key)
    if isinstance(value, dict):
        if "not kept" in value:
            raise _Lacking(key)
        return unpack(value) if key in ("only", "mask") else Noise(**value) if key == "noise" else _refuse(key)
    if key in BOXES and value is not None:
        rows, columns = (slice(*(None if end is None else int(end) for end in (start, stop))) for start, stop in value)
        return rows, columns
    if key == "parameter" and isinstance(value, list):
        return list(map(float, value))
    if key == "mask" or isinstance(value, list):
        _refuse(key)
    return float(value) if key == "saturation" and value == "inf" else value


def _psf(stored: Any) -> Any:
    if stored is None:
        raise _Lacking("PSF")
    if not isinstance(stored, str):
        return unpack(stored)
    return f"auto:{psfs.model_of(stored) or ''}" if stored.partition(":")[0] == "auto" else Spec(stored)


def _refuse(key: str) -> NoReturn:
    raise ValueError(key)
