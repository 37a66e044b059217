"""The colour codes of ITU-T H.273, which PNG calls cICP, and HEIF and AVIF call nclx."""

import struct
from typing import Any

import numpy as np

from .picture import Picture, present

_D65, _C = (0.3127, 0.3290), (0.310, 0.316)
_P3 = 0.680, 0.320, 0.265, 0.690, 0.150, 0.060
_PRIMARIES = {  # x, y of white, R, G, B. Code 1 is sRGB's, which is what no statement means.
    4: (*_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    **dict.fromkeys((6, 7), (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)),
    8: (*_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
    22: (*_D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
_TRANSFERS: dict[int, str | float] = {
    **dict.fromkeys((1, 6, 11, 12, 14, 15), "bt709"),
    4: 2.2,
    5: 2.8,
    8: 1.0,
    13: "srgb",
    16: "pq",
    18: "hlg",
}
_HDR = {"pq": 16, "hlg": 18}


def metadata(primaries: int, transfer: int) -> dict[str, Any]:
    """The entries for two codes. One that is unknown or says "unspecified" gives none."""
    return present(chromaticities=_PRIMARIES.get(primaries), transfer=_TRANSFERS.get(transfer))


def beside_profile(stated: dict[str, Any], primaries: int, transfer: int) -> dict[str, Any]:
    """The metadata of a HEIF or AVIF picture. Its profile overrules its codes, unless they say that it is HDR."""
    coded = metadata(primaries, transfer)
    if "icc" in stated and coded.get("transfer") not in _HDR:
        return stated
    return {"transfer": "srgb"} | stated | coded


def of_hdr(picture: Picture) -> bytes:
    """The four codes of a PQ or HLG picture, which no other statement can describe; none for any other picture."""
    transfer, xy = _HDR.get(picture.metadata.get("transfer", "")), tuple(picture.metadata.get("chromaticities") or ())
    primaries = next((code for code, known in _PRIMARIES.items() if known == xy), 1)
    return bytes([primaries, transfer, 0, 1]) if transfer else b""


def in_profile(profile: bytes) -> dict[str, Any]:
    """The entries for an ICC profile's `cicp` tag, if that says HDR. Its curves are then only for older viewers."""
    table = profile[132 : 132 + 12 * int.from_bytes(profile[128:132])]
    at = next(
        (int.from_bytes(table[k + 4 : k + 8]) for k in range(0, len(table), 12) if table.startswith(b"cicp", k)), 0
    )
    coded = metadata(*profile[at + 8 : at + 10].ljust(2, b"\0")) if at else {}
    return coded if coded.get("transfer") in _HDR else {}


def into_profile(profile: bytes, codes: bytes) -> bytes:
    """A profile with a `cicp` tag added (ICC.1:2022, 9.2.17). Its entry in the table moves all the data by 12 bytes."""
    end = 132 + 12 * (count := int.from_bytes(profile[128:132]))
    data = profile[end:] + bytes(-len(profile) % 4)
    entries = [(name, at + 12, size) for name, at, size in struct.iter_unpack(">4sII", profile[132:end])]
    table = b"".join(struct.pack(">4sII", *entry) for entry in [*entries, (b"cicp", end + 12 + len(data), 12)])
    rest = profile[4:8] + b"\4\x40" + profile[10:128] + (count + 1).to_bytes(4) + table + data + b"cicp\0\0\0\0" + codes
    return (4 + len(rest)).to_bytes(4) + rest


def full_range(pixels: np.ndarray) -> np.ndarray:
    """Pixels in video's narrow range, where 8-bit black is 16 and white 235, stretched over their type. Alpha stays."""
    top = np.iinfo(pixels.dtype).max
    levels = (np.arange(top + 1) * 256 / (top + 1) - 16) / 219
    colours = np.atleast_3d(pixels)[..., : 3 if pixels.ndim == 3 and pixels.shape[-1] > 2 else 1]
    colours[...] = np.rint(top * levels.clip(0, 1)).astype(pixels.dtype)[colours]
    return pixels
