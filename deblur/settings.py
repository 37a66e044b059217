"""How to restore: every argument that `restore`, `restore_file`, `compare` and the command share."""

import math
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from .backend import devices
from .driver import Solver
from .errors import DeblurError, amount
from .noise import Noise, Seed, as_noise
from .operators.convolution import growth


@dataclass(frozen=True)
class Settings:
    """docs/reference.md describes each. `options` go to the method."""

    method: Any = "auto"
    stop: Any = "auto"
    parameter: Any = None
    noise: Noise | float | None = None
    boundary: str = "unknown"
    saturation: float | None = None
    outliers: bool = True
    offset: Any = "auto"
    tile: Any = "auto"
    rng: Seed = 0
    region: Any = None
    trail: Any = None
    only: Any = None
    amount: float = 1.0
    grain: float = 0.0
    device: Any = None
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, **keywords: Any) -> "Settings":
        names = (cls.__dataclass_fields__.keys() - {"options"}) & keywords.keys()
        if keywords.get("star_fwhm") is not None and _says(keywords.get("method", "auto"), "auto"):
            keywords["method"], names = "stars", names | {"method"}
        return cls(**{name: keywords.pop(name) for name in names}, options=keywords)

    @property
    def automatic(self) -> bool:
        return _says(self.method, "auto")

    @property
    def passive(self) -> bool:
        """Whether the image is to be left as it is, which is how a result with no blur is repeated."""
        return _says(self.method, "none")

    @property
    def may_vary(self) -> bool:
        """Whether an estimate may be a field, or be for a subject alone. It is not if the user said where to look."""
        is_whole = self.region is None and self.trail is None and self.only is None
        return is_whole and self.boundary == "unknown" and not _says(self.method, "tsvd")

    def for_psf(self, spec: str) -> "Settings":
        """Without the places to estimate from, unless this spec asks for an estimate."""
        return self if spec.startswith("auto") else replace(self, region=None, trail=None)

    def check(self, channels: int, has_truth: bool) -> list[Solver]:
        """Refuse what is wrong whatever the image. Until its content is known, `tv` stands in for `auto`."""
        unnamed = self.automatic or self.passive
        devices.named(self.device)
        if self.passive and self.parameter is not None:
            raise DeblurError("method 'none' leaves the image as it is, so it has no parameter: drop one")
        if growth(self.boundary) > 0 and self.passive:
            raise DeblurError("method 'none' leaves the image as it is, and boundary 'full' shrinks it: drop one")
        if self.only is not None and self.boundary != "unknown":
            raise DeblurError("the scene goes on past a part, so its borders are unknown: leave the boundary out")
        as_noise(0 if self.noise is None else self.noise)
        if unnamed and (stray := [name for name, value in self.options.items() if value is not None]):
            raise DeblurError(f"there is no option {stray[0]!r}: check its spelling, or name the method that takes it")
        if self.saturation is not None and not np.array_equal(self.saturation, math.inf):
            amount(self.saturation, "the saturation level", zero=False)
        if not isinstance(self.outliers, bool | np.bool_):
            raise DeblurError("outliers must be True or False: to mark pixels yourself, give a mask")
        if not _says(self.offset, "auto") and not (isinstance(self.offset, Real) and math.isfinite(self.offset)):
            raise DeblurError("the offset is not a number: give the value of a pixel that got no light, or 'auto'")
        return self.solvers("tv" if unnamed else self.method, channels, has_truth)

    def solvers(self, method: Any, channels: int, has_truth: bool) -> list[Solver]:
        values = list(self.parameter) if np.ndim(self.parameter) else [self.parameter] * channels
        if len(values) != channels:
            raise DeblurError(f"there are {len(values)} parameters for {channels} channels: give one, or one each")
        return [Solver.of(method, self.stop, value, has_truth, rng=self.rng, **self.options) for value in values]


def _says(value: object, word: str) -> bool:
    return isinstance(value, str) and value.strip().lower() == word
