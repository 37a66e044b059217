"""HEIC and HEIF, as phones and cameras write them, through pi-heif."""

from pathlib import Path

import numpy as np

from . import cicp, limits, pillow, tags
from .faults import optional
from .picture import Picture, present, stretched
from .series import Series


def read(path: Path, series: Series) -> Picture:
    pi_heif = optional("pi_heif", "heif")
    with path.open("rb") as file:
        images = pi_heif.open_heif(file, convert_hdr_to_8bit=False, hdr_to_16bit=False)
        image = images[series.among([""] * len(images), images.primary_index)]
        bits = image.info["bit_depth"]
        limits.check_in_memory((*image.size[::-1], 3 + image.has_alpha), "u1" if bits <= 8 else "u2")
        pixels = stretched(np.array(image), 2**bits - 1)
    metadata = pillow.tagged(image.info) | present(premultiplied=image.premultiplied_alpha)
    if "icc" not in metadata:
        codes = image.info.get("nclx_profile", {})
        coded = cicp.metadata(codes.get("color_primaries"), codes.get("transfer_characteristics"))
        metadata = {"transfer": "srgb"} | metadata | coded
    # The container says how to turn the picture, and libheif has done so. EXIF only repeats it.
    return tags.upright(Picture(pixels, "YXS"[: pixels.ndim], metadata), 1)
