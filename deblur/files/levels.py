"""How a file's values are brought to another type, so that a picture keeps its look and nothing goes black."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..io import SRGB, Picture
from ..io.curves import tone_mapped
from ..io.formats import FOR_SCREENS
from .light import Light

_USUAL_WHITES = [2**bits - 1 for bits in range(8, 66, 2)]


def factor(light: Light, like: Picture, name: str) -> float:
    """A picture keeps its look in another type, and a measurement its values, as long as the type can show them."""
    picture, white = light.picture, like.white or 1
    is_float, is_short = picture.white is None, picture.pixels.dtype.itemsize <= 2
    if light.is_tagged if is_float else is_short and light.scale and (white != 255 or light.is_tagged):
        return white / light.white
    if white == 1 or not (is_float or white == 255):
        return 1.0
    # Floats may overshoot their white, and the highlights of a picture by far.
    top = _top(light, 0.95 if is_float and light.scale else 1) / (1 + is_float)
    if top <= 1 and (is_float or picture.white == 1):
        return white
    is_stretched = white == 255 or (light.scale and name in FOR_SCREENS)
    return white / next((each for each in _USUAL_WHITES if top <= each), top) if is_stretched else 1.0


def _top(light: Light, share: float) -> float:
    """The highest quantile of any band of rows."""
    pixels, y = light.picture.pixels, light.picture.axes.index("Y")
    bands = (pixels[(slice(None),) * y + (slice(top, top + 256),)] for top in range(0, pixels.shape[y], 256))
    known = (band[np.isfinite(band) & ~light.lacks(band)] for band in bands)
    return max(
        (float(each.max() if share == 1 else np.quantile(each, share)) for each in known if each.size), default=0
    )


def rendering(light: Light, like: Picture, factor: float, name: str) -> Callable[[np.ndarray], np.ndarray] | None:
    """The way from light to sRGB's curve, if the source's own would leave the picture dark or banded in this format."""
    picture, white = light.picture, (like.white or 1) / factor
    shrinks = like.white == 255 and factor != 1 and picture.white != 1 and name not in ("NPY", "FITS")
    if light.curve and light.curve.headroom > 1:
        return partial(_tone_mapped, white, light.curve.headroom) if shrinks or name == "BMP" else None
    if light.curve or picture.curve:
        return None
    gain, is_shown = 2.0 ** picture.metadata.get("exposure", 0), name in FOR_SCREENS
    if (shrinks and (light.is_tagged or (is_shown and light.has_instrument))) or (is_shown and gain != 1):
        return partial(_encoded, white, gain)
    return None


def _encoded(white: float, gain: float, light: np.ndarray) -> np.ndarray:
    return white * SRGB.encode(light * (gain / white))


def _tone_mapped(white: float, headroom: float, light: np.ndarray) -> np.ndarray:
    return white * SRGB.encode(tone_mapped(light / white, headroom))
