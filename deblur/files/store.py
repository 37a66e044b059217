"""From linear light to the values of an output file."""

from typing import Any

import numpy as np

from ..errors import unknown
from ..io import SRGB, Picture, records
from ..observation import Box
from ..pipeline.findings import Finding, warned
from .light import Light

DTYPES = "uint8", "uint16", "int16", "uint32", "int32", "float32", "float64"


def as_dtype(dtype: Any) -> np.dtype:
    name = getattr(dtype, "__name__", str(dtype)).lower()
    if name not in DTYPES:
        raise unknown("dtype", dtype, DTYPES)
    return np.dtype(name)


class Store:
    """Turns light into the values of an output file, and counts those that its type cannot hold.

    `origin` is where the output's first pixel lies in the source, along the axes on which the frame moves.
    """

    def __init__(self, light: Light, dtype: Any, history: str = "", origin: dict[str, int] | None = None) -> None:
        source = light.picture
        own = np.dtype("u1") if source.pixels.dtype == bool else source.pixels.dtype
        self.light, self.dtype = light, own if dtype is None else as_dtype(dtype)
        self.encode = light.encode
        metadata = {**source.metadata, "history": history, "origin": origin or {}}
        metadata.pop(records.KEY, None)  # It is of the source's making.
        if self.dtype != own or metadata.get("bits", 8) < 8:
            metadata.pop("bits", None)
        if metadata.get("camera_raw") and self.dtype == "u1" and not light.curve:  # Linear, it would lose the shadows.
            self.encode, metadata["transfer"] = Light(source, SRGB).encode, "srgb"
            del metadata["icc"]
        self.like = Picture(np.broadcast_to(np.zeros((), self.dtype), source.pixels.shape), source.axes, metadata)
        if source.nodata is not None and self.like.nodata is None:
            metadata["nodata"] = np.nan if self.dtype.kind == "f" else int(np.iinfo(self.dtype).min)
        self.is_picture, self.converts = light.scale is not None, self.dtype != own
        self.factor = self._factor() if self.converts or source.pixels.dtype == bool else 1.0
        self.below = self.above = self.count = 0
        self.notes: tuple[Finding, ...] = ()

    def in_floats(self) -> "Store":
        """A fresh store for the same values, in a type that holds them all."""
        metadata, dtype = self.like.metadata, np.result_type(self.dtype, "f4")
        store = Store(self.light, dtype, metadata["history"], metadata["origin"])
        store.like.metadata[records.KEY] = metadata.get(records.KEY)
        text = f"Written as {dtype}, since {self.dtype} would have clipped the result."
        store.encode, store.notes = self.encode, (Finding("floats", None, text, False),)
        return store

    def _factor(self) -> float:
        """A picture keeps its look in another type, and a measurement its values, as long as the type can show them."""
        pixels, white = self.light.picture.pixels, self.like.white
        if self.light.picture.white is not None:
            rescaled = pixels.dtype.itemsize <= 2 and (self.is_picture or self.dtype == "u1")
            return (white or 1) / self.light.white if rescaled else 1.0
        if white is None:
            return 1.0
        y = self.like.axes.index("Y")
        bands = (pixels[(slice(None),) * y + (slice(top, top + 256),)] for top in range(0, pixels.shape[y], 256))
        large = (np.any((band > 2) & np.isfinite(band) & ~self.light.lacks(band)) for band in bands)
        return 1.0 if any(large) else white  # floats of 0 to 1

    def values(self, light: np.ndarray) -> np.ndarray:
        return self._cast(self.encode(light), count=True)

    def put(self, sink: Any, region: Box, light: np.ndarray) -> None:
        source = self.light.picture
        values = self.values(light)
        sink[region] = values if source.nodata is None else self._with_gaps(values, region)
        if source.has_alpha and region[-1].start == 0:
            alpha = (*region[:-1], slice(source.samples - 1, source.samples))
            sink[alpha] = self._cast(source.pixels[alpha], count=False)

    def _cast(self, values: np.ndarray, count: bool) -> np.ndarray:
        values = values * self.factor if self.factor != 1 else values
        if self.like.white is None:
            high = float(np.finfo(self.dtype.name).max)
            low, values = -high, values.astype(np.result_type(values, self.dtype))
        else:
            low, high = np.iinfo(self.dtype).min, np.nextafter(self.like.white + 0.5, 0)  # 2⁶³ - 1 is no float
            values = np.rint(np.nan_to_num(values), dtype="f4" if self.dtype.itemsize < 4 else "f8")
        if count:
            self.below += int(np.count_nonzero(values < low))
            self.above += int(np.count_nonzero(values > high))
            self.count += values.size
        return values.clip(low, high).astype(self.dtype)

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
        return float((self.below + self.above) / max(1, self.count))

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (*self.notes, *warned("output", self.warnings))

    @property
    def warnings(self) -> tuple[str, ...]:
        """Clipping is what white and black mean in a picture, but it falsifies a measurement."""
        if self.converts and self.clipped > 0.25:
            return (f"{self.clipped:.0%} of the values do not fit {self.dtype} and were clipped: leave --dtype out.",)
        if self.is_picture or self.dtype == "u1" or not self.above:
            return ()
        return (
            f"{self.above} values were too bright for {self.dtype} and were clipped: use --dtype float32 to keep them.",
        )
