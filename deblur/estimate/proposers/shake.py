"""Shake, or any other free form: sketches of the kernel, from coarse to fine, by making the strongest edges into steps.

At each level it alternates between a cartoon of the image and the kernel.
"""

import math
from typing import NamedTuple

import numpy as np

from ...backend import threads
from ...backend.fourier import power
from ...psf import gaussian
from .. import shapes
from ..candidate import Candidate
from ..canvas import Canvas
from ..cartoon import Ground, cartoon, regression
from ..kernel import WIDEST, ZOOM, descend, extent, reframe, unit
from ..search import Search
from ..views import MIN_SIDE, Views

_SIDE = 320
_ROUNDS = 7
_MARGIN = 8


class Style(NamedTuple):
    cost: float  # of a non-zero gradient in the cartoon
    whitening: float  # how much fine detail outweighs coarse in the kernel's fit
    penalty: float  # the ℓ₁ cost of the kernel's faint parts
    thinning: float = 1.0  # how fast that cost grows as the kernel gets fatter than a line
    reach: float = 0.085  # the kernel's largest radius, as a share of the frame. Given room, it takes up the scene.
    start: float = 0.5  # the width of the first kernel
    coarsest: int = 8  # levels above the image's own
    ground: float = 0.0  # how strongly the cartoon's faint parts are drawn to a plain ground
    gamma: float = 1.0  # the power that is taken of the values. Under a camera's curve, blur skews the edges.


_FINE = Style(0.002, 0.6, 0.012, thinning=0, reach=1 / 6)
STYLES = (
    _FINE,
    Style(0.002, 0.4, 0.03, start=2, coarsest=5, gamma=2),  # A scene may have no edges left when it is much reduced.
    Style(0.004, 0.4, 0.06, ground=0.5),  # for print and lights
)


def propose(search: Search) -> list[Candidate]:
    """Every style is tried on the coarse levels, which are cheap. The fine one and the best other go on."""
    views = search.views()
    fine, *rest = threads.stream(lambda style: Sketch.first(views, style).down(views, 2), STYLES)
    halfway = {sketch.candidate(): sketch for sketch in rest}
    best, *losers = search.ranked(halfway)
    fine, late = threads.stream(lambda sketch: sketch.down(views, 0), [fine, halfway[best]])
    return [fine.candidate(), best if late is halfway[best] else search.best([best, late.candidate()]), *losers]


def sketched(search: Search) -> Candidate:
    """In the fine style alone."""
    views = search.views()
    return Sketch.first(views, _FINE).down(views, 0).candidate()


class Sketch(NamedTuple):
    """A kernel for the image reduced `ZOOM ** level` times."""

    kernel: np.ndarray
    level: int
    style: Style
    denoiser: shapes.Denoiser

    @classmethod
    def first(cls, views: Views, style: Style, denoiser: shapes.Denoiser = shapes.denoised) -> "Sketch":
        level = min(int(math.log(min(views.shape) / MIN_SIDE, ZOOM)), style.coarsest)
        return cls(unit(np.pad(gaussian(style.start), 1)), level, style, denoiser)._fitted(views)

    def down(self, views: Views, finest: int) -> "Sketch":
        """Carried down the pyramid to a level, or for as long as the kernel is of a handy size."""
        if self.level <= finest or ZOOM * extent(self.kernel) > WIDEST:
            return self
        finer = self._replace(level=self.level - 1)
        finer = finer._replace(kernel=reframe(self.kernel, _MARGIN, finer._reach(views), ZOOM))
        if finer.level == 0 and min(views.shape) > _SIDE:
            return finer  # the last level is the dearest, and refinement does it better
        return finer._fitted(views).down(views, finest)

    def candidate(self) -> Candidate:
        return Candidate(reframe(self.kernel, 1), ZOOM**self.level).closer()

    def _reach(self, views: Views) -> int:
        side = min(views.shape) / ZOOM**self.level
        return int(min(side * self.style.reach + 1.5, side / 6, _SIDE / 6))

    def _fitted(self, views: Views) -> "Sketch":
        kernel, level, style, denoiser = self
        view = views.view(ZOOM**level, _SIDE if level < 3 else _SIDE * 3 // 4, gamma=style.gamma)
        canvas = Canvas(view, kernel.shape)
        plain = Ground(canvas, view, max(kernel.shape) + 4, style.ground) if style.ground else None
        for cost in style.cost * 1.3 ** min(level - 2, 3) * np.geomspace(2, 1, _ROUNDS):
            transfer = canvas.transfer(kernel)
            edges, image = cartoon(canvas, transfer.conj() * canvas.spectrum, power(transfer), float(cost), plain)
            canvas.follow(transfer * image)
            penalty = style.penalty / (2 * extent(kernel) * (kernel**2).sum()) ** style.thinning
            slope, curvature = regression(transfer, canvas, canvas.forward(edges), style.whitening)
            fitted = descend(kernel, canvas, slope, curvature, penalty * (curvature * power(transfer)).mean(), 12)
            kernel = denoiser(shapes.planes(fitted, kernel, canvas, slope, curvature, is_sketch=True))
            kernel = reframe(kernel * (kernel > 0.01 * kernel.max()), _MARGIN, self._reach(views))
        return self._replace(kernel=kernel)
