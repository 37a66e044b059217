"""Proposing kernels in several ways, each of which fails on some pictures, and refining the most promising."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from .. import psf
from ..backend import threads
from . import edges, trails
from .fitting import MODELS
from .judge import Candidate, Judge
from .kernel import extent, likeness, reframe
from .spectrum import Spectrum
from .views import Views

SLIGHT = 1.2  # A kernel whose RMS radius is under this many pixels is the softness of any photograph.
_ROUNDS = 3  # of refinement after the first, which caps the time
_ALIKE = 0.85


def search(judge: Judge, lit: Views, model: str | None) -> Candidate:
    """The best kernel. The judge sees the picture without its lights, and `lit` has them."""
    sketches = _sketched(judge, () if model else edges.OTHERS)
    fitted = _fitted(judge, best(sketches).zoom, [model] if model else list(MODELS))
    if model:
        return closer(judge, fitted)
    found = [*sketches, fitted, *_trailed(judge, lit)]
    starts = sorted((each for each in found if each.radius >= SLIGHT), key=lambda each: each.score)
    refined = list(threads.stream(judge.refine, starts[:2]))
    # Where refinement made things worse, the kernel has run away into the scene's texture: try with more restraint.
    kernel = best([*found, *refined])
    return _polished(judge, kernel, 1 if any(kernel is each for each in refined) else 3)


def _polished(judge: Judge, kernel: Candidate, haze: float) -> Candidate:
    """A free form, refined for as long as that helps much: each time in a new frame, with the noise known better."""
    for _ in range(0 if kernel.spec or kernel.echoes or kernel.radius < SLIGHT else _ROUNDS):
        again = judge.refine(kernel, haze)
        if again.score > kernel.score - 0.08:
            return again if again.score < kernel.score + 0.03 else kernel
        kernel = again
    return kernel


def closer(judge: Judge, found: Candidate) -> Candidate:
    """The same blur, measured again at the finest zoom at which it is of a handy size."""
    level = max(0, math.ceil(math.log(found.zoom * extent(found.kernel) / edges.WIDEST, edges.ZOOM)))
    if (zoom := edges.ZOOM**level) > 0.8 * found.zoom or found.echoes:
        return found
    if found.spec:
        return _fitted(judge, zoom, [found.spec.partition(":")[0]])
    start = judge[zoom].rate(reframe(found.kernel, 1, edges.WIDEST, found.zoom / zoom))
    return _polished(judge, best([start, judge.refine(start)]), 1)


def best(candidates: list[Candidate]) -> Candidate:
    return min(candidates, key=lambda each: each.score)


def _sketched(judge: Judge, others: Sequence[edges.Style]) -> list[Candidate]:
    """Every style is tried on the coarse levels, which are cheap. The usual one and the best two others go on."""

    def rated(sketch: edges.Sketch) -> Candidate:
        return judge[edges.ZOOM**sketch.level].rate(reframe(sketch.kernel, 1, max(sketch.kernel.shape)))

    views = judge.views
    usual, *rest = threads.stream(lambda style: edges.Sketch.first(views, style).down(views, 2), [edges.FINE, *others])
    halfway = sorted(zip(map(rated, rest), rest, strict=True), key=lambda pair: pair[0].score)[:2]
    usual, *finished = threads.stream(lambda sketch: sketch.down(views, 0), [usual, *(each for _, each in halfway)])
    pairs = zip(halfway, finished, strict=True)
    return [rated(usual), *(early if late is sketch else best([early, rated(late)]) for (early, sketch), late in pairs)]


def _fitted(judge: Judge, zoom: float, names: list[str]) -> Candidate:
    bench = judge[zoom]
    fit, *others = sorted(threads.stream(lambda name: MODELS[name](bench.spectrum), names), key=lambda fit: fit.misfit)
    judge.specs |= {each.model: each.spec(zoom) for each in (fit, *others) if each.model}
    fits = [fit]
    if fit.model == "gaussian":  # The spectrum counts the scene's own softness in, and the clutter does not.
        fits += [fit._replace(size=fit.size * less, kernel=psf.gaussian(fit.size * less)) for less in (0.9, 0.8)]
    return best([bench.rate(each.kernel, each.spec(zoom)) for each in fits])


def _trailed(judge: Judge, lit: Views) -> list[Candidate]:
    """The light trail that others echo, and that best explains the spectrum both with and without the lights."""
    zoom = max(1.0, float(np.sqrt(lit.shape.prod()) / 1200))
    kernels = trails.candidates(*lit.whole(zoom), 30) if lit is not judge.views else []
    if not kernels:
        return []
    bench, spectrum = judge[zoom], Spectrum(lit.view(zoom, 464))
    soft = [gaussian_filter(kernel, 1) for kernel in kernels]
    echoes = np.array([[likeness(a, b) > _ALIKE for b in soft] for a in soft]).sum(1) - 1
    misfits = np.array([spectrum.misfit(kernel) * bench.spectrum.misfit(kernel) for kernel in kernels])
    ranks = np.argsort(np.log(misfits) - 0.03 * echoes.clip(max=12))[:2]
    return [bench.rate(kernels[k], echoes=int(echoes[k])) for k in ranks]
