"""BMP."""

from pathlib import Path
from typing import BinaryIO

from PIL.BmpImagePlugin import BmpImageFile

from . import pillow, records
from .picture import Picture, present
from .series import Series


def read(path: Path, series: Series) -> Picture:
    picture = pillow.decode(path, BmpImageFile)
    picture.metadata |= records.from_trailer(path)
    return picture


def write(file: BinaryIO, picture: Picture) -> None:
    pillow.encode(file, picture, "BMP", **present(dpi=picture.metadata.get("dpi")))
    file.write(records.trailer(picture))
