"""Image files: one module per format, behind one table in `formats`."""

from .atomic import replacing
from .curves import SRGB, Curve
from .files import create_image, open_image, read_image, write_image
from .formats import SUFFIXES, is_image
from .picture import Picture
from .table import read_table

__all__ = [
    "SRGB",
    "SUFFIXES",
    "Curve",
    "Picture",
    "create_image",
    "is_image",
    "open_image",
    "read_image",
    "read_table",
    "replacing",
    "write_image",
]
