"""Pixels, with what their file says about them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import DeblurError
from . import curves


@dataclass(eq=False)
class Picture:
    """An image as a file holds it.

    Parameters
    ----------
    pixels : array_like
        The values, in the stored type.
    axes : str, optional
        One letter for each axis: T time, Z depth, C channel, Y, X, S colour samples (always last) and Q for a stack
        axis with no label. By default it is guessed from the shape.
    metadata : dict, optional
        What a writer needs to make the same kind of file again. docs/formats.md lists its keys.

    Examples
    --------
    >>> Picture(np.zeros((48, 64, 3), np.uint8)).axes
    'YXS'
    >>> Picture(np.zeros((5, 48, 64)), "ZYX", {"spacing": {"Z": 0.3}}).spacing
    {'Z': 0.3}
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
    def has_colour_model(self) -> bool:
        """Whether the samples are those of a picture, such as RGB or grey with alpha, and not bands of data."""
        counts = (4,) if self.metadata.get("cmyk") else (1, 3)
        return "S" in self.axes and self.samples - self.has_alpha in counts and not self.metadata.get("tiff_bands")

    @property
    def has_colour_planes(self) -> bool:
        """Whether the channels are the red, green and blue of one picture, as in a colour FITS file."""
        return bool(self.metadata.get("rgb")) and self.axes == "CYX" and self.pixels.shape[0] == 3

    @property
    def is_mosaic(self) -> bool:
        """Whether each pixel has one colour of a Bayer pattern."""
        return bool(self.metadata.get("bayer")) and self.axes.endswith("X")

    @property
    def spacing(self) -> dict[str, float]:
        """The pixel size in micrometres along each axis that the file calibrates."""
        return {axis: size for axis, size in self.metadata.get("spacing", {}).items() if axis in self.axes}

    @property
    def nodata(self) -> float | None:
        """The value that marks a missing pixel, if the file names one that its type can hold."""
        value, dtype = self.metadata.get("nodata"), self.pixels.dtype
        if value is None or dtype.kind == "b":
            return None
        if dtype.kind == "f":
            return None if float(np.finfo(dtype).max) < abs(value) < np.inf else float(value)
        return int(value) if float(value).is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max else None

    def each_channel(self, key: str) -> list[Any]:
        """A list of the metadata, if it has one item for each channel."""
        items = list(self.metadata.get(key, ()))
        return items if len(items) == (self.pixels.shape[self.axes.index("C")] if "C" in self.axes else 1) else []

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


def flipped_bayer(pattern: str, height: int) -> str:
    """The first cell of a mosaic whose rows are reversed."""
    return pattern if height % 2 else pattern[2:] + pattern[:2]


def present(**values: Any) -> dict[str, Any]:
    """The entries that hold something, so that metadata and options list only what a file has."""
    return {key: value for key, value in values.items() if isinstance(value, np.ndarray) or value}


def stretched(pixels: np.ndarray, white: int) -> np.ndarray:
    """Values from 0 to `white`, spread over the whole of their unsigned type."""
    top = np.iinfo(pixels.dtype).max
    levels = np.rint(np.arange(top + 1) * (top / white)).clip(max=top).astype(pixels.dtype)
    return pixels if white == top else levels[pixels]


def at_depth(pixels: np.ndarray, white: int, metadata: dict[str, Any]) -> Picture:
    """A frame whose values may stop short of their type's top.

    A picture is stretched, so that it looks the same in any format. A measurement of over 8 bits keeps its values.
    """
    picture = Picture(pixels, "YXS"[: pixels.ndim], metadata)
    if pixels.dtype not in ("u1", "u2") or white == picture.white:
        return picture
    if white < 256 or picture.curve:
        return Picture(stretched(pixels, white), picture.axes, metadata)
    return Picture(pixels, picture.axes, metadata | {"bits": white.bit_length()})
