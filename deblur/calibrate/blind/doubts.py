"""Testing a kernel against the image, and the reasons not to trust it."""

from itertools import pairwise, product

import numpy as np

from .fitting import Fit
from .kernel import POINT, extent
from .posterior import clutter
from .spectrum import Spectrum
from .views import Views

_SIDE = 320  # of the views that the tests look at


class Trial:
    """Tests for kernels that were fitted to `spectrum`, on the scene reduced `zoom` times."""

    def __init__(self, views: Views, zoom: float, spectrum: Spectrum) -> None:
        self.views, self.zoom, self.spectrum = views, zoom, spectrum
        self.unblurred = spectrum.misfit(POINT)

    def evidence(self, fit: Fit) -> float:
        """The share of the misfit with no blur that a kernel takes away."""
        return 1 - fit.misfit / self.unblurred

    def doubts(self, fit: Fit) -> tuple[str, ...] | None:
        """Warnings about a kernel, or None if it is better not used at all."""
        view, sigma = self.views.view(self.zoom, _SIDE), self.spectrum.noise(fit.kernel)
        change, evidence = clutter(view, fit.kernel, sigma) / clutter(view, POINT, sigma), self.evidence(fit)
        # A scene of pure texture has no edges to gather, so a spectrum that fits very well is proof enough.
        proven = evidence > 0.5
        if change > 0.88 and not proven:
            return None
        found = []
        if evidence < 0.2 or (change > 0.8 and not proven) or self.views.is_striped:
            found.append("The PSF is doubtful: the image has too little texture, or too much noise, to confirm it.")
        if 4 * self.zoom * extent(fit.kernel) > min(self.views.shape):
            found.append("The PSF is doubtful: the blur is very large for so small an image or region.")
        elif self._varies(fit.kernel):
            found.append(
                "The PSF does not fit the whole frame, as when the subject moves or is only partly in focus: "
                "name a region to estimate from."
            )
        return tuple(found)

    def _varies(self, kernel: np.ndarray) -> bool:
        """Whether some well-textured part of the frame is explained clearly better by no blur at all."""
        views, zoom = self.views, self.zoom
        counts = (views.shape // (zoom * max(96, 4 * extent(kernel)))).astype(int).clip(1, 3)
        cuts = (np.linspace(0, n, count + 1).astype(int) for n, count in zip(views.shape, counts, strict=True))
        rows, columns = ([slice(*ends) for ends in pairwise(line)] for line in cuts)
        cells = list(product(rows, columns))
        textures = [views.texture(_SIDE * zoom, cell) for cell in cells]
        spectra = (
            Spectrum(views.view(zoom, _SIDE, cell))
            for cell, texture in zip(cells, textures, strict=True)
            if texture > 0.2 * max(textures)
        )
        return any(spectrum.misfit(kernel) > 1.3 * spectrum.misfit(POINT) for spectrum in spectra)
