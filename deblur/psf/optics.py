"""The arguments of the microscope models, as an image's own file states them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..errors import DeblurError
from .microscope import useful_extent

_INDICES = {"Oil": 1.515, "Water": 1.333, "Glycerol": 1.47, "Air": 1.0}
# What each is, and the range outside which a file cannot be right.
_FACTS = {
    "na": ("numerical aperture", 0.005, 1.8),
    "wavelength": ("emission wavelength in nm", 100, 20_000),
    "index": ("immersion medium's refractive index", 0.99, 4),
    "pixel": ("pixel size in µm", 0.001, 30),
    "step": ("step between planes in µm", 0.001, 100),
    "excitation": ("excitation wavelength in nm", 100, 20_000),
}


class Incomplete(DeblurError):
    """A spec lacks numbers that an image's file might give."""


class Optics(NamedTuple):
    """Of one channel."""

    numbers: Mapping[str, float] = {}
    model: str | None = None
    has_depth: bool = False

    @classmethod
    def of(cls, picture: Any) -> tuple["Optics", ...]:
        lens, spacing = picture.metadata.get("objective", {}), picture.spacing
        sizes = dict(zip(picture.axes, picture.pixels.shape, strict=True))
        has_depth, pixel = max(sizes.get("Z", 1), sizes.get("Q", 1)) > 1, spacing.get("X", 0)
        shared = {
            "na": lens.get("na"),
            "index": lens.get("index") or _INDICES.get(lens.get("immersion")),
            "pixel": math.isclose(pixel, spacing.get("Y", pixel), rel_tol=0.02) and pixel,
            "step": has_depth and spacing.get("Z"),
        }
        keys = "emission", "excitation", "ome_channels"
        channels = zip(*(picture.each_channel(key) or [None] * sizes.get("C", 1) for key in keys), strict=True)
        each = (({**shared, "wavelength": out, "excitation": into}, facts or {}) for out, into, facts in channels)
        return tuple(cls({k: v for k, v in known.items() if v}, _model(facts), has_depth) for known, facts in each)

    def lacks(self, given: Mapping[str, float]) -> list[str]:
        needed = "na", "wavelength", "index", "pixel", *["step"] * self.has_depth
        return [name for name in needed if name not in given and name not in self.numbers]

    def completed(self, model: str, given: Mapping[str, float]) -> dict[str, float]:
        """A spec's arguments, with what it leaves out taken from the file."""
        if missing := self.lacks(given):
            facts, flags = ", ".join(_FACTS[name][0] for name in missing), ",".join(f"{name}=..." for name in missing)
            raise Incomplete(f"neither the PSF spec nor the image's file gives the {facts}: add {flags} to {model}:")
        # A spec that is whole by itself means the same for every file.
        is_whole = {"na", "wavelength", "index", "pixel", "step"} <= given.keys()
        unused = {"excitation"} if model == "widefield" or is_whole else set()
        taken = {name: value for name, value in self.numbers.items() if name not in {*given, *unused}}
        numbers = {**taken, **given}
        wrong = [(name, "cannot be right") for name in taken if not _FACTS[name][1] <= taken[name] <= _FACTS[name][2]]
        if numbers["na"] >= numbers["index"]:
            why = f"does not go with an aperture of {numbers['na']:g} in a medium of index {numbers['index']:g}"
            wrong += [(name, why) for name in ("index", "na") if name in taken]
        if wrong:
            (name, why), flags = wrong[0], ",".join(f"{name}=..." for name in dict(wrong))
            raise DeblurError(
                f"the file's {_FACTS[name][0]} is {taken[name]:g}, which {why}: override it with --psf {model}:{flags}"
            )
        if model == "widefield" and self.has_depth and taken:
            return useful_extent(numbers["na"], numbers["wavelength"], numbers["index"]) | numbers
        return numbers


def _model(facts: Mapping[str, Any]) -> str | None:
    mode = facts.get("AcquisitionMode", "")
    if mode == "WideField":
        return "widefield"
    return "confocal" if "Confocal" in mode or (not mode and facts.get("PinholeSize")) else None
