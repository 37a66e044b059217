"""HEIC and HEIF, as phones and cameras write them, through pi-heif."""

import struct
from pathlib import Path

import numpy as np

from . import boxes, cicp, extras, limits, pillow, tags
from .faults import optional
from .picture import Picture, present, stretched
from .series import Series


def read(path: Path, series: Series) -> Picture:
    pi_heif = optional("pi_heif", "heif")
    images = pi_heif.open_heif(data := path.read_bytes(), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    image = images[series.among([""] * len(images), images.primary_index)]
    bits = image.info["bit_depth"]
    limits.check_in_memory((*image.size[::-1], 3 + image.has_alpha), "u1" if bits <= 8 else "u2")
    pixels = stretched(np.array(image), 2**bits - 1)
    metadata = pillow.tagged(image.info) | present(premultiplied=image.premultiplied_alpha)
    properties = boxes.primary_properties(data) if image.info["primary"] else []
    stated = [image.info.get("nclx_profile", {}).get(key, 0) for key in ("color_primaries", "transfer_characteristics")]
    # Of a profile and codes, libheif gives only the profile.
    codes = (struct.unpack_from(">HH", body, 4) for _, body in properties if body.startswith(b"nclx"))
    metadata = cicp.beside_profile(metadata, *next(codes, stated))
    parts = f"{image.info.get('aux')}" + "DepthMap" * bool(image.info.get("depth_images"))
    parts += "GainMap" * (b"tmap" in boxes.child(data, b"ftyp"))
    metadata |= present(notes=extras.note(metadata.get("xmp", b"") + parts.encode()))
    # The container says how to turn the picture, and libheif has done so. EXIF only repeats it.
    return tags.upright(Picture(pixels, "YXS"[: pixels.ndim], metadata), 1)
