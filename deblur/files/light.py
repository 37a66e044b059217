"""Between a file's stored values and linear light."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import unknown
from ..io import SRGB, Curve, Picture
from ..restoration.layout import Box

GAMMAS = "auto", "srgb", "linear"
DTYPES = "uint8", "uint16", "int16", "uint32", "int32", "float32", "float64"

_NEARLY_WHITE = 0.99  # compression leaves a blown highlight a little below white


@dataclass(frozen=True)
class Light:
    """A picture's colours in linear light, without alpha, read a region at a time. White keeps its stored value."""

    picture: Picture
    curve: Curve | None

    @classmethod
    def of(cls, picture: Picture, gamma: str) -> "Light":
        if (gamma := str(gamma).lower()) not in GAMMAS:
            raise unknown("gamma", gamma, GAMMAS)
        return cls(picture, picture.curve if gamma == "auto" else SRGB if gamma == "srgb" else None)

    @property
    def shape(self) -> tuple[int, ...]:
        *rest, last = self.picture.pixels.shape
        return (*rest, last - self.picture.has_alpha)

    @property
    def dtype(self) -> np.dtype:
        """A float type that holds every stored value."""
        return np.result_type(self.picture.pixels.dtype, "f4")

    @property
    def white(self) -> float:
        return float(self.picture.white or 1)

    @property
    def ceiling(self) -> float | None:
        """The light from which a pixel counts as saturated."""
        if self.picture.white in (None, 1):
            return None
        return float(self.decode(np.array(self.white * (_NEARLY_WHITE if self.curve else 1))))

    def decode(self, stored: np.ndarray) -> np.ndarray:
        return stored if self.curve is None else self.white * self.curve.decode(stored / np.float32(self.white))

    def encode(self, light: np.ndarray) -> np.ndarray:
        return light if self.curve is None else self.white * self.curve.encode(light / self.white)

    def __getitem__(self, region: Box) -> np.ndarray:
        """Fully transparent pixels are missing data: their colour is whatever the editor left there."""
        if not self.picture.has_alpha:
            return self.decode(self.picture.pixels[region])
        block = self.picture.pixels[(*region[:-1], slice(None))]
        light = self.decode(block[..., :-1][..., region[-1]]).astype(self.dtype)
        return light if self.picture.metadata.get("premultiplied") else np.where(block[..., -1:] > 0, light, np.nan)


def as_dtype(dtype: Any) -> np.dtype:
    name = getattr(dtype, "__name__", str(dtype)).lower()
    if name not in DTYPES:
        raise unknown("dtype", dtype, DTYPES)
    return np.dtype(name)


class Store:
    """Turns light into the values of an output file, and counts those that its type cannot hold."""

    def __init__(self, light: Light, dtype: Any, history: str = "") -> None:
        source = light.picture
        own = np.dtype("u1") if source.pixels.dtype == bool else source.pixels.dtype
        self.light, self.dtype = light, own if dtype is None else as_dtype(dtype)
        metadata = {**source.metadata, "history": history}
        if self.dtype != own or metadata.get("bits", 8) < 8:
            metadata.pop("bits", None)
        self.like = Picture(np.broadcast_to(np.zeros((), self.dtype), source.pixels.shape), source.axes, metadata)
        self.is_picture, self.converts = bool(light.curve) or "S" in source.axes, self.dtype != own
        self.factor = self._factor() if self.converts or source.pixels.dtype == bool else 1.0
        self.below = self.above = self.count = 0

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
        return 1.0 if any(np.any((band > 2) & np.isfinite(band)) for band in bands) else white  # floats of 0 to 1

    def put(self, sink: Any, region: Box, light: np.ndarray) -> None:
        source = self.light.picture
        sink[region] = self._cast(self.light.encode(light), count=True)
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

    @property
    def clipped(self) -> float:
        """The share of values that were cut to the type's range."""
        return float((self.below + self.above) / max(1, self.count))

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
