"""A cartoon of an image, with few non-zero gradients (Xu, Zheng and Jia 2013), and the kernel that best turns the
cartoon's gradients into the data's."""

import numpy as np

from ..backend.fourier import power
from ..operators.differences import gradient, gradient_adjoint
from .canvas import Canvas
from .kernel import descend


def cartoon(canvas: Canvas, data: np.ndarray, gain: np.ndarray, cost: float) -> tuple[np.ndarray, np.ndarray]:
    """The gradients and the spectrum of the x that minimises ‖Ax - b‖² + cost ‖∇x‖₀, by half-quadratic splitting.

    `data` and `gain` are the spectra of Aᵀb and AᵀA. It starts from the canvas.
    """
    x, stiffness = canvas.data, 2 * cost
    while stiffness < 20:
        edges = gradient(x)
        edges *= edges[0] ** 2 + edges[1] ** 2 > cost / stiffness
        spectrum = (data + stiffness * canvas.forward(gradient_adjoint(edges))) * (
            1 / (gain + stiffness * canvas.roughness)
        )
        x, stiffness = canvas.inverse(spectrum), 3 * stiffness
    return edges, spectrum


def refitted(
    kernel: np.ndarray, transfer: np.ndarray, canvas: Canvas, edges: np.ndarray, weight: np.ndarray, penalty: float
) -> np.ndarray:
    """From the spectra of the sharp gradients. `weight` is each frequency's, and `penalty` the relative ℓ₁ cost."""
    error, energy = transfer * edges - canvas.forward(gradient(canvas.data)), power(edges).sum(0)
    ridge = 0.04 * energy.mean()
    slope, curvature = (edges.conj() * error).sum(0) * weight + ridge * transfer, energy * weight + ridge
    return descend(kernel, canvas, slope, curvature, penalty * (curvature * power(transfer)).mean(), 12)
