"""WebP, always written losslessly."""

import math
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL.WebPImagePlugin import WebPImageFile

from . import pillow
from .picture import Picture


def read(path: Path) -> Picture:
    return pillow.decode(path, WebPImageFile)


def write(file: BinaryIO, picture: Picture) -> None:
    if picture.samples < 3:  # WebP has no grey.
        pixels = np.atleast_3d(picture.pixels).take([0, 0, 0, 1][: picture.samples + 2], axis=2)
        picture = Picture(pixels, "YXS", picture.metadata)
    options = pillow.tag_options(picture, max_size=math.inf, must_match=True)
    pillow.encode(file, picture, "WEBP", lossless=True, exact=True, **options)
