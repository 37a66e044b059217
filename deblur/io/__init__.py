"""Image files: one module per format, behind one table in `formats`."""

from .curves import SRGB, Curve
from .files import create_image, open_image, put_image, read_image, write_image
from .formats import SUFFIXES, is_image
from .outputs import Outputs, replacing
from .picture import Picture
from .table import read_table

__all__ = [
    "SRGB",
    "SUFFIXES",
    "Curve",
    "Outputs",
    "Picture",
    "create_image",
    "is_image",
    "open_image",
    "put_image",
    "read_image",
    "read_table",
    "replacing",
    "write_image",
]
