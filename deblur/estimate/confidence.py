"""The chances that a kernel helps, and that a picture is sharp: logistic models, which training/confidence.py fits."""

from itertools import pairwise, product

import numpy as np
from scipy import ndimage, special

from .judge import Candidate, Judge
from .kernel import POINT, extent
from .spectrum import Spectrum

HELPS = {
    "one": -2.02,
    "misfit": -1.66,
    "clutter": -2.32,
    "left": -0.62,
    "echoes": 0.93,
    "gaussian": -1.46,
    "radius": -0.31,
    "extreme": -0.83,
    "usual part": -2.76,
}
SHARP = {"one": -0.36, "misfit": 2.62, "clutter": 3.68, "radius": -0.39, "acuity": 3.67}

_SIDE = 320


def chance(weights: dict[str, float], features: dict[str, float]) -> float:
    return float(special.expit(sum(weight * features[name] for name, weight in weights.items())))


def features(judge: Judge, kernel: Candidate) -> dict[str, float]:
    cells, radius = _cells(judge, kernel), float(np.log(0.5 + kernel.radius))
    return {
        "one": 1.0,
        "misfit": max(kernel.misfit, -1.5),
        "clutter": max(kernel.clutter, -0.6),
        "left": float(np.log(judge[kernel.zoom].unblurred) + kernel.misfit),
        "echoes": min(kernel.echoes, 12) / 12,
        "gaussian": float(str(kernel.spec).startswith("gaussian")),
        "radius": radius,
        "extreme": (radius - 2) ** 2,  # A slight blur has little to give, and a huge one is seldom found exactly.
        "worst part": float(np.clip(cells.max(), -0.5, 0.7)),
        "usual part": float(np.clip(np.median(cells), -0.7, 0.7)),
        "acuity": _acuity(judge[1.0].view.pixels, judge[1.0].noise),
    }


def _cells(judge: Judge, kernel: Candidate) -> np.ndarray:
    """The kernel's misfit in each well-textured part of the frame. Where the blur varies, some are above zero."""
    views, zoom = judge.views, kernel.zoom
    counts = (views.shape // (zoom * max(96, 3 * extent(kernel.kernel)))).astype(int).clip(1, 3)
    cuts = (np.linspace(0, n, count + 1).astype(int) for n, count in zip(views.shape, counts, strict=True))
    rows, columns = ([slice(*ends) for ends in pairwise(line)] for line in cuts)
    cells = list(product(rows, columns))
    textures = [views.texture(_SIDE * zoom, cell) for cell in cells]
    textured = (cell for cell, texture in zip(cells, textures, strict=True) if texture >= 0.2 * max(textures))
    spectra = (Spectrum(views.view(zoom, _SIDE, cell)) for cell in textured)
    return np.log([spectrum.misfit(kernel.kernel) / spectrum.misfit(POINT) for spectrum in spectra])


def _acuity(pixels: np.ndarray, noise: float) -> float:
    """How much steeper the edges are at a fine scale than at a coarse one, in the worst direction: a logarithm."""
    fine, coarse = (_steepest(pixels, noise, width) for width in (0.6, 2.5))
    return float(np.log(max((fine / (coarse + 1e-6)).min(), 1)))


def _steepest(pixels: np.ndarray, noise: float, width: float) -> np.ndarray:
    """The 99th percentile of the slope in eight directions, less what the noise alone would give."""
    y, x = np.gradient(ndimage.gaussian_filter(pixels, width))
    slopes = np.array([np.percentile(abs(np.sin(a) * y + np.cos(a) * x), 99) for a in np.arange(8) * np.pi / 8])
    gain = np.linalg.norm(np.gradient(ndimage.gaussian_filter(np.pad(POINT, 12), width), axis=0))
    return np.sqrt((slopes**2 - (special.ndtri(0.995) * gain * noise) ** 2).clip(0))
