"""From linear light to the values of an output file."""

from typing import Any

import numpy as np

from ..errors import unknown
from ..io import Picture, records, tags
from ..observation import Box
from ..pipeline.findings import Finding
from . import levels
from .light import Light

DTYPES = "uint8", "uint16", "int16", "uint32", "int32", "float32", "float64"
_MAY_MOVE = 0.02  # the share of a measurement's light that rounding may move


def as_dtype(dtype: Any) -> np.dtype:
    name = getattr(dtype, "__name__", str(dtype)).lower()
    if name not in DTYPES:
        raise unknown("dtype", dtype, DTYPES)
    return np.dtype(name)


class Store:
    """Turns light into the values of an output file in the format `name`, and notes what its type cannot hold.

    `origin` is where the output's first pixel lies in the source, along the axes on which the frame moves.
    """

    def __init__(
        self, light: Light, dtype: Any, history: str = "", origin: dict[str, int] | None = None, name: str = ""
    ) -> None:
        source = light.picture
        own = np.dtype("u1") if source.pixels.dtype == bool else source.pixels.dtype
        self.light, self.dtype = light, own if dtype is None else as_dtype(dtype)
        metadata = {**source.metadata, "history": history, "origin": origin or {}}
        metadata.pop(records.KEY, None)  # It is of the source's making.
        if self.dtype != own or metadata.get("bits", 8) < 8:
            metadata.pop("bits", None)
        self.like = Picture(np.broadcast_to(np.zeros((), self.dtype), source.pixels.shape), source.axes, metadata)
        if source.nodata is not None and self.like.nodata is None:
            metadata["nodata"] = np.nan if self.dtype.kind == "f" else int(np.iinfo(self.dtype).min)
        self.factor = levels.factor(light, self.like, name) if self.dtype != source.pixels.dtype else 1.0
        render = levels.rendering(light, self.like, self.factor, name)
        if render:
            self.like.metadata = tags.with_srgb_curve(metadata)
        self.encode, self.converts = render or light.encode, self.dtype != own or self.factor != 1 or bool(render)
        self.measures = self.factor == 1 and not _is_photograph(light, name)
        self.cut = self.count = 0
        self.loss = ""  # how a measurement has suffered, if it has
        self.notes: tuple[Finding, ...] = ()

    def in_floats(self) -> "Store":
        """A fresh store for the same values, in a type that holds them all."""
        metadata = self.like.metadata
        store = Store(self.light, self.light.dtype, metadata["history"], metadata["origin"])
        store.like.metadata |= {key: metadata[key] for key in metadata.keys() & {records.KEY}}
        text = f"Written as {store.dtype}, since light would have been {self.loss or 'clipped'} in {self.dtype}."
        store.factor, store.notes = 1.0, (Finding("floats", None, text, False),)
        return store

    def values(self, light: np.ndarray) -> np.ndarray:
        return self._cast(self.encode(light), count=True)

    def put(self, sink: Any, region: Box, light: np.ndarray, exact: bool = False) -> None:
        """With `exact`, a pixel whose light is the source's gets the source's value, which a curve may not give."""
        source = self.light.picture
        values = self.values(light)
        if exact:
            stored = source.pixels[region]
            values = np.where((light == self.light.decode(stored)) | np.isnan(light), stored, values)
        sink[region] = values if source.nodata is None else self._with_gaps(values, region)
        if source.has_alpha and region[-1].start == 0:
            alpha = (*region[:-1], slice(source.samples - 1, source.samples))
            sink[alpha] = self._cast(source.pixels[alpha], count=False)

    def _cast(self, values: np.ndarray, count: bool) -> np.ndarray:
        values = values * self.factor if self.factor != 1 else values
        if self.like.white is None:
            high = float(np.finfo(self.dtype.name).max)
            low, rounded = -high, values.astype(np.result_type(values, self.dtype))
        else:
            low, high = np.iinfo(self.dtype).min, np.nextafter(self.like.white + 0.5, 0)  # 2⁶³ - 1 is no float
            values = np.nan_to_num(values)
            rounded = np.rint(values, dtype="f4" if self.dtype.itemsize < 4 else "f8")
        held = rounded.clip(low, high)
        if count:
            above = int(np.count_nonzero(rounded > high))
            self.cut, self.count = self.cut + above + int(np.count_nonzero(rounded < low)), self.count + values.size
            if self.measures and not self.loss:
                self.loss = "clipped" if above else "rounded away" if self.like.white and _moved(values, held) else ""
        return held.astype(self.dtype)

    def _with_gaps(self, values: np.ndarray, region: Box) -> np.ndarray:
        """The mark for "no data" where the source has it, and nowhere else."""
        mark = np.array(self.like.nodata, self.dtype)
        inward = 1 if mark <= 0 else -1
        values[values == mark] = (
            np.nextafter(mark, inward, dtype=self.dtype) if mark.dtype.kind == "f" else int(mark) + inward
        )
        shifts = [self.like.metadata["origin"].get(axis, 0) for axis in self.like.axes]
        if min(shifts) >= 0:  # A frame that grows is `deblur blur`'s, which takes no gaps.
            old = tuple(
                slice(part.start + shift, part.stop + shift) for part, shift in zip(region, shifts, strict=True)
            )
            values[self.light.lacks(self.light.picture.pixels[old])] = mark
        return values

    @property
    def clipped(self) -> float:
        """The share of values that were cut to the type's range."""
        return self.cut / max(1, self.count)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Clipping is what white and black mean in a picture, but it falsifies a measurement."""
        if self.loss:
            text = f"Light was {self.loss} in {self.dtype}: write a TIFF with --dtype float32 to keep it."
        elif self.converts and self.factor == 1 and self.clipped > 0.25:
            text = f"{self.clipped:.0%} of the values do not fit {self.dtype} and were clipped: leave --dtype out."
        else:
            return self.notes
        return (*self.notes, Finding("output", None, text))


def _moved(values: np.ndarray, held: np.ndarray) -> bool:
    """Whether the errors count beside the light over the darkest value, which may be a camera's offset."""
    mean, least = values.mean(), values.min()
    allowed = _MAY_MOVE * (mean - max(0, least)) + 1e-5 * abs(mean)
    return bool((allowed < 0.5 or least < -0.5) and np.abs(held - values).mean() > allowed)


def _is_photograph(light: Light, name: str) -> bool:
    """Whether it is for looking at in the format `name`. Untagged and mostly dark, it may be fluorescence or stars."""
    picture, is_data = light.picture, light.has_instrument or name in ("NPY", "FITS", "Zarr")
    if light.is_tagged or (light.scale and not is_data):
        return True
    if not light.scale and (is_data or picture.white != 255 or picture.axes != "YX"):
        return False
    middle = [slice(max(0, n // 2 - 512), n // 2 + 512) for n in light.shape]
    for axis in range(picture.axes.index("Y")):
        middle[axis] = slice(light.shape[axis] // 2, light.shape[axis] // 2 + 1)
    return bool(np.mean(picture.pixels[tuple(middle)] >= light.white / 8) > 0.25)
