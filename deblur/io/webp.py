"""WebP, always written losslessly."""

import math
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL.WebPImagePlugin import WebPImageFile

from . import pillow, tags
from .picture import Picture
from .series import Series


def read(path: Path, series: Series) -> Picture:
    """Pillow reads the header. Its decoder would obey a host program's limit on pixels."""
    with path.open("rb") as file:
        image = WebPImageFile(file)
        metadata = pillow.describe(image)
    pixels = imagecodecs.webp_decode(path.read_bytes(), hasalpha=image.mode == "RGBA")
    return tags.upright(Picture(pixels, "YXS", metadata))


def write(file: BinaryIO, picture: Picture) -> None:
    if picture.samples < 3:  # WebP has no grey.
        pixels = np.atleast_3d(picture.pixels).take([0, 0, 0, 1][: picture.samples + 2], axis=2)
        picture = Picture(pixels, "YXS", picture.metadata)
    options = pillow.tag_options(picture, max_size=math.inf, must_match=True)
    pillow.encode(file, picture, "WEBP", lossless=True, exact=True, **options)
