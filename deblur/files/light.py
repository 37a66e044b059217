"""A file's stored values as linear light."""

from dataclasses import dataclass

import numpy as np

from ..errors import unknown
from ..io import SRGB, Curve, Picture
from ..pipeline.layout import Box

GAMMAS = "auto", "srgb", "linear"

_NEARLY_WHITE = 0.99  # compression leaves a blown highlight a little below white


def as_gamma(gamma: object) -> str:
    if (name := str(gamma).lower()) not in GAMMAS:
        raise unknown("gamma", gamma, GAMMAS)
    return name


@dataclass(frozen=True)
class Light:
    """A picture's colours in linear light, without alpha, read a region at a time. White keeps its stored value."""

    picture: Picture
    curve: Curve | None

    @classmethod
    def of(cls, picture: Picture, gamma: str) -> "Light":
        gamma = as_gamma(gamma)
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

    def lacks(self, stored: np.ndarray) -> np.ndarray:
        """Where stored values are the file's mark for "no data". Headers give a float's to six digits or more."""
        mark = self.picture.nodata
        if mark is None:
            return np.zeros((), bool)
        if stored.dtype.kind != "f":
            return stored == mark
        return np.isclose(stored, np.float64(mark), rtol=2e-6, atol=0, equal_nan=True)

    def __getitem__(self, region: Box) -> np.ndarray:
        """Missing pixels are NaN. So are fully transparent ones: their colour is whatever the editor left there."""
        picture = self.picture
        if picture.has_alpha:
            block = picture.pixels[(*region[:-1], slice(None))]
            stored = block[..., :-1][..., region[-1]]
            missing = self.lacks(stored) | ((block[..., -1:] <= 0) & (not picture.metadata.get("premultiplied")))
        else:
            stored = picture.pixels[region]
            missing = self.lacks(stored)
        return self.decode(np.where(missing, self.dtype.type(np.nan), stored) if missing.any() else stored)
