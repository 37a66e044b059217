"""What the values that a TIFF stores stand for."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from ..errors import DeblurError
from .picture import present

NODATA, CFA_SIZE, CFA_PATTERN = 42113, 33421, 33422
_JPEG = (6, 7, 33007, 34892)  # compressions whose decoder turns YCbCr into RGB


@dataclass(frozen=True)
class Meaning:
    metadata: dict[str, Any] = field(default_factory=dict)
    palettes: np.ndarray | None = None  # the samples that each index stands for, as (page, index, sample)
    levels: np.ndarray | None = None  # the 8-bit value of each stored one, if they have fewer bits
    white: int | None = None  # the value to take the first sample from, if it is stored inverted
    empty: float = 0  # the stored value of a tile that a sparse file leaves out

    def shown(self, values: np.ndarray, page: int) -> np.ndarray:
        """Stored values of shape (Y, X, samples), as they are meant."""
        if self.levels is not None:
            values = self.levels[values.view("u1")]
        if self.palettes is not None:
            colours = self.palettes[page % len(self.palettes)][values[..., 0].view(f"u{values.itemsize}")]
            return np.dstack([colours, values[..., 1:].astype("u1")])
        if self.white is not None:
            values[..., 0] = self.white - values[..., 0]
        return values


def check(page: Any) -> None:
    """Refuse a page whose values cannot be taken as grey, RGB or CMYK."""
    decoded_as_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    if page.photometric not in (0, 1, 2, 3, 5, PHOTOMETRIC.CFA) and not decoded_as_rgb:
        name = getattr(page.photometric, "name", page.photometric)
        raise DeblurError(f"its colours are stored as {name}; convert it to RGB or grey")
    if page.compression != 1 and page.compression not in tifffile.TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise DeblurError(f"its compression, {name}, is not supported; save it with LZW, ZIP or none")
    if page.dtype is None or not isinstance(page.bitspersample, int):
        raise DeblurError(f"its {page.bitspersample}-bit samples are not supported; save it as 8, 16 or 32 bits")
    if len(_alphas(page)) > 1:
        raise DeblurError(f"it has {len(_alphas(page))} alpha samples; save it with one at most")
    if (
        page.photometric == PHOTOMETRIC.PALETTE
        and page.samplesperpixel > 1
        and (page.bitspersample, page.shaped[0]) != (8, 1)
    ):
        raise DeblurError("it has a palette and extra samples; convert it to RGB")


def _alphas(page: Any) -> list[int]:
    first = page.samplesperpixel - len(page.extrasamples)
    return [first + k for k, kind in enumerate(page.extrasamples) if kind in (1, 2)]


def meaning(series: list[Any], microscopy: bool) -> Meaning:
    page = series[0].keyframe
    bits, inverted, alphas = page.bitspersample, page.photometric == PHOTOMETRIC.MINISWHITE, _alphas(page)
    metadata = present(
        cmyk=page.photometric == PHOTOMETRIC.SEPARATED,
        premultiplied=EXTRASAMPLE.ASSOCALPHA in page.extrasamples,
        bits=bits if 8 < bits < 8 * page.dtype.itemsize and page.dtype.kind == "u" else None,
        tiff_inverted=inverted and bits >= 8 and (microscopy or page.dtype.kind != "u"),
        tiff_bands=page.photometric < 2 and page.samplesperpixel - len(alphas) > 1,
        bayer=_bayer(page),
    )
    if page.samplesperpixel > 1:
        metadata["alpha"] = bool(alphas)
    if alphas and alphas[0] < page.samplesperpixel - 1:
        metadata["tiff_alpha_at"] = alphas[0]
    nodata = _nodata(page)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        # ImageJ stores measurements under a smooth false-colour table in the same way.
        if microscopy and bits >= 8 and np.abs(np.diff(_palette(page).astype(int), axis=0)).mean() < 8:
            return Meaning({"tiff_colormap": page.colormap})
        palettes = _palettes(series, nodata)
        return Meaning({"alpha": bool(alphas) or palettes.shape[-1] in (2, 4)}, palettes, empty=nodata or 0)
    levels = np.linspace(0, 255, 2**bits).round().astype("u1") if bits < 8 else None
    white = 2 ** max(bits, 8) - 1 if inverted and "tiff_inverted" not in metadata else None
    found = Meaning(metadata, None, levels, white, nodata or 0)
    if nodata is not None:
        metadata["nodata"] = found.shown(np.full((1, 1, 1), nodata, page.dtype), 0).item()
    return found


def _nodata(page: Any) -> float | None:
    """GDAL's mark for missing pixels, if a pixel could have it."""
    try:
        value = float(str(page.tags.valueof(NODATA)).replace(",", "."))
    except ValueError:
        return None
    if page.dtype.kind == "f":
        top = float(np.finfo(page.dtype).max)
        return float(np.clip(value, -top, top)) if np.isfinite(value) else value
    low = -(2 ** (page.bitspersample - 1)) if page.dtype.kind == "i" else 0
    return int(value) if value.is_integer() and low <= value < low + 2**page.bitspersample else None


def _bayer(page: Any) -> str | None:
    pattern = page.tags.valueof(CFA_PATTERN)
    if page.samplesperpixel > 1 or (pattern is None and page.photometric != PHOTOMETRIC.CFA):
        return None
    if tuple(page.tags.valueof(CFA_SIZE, (2, 2))) != (2, 2):
        raise DeblurError("it is a mosaic whose cells are not 2 × 2, such as X-Trans; demosaic it first")
    return "".join("RGBCMYW?"[min(colour, 7)] for colour in pattern or [7] * 4)


def _palette(page: Any) -> np.ndarray:
    colours = page.colormap.T
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)


def _palettes(series: list[Any], nodata: float | None) -> np.ndarray:
    """Each page's own. The index that means "no data" becomes transparent."""
    pages = [page.aspage() for each in series for page in each.pages if page is not None]
    first = series[0].keyframe
    palettes = np.stack([_palette(first if page.colormap is None else page) for page in pages])
    if (palettes == palettes[..., :1]).all() and not first.iccprofile:
        palettes = palettes[..., :1]
    if nodata is None or first.samplesperpixel > 1:
        return palettes
    palettes = np.pad(palettes, [(0, 0), (0, 0), (0, 1)], constant_values=255)
    palettes[:, int(nodata), -1] = 0
    return palettes
