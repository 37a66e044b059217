"""One window of a few shaken frames: bₖ = hₖ * x + noise, with each hₖ found by the help of the others.

Given the kernels, all that the frames say of x is in Σ wₖ Hₖ* Bₖ and Σ wₖ |Hₖ|², so one solve serves them all. What one
frame has lost another has kept, so the prior has to settle only the blur that they share (Šroubek and Milanfar 2012).
"""

import numpy as np

from .. import noise
from ..backend import fourier
from ..backend.fourier import power
from ..camera.holes import filled
from ..estimate.canvas import Canvas, bridged
from ..estimate.cartoon import cartoon
from ..estimate.kernel import descend, remoteness
from ..estimate.views import CONTRAST, View
from ..operators.differences import gradient, gradient_adjoint
from ..priors.tv import EXPONENT
from ..psf.geometry import centroid
from .ghosts import trust
from .pyramid import smoothed

# These were chosen on simulated bursts, such as those of `benchmarks/frames.py`. Values are in a view's units.
_COST = 0.0015  # of a non-zero gradient in the cartoon
_MISFIT, _TEXTURE = (
    1e-6,
    5e-4,
)  # the least variance of the data about the model, and that of gradients about the cartoon
_SPARSITY, _HOLD = 0.005, 0.03  # the ℓ₁ cost of a kernel, and its pull to an anchor, beside the data's
_WEIGHT, _THRESHOLD, _STEPS = 4, 0.02, 14  # of total variation, over the noise to a power; ADMM's shrinkage, and steps


