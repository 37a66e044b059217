"""BMP."""

from pathlib import Path
from typing import BinaryIO

from PIL.BmpImagePlugin import BmpImageFile

from . import pillow
from .picture import Picture, present
from .series import Series


def read(path: Path, series: Series) -> Picture:
    return pillow.decode(path, BmpImageFile)


def write(file: BinaryIO, picture: Picture) -> None:
    pillow.encode(file, picture, "BMP", **present(dpi=picture.metadata.get("dpi")))
