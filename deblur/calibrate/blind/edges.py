"""A first sketch of the kernel, from coarse to fine, by making the strongest edges into steps.

It alternates between a cartoon of the image, with few non-zero gradients (Xu, Zheng and Jia 2013), and the
kernel that best turns the cartoon's gradients into the data's.
"""

import math
from typing import NamedTuple

import numpy as np

from ...backend.fourier import power
from ...operators.differences import gradient, gradient_adjoint
from ...psf import gaussian
from .canvas import Canvas
from .kernel import descend, extent, reframe, unit
from .views import MIN_SIDE, View, Views

ZOOM = math.sqrt(2)
_COARSEST = 8  # levels above the image's own, so a 16-fold reduction
_WIDEST = 56  # a kernel that would grow past this is estimated on a reduced image
_SIDE = 320
_ROUNDS = 9
_MARGIN = 6


class Style(NamedTuple):
    cost: float  # of a non-zero gradient in the cartoon
    whitening: float  # how much fine detail outweighs coarse in the kernel's fit


FINE, BOLD = Style(0.002, 0.6), Style(0.007, 0.25)


def sketch(views: Views, style: Style, finest: int | None = None) -> tuple[np.ndarray, int]:
    """The kernel at a level, and that level: the image is reduced `ZOOM ** level` times there.

    Unless `finest` names it, the level is the finest at which the kernel is still of a handy size.
    """
    level = min(int(math.log(min(views.shape) / MIN_SIDE, ZOOM)), _COARSEST)
    kernel = unit(np.pad(gaussian(0.5), 1))
    while True:
        cost = style.cost * 1.3 ** min(level - 2, 3)
        view = views.view(ZOOM**level, _SIDE if level < 3 else _SIDE * 3 // 4)
        kernel = _alternate(view, kernel, cost, style.whitening)
        if level == (finest or 0):
            return kernel, level
        if finest is None and ZOOM * extent(kernel) > _WIDEST:
            return kernel, level
        level -= 1
        kernel = reframe(kernel, _MARGIN, _reach(min(views.shape) / ZOOM**level), ZOOM)
        if level == 0 and min(views.shape) > 2 * MIN_SIDE:
            return kernel, level  # the last level is the dearest, and refinement does it better


def _reach(side: float) -> int:
    """The radius of the largest kernel that a view of this size can tell."""
    return int(min(side, _SIDE) / 6)


def _alternate(view: View, kernel: np.ndarray, cost: float, whitening: float) -> np.ndarray:
    canvas = Canvas(view, kernel.shape)
    weight = (canvas.roughness + 0.02) ** whitening
    for easing in np.geomspace(2, 1, _ROUNDS):
        transfer = canvas.transfer(kernel)
        edges = canvas.forward(_cartoon(canvas, transfer, float(cost * easing)))
        error = transfer * edges - canvas.forward(gradient(canvas.data))
        energy = power(edges).sum(0)
        ridge = 0.04 * energy.mean()
        slope, curvature = (edges.conj() * error).sum(0) * weight + ridge * transfer, energy * weight + ridge
        kernel = descend(kernel, canvas, slope, curvature, 0.04 * (curvature * power(transfer)).mean(), 12)
        kernel = reframe(kernel * (kernel > 0.01 * kernel.max()), _MARGIN, _reach(min(view.pixels.shape)))
    return kernel


def _cartoon(canvas: Canvas, transfer: np.ndarray, cost: float) -> np.ndarray:
    """The gradients of the x that minimises ‖k * x - b‖² + cost ‖∇x‖₀, by half-quadratic splitting."""
    pull, gain = transfer.conj() * canvas.spectrum, power(transfer)
    x, stiffness = canvas.data, 2 * cost
    while stiffness < 20:
        edges = gradient(x)
        edges *= edges[0] ** 2 + edges[1] ** 2 > cost / stiffness
        spectrum = pull + stiffness * canvas.forward(gradient_adjoint(edges))
        spectrum *= 1 / (gain + stiffness * canvas.roughness)
        x, stiffness = canvas.inverse(spectrum), 3 * stiffness
    canvas.follow(transfer * spectrum)
    return edges
