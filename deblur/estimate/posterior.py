"""Refining a kernel by its marginal likelihood, under a sparse prior on the image's gradients.

Fitting the kernel to one best image favours "no blur" (Levin, Weiss, Durand and Freeman 2009), so the
image's uncertainty has to count too. Expectation propagation (Minka 2001) stands in for the prior with a
Gaussian about some gradients, of one variance. The posterior is then diagonal under the FFT, mean and
variance alike.
"""

import numpy as np

from ..backend import fourier
from ..backend.fourier import power
from ..operators.differences import gradient, gradient_adjoint
from . import shapes
from .canvas import Canvas
from .kernel import descend, remoteness, unit
from .views import View

_SOFTNESS = 0.55  # even a sharp photograph has this much Gaussian blur, which is no part of the PSF
_ROUNDS, _EVERY, _LAST = 24, 6, 3  # in all, for each use of the denoiser, and after the last, for the data alone
_MOMENTUM = 0.7

# The prior is a mixture of round Gaussians. Its shrinkage is tabulated against the gradient's length.
_VARIANCES = np.geomspace(0.0005, 0.4, 10)[:, None] ** 2
_LOG_WEIGHTS = np.log(_VARIANCES) / 4
_TABLE, _STEEPEST = 1024, 3.0
_LENGTHS = np.linspace(0, 1, _TABLE) ** 2 * _STEEPEST


def refine(
    view: View, kernel: np.ndarray, sigma: float, penalty: float = 1, denoiser: shapes.Denoiser = shapes.denoised
) -> np.ndarray:
    """A better kernel, from one that is roughly right. `sigma` is the view's noise, and `penalty` the ℓ₁ weight."""
    canvas, noise = Canvas(view, kernel.shape), _variance(sigma, 0.004)
    lens = np.exp(-2 * (np.pi * _SOFTNESS * fourier.radius(canvas.shape)) ** 2)
    transfer = lens * canvas.transfer(kernel)
    belief, latest = _Belief(canvas, transfer, noise), kernel
    for left in reversed(range(_ROUNDS)):
        belief.update(transfer, noise)
        slope, curvature = belief.derivatives(transfer, noise)
        previous, cost = latest, penalty * (0.14 + 0.14 * remoteness(kernel))
        slope, curvature = lens * slope, lens**2 * curvature
        latest = descend(kernel, canvas, slope, curvature, cost, 20)
        if left % _EVERY == _LAST:
            previous = latest = denoiser(shapes.planes(latest, kernel, canvas, slope, curvature, is_sketch=False))
        kernel = unit(latest + _MOMENTUM * (latest - previous))
        transfer = lens * canvas.transfer(kernel)
    return latest


def density(view: View, kernels: list[np.ndarray], sigma: float) -> float:
    """The ℓ½ norm of the gradients over their ℓ₂ norm, once restored with one kernel, or with one for each quarter.

    The right kernel gathers them into edges, which takes this towards 0. A wrong one scatters them into ripples.
    """

    def steepness(kernel: np.ndarray) -> np.ndarray:
        canvas, noise = Canvas(view, kernel.shape), _variance(sigma, 0.008)
        transfer = canvas.transfer(kernel)
        image, _ = _Belief(canvas, transfer, noise).posterior(transfer, noise)
        return np.hypot(*gradient(canvas.inverse(image)[canvas.frame]))[:-1, :-1] + 1e-9

    lengths = np.array(list(map(steepness, kernels)))
    down, right = 2 * np.indices(lengths.shape[1:]) // np.reshape(lengths.shape[1:], (2, 1, 1))
    lengths = np.choose(2 * down + right, lengths, mode="clip")
    return float(np.sqrt(lengths).mean() ** 2 / np.sqrt((lengths**2).mean()))


def _variance(sigma: float, model_error: float) -> float:
    """The noise to assume. A rough kernel overstates `sigma`, and no convolution fits a photo exactly."""
    return 0.5 * sigma**2 + model_error**2


class _Belief:
    """The Gaussian that stands in for the prior: the gradients are `mean`, give or take `variance`."""

    def __init__(self, canvas: Canvas, transfer: np.ndarray, noise: float) -> None:
        self.canvas = canvas
        self.mean, self.variance = np.zeros((2, *canvas.shape), np.float32), 0.03**2
        self.prior = np.zeros_like(canvas.spectrum)  # the spectrum of Dᵀ mean
        # Trusting the data little at first lets the scene past the frame settle quickly.
        for eased in np.geomspace(max(0.04**2, noise), noise, 12):
            self.update(transfer, float(eased))

    def posterior(self, transfer: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
        """The image's mean and variance at each frequency."""
        covariance = 1 / (power(transfer) / noise + self.canvas.roughness / self.variance)
        information = transfer.conj() * self.canvas.spectrum * (1 / noise) + self.prior * (1 / self.variance)
        return information * covariance, covariance

    def update(self, transfer: np.ndarray, noise: float) -> None:
        """Divide this Gaussian out of the posterior, put the true prior in its place, and match moments."""
        canvas = self.canvas
        image, covariance = self.posterior(transfer, noise)
        canvas.follow(transfer * image, relax=1.7)
        marginal = float((canvas.roughness * covariance).mean()) / 2
        cavity = 1 / (1 / marginal - 1 / self.variance)
        seen = gradient(canvas.inverse(image)) * (cavity / marginal) - self.mean * (cavity / self.variance)

        shrink, scatter = _shrinkage(cavity)
        entry = (np.sqrt(np.sqrt(seen[0] ** 2 + seen[1] ** 2)) * ((_TABLE - 1) / _STEEPEST**0.5) + 0.5).astype(np.intp)
        matched = min(float(scatter.take(entry[canvas.frame], mode="clip").mean()), 0.9 * cavity)
        variance = 1 / (1 / matched - 1 / cavity)
        gain = ((shrink / matched - 1 / cavity) * variance).astype(np.float32)
        self.mean += 0.7 * (seen * gain.take(entry, mode="clip") - self.mean)
        self.variance += 0.7 * (variance - self.variance)
        self.prior = canvas.forward(gradient_adjoint(self.mean))

    def derivatives(self, transfer: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
        """The slope of the negative log-likelihood in the transfer function, and its Fisher information."""
        canvas = self.canvas
        image, covariance = self.posterior(transfer, noise)
        share = canvas.data[canvas.frame].size / canvas.data.size
        sure = covariance / noise
        slope = image.conj() * (transfer * image - canvas.spectrum) * (1 / share / noise) + sure * transfer
        curvature = sure * (power(self.prior) / canvas.roughness / self.variance + power(transfer) * sure + 0.1)
        slope[0, 0] = curvature[0, 0] = 0
        return slope, curvature


def _shrinkage(noise: float) -> tuple[np.ndarray, np.ndarray]:
    """For gradients of each length seen in this noise: the posterior mean, as a factor, and variance."""
    total = _VARIANCES + noise
    odds = _LOG_WEIGHTS - np.log(total) - _LENGTHS**2 / (2 * total)
    weights = np.exp(odds - odds.max(0))
    weights /= weights.sum(0)
    factors = _VARIANCES / total
    shrink = (weights * factors).sum(0)
    return shrink, noise * shrink + _LENGTHS**2 * ((weights * factors**2).sum(0) - shrink**2) / 2
