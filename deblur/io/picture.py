"""Pixels, with what their file says about them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import DeblurError
from . import curves


@dataclass(eq=False)
class Picture:
    """An image as a file holds it.

    `pixels` is upright and in the stored type. `axes` has one letter for each axis: T time, Z depth,
    C channel, Y, X, S colour samples (always last) and Q for a stack axis with no label. It is guessed
    from the shape if left out. `metadata` is what a writer needs to make the same kind of file again;
    docs/formats.md lists its keys.

    >>> Picture(np.zeros((48, 64, 3), np.uint8)).axes
    'YXS'
    """

    pixels: Any
    axes: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not hasattr(self.pixels, "shape"):
            self.pixels = np.asarray(self.pixels)
        shape = self.pixels.shape
        if len(shape) < 2 or 0 in shape:
            raise DeblurError(f"an image needs two or more axes and some pixels, not the shape {shape}")
        self.axes = self.axes or guess_axes(shape)
        stack = self.axes.removesuffix("S")
        if len(self.axes) != len(shape) or not stack.endswith("YX") or set(stack[:-2]) & set("YXS"):
            raise DeblurError(
                f"the axes {self.axes!r} do not fit the shape {shape}: "
                "give one letter for each axis, ending in YX or YXS"
            )

    @property
    def samples(self) -> int:
        """The number of colour samples in a pixel, alpha included."""
        return self.pixels.shape[-1] if self.axes.endswith("S") else 1

    @property
    def has_alpha(self) -> bool:
        """Whether the last sample is alpha."""
        usual = self.samples in ((5,) if self.metadata.get("cmyk") else (2, 4))
        return self.samples > 1 and bool(self.metadata.get("alpha", usual))

    @property
    def spacing(self) -> dict[str, float]:
        """The pixel size in micrometres along each axis that the file calibrates."""
        return {axis: size for axis, size in self.metadata.get("spacing", {}).items() if axis in self.axes}

    @property
    def white(self) -> int | None:
        """The largest value that an integer file can hold, such as 4095 for 12 bits; None for floats."""
        dtype = self.pixels.dtype
        if dtype.kind == "f":
            return None
        return 1 if dtype.kind == "b" else min(np.iinfo(dtype).max, 2 ** self.metadata.get("bits", 64) - 1)

    @property
    def curve(self) -> curves.Curve | None:
        """How the file says that light is encoded; None if it is linear, or if the file does not say."""
        if self.metadata.get("cmyk"):  # Amounts of ink, not of light.
            return None
        if "transfer" in self.metadata:
            return curves.named(self.metadata["transfer"])
        return curves.from_profile(self.metadata["icc"]) if self.metadata.get("icc") else None


def guess_axes(shape: tuple[int, ...]) -> str:
    """A short last axis is colour, unless the planes are square, as those of a small 3-D PSF are."""
    if len(shape) > 2 and shape[-1] <= 4 and shape[-1] != shape[-2]:
        return "YXS".rjust(len(shape), "Q")
    return "YX".rjust(len(shape), "Q")


def bands(shape: tuple[int, ...], dtype: np.dtype) -> dict[str, Any]:
    """Metadata for an array that says nothing of itself: its last band is data, unless it looks like 8-bit RGBA."""
    return {"alpha": False} if shape[-1:] == (2,) or (shape[-1:] == (4,) and dtype != np.uint8) else {}


def present(**values: Any) -> dict[str, Any]:
    """The entries that hold something, so that metadata and options list only what a file has."""
    return {key: value for key, value in values.items() if isinstance(value, np.ndarray) or value}


def micrometres(size: object, unit: object) -> float | None:
    """A calibrated length, or None. Inches are left out: they come from print resolution."""
    name = str(unit).lower().replace("\\u00b5", "u").replace("µ", "u").replace("μ", "u")
    name = name.removesuffix("s").replace("metre", "meter")
    scale = next((scale for scale, names in _UNITS.items() if name in names), None)
    if scale is None or not isinstance(size, int | float) or not 0 < size < np.inf:
        return None
    return float(f"{size * scale:.12g}")


_UNITS = {
    1e-6: ("pm", "picometer"),
    1e-4: ("å", "angstrom"),
    1e-3: ("nm", "nanometer"),
    1.0: ("um", "micron", "micrometer"),
    1e3: ("mm", "millimeter"),
    1e4: ("cm", "centimeter"),
    1e6: ("m", "meter"),
}
