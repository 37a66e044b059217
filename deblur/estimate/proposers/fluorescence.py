"""The PSF of a fluorescence image or stack that states no optics: the model that best explains its power spectrum.

The specimen's own spectrum is taken to be a power law. A widefield microscope then shows as a cone of missing
frequencies about the axis, and any other as a Gaussian fall.
"""

import functools
from collections.abc import Iterator

import numpy as np
from scipy import fft, ndimage

from ... import psf
from ...errors import DeblurError
from ...psf.microscope import useful_extent
from ..candidate import Candidate
from ..radial import LEAD, RadialSpectrum, busiest, no_blur
from ..search import Search

_LENS, _PIXEL, _STEP = (1.3, 520, 1.515), 0.08, 0.1  # Other lenses give much the same shape at another scale.
_LEAST_SIDE, _LEAST_DEPTH = 32, 5
_OWN = 0.88  # The specimen's own thickness counts as blur in a spectrum, and too narrow a PSF does no harm.
_CONFOCAL = 0.93  # The same for a Gaussian, which lacks the wings of a real PSF. Wider harms simulated membranes.
_THICK = 1.8  # the pixels that it adds to an Airy radius in quadrature, which tells where that is small


def propose(search: Search) -> Iterator[Candidate]:
    """A model for each channel, unless its PSF is known already."""
    axes, sides = search.channels.axes, [span.stop - span.start for span in search.box]
    if search.candidates or len(sides) < 2:
        return
    if min(sides[-2:]) < _LEAST_SIDE or sides[0] < _LEAST_DEPTH:
        raise DeblurError(
            f"cannot estimate the blur from {' × '.join(map(str, sides))} pixels (it takes {_LEAST_SIDE} each way, and "
            f"{_LEAST_DEPTH} planes): give a PSF, such as widefield:NA,WAVELENGTH,INDEX,PIXEL,STEP or a file"
        )
    fits = [_fit(busiest(search, channel)) for channel in range(axes.channels)]
    if max(fits)[0] < LEAD:
        point = psf.Loaded(np.ones((1,) * len(sides)), (), None, "estimated")
        yield Candidate.of_instrument((point,), "No model of a microscope fits.", 0.0)
        return
    # A channel that is too dim to tell has much the same blur as the clearest.
    specs = [spec if lead >= LEAD else max(fits)[1] for lead, spec in fits]
    psfs = tuple(psf.Loaded(psf.load(spec).kernel, (), None, spec, spec) for spec in specs)
    reason = f"The blur was fitted as {' and '.join(specs)}. The true optics, or a bead, would be surer."
    yield Candidate.of_instrument(psfs, reason, 1.0)


def _fit(block: np.ndarray) -> tuple[float, str]:
    """The logarithm of the misfit with no blur over that with the best model, and that model's spec."""
    if not np.ptp(block):
        return 0.0, ""
    spectrum = RadialSpectrum(block if block.ndim == 3 else block[None])
    unblurred = spectrum.fit(no_blur).misfit
    misfit, (across, along) = spectrum.fit(_widefield)
    pixel, step = _PIXEL / across, 2 * _STEP / along
    if block.ndim == 2:  # Any lens passes a plane's detail much as Airy's pattern does.
        radius = 0.61 * _LENS[1] / 1e3 / _LENS[0] / pixel
        radius *= np.clip(max(0, 1 - (_THICK / radius) ** 2) ** 0.5, 0.6, _OWN)
        return float(np.log(unblurred / misfit)), f"airy:{radius:.2f}"
    optics = ",".join(f"{value:.3g}" for value in (*_LENS, pixel / _OWN**0.5, step / _OWN**0.5))
    spec = f"widefield:{optics}," + ",".join(f"{name}={size}" for name, size in useful_extent(*_LENS).items())
    if (rival := spectrum.fit(_gaussian)).misfit < misfit:
        misfit, (across, along) = rival
        # The specimen is fewer planes thick than pixels.
        spec = f"gaussian:{_CONFOCAL**0.5 * along:.2f}" + f",{_CONFOCAL * across:.2f}" * 2
    return float(np.log(unblurred / misfit)), spec


def _gaussian(planes: np.ndarray, radii: np.ndarray, across: float, along: float) -> np.ndarray:
    return np.exp(-0.5 * (planes / along) ** 2 - 2 * (np.pi * across * radii) ** 2)


def _widefield(planes: np.ndarray, radii: np.ndarray, across: float, along: float) -> np.ndarray:
    table = _table()
    places = np.broadcast_arrays(2 * abs(planes) / along, radii * across * 2 * (table.shape[1] - 1))
    return ndimage.map_coordinates(table, places, order=1)


@functools.cache
def _table() -> np.ndarray:
    """The lens's transfer function, by plane from the focus and by lateral frequency."""
    lines = psf.widefield(*_LENS, _PIXEL, _STEP).sum(1)
    padded = np.pad(lines[len(lines) // 2 :], [(0, 0), (256 - lines.shape[1] // 2, 255 - lines.shape[1] // 2)])
    return fft.rfft(fft.ifftshift(padded, 1)).real
