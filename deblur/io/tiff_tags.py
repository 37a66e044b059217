"""TIFF metadata, in both directions: plain tags, and the ImageJ and OME descriptions."""

import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from . import tags, tiff_exif
from .picture import Picture, micrometres, present

_GEO = (33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113)  # GeoTIFF and GDAL
_XMP = 700
# What ImageJ derives from the shape, or we do from the spacing.
_IMAGEJ_LAYOUT = {"ImageJ", "images", "channels", "slices", "frames", "hyperstack"}
_IMAGEJ_SCALE = {"unit", "yunit", "zunit", "spacing"}
_OME_CHANNEL = re.compile(
    "Color|Fluor|AcquisitionMode|ContrastMethod|IlluminationType|(E.*Wavelength|PinholeSize)(Unit)?"
)
_SECONDS = {"s": 1.0, "sec": 1.0, "ms": 1e-3, "msec": 1e-3, "min": 60.0, "h": 3600.0, "hr": 3600.0}


def read(tiff: tifffile.TiffFile, page: Any) -> dict[str, Any]:
    xmp = page.tags.valueof(_XMP)
    metadata = present(
        icc=page.iccprofile,
        xmp=xmp.encode() if isinstance(xmp, str) else xmp if isinstance(xmp, bytes) else None,
        exif=tiff_exif.read(tiff, page),
        tiff_tags=[(t.code, int(t.dtype), t.count, t.value) for t in page.tags if t.code in tiff_exif.TEXT + _GEO],
    )
    if "exif" in metadata and "icc" not in metadata:
        metadata |= tags.exif_encoding(metadata["exif"], page.bitspersample)
    fractions = [page.tags.valueof(name, (0, 0)) for name in ("XResolution", "YResolution")]
    resolution = [f[0] / f[1] if isinstance(f, tuple) and f[1] else 0 for f in fractions]
    per_inch = {2: 1.0, 3: 2.54}.get(page.resolutionunit)
    if per_inch and all(resolution):
        metadata["dpi"] = tuple(n * per_inch for n in resolution)
    if page.is_ome:
        return metadata | _from_ome(page.description)
    if tiff.imagej_metadata:
        return metadata | _from_imagej(tiff.imagej_metadata, resolution)
    if tiff.shaped_metadata:
        ours = tiff.shaped_metadata[0]
        return metadata | present(
            spacing=ours.get("spacing_um"),
            channels=ours.get("channel_names"),
            interval=ours.get("interval_s"),
        )
    return metadata | present(tiff_description=page.description)


