"""Writing a TIFF. Pixels come in any order and compressed strips must go out in theirs, so they are spooled."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile

from . import imagej, limits, ome, tags, tiff_exif, tiff_tags
from .lazy import Sink, check_space, spool
from .picture import Picture, present

_MAX_CLASSIC = 2**32 - 2**26  # bytes of pixels that leave room for tags under 32-bit offsets
_STRIP = 1 << 18


@contextmanager
def create(path: Path, plan: Picture) -> Iterator[Sink]:
    shape, dtype, size = plan.pixels.shape, plan.pixels.dtype.newbyteorder("<"), plan.pixels.nbytes
    y, spooled = plan.axes.index("Y"), size > limits.LARGE
    check_space(path, size * (1 + spooled))
    bare = plan
    if plan.axes.endswith("S") and plan.samples == 1:
        bare = Picture(plan.pixels[..., 0], plan.axes[:-1], plan.metadata)
    large = size + 512 * math.prod(shape[:y]) > _MAX_CLASSIC
    flavour = _flavour(bare)
    options: dict[str, Any] = _options(bare, flavour) | {"extratags": tiff_tags.extra(bare, with_exif=not large)}
    is_imagej = flavour == "imagej"
    # Past 4 GB, ImageJ lists the first page alone, and the others have to follow it as they are.
    compressed = _fiji_inflates(bare) and not (large and is_imagej)
    rows = max(1, _STRIP // (math.prod(shape[y + 1 :]) * dtype.itemsize))
    with ExitStack() as stack:
        pixels: Any = stack.enter_context(spool(path.parent, shape, dtype)) if spooled else np.zeros(shape, dtype)
        yield pixels
        strips = _strips(pixels, bare, rows)
        with tifffile.TiffWriter(
            path, byteorder="<", bigtiff=large and not is_imagej, imagej=is_imagej, ome=False
        ) as writer:
            place = writer.write(
                (_deflated(strip) for strip in strips) if compressed else None,
                shape=bare.pixels.shape,
                dtype=dtype,
                rowsperstrip=rows if compressed or not is_imagej else None,
                compression="adobe_deflate" if compressed else None,
                truncate=large and is_imagej,
                returnoffset=not compressed,
                **options,
            )
        if place:
            with path.open("rb+") as file:
                file.seek(place[0])
                file.writelines(strip.tobytes() for strip in strips)
    if not large:
        tiff_exif.append(path, plan)


def _strips(pixels: Any, plan: Picture, rows: int) -> Iterator[np.ndarray]:
    """Each as (rows, X, samples), with alpha back where the source had it."""
    y = plan.axes.index("Y")
    order = list(range(plan.samples))
    order.insert(_alpha_at(plan), order.pop())
    for *plane, strip in np.ndindex(*pixels.shape[:y], -(-pixels.shape[y] // rows)):
        block = pixels[*(slice(i, i + 1) for i in plane), strip * rows : (strip + 1) * rows]
        yield block.reshape(-1, pixels.shape[y + 1], plan.samples).take(order, 2).astype(block.dtype.newbyteorder("<"))


def _deflated(strip: np.ndarray) -> bytes:
    """With no predictor: ImageJ undoes one under LZW alone, and would show noise."""
    return bytes(imagecodecs.deflate_encode(strip.tobytes(), level=4))


def _fiji_inflates(plan: Picture) -> bool:
    """Whether ImageJ's own reader opens this kind of pixel when it is compressed, as tried with 1.53."""
    size = plan.pixels.dtype.itemsize
    if size == 2 and plan.samples > 1:
        return plan.axes == "YXS" and plan.samples == 3
    return size <= 4


def _alpha_at(plan: Picture) -> int:
    return (
        min(plan.metadata.get("tiff_alpha_at", plan.samples), plan.samples - 1) if plan.has_alpha else plan.samples - 1
    )


def _flavour(plan: Picture) -> str:
    """ImageJ or OME as the source was, if that can hold the picture; plain if there is nothing to tell."""
    metadata = plan.metadata
    has_optics = bool(metadata.keys() & {"objective", "emission", "excitation"})
    able = {"imagej": imagej.can_hold(plan) and not has_optics, "ome": ome.can_hold(plan)}
    if plan.axes in ("YX", "YXS") and not (plan.spacing or has_optics or "tiff_flavour" in metadata):
        return "plain"
    return next((name for name in (metadata.get("tiff_flavour", ""), *able) if able.get(name)), "plain")


def _options(plan: Picture, flavour: str) -> dict[str, Any]:
    """The arguments of `TiffWriter.write` that describe the picture."""
    metadata, options = plan.metadata, _samples(plan) | _resolution(plan, flavour)
    options |= present(iccprofile=tags.profile_for(plan))
    if flavour == "imagej":
        if "tiff_colormap" in metadata and plan.pixels.dtype == "u1":
            options |= {"photometric": "palette", "colormap": metadata["tiff_colormap"]}
        return options | {"metadata": imagej.write(plan)}
    if flavour == "ome":
        return options | {"metadata": None, "description": ome.write(plan)}
    return options | tiff_tags.description(plan)


def _samples(plan: Picture) -> dict[str, Any]:
    metadata = plan.metadata
    if metadata.get("cmyk"):
        photometric, colours = "separated", 4
    elif plan.samples - plan.has_alpha >= 3 and not metadata.get("tiff_bands"):
        photometric, colours = "rgb", 3
    else:
        photometric, colours = "miniswhite" if metadata.get("tiff_inverted") else "minisblack", 1
    extra = ["unspecified"] * (plan.samples - colours)
    if plan.has_alpha and extra:
        extra[_alpha_at(plan) - colours] = "assocalpha" if metadata.get("premultiplied") else "unassalpha"
    return present(photometric=photometric, planarconfig="contig" if plan.samples > 1 else None, extrasamples=extra)


def _resolution(plan: Picture, flavour: str) -> dict[str, Any]:
    metadata, spacing, unit = plan.metadata, plan.spacing, None
    resolution: tuple[float, ...]
    if "X" in spacing and "Y" in spacing:
        per, unit = (1, "none") if flavour == "imagej" else (1e4, "centimeter")
        resolution = per / spacing["X"], per / spacing["Y"]
    elif "dpi" in metadata:
        resolution, unit = metadata["dpi"], "inch"
    else:
        resolution = metadata.get("imagej_resolution", ()) if flavour == "imagej" else ()
    return present(resolution=resolution, resolutionunit=unit) if 0 < max(resolution, default=0) < 2**32 else {}
