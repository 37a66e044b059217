"""PNG: libpng (through imagecodecs) for the pixels, pypng for the chunks around them."""

import io
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import png

from . import cicp, curves, limits, records, tags
from .faults import animation
from .picture import Picture, present
from .series import Series

Chunk = tuple[bytes, bytes]
_PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"}
_TEXT = b"tEXt", b"zTXt", b"iTXt"
_ENCODING = {b"cICP", b"sRGB", b"gAMA"}
# Chunks such as sBIT, bKGD and hIST describe the old values or palette, and are dropped.
_KEPT = _ENCODING | {b"cHRM", b"mDCV", b"cLLI", b"pHYs", *_TEXT}
_XMP = b"XML:com.adobe.xmp"
_RECORD = records.KEY.encode()
_HEX_EXIF = b"Raw profile type exif", b"Raw profile type APP1"  # as ImageMagick and GIMP write it
_HEX_XMP, _HEX_PHOTOSHOP = b"Raw profile type xmp", b"Raw profile type 8bim"  # The second holds a thumbnail.
_SAMPLES = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}  # by colour type
_INCH = 0.0254
_MAX_BLOCK = 64 << 20  # bytes in a profile or text, once inflated


def read(path: Path, series: Series) -> Picture:
    with path.open("rb") as file:
        width, height, depth, colour = struct.unpack(">16xIIBB", file.read(26))
        limits.check_in_memory((height, width, _SAMPLES[colour]), "u2" if depth == 16 else "u1")
        file.seek(0)
        chunks = list(png.Reader(file=file).chunks())
    if any(kind == b"acTL" and int.from_bytes(body[:4]) > 1 for kind, body in chunks):
        raise animation()
    bare = io.BytesIO()
    png.write_chunks(bare, (chunk for chunk in chunks if chunk[0] in _PIXELS))
    pixels = imagecodecs.png_decode(bare.getvalue())
    if dict(chunks).get(b"cICP", b"")[3:] == b"\0":
        pixels = cicp.full_range(pixels)
        chunks = [(kind, body[:3] + b"\1" if kind == b"cICP" else body) for kind, body in chunks]
    return tags.upright(Picture(pixels, "YXS"[: pixels.ndim], _metadata(chunks)))


def _metadata(chunks: list[Chunk]) -> dict[str, Any]:
    body = dict(chunks)
    blocks = {_keyword(chunk): chunk for chunk in chunks if _keyword(chunk) in (_HEX_XMP, _XMP, *_HEX_EXIF)}
    kept = [
        chunk for chunk in chunks if chunk[0] in _KEPT and _keyword(chunk) not in (*blocks, _RECORD, _HEX_PHOTOSHOP)
    ]
    metadata: dict[str, Any] = {}
    for chunk in (chunk for chunk in chunks if _keyword(chunk) == _RECORD):
        metadata[records.KEY] = {}
        with suppress(zlib.error, IndexError):
            metadata |= records.parsed(_text(*chunk))
    for keyword, chunk in blocks.items():
        with suppress(zlib.error, ValueError, IndexError):
            text = _text(*chunk)
            block = text if keyword == _XMP else bytes.fromhex(text.split(None, 2)[2].decode())
            metadata["exif" if keyword in _HEX_EXIF else "xmp"] = block
    metadata |= present(exif=body.get(b"eXIf"))
    if body.get(b"pHYs", b"")[8:] == b"\1":
        metadata["dpi"] = tuple(n * _INCH for n in struct.unpack(">IIx", body[b"pHYs"]))
        kept = [chunk for chunk in kept if chunk[0] != b"pHYs"]
    if b"iCCP" in body:
        metadata["icc"] = _inflated(body[b"iCCP"].partition(b"\0")[2][1:])
    return metadata | present(png_chunks=kept) | _encoding(body, metadata.get("exif"))


def _keyword(chunk: Chunk) -> bytes:
    return chunk[1][:80].partition(b"\0")[0] if chunk[0] in _TEXT else b""


def _text(kind: bytes, body: bytes) -> bytes:
    rest = body.partition(b"\0")[2]
    if kind == b"iTXt":  # whether and how it is compressed, the language, the translated keyword, the text
        text = rest[2:].split(b"\0", 2)[2]
        return _inflated(text) if rest[0] else text
    return _inflated(rest[1:]) if kind == b"zTXt" else rest


def _inflated(packed: bytes) -> bytes:
    return zlib.decompressobj().decompress(packed, _MAX_BLOCK)


def _encoding(body: dict[bytes, bytes], exif: bytes | None) -> dict[str, Any]:
    """The chunks that state a colour space, in the order of precedence that the specification gives."""
    if len(body.get(b"cICP", b"")) == 4 and (coded := cicp.metadata(*body[b"cICP"][:2])):
        return coded
    if b"iCCP" in body:
        return {}
    if b"sRGB" in body:
        return {"transfer": "srgb"}
    stated = {}
    if len(body.get(b"cHRM", b"")) == 32:
        stated = present(chromaticities=curves.primaries([n / 1e5 for n in struct.unpack(">8I", body[b"cHRM"])]))
    if gamma := int.from_bytes(body.get(b"gAMA", b"")):
        return stated | {"transfer": 1e5 / gamma}
    return (tags.exif_encoding(exif, bits=body[b"IHDR"][8]) if exif else {}) | stated


def write(file: BinaryIO, picture: Picture) -> None:
    metadata = picture.metadata
    chunks: list[Chunk] = list(metadata.get("png_chunks", ()))
    kinds, primaries = {kind for kind, _ in chunks}, metadata.get("chromaticities")
    if "icc" in metadata or cicp.of_hdr(picture) or not kinds & _ENCODING:
        if "icc" not in metadata and picture.curve == curves.SRGB and not primaries:
            chunks.append((b"sRGB", b"\0"))
        elif profile := tags.profile_for(picture, must_match=True):
            chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(profile)))
        elif primaries and b"cHRM" not in kinds:
            chunks.append((b"cHRM", struct.pack(">8I", *(round(1e5 * abs(n)) for n in primaries))))
    if b"cICP" not in kinds and (codes := cicp.of_hdr(picture)):
        chunks.append((b"cICP", codes))
    if "dpi" in metadata:
        per_metre = (min(round(n / _INCH), 2**31 - 1) for n in metadata["dpi"])
        chunks.append((b"pHYs", struct.pack(">IIB", *per_metre, 1)))
    if "exif" in metadata:
        chunks.append((b"eXIf", tags.exif_for(picture)))
    if "xmp" in metadata:
        chunks.append((b"iTXt", _XMP + bytes(5) + metadata["xmp"]))
    if record := records.text_of(picture):
        chunks.append((b"iTXt", _RECORD + bytes(5) + record))
    header, *rest = png.Reader(bytes=imagecodecs.png_encode(picture.pixels)).chunks()
    png.write_chunks(file, [header, *chunks, *(chunk for chunk in rest if chunk[0] in _PIXELS)])
