"""The merged picture of an 8-bit Photoshop document. imageio would ask Pillow for its first layer."""

from pathlib import Path

from PIL.PsdImagePlugin import PsdImageFile

from ..errors import DeblurError
from . import pillow
from .picture import Picture
from .series import Series


def read(path: Path, series: Series) -> Picture:
    with path.open("rb") as file:
        header = file.read(26)
    if header[5] != 1 or header[23] > 8:  # the version, and the bits in a sample
        raise DeblurError("it is a Photoshop document of over 8 bits or in the large format; save a copy as TIFF")
    return pillow.decode(path, PsdImageFile)
