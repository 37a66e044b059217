"""From an image to a PSF: propose kernels, and let the spectrum choose among them."""

from dataclasses import dataclass

import numpy as np

from ... import psf
from ...backend import threads
from ...psf.geometry import spread
from . import edges, posterior
from .doubts import Trial
from .fitting import MODELS, Fit
from .kernel import POINT, extent, finish, reframe
from .spectrum import Spectrum
from .views import View, Views

_SIDE = 464  # of the view that kernels are refined and judged on
_SHARP = 1.2  # a kernel whose RMS radius is under this many pixels is the softness of any photograph
# A free form can bend to the scene's own spectrum, so a model may fit this much worse and still win.
_LENIENCE = 1.25
_NO_LUCK = "No PSF that was tried made the image sharper. If it is blurred, name a region or give a PSF."


@dataclass(frozen=True)
class EstimatedPSF:
    """A PSF found from the blurred image alone."""

    psf: np.ndarray  # sums to 1, with its centre of mass at `n // 2`
    spec: str | None  # such as "disk:4.2", if a model explains the blur
    reason: str
    warnings: tuple[str, ...]

    @property
    def blurred(self) -> bool:
        """False if no blur was found; the PSF is then one pixel."""
        return self.psf.size > 1

    @property
    def doubtful(self) -> bool:
        return bool(self.warnings)


def estimate(image: np.ndarray, model: str | None = None, saturation: float | None = None) -> EstimatedPSF:
    """Estimate the PSF of a grey image in linear light.

    `model` is one of `MODELS`, or None to choose among them and a free form. Pixels that are not finite, or are at
    or above `saturation`, are left out.
    """
    views = Views(image, saturation)
    sketch, level = edges.sketch(views, edges.FINE)
    zoom = edges.ZOOM**level
    view = views.view(zoom, _SIDE)
    spectrum = Spectrum(view)
    fits = [min((MODELS[name](spectrum) for name in ([model] if model else MODELS)), key=_misfit)]
    trial = Trial(views, zoom, spectrum)
    if not model:
        fits.append(_free_form(view, spectrum, [sketch, edges.sketch(views, edges.BOLD, level)[0]], fits[0]))
        fitted, free = fits
        if fitted.misfit > _LENIENCE * free.misfit or trial.evidence(fitted) < 0.7 * trial.evidence(free):
            fits.reverse()

    # Stripes in a scene can mimic a blur's spectrum, so against sharp edges it takes more evidence.
    looks_sharp = zoom * spread(sketch) < 1.5
    needed = 0.2 if looks_sharp else 0.08
    warnings: tuple[str, ...] = ()
    for fit in fits:
        if trial.evidence(fit) < needed or zoom * spread(fit.kernel) < _SHARP:
            break
        doubts = trial.doubts(fit)
        if doubts is not None:
            return _found(fit, zoom, doubts)
        needed, warnings = 0.2, () if looks_sharp else (_NO_LUCK,)
    kind = f"{model} blur" if model else "blur"
    return EstimatedPSF(POINT.copy(), None, f"No {kind} was found across the frame.", warnings)


def _found(fit: Fit, zoom: float, warnings: tuple[str, ...]) -> EstimatedPSF:
    if fit.model:
        spec = fit.spec(zoom)
        return EstimatedPSF(psf.load(spec).kernel, spec, f"The blur was fitted as {spec}.", warnings)
    kernel = finish(fit.kernel, zoom)
    return EstimatedPSF(
        kernel, None, f"The blur was estimated as a free form, {extent(kernel)} pixels across.", warnings
    )


def _free_form(view: View, spectrum: Spectrum, sketches: list[np.ndarray], model: Fit) -> Fit:
    """The best of the sketches and their refinements. A model that is as good as they are is refined too."""

    def judged(kernel: np.ndarray) -> Fit:
        kernel = reframe(kernel, 1, max(kernel.shape))
        return Fit(spectrum.misfit(kernel), kernel)

    def refined(start: Fit) -> Fit:
        kernel = reframe(start.kernel, 4, max(start.kernel.shape))
        return judged(posterior.refine(view, kernel, spectrum.noise(kernel)))

    fits = [judged(sketch) for sketch in sketches]
    starts = [*fits, model] if model.misfit < _LENIENCE * min(map(_misfit, fits)) else fits
    starts = [start for start in starts if spread(start.kernel) >= _SHARP]
    best = min([*fits, *threads.stream(refined, starts)], key=_misfit)
    if not starts or model.misfit < best.misfit:
        return best
    for _ in range(3):
        again = refined(best)  # in a new frame, and with the noise known better
        if again.misfit > 0.92 * best.misfit:
            return again if again.misfit < 1.03 * best.misfit else best
        best = again
    return best


def _misfit(fit: Fit) -> float:
    return fit.misfit
