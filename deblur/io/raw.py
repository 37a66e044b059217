"""Camera raw files, developed by LibRaw to linear light: demosaiced and white-balanced, and no more."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..errors import DeblurError
from . import curves, limits, raw_exif, tags, tiff_tags
from .faults import optional
from .picture import Picture, present
from .series import Series

_NEARLY_FULL = 65520  # LibRaw rounds down at each step, which leaves a blown highlight a few counts short of white.


def read(path: Path, series: Series) -> Picture:
    rawpy = optional("rawpy", "raw")
    with path.open("rb") as file, rawpy.RawPy() as raw:
        try:
            raw.open_buffer(file)
        except rawpy.LibRawError:
            cure = "develop it to a 16-bit TIFF, or convert it to DNG"
            raise DeblurError(f"it is a camera raw file that is damaged or that LibRaw does not know; {cure}") from None
        limits.check_in_memory(_shape(raw), "u2")
        exif = raw_exif.read(path, raw)  # First, as `unpack` frees the buffer that the preview lies in.
        raw.unpack()
        pixels = raw.postprocess(
            output_bps=16,
            gamma=(1, 1),
            no_auto_bright=True,
            use_camera_wb=True,
            adjust_maximum_thr=0,
            user_sat=_saturation(raw) - max(raw.black_level_per_channel),  # so that every colour reaches white
        )
    pixels[pixels >= _NEARLY_FULL] = 65535
    pixels = pixels[..., 0] if pixels.shape[-1] == 1 else pixels
    metadata = present(icc=curves.make_profile(None, pixels.ndim == 2, None), exif=exif, camera_raw=True)
    metadata |= present(exposure=_exposure(path))
    return tags.upright(Picture(pixels, "YXS"[: pixels.ndim], metadata), 1)  # LibRaw has turned it.


def _shape(raw: Any) -> tuple[int, ...]:
    return raw.sizes.raw_height, raw.sizes.raw_width, 4


def _saturation(raw: Any) -> int:
    """The count at which the sensor is full, which is to become white.

    Many sensors stop short of the level that their files state, and blown highlights then pile up below it.
    """
    stated = min(level for level in (raw.white_level, *(raw.camera_white_level_per_channel or ())) if level)
    counts = raw.raw_image_visible
    top = int(counts.max())
    piled = np.count_nonzero(counts == top) > 16 + np.count_nonzero((top - top // 100 <= counts) & (counts < top))
    return top if piled and 0.75 * stated < top < stated else stated


def _exposure(path: Path) -> float | None:
    with suppress(tifffile.TiffFileError), tifffile.TiffFile(path) as tiff:
        return tiff_tags.exposure(tiff.pages.first)
    return None
