"""A cartoon of an image, with few non-zero gradients (Xu, Zheng and Jia 2013), and the kernel that best turns the
cartoon's gradients into the data's."""

import numpy as np
from scipy import ndimage

from ..backend.fourier import power
from ..operators.differences import gradient, gradient_adjoint
from .canvas import Canvas
from .views import View


class Ground:
    """The paper under print, or the night behind lights, on which most sharp pixels lie (Pan and others 2014)."""

    def __init__(self, canvas: Canvas, view: View, width: int, weight: float) -> None:
        self.weight, self.sign = weight, 1 if view.skew > 0 else -1
        lowest = ndimage.grey_opening(self.sign * ndimage.uniform_filter(canvas.data, 3), width)
        self.level = self.sign * ndimage.uniform_filter(lowest, width // 2)

    def nearest(self, x: np.ndarray, least: float) -> np.ndarray:
        return np.where(self.sign * (x - self.level) > least, x, self.level)


def cartoon(
    canvas: Canvas, data: np.ndarray, gain: np.ndarray, cost: float, plain: Ground | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients and the spectrum of the x that minimises ‖Ax - b‖² + cost ‖∇x‖₀, by half-quadratic splitting.

    `data` and `gain` are the spectra of Aᵀb and AᵀA. It starts from the canvas.
    """
    x, stiffness = canvas.data, 2 * cost
    while stiffness < 20:
        edges = gradient(x)
        edges *= edges[0] ** 2 + edges[1] ** 2 > cost / stiffness
        target, curvature = gradient_adjoint(edges), canvas.roughness
        if plain:
            target += plain.weight * plain.nearest(x, 2 * (cost / stiffness) ** 0.5)
            curvature = curvature + plain.weight
        spectrum = (data + stiffness * canvas.forward(target)) * (1 / (gain + stiffness * curvature))
        x, stiffness = canvas.inverse(spectrum), 3 * stiffness
    return edges, spectrum


def regression(
    transfer: np.ndarray, canvas: Canvas, edges: np.ndarray, whitening: float
) -> tuple[np.ndarray, np.ndarray]:
    """The slope and curvature of the kernel's least squares, from the spectra of the sharp gradients.

    A cartoon errs most across a scene's long edges, so each direction counts by the inverse of its residual's power.
    """
    error, energy = transfer * edges - canvas.forward(gradient(canvas.data)), power(edges).sum(0)
    residual = ndimage.uniform_filter(power(error).sum(0), 5, mode=("wrap", "mirror"))
    rings = canvas.rings
    usual = np.bincount(rings.ravel(), residual.ravel()) / np.bincount(rings.ravel()).clip(1)
    weight = (canvas.roughness + 0.02) ** whitening / (residual / (usual + 1e-12).astype("f4")[rings] + 0.3)
    ridge = 0.04 * energy.mean()
    return (edges.conj() * error).sum(0) * weight + ridge * transfer, energy * weight + ridge
