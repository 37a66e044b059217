"""The trails of small lights, each of which is a picture of the PSF (Hu, Cho, Wang and Yang 2014).

To an edge-based estimate they look like sharp lines, so at night that shrinks to a point.
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft, ndimage

from ...backend.fourier import fast_shape
from ...errors import DeblurError
from ...observation import as_box
from ..candidate import Candidate
from ..kernel import POINT, WIDEST, extent, reframe, unit
from ..score import WINDOW
from ..search import Search
from ..spectrum import Spectrum

_THICKEST = 17  # pixels; what is thicker is ground
_REACH = 90  # from a trail's brightest pixel to its end
_FAINTEST = 0.25  # of a trail's brightest pixel, where it ends
_MOST, _ALIKE, _LONGEST = 30, 0.85, 600


def propose(search: Search) -> Iterator[Candidate]:
    """The trail in the user's box, or those that recur and that explain the spectrum with and without the lights."""
    lit = search.picture.lit
    if search.settings.trail is not None:
        kernel = _in_box(search)
        zoom = max(1.0, extent(kernel) / WIDEST)
        yield Candidate(reframe(kernel, 1, zoom=1 / zoom), zoom, trails=_MOST)
        return
    zoom = max(1.0, float(np.sqrt(lit.shape.prod()) / 1200))
    if lit is search.views() or not (kernels := _shapes(lit.whole(zoom), lit.white)):
        return
    spectra, counts = (
        (Spectrum(lit.view(zoom, WINDOW)), search.sample(Candidate(POINT, zoom)).spectrum),
        _alike(kernels),
    )
    misfits = [sum(spectrum.log_ratio(kernel) for spectrum in spectra) for kernel in kernels]
    for k in np.argsort(misfits - 0.03 * counts.clip(max=12))[:2]:
        yield Candidate(kernels[k], zoom, trails=int(counts[k]))


def _alike(kernels: list[np.ndarray]) -> np.ndarray:
    """For each kernel, how many others have its shape, by the peak of their normalised cross-correlation."""
    shape = fast_shape(2 * np.max([kernel.shape for kernel in kernels], 0))
    soft = [ndimage.gaussian_filter(kernel, 1) for kernel in kernels]
    spectra = np.array([fft.rfft2(each / np.linalg.norm(each), shape) for each in soft])
    return np.array([np.sum(fft.irfft2(spectra * each.conj(), shape).max((1, 2)) > _ALIKE) - 1 for each in spectra])


def _shapes(image: np.ndarray, white: float) -> list[np.ndarray]:
    """Kernels from the thin, bright shapes that stand out most. Many are no trails."""
    smooth = ndimage.gaussian_filter(image, 0.5)
    light = smooth - ndimage.grey_opening(smooth, _THICKEST)
    peaks = np.argwhere((light == ndimage.maximum_filter(light, 15)) & (light > 0.1 * light.max()))
    taken = np.zeros(image.shape, bool)
    found: list[np.ndarray] = []
    for y, x in peaks[np.argsort(-light[tuple(peaks.T)], kind="stable")][: 8 * _MOST]:
        if taken[y, x] or len(found) == _MOST:
            continue
        top, left = max(0, y - _REACH), max(0, x - _REACH)
        box = np.s_[top : y + _REACH, left : x + _REACH]
        labels, _ = ndimage.label(light[box] > _FAINTEST * light[y, x], np.ones((3, 3)))
        shape = labels == labels[y - top, x - left]
        taken[box] |= shape
        if not (shape[[0, -1]].any() or shape[:, [0, -1]].any()):
            found.append(_kernel(light[box], shape, image[box] >= white))
    return found


def _in_box(search: Search) -> np.ndarray:
    """The kernel from a box that holds one trail, which may be broken."""
    axes, picture = search.observation.axes, search.picture
    box = as_box(search.settings.trail, axes.size, "trail")
    if not all(5 <= span.stop - span.start <= _LONGEST for span in box):
        raise DeblurError(f"the trail's box must be 5 to {_LONGEST} pixels a side: draw it close around one light")
    part = np.mean(search.observation.read(axes.region(0, axes.frames // 2, box)) / picture.peak, 0)
    ground = np.median(part[np.isfinite(part)]) if np.isfinite(part).any() else 0
    light = ndimage.gaussian_filter(np.where(np.isfinite(part), part - ground, 0), 0.5)
    if light.max() <= 8 * np.median(abs(light)):
        raise DeblurError("no light stands out in the trail's box: draw it around one small light, with dark all round")
    return _kernel(light.clip(0), light > _FAINTEST * light.max(), part >= picture.lit.white)


def _kernel(light: np.ndarray, shape: np.ndarray, clipped: np.ndarray) -> np.ndarray:
    """A trail is wider than the PSF by its lamp, so it is thinned: the more where it clips, and its ridge is lost."""
    (box,) = ndimage.find_objects(shape.astype(int))
    kernel, clipped = (np.pad(each[box], 2) for each in ((light - 0.8 * light[shape].min()) * shape, clipped))
    return reframe(unit((kernel * (1 + ndimage.distance_transform_edt(clipped) ** 2)) ** 1.5), 2, _REACH)
