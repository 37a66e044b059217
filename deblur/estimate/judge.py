"""One score for kernels of every origin, from two independent tests against the picture.

The spectrum sees a kernel's size and shape, but not which way round it is, and a kernel can be bent to suit it.
The clutter of the restored picture sees both, but less sharply.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..psf import load
from ..psf.field import middle
from ..psf.geometry import spread
from . import posterior
from .kernel import POINT, finish, reframe
from .spectrum import Spectrum
from .views import Views

_SIDE, _CLUTTER_SIDE = 464, 320
_CLUTTER = 0.75  # its weight beside the spectrum
_MODEL = 0.22  # A free form can bend to the scene's own spectrum, so a model may fit this much worse and still win.


class Candidate(NamedTuple):
    """A kernel for the picture reduced `zoom` times. Each test is the logarithm of its result over that for no blur."""

    kernel: np.ndarray
    zoom: float
    misfit: float
    clutter: float
    spec: str | None = None  # for the picture at its own size, if it is a model
    echoes: int = 0  # how many light trails have its shape

    @property
    def psf(self) -> np.ndarray:
        """At the picture's own size."""
        return middle(load(self.spec).kernel) if self.spec else finish(self.kernel, self.zoom)

    @property
    def radius(self) -> float:
        """The RMS radius, in the picture's own pixels."""
        return self.zoom * spread(self.kernel)

    @property
    def score(self) -> float:
        """The lower the better."""
        trust = min(_MODEL, -0.5 * self.misfit) if self.spec else 0.02 * min(self.echoes, 12)
        return self.misfit + _CLUTTER * self.clutter - trust


class Bench:
    """The tests at one zoom, on the best of the frame or of a part of it."""

    def __init__(self, views: Views, zoom: float, within: tuple[slice, slice] = np.s_[:, :]) -> None:
        self.zoom = zoom
        self.view, self.small = (views.view(zoom, side, within) for side in (_SIDE, _CLUTTER_SIDE))
        self.spectrum = Spectrum(self.view)
        self.unblurred, self.noise = self.spectrum.misfit(POINT), self.spectrum.noise(POINT)

    @cached_property
    def clutter(self) -> float:
        return posterior.clutter(self.small, POINT, self.noise)

    def misfit(self, kernel: np.ndarray) -> float:
        return float(np.log(self.spectrum.misfit(kernel) / self.unblurred))

    def rate(self, kernel: np.ndarray, spec: str | None = None, echoes: int = 0) -> Candidate:
        clutter = posterior.clutter(self.small, kernel, self.noise) / self.clutter
        return Candidate(kernel, self.zoom, self.misfit(kernel), float(np.log(clutter)), spec, echoes)

    def refine(self, start: Candidate, haze: float = 1) -> Candidate:
        kernel = reframe(start.kernel, 4, max(start.kernel.shape))
        kernel = posterior.refine(self.view, kernel, self.spectrum.noise(kernel), haze)
        return self.rate(reframe(kernel, 1, max(kernel.shape)))


class Judge(dict[float, Bench]):
    """A picture's bench for each zoom."""

    def __init__(self, views: Views) -> None:
        self.views = views
        self.specs: dict[str, str] = {}  # of each model that has been fitted

    def __missing__(self, zoom: float) -> Bench:
        return self.setdefault(zoom, Bench(self.views, zoom))

    def refine(self, start: Candidate, haze: float = 1) -> Candidate:
        return self[start.zoom].refine(start, haze)
