"""Cuts OME-XML down to the planes that one file holds, before tifffile builds anything from it.

The XML may describe a whole set of files, and its counts may be false.
"""

import itertools
import math
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, SubElement

import tifffile

from ..errors import DeblurError
from . import ome
from .faults import cut_off
from .outputs import also_read

_MAX_COMPANION = 256 << 20


def described(path: Path, xml: str, pages: int) -> Element:
    """The XML of the images in this file, as if it stood alone."""
    root = ome.parse(xml)
    uuid = root.get("UUID")
    for pointer in root.findall("BinaryOnly"):
        root = _companion(path, pointer.get("MetadataFile", ""))
    files = {(link.text, link.get("FileName")) for link in root.iterfind("Image/Pixels/TiffData/UUID")}
    ours = {file for file in files if file[0] == uuid} or {file for file in files if file[1] == path.name}
    if len({name or text for text, name in files}) == 1:  # It stands alone, under whatever name it has now.
        ours = files
    for image in root.findall("Image"):
        if not any(_keep_own(pixels, ours, pages) for pixels in image.findall("Pixels")):
            root.remove(image)
    if root.find("Image") is None:
        raise DeblurError("its OME-XML lists no plane of this file; give it back its first name, or export it again")
    return root


def _companion(path: Path, name: str) -> Element:
    """The XML of a set may be in one of its files, or in a file of its own. It is looked for in this folder alone."""
    other = path.parent / PureWindowsPath(name).name
    if not other.is_file():
        raise DeblurError(f"its axes are described in {other.name}, which is missing; put that file beside it")
    also_read(other)
    if other.suffix.lower() in (".tif", ".tiff", ".btf"):
        return ome.parse(tifffile.tiffcomment(other) or "")
    with other.open("rb") as file:
        return ome.parse(file.read(_MAX_COMPANION))


def _keep_own(pixels: Element, ours: set[tuple[str | None, str | None]], pages: int) -> bool:
    """Leave an image with this file's planes alone, and say whether there are any."""
    channels, blocks = pixels.findall("Channel"), pixels.findall("TiffData")
    samples = int(channels[0].get("SamplesPerPixel", 1)) if channels else 1
    order = pixels.attrib["DimensionOrder"][:1:-1]  # slowest first
    sizes = [max(1, int(pixels.attrib[f"Size{axis}"]) // (samples if axis == "C" else 1)) for axis in order]
    own = [b for b in blocks if all((link.text, link.get("FileName")) in ours for link in b.iterfind("UUID"))]
    if not own:
        return False
    planes = _planes(own, order, sizes, pages)
    steps = [sorted(set(column)) for column in zip(*planes, strict=True)]
    expected = math.prod(sizes if len(own) == len(blocks) else map(len, steps))
    if len(planes) != expected:
        raise cut_off(f"it has {len(planes)} of its {expected} planes")

    kept = steps[order.index("C")]
    dropped = {*blocks, *pixels.findall("Plane"), *(c for k, c in enumerate(channels) if k not in kept)}
    pixels[:] = [part for part in pixels if part not in dropped]
    for axis, taken in zip(order, steps, strict=True):
        pixels.set(f"Size{axis}", str(len(taken) * (samples if axis == "C" else 1)))
    for place, old in zip(itertools.product(*(range(len(s)) for s in steps)), itertools.product(*steps), strict=True):
        firsts = {f"First{axis}": str(k) for axis, k in zip(order, place, strict=True)}
        SubElement(pixels, "TiffData", firsts, IFD=str(planes[old]), PlaneCount="1")
    return True


def _planes(blocks: list[Element], order: str, sizes: list[int], pages: int) -> dict[tuple[int, ...], int]:
    """The page of each plane. By the schema, a block has one page if it names its first, and otherwise all."""
    planes: dict[tuple[int, ...], int] = {}
    strides = [math.prod(sizes[k + 1 :]) for k in range(len(sizes))]
    for block in blocks:
        page = int(block.get("IFD", 0))
        count = int(block.get("PlaneCount", block.get("NumPlanes", "IFD" in block.attrib))) or pages
        first = sum(int(block.get(f"First{axis}", 0)) * stride for axis, stride in zip(order, strides, strict=True))
        for k in range(min(count, pages - page, math.prod(sizes) - first)):
            planes[tuple((first + k) // stride % size for stride, size in zip(strides, sizes, strict=True))] = page + k
        if len(planes) > pages:
            raise cut_off("it lists more planes than it has pages")
    if not planes:
        raise cut_off("planes are missing")
    return planes