def _from_imagej(imagej: dict[str, Any], resolution: list[float]) -> dict[str, Any]:
    unit = imagej.get("unit")
    x, y = (1 / n if n else None for n in resolution)
    spacing = present(
        X=micrometres(x, unit),
        Y=micrometres(y, imagej.get("yunit", unit)),
        Z=micrometres(imagej.get("spacing"), imagej.get("zunit", unit)),
    )
    labels, channels = imagej.get("Labels", ()), imagej.get("channels", 1)
    named = channels > 1 and list(labels) == list(labels[:channels]) * (len(labels) // channels)
    dropped = _IMAGEJ_LAYOUT | (_IMAGEJ_SCALE if "X" in spacing else set())
    return present(
        tiff_flavour="imagej",
        spacing=spacing,
        channels=list(labels[:channels]) if named else None,
        interval=imagej.get("finterval", 0) * _SECONDS.get(imagej.get("tunit", "s"), 0),
        imagej={key: value for key, value in imagej.items() if key not in dropped},
        imagej_resolution=resolution if "X" not in spacing and all(resolution) else None,
    )


def _from_ome(xml: str) -> dict[str, Any]:
    image = ElementTree.fromstring(xml).find("{*}Image")
    pixels = None if image is None else image.find("{*}Pixels")
    if image is None or pixels is None:
        return {}
    sizes = {
        axis: micrometres(float(pixels.get(key, 0)), pixels.get(f"{key}Unit", "µm"))
        for axis, key in ((axis, f"PhysicalSize{axis}") for axis in "ZYX")
    }
    channels = pixels.findall("{*}Channel")
    names = [channel.get("Name", "") for channel in channels]
    return present(
        tiff_flavour="ome",
        spacing=present(**sizes),
        channels=names if any(names) else None,
        interval=float(pixels.get("TimeIncrement", 0)) * _SECONDS.get(pixels.get("TimeIncrementUnit", "s"), 0),
        ome=present(
            Name=image.get("Name"),
            AcquisitionDate=image.findtext("{*}AcquisitionDate"),
            Description=image.findtext("{*}Description"),
        ),
        ome_channels=[{k: v for k, v in c.attrib.items() if _OME_CHANNEL.fullmatch(k)} for c in channels],
    )


def flavour(plan: Picture) -> str:
    """ImageJ or OME as the source was, if that can hold the picture; plain if there is nothing to tell."""
    metadata, dtype, stack = plan.metadata, plan.pixels.dtype, plan.axes.partition("Y")[0]
    rgb = plan.samples == 3 and not metadata.get("tiff_bands")
    able = {
        "imagej": re.fullmatch("T?Z?C?", stack)
        and (dtype in ("u1", "u2", "f4") if plan.samples == 1 else rgb and dtype == "u1"),
        "ome": set(stack) <= set("TZC") and len(set(stack)) == len(stack) and dtype not in ("f2", "i8", "u8"),
    }
    if not (stack or plan.spacing or "tiff_flavour" in metadata):
        return "plain"
    return next((name for name in (metadata.get("tiff_flavour", ""), *able) if able.get(name)), "plain")


def options(plan: Picture, flavour: str, with_exif: bool) -> dict[str, Any]:
    """The arguments of `TiffWriter.write` that describe the picture."""
    metadata, spacing = plan.metadata, plan.spacing
    if metadata.get("cmyk"):
        photometric, colours = "separated", 4
    elif plan.samples - plan.has_alpha >= 3 and not metadata.get("tiff_bands"):
        photometric, colours = "rgb", 3
    else:
        photometric, colours = "miniswhite" if metadata.get("tiff_inverted") else "minisblack", 1
    extra = ["unspecified"] * (plan.samples - colours)
    if plan.has_alpha and extra:
        extra[-1] = "assocalpha" if metadata.get("premultiplied") else "unassalpha"
    result = present(
        photometric=photometric,
        planarconfig="contig" if plan.samples > 1 else None,
        extrasamples=extra,
        iccprofile=tags.profile_for(plan),
        extratags=_extra_tags(plan, with_exif),
    )
    if "X" in spacing and "Y" in spacing:
        per, unit = (1, "none") if flavour == "imagej" else (1e4, "centimeter")
        if max(per / spacing["X"], per / spacing["Y"]) < 2**32:
            result |= {"resolution": (per / spacing["X"], per / spacing["Y"]), "resolutionunit": unit}
    elif "dpi" in metadata:
        result |= {"resolution": metadata["dpi"], "resolutionunit": "inch"}
    elif flavour == "imagej":
        result |= present(resolution=metadata.get("imagej_resolution"))
    if flavour == "imagej":
        if "tiff_colormap" in metadata and plan.pixels.dtype == "u1":
            result |= {"photometric": "palette", "colormap": metadata["tiff_colormap"]}
        return result | {"metadata": _to_imagej(plan)}
    if flavour == "ome":
        return result | {"metadata": _to_ome(plan)}
    ours = present(spacing_um=spacing, channel_names=metadata.get("channels"), interval_s=metadata.get("interval"))
    if "tiff_description" in metadata and plan.axes in ("YX", "YXS", "QYX", "QYXS") and not ours:
        return result | {"metadata": None, "description": metadata["tiff_description"].encode()}
    return result | {"metadata": {"axes": plan.axes} | ours}


def _channel_names(plan: Picture) -> list[str]:
    count = plan.pixels.shape[plan.axes.index("C")] if "C" in plan.axes else 1
    names = plan.metadata.get("channels", [])
    return names if len(names) == count else []


def _to_imagej(plan: Picture) -> dict[str, Any]:
    entries = present(
        axes=plan.axes,
        unit="micron" if plan.spacing else None,
        spacing=plan.metadata.get("spacing", {}).get("Z"),
        finterval=plan.metadata.get("interval"),
    )
    if names := _channel_names(plan):
        planes = int(np.prod(plan.pixels.shape[: plan.axes.index("Y")]))
        entries["Labels"] = names * (planes // len(names))
    return entries | plan.metadata.get("imagej", {})


def _to_ome(plan: Picture) -> dict[str, Any]:
    metadata = plan.metadata
    sizes = {f"PhysicalSize{axis}": size for axis, size in metadata.get("spacing", {}).items()}
    names = _channel_names(plan)
    channels = metadata.get("ome_channels") or [{} for _ in names]
    count = plan.pixels.shape[plan.axes.index("C")] if "C" in plan.axes else 1
    channels = [c | ({"Name": names[i]} if names else {}) for i, c in enumerate(channels[:count])]
    described = present(Channel=channels if len(channels) == count else None, TimeIncrement=metadata.get("interval"))
    return {"axes": plan.axes} | metadata.get("ome", {}) | sizes | described


def _extra_tags(plan: Picture, with_exif: bool) -> list[tuple[Any, ...]]:
    found = {code: (2, 0, text) for code, text in tiff_exif.text_tags(plan).items()}
    found |= {code: rest for code, *rest in plan.metadata.get("tiff_tags", ())}
    if xmp := plan.metadata.get("xmp"):
        found[_XMP] = 1, len(xmp), xmp
    entries = [
        (code, kind, count, value.encode() if isinstance(value, str) else value, True)
        for code, (kind, count, value) in found.items()
    ]
    return [*entries, *(tiff_exif.stand_ins(plan) if with_exif else ())]
