"""PNG: libpng (through imagecodecs) for the pixels, pypng for the chunks around them."""

import io
import struct
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import png

from . import limits, tags
from .curves import SRGB
from .faults import animation, logged
from .picture import Picture, present

Chunk = tuple[bytes, bytes]
_PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"}
_ENCODING = {b"cICP", b"sRGB", b"gAMA"}
# Chunks such as sBIT, bKGD and hIST describe the old values or palette, and are dropped.
_KEPT = _ENCODING | {b"cHRM", b"mDCV", b"cLLI", b"pHYs", b"tEXt", b"zTXt", b"iTXt"}
_XMP = b"XML:com.adobe.xmp\0\0\0\0\0"
_SAMPLES = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}  # by colour type
_TRANSFERS: dict[int, str | float] = {  # ITU-T H.273
    **dict.fromkeys((1, 6, 14, 15), "bt709"),
    4: 2.2,
    5: 2.8,
    8: 1.0,
    13: "srgb",
    16: "pq",
    18: "hlg",
}
_INCH = 0.0254
_MAX_PROFILE = 64 << 20


def read(path: Path) -> Picture:
    with path.open("rb") as file:
        width, height, depth, colour = struct.unpack(">16xIIBB", file.read(26))
        limits.check_in_memory((height, width, _SAMPLES[colour]), "u2" if depth == 16 else "u1")
        file.seek(0)
        chunks = list(png.Reader(file=file).chunks())
    if any(kind == b"acTL" and int.from_bytes(body[:4]) > 1 for kind, body in chunks):
        raise animation()
    bare = io.BytesIO()
    png.write_chunks(bare, (chunk for chunk in chunks if chunk[0] in _PIXELS))
    with logged("imagecodecs"):
        pixels = imagecodecs.png_decode(bare.getvalue())
    metadata = _metadata(chunks)
    picture = Picture(pixels, "YXS"[: pixels.ndim], metadata)
    return tags.upright(picture, tags.orientation(metadata.get("exif", b"")))


def _metadata(chunks: list[Chunk]) -> dict[str, Any]:
    body = dict(chunks)
    metadata = present(
        exif=body.get(b"eXIf"),
        xmp=next((b[len(_XMP) :] for kind, b in chunks if kind == b"iTXt" and b.startswith(_XMP)), None),
    )
    kept = [(kind, b) for kind, b in chunks if kind in _KEPT and not b.startswith(_XMP)]
    if body.get(b"pHYs", b"")[8:] == b"\1":
        metadata["dpi"] = tuple(n * _INCH for n in struct.unpack(">IIx", body[b"pHYs"]))
        kept = [chunk for chunk in kept if chunk[0] != b"pHYs"]
    if b"iCCP" in body:
        packed = body[b"iCCP"].partition(b"\0")[2][1:]
        metadata["icc"] = zlib.decompressobj().decompress(packed, _MAX_PROFILE)
    if b"cHRM" in body:
        metadata["chromaticities"] = tuple(n / 1e5 for n in struct.unpack(">8I", body[b"cHRM"]))
    return metadata | present(png_chunks=kept) | _encoding(body)


def _encoding(body: dict[bytes, bytes]) -> dict[str, Any]:
    """The chunks that state an encoding, in the order of precedence that the specification gives."""
    if b"cICP" in body and body[b"cICP"][1] in _TRANSFERS:
        return {"transfer": _TRANSFERS[body[b"cICP"][1]]}
    if b"iCCP" in body:
        return {}
    if b"sRGB" in body:
        return {"transfer": "srgb"}
    if gamma := int.from_bytes(body.get(b"gAMA", b"")):
        return {"transfer": 1e5 / gamma}
    return tags.exif_encoding(body[b"eXIf"], bits=body[b"IHDR"][8]) if b"eXIf" in body else {}


def write(file: BinaryIO, picture: Picture) -> None:
    metadata = picture.metadata
    chunks: list[Chunk] = list(metadata.get("png_chunks", ()))
    if "icc" in metadata or not any(kind in _ENCODING for kind, _ in chunks):
        if "icc" not in metadata and picture.curve == SRGB:
            chunks.append((b"sRGB", b"\0"))
        elif profile := tags.profile_for(picture, must_match=True):
            chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(profile)))
    if "dpi" in metadata:
        chunks.append((b"pHYs", struct.pack(">IIB", *(round(n / _INCH) for n in metadata["dpi"]), 1)))
    if "exif" in metadata:
        chunks.append((b"eXIf", tags.exif_for(picture)))
    if "xmp" in metadata:
        chunks.append((b"iTXt", _XMP + metadata["xmp"]))
    header, *rest = png.Reader(bytes=imagecodecs.png_encode(picture.pixels)).chunks()
    png.write_chunks(file, [header, *chunks, *(chunk for chunk in rest if chunk[0] in _PIXELS)])
