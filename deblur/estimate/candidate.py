"""What a proposer yields."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .. import psf
from ..psf.field import members, middle
from ..psf.geometry import spread
from ..psf.sampling import resampled
from .kernel import POINT, WIDEST, ZOOM, extent, finish, reframe

SLIGHT = 1.2  # A blur whose RMS radius is under this many pixels is the softness of any photograph.


@dataclass(eq=False)
class Candidate:
    """A blur that may be the picture's. Unless it is a field, its kernel is for the picture reduced `zoom` times."""

    kernel: np.ndarray | psf.Field
    zoom: float = 1.0
    spec: str | None = None  # if it is a model, for the picture at its own size
    reason: str = ""  # a sentence for the user, if there is more to say than the spec or the size
    subject: np.ndarray | None = None  # the mask of what shows this blur, and is tested
    part: np.ndarray | None = None  # and of what alone has it
    dip: float = 0.0  # how far its line stands out in the cepstrum there
    tone: int | None = None  # the tone curve under which it acts, or None for the values as they are
    trails: int = 0  # how many light trails have its shape
    measured: tuple[psf.Loaded, ...] = ()  # each channel's PSF, if it is an instrument's and needs no picture to test
    chance: float | None = None  # that such a measurement is right; None if the file states it
    proposer: str = "shake"  # until another offers it

    @classmethod
    def of_instrument(
        cls, psfs: tuple[psf.Loaded, ...], reason: str, chance: float | None, tone: int = 0
    ) -> "Candidate":
        return cls(psfs[0].kernel, reason=reason, tone=tone, measured=psfs, chance=chance)

    @property
    def varies(self) -> bool:
        return isinstance(self.kernel, psf.Field)

    @property
    def psf(self) -> np.ndarray | psf.Field:
        """At the picture's own size."""
        if isinstance(self.kernel, psf.Field) or self.kernel is POINT:
            return self.kernel
        return psf.load(self.spec).kernel if self.spec else finish(self.kernel, self.zoom)

    @property
    def radius(self) -> float:
        """The RMS radius in the picture's own pixels. A field's is taken near a corner."""
        return self.zoom * spread(self.at(np.array([0.15, 0.15])))

    @property
    def finest_zoom(self) -> float:
        """At which the kernel would still be of a handy size."""
        return ZOOM ** max(0, math.ceil(math.log(self.zoom * extent(self.at()) / WIDEST, ZOOM)))

    @property
    def variation(self) -> float:
        """The share of a typical node's light that lies elsewhere than in the middle's PSF."""
        return float(abs(members(self.kernel) - middle(self.kernel)).sum((1, 2)).mean() / 2)

    def outreaches(self, other: "Candidate") -> bool:
        """Whether it is a sketch that is so much longer that their scores hardly compare."""
        return self.proposer == "shake" and self.zoom > 1.5 * other.zoom

    def closer(self) -> "Candidate":
        """A free form at its finest zoom. A reduced view hides flaws, so scores compare only on the finest."""
        if (zoom := self.finest_zoom) > 0.8 * self.zoom:
            return self
        return replace(self, kernel=reframe(self.at(), 1, WIDEST, self.zoom / zoom), zoom=zoom)

    def at(self, fractions: np.ndarray | None = None) -> np.ndarray:
        """The kernel at this zoom for a place in the frame, or for its middle."""
        if not isinstance(self.kernel, psf.Field):
            return self.kernel
        kernel = middle(self.kernel) if fractions is None else self.kernel.at(fractions.tolist())
        return kernel if self.zoom == 1 else resampled(kernel, [1 / self.zoom] * 2).clip(0)