class Burst:
    """Grey windows as (frames, rows, columns), with NaN for what is missing. The first is the reference.

    `deviation` is that of the light, by default in this window.
    """

    def __init__(self, windows: np.ndarray, kernels: list[np.ndarray], deviation: float = 0) -> None:
        self.kernels, self.missing, whole = list(kernels), ~np.isfinite(windows), _filled(windows)
        self.unit = float(deviation or whole[0].std(dtype=float) or 1) / CONTRAST
        views = [
            View(*each)
            for each in zip((whole - float(whole[0].mean(dtype=float))) / self.unit, self.missing, strict=True)
        ]
        self.reach = np.max([each.shape for each in kernels], 0)
        self.canvases = [Canvas(view, self.reach) for view in views]
        self.grid, self.observed = self.canvases[0], [each.spectrum for each in self.canvases]
        self.transfers = np.stack([self.grid.transfer(each) for each in kernels])
        self.weights, self.trusts = np.full(len(kernels), 1 / len(kernels), "f4"), (~self.missing).astype("f4")
        self.misfit = self.noise = float(np.median([noise.estimate(view.pixels).sigma for view in views])) ** 2
        # Trusting the data little at first lets the unknown pixels settle quickly.
        for stiffness in np.geomspace(2, 0.05, 5).tolist():
            data, gain = self._normal()
            self._follow(data / (gain + stiffness * self.grid.roughness), 1.8)

    def improve(self, boldness: float = 1, anchors: list[np.ndarray] | None = None) -> None:
        """One round: the scene, then each frame's kernel and weight. A bolder cartoon has fewer edges."""
        grid, (data, gain), stiffness = self.grid, self._normal(), (_MISFIT + self.noise) / _TEXTURE
        edges, _ = cartoon(grid, data, gain, boldness * _COST + 2 * self.noise)
        # The cartoon says how sharp edges are. Its texture comes back, as that tells the kernels apart.
        scene = (data + stiffness * grid.forward(gradient_adjoint(edges))) / (gain + stiffness * grid.roughness)
        self._follow(scene, 1.5)
        errors = self.transfers * scene - [each.spectrum for each in self.canvases]
        curvature = power(scene) * grid.roughness
        hold = _HOLD * curvature.mean() * bool(anchors)
        for k, kernel in enumerate(self.kernels):
            slope = scene.conj() * errors[k] * grid.roughness
            if anchors:
                slope = slope + hold * (self.transfers[k] - grid.transfer(anchors[k]))
            penalty = _SPARSITY * (curvature * power(self.transfers[k])).mean() * (1 + 3 * remoteness(kernel))
            # The multiplier of Σh ≤ 1. Without it, a frame that is sharper than the scene so far grows a floor.
            penalty += max(0, -float((grid.lags(slope, np.array(kernel.shape) // 2) * kernel).sum()))
            self.kernels[k] = descend(kernel, grid, slope, curvature + hold, penalty, 15)
            self.transfers[k] = grid.transfer(self.kernels[k])
        misfits = (power(errors) * grid.roughness).mean((1, 2))
        precisions = 1 / (misfits + misfits.mean() + 1e-20)
        precisions[0] = precisions.max()  # Where the others differ from the reference, it is they that are wrong.
        self.weights, self.misfit = precisions / precisions.sum(), float(np.median(power(errors).mean((1, 2))))

    def screen(self) -> None:
        """Leave out what moved. In a still scene h₀ * bₖ = hₖ * b₀, except where those reach past the window."""
        grid, inner = self.grid, tuple(slice(n // 4, -(n // 4) or None) for n in self.reach)
        for k in range(1, len(self.kernels)):
            ours, theirs = (grid.inverse(self.transfers[i] * self.observed[j])[grid.frame] for i, j in ((k, 0), (0, k)))
            misfit, contrast = np.zeros_like(ours), smoothed((ours - smoothed(ours, 6)) ** 2, 6)
            misfit[inner] = smoothed((ours - theirs) ** 2, 3)[inner]
            allowed = 0.25 * contrast + 12 * np.median(misfit[inner]) + 1e-5
            self.trusts[k] = trust(misfit, allowed, 4) * ~self.missing[k]
            self.canvases[k].unknown[grid.frame] = 1 - self.trusts[k]

    def scene(self, windows: np.ndarray) -> np.ndarray:
        """Of one colour, by ADMM with total variation. Data that are not trusted follow what the rest predict."""
        grid, unknown = self.grid, 1 - self.grid.place(self.trusts)
        data = np.stack([bridged(each, grid.shape) for each in _filled(windows)])
        lags = zip(fourier.frequencies(grid.shape), centroid(self.kernels[0]).tolist(), strict=True)
        transfers = self.transfers * np.exp(2j * np.pi * sum(f * lag for f, lag in lags)).astype("c8")
        last = _WEIGHT * ((_MISFIT + self.misfit) * float(np.sum(self.weights**2))) ** (EXPONENT / 2) / _THRESHOLD
        x, dual = data[0], np.zeros((2, *grid.shape), "f4")
        for step, stiffness in enumerate(np.geomspace(max(0.3, last), last, _STEPS).tolist()):
            # The first steps take the reference alone, since the others still hold what moved.
            weights = self.weights if step > 1 else np.eye(len(data), dtype="f4")[0]
            adjoints, edges = weights[:, None, None] * transfers.conj(), gradient(x) + dual
            dual = edges / np.maximum(np.hypot(*edges) / (_THRESHOLD * self.unit), 1)
            sums = (adjoints * grid.forward(data)).sum(0) + stiffness * grid.forward(gradient_adjoint(edges - 2 * dual))
            spectrum = sums / ((adjoints * transfers).real.sum(0) + stiffness * grid.roughness)
            data += 1.6 * unknown * (grid.inverse(transfers * spectrum) - data)
            x = grid.inverse(spectrum)
        return x[grid.frame]

    def _normal(self) -> tuple[np.ndarray, np.ndarray]:
        """The spectra of Aᵀb and AᵀA."""
        adjoints = self.weights[:, None, None] * self.transfers.conj()
        return (adjoints * [each.spectrum for each in self.canvases]).sum(0), (adjoints * self.transfers).real.sum(0)

    def _follow(self, scene: np.ndarray, relax: float) -> None:
        for canvas, transfer in zip(self.canvases, self.transfers, strict=True):
            canvas.follow(transfer * scene, relax)


def _filled(windows: np.ndarray) -> np.ndarray:
    return np.stack([filled(each, ~np.isfinite(each)) for each in windows])
