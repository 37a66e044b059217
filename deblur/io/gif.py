"""A still GIF. It does not go through imageio, which would change how Pillow loads GIFs for the whole program."""

from pathlib import Path

from PIL.GifImagePlugin import GifImageFile

from . import pillow
from .picture import Picture
from .series import Series


def read(path: Path, series: Series) -> Picture:
    return pillow.decode(path, GifImageFile)
