"""One score for every candidate: the log-odds that restoring with it does clear good. So "no blur" scores 0.

Each candidate takes the same two tests, on the pixels that it would change, against no blur on those pixels. The
spectrum sees a kernel's size and shape, but not which way round it is, and a kernel can be bent to suit it. The
sparsity of the restored gradients sees both, but less sharply. `training/score.py` fits the weights.
"""

import json
import math
from functools import cached_property
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from . import posterior
from .candidate import Candidate
from .kernel import POINT
from .spectrum import Spectrum
from .views import View, Views

# The weights for whether a candidate `helps`, whether a picture that none helps is `sharp`, and for `sharpening`.
FITTED: dict[str, dict[str, float]] = json.loads(files(__package__).joinpath("fitted.json").read_text())
WINDOW, _SMALL, _CELL = 464, 320, 128  # the most for a spectrum and for a restoration, and the least for a cell


class Evidence(NamedTuple):
    """Each test gives the logarithm of its result over that for no blur, so what is below 0 speaks for the blur."""

    misfit: float  # of the spectrum, in the best-textured window
    cells: list[float]  # the same in each textured cell of the frame
    density: float  # of the restored gradients, in the best-textured window
    unblurred: float  # the logarithm of the window's misfit with no blur
    side: int  # the picture's shorter one


class Sample:
    """The parts of a picture on which all candidates of one zoom are tested."""

    def __init__(self, views: Views, zoom: float) -> None:
        self.views, self.zoom = views, zoom
        self.spectrum, self.small = Spectrum(views.view(zoom, WINDOW)), views.view(zoom, _SMALL)

    @cached_property
    def cells(self) -> list[Spectrum]:
        count = min(3, int(self.views.shape.min() / self.zoom / _CELL))
        return [Spectrum(self.views.view(self.zoom, _SMALL, cell)) for cell in self.views.cells(count)]

    @cached_property
    def density(self) -> float:
        return posterior.density(self.small, [POINT], self.spectrum.noise(POINT))

    def evidence(self, candidate: Candidate) -> Evidence:
        def kernels(view: View) -> list[np.ndarray]:
            return [candidate.at(place) for place in view.quarters] if candidate.varies else [candidate.at()]

        misfit, *cells = (each.log_ratio(*kernels(each.view)) for each in (self.spectrum, *self.cells))
        density = posterior.density(self.small, kernels(self.small), self.spectrum.noise(POINT))
        unblurred, side = math.log(self.spectrum.unblurred), int(self.views.shape.min())
        return Evidence(misfit, cells or [misfit], math.log(density / self.density), unblurred, side)


def features(candidate: Candidate, evidence: Evidence, tone_rank: int) -> dict[str, float]:
    """What the weights multiply. The rank of the tone curve counts from the likeliest."""
    radius = math.log(0.5 + candidate.radius)
    return {
        "one": 1.0,
        "misfit": evidence.misfit,
        "mean cell": max(-0.7, float(np.mean(evidence.cells))),
        "worst cell": float(np.clip(max(evidence.cells), 0, 0.7)),
        "density": evidence.density,
        "unblurred": evidence.unblurred,
        "radius": radius,
        "slight": min(0, radius - 2) ** 2,  # It has little to give.
        "wide": math.log(max(1, 20 * candidate.radius / evidence.side)),  # Given room, a kernel takes up the scene.
        "model": min(1, -2.3 * evidence.misfit) * (candidate.spec is not None),  # A free form can bend to the scene.
        "gaussian": float(str(candidate.spec).startswith("gaussian")),
        "trails": min(candidate.trails, 12) / 12,
        "field": float(candidate.varies),
        "variation": 3 * candidate.variation,  # Both tests take a quarter's blur as even, and so underrate a field.
        "corners": float(candidate.proposer == "corners"),  # Its trend is evidence that neither test can see.
        "dip": min(candidate.dip / 10, 1),
        "tone": tone_rank / 4,
    }


def log_odds(weights: dict[str, float], values: dict[str, float]) -> float:
    return sum(weight * values[feature] for feature, weight in weights.items())


def acuity(pixels: np.ndarray, noise: float) -> float:
    """How much steeper the edges are at a fine scale than at a coarse one, in the worst direction: a logarithm."""

    def steepest(width: float) -> np.ndarray:
        """The 99th percentile of the slope in eight directions, less what the noise alone would give."""
        y, x = np.gradient(ndimage.gaussian_filter(pixels, width))
        slopes = np.array([np.percentile(abs(np.sin(a) * y + np.cos(a) * x), 99) for a in np.arange(8) * np.pi / 8])
        gain = np.linalg.norm(np.gradient(ndimage.gaussian_filter(np.pad(POINT, 12), width), axis=0))
        return np.sqrt((slopes**2 - (special.ndtri(0.995) * gain * noise) ** 2).clip(0))

    return float(np.log(max(((steepest(0.6) + 1e-6) / (steepest(2.5) + 1e-6)).min(), 1)))
