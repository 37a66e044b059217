"""BMP."""

from pathlib import Path
from typing import BinaryIO

from PIL.BmpImagePlugin import BmpImageFile

from . import pillow
from .picture import Picture, present


def read(path: Path) -> Picture:
    return pillow.decode(path, BmpImageFile)


def write(file: BinaryIO, picture: Picture) -> None:
    pillow.encode(file, picture, "BMP", **present(dpi=picture.metadata.get("dpi")))
