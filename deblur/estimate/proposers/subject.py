"""Things that moved, each in a line of its own.

Motion leaves a dip in the cepstrum at the offset between its line's ends (Cannon 1976). A subject is the area whose
local cepstra share one.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from ...backend import fourier
from ...errors import DeblurError
from ...psf.field import shares
from ..candidate import Candidate
from ..kernel import POINT
from ..search import Search
from . import models

_SIDE = 800  # the frame is reduced to about this
_WINDOW, _STEP = 64, 16  # pixels
_SHORTEST, _LONGEST = 6, 28  # pixels
_SUBJECTS, _DEEP = 3, -11  # the most that are tried, and the shallowest dip. Sharp scenes often reach -10
_RIM = 0.4  # of a subject's deepest dip, at its outline
_MOST = 0.7  # of the frame, for subjects
_SMOOTH = 4  # times the median energy of the curvature there


def propose(search: Search) -> Iterator[Candidate]:
    """Unless one PSF explains the whole frame."""
    views = search.views()
    zoom = max(1.0, float(np.sqrt(views.shape.prod())) / _SIDE)
    if views.shape.min() < 3 * _WINDOW * zoom or search.score(search.leader) > 0:
        return
    areas = list(_areas(_cepstra(image := views.whole(zoom))))
    distances = [ndimage.distance_transform_edt(~core) for _, core, _ in areas]

    def in_pixels(cells: np.ndarray) -> np.ndarray:
        """A sharp ground rules a window that it enters, so the outline is widened."""
        spans = zip(views.shape, cells.shape, strict=True)
        rows, columns = (
            shares((np.arange(n) / zoom - _WINDOW / 2) / _STEP / (m - 1), m).astype("f4") for n, m in spans
        )
        return rows.T @ cells @ columns > 0.1

    found: dict[int, Candidate] = {}
    for k, (offset, core, dip) in enumerate(areas):
        like = Candidate(POINT, zoom, subject=(mask := in_pixels(core)), part=mask, dip=dip)
        with suppress(DeblurError):  # It may be too small or too plain to be tested.
            (moving,) = models.fitted(search, "motion", like, *offset)
            if mask.mean() < _MOST and search.score(moving) > -1:
                found[k] = moving
    covered = np.zeros(views.shape, bool)
    for k, moving in found.items():
        offset, core, _ = areas[k]
        part = in_pixels(_grown(core, image, offset) & (distances[k] <= np.min([distances[j] for j in found], 0)))
        ((rows, columns),) = ndimage.find_objects(part.view("u1"))
        where = f"{columns.start},{rows.start},{columns.stop - columns.start},{rows.stop - rows.start}"
        reason = f"A subject moved, within {where}, and has a PSF of its own, fitted as {moving.spec}."
        found[k], covered = replace(moving, part=part, reason=reason), covered | part
    subjects, lines = search.ranked(found.values()), [complex(*areas[k][0]) ** 2 for k in found]
    are_alike = all(abs(line / lines[0] - 1) < 0.6 for line in lines)  # A square is the same for either end of a line.
    if are_alike and covered.mean() > _MOST:  # It was the camera that moved.
        subjects = [replace(subjects[0], part=None, reason="")]
    yield from (replace(each, tone=tone) for each in subjects for tone in range(len(search.tones)))


def _grown(core: np.ndarray, image: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """With what adjoins it and is about as smooth along its line. Skin and plain cloth show no dip."""
    curvature = image
    for _ in range(2):
        curvature = np.tensordot(offset, np.gradient(curvature), 1)
    energy = ndimage.uniform_filter(curvature**2, _STEP + 1)[_WINDOW // 2 :: _STEP, _WINDOW // 2 :: _STEP]
    energy = energy[: core.shape[0], : core.shape[1]]
    is_smooth = energy < _SMOOTH * np.median(energy[core])
    return ndimage.binary_fill_holes(ndimage.binary_propagation(core, mask=core | is_smooth))


def _cepstra(image: np.ndarray) -> np.ndarray:
    """Of each window's gradients, as (rows, columns, *offsets), scaled so that short and long lines compare."""
    shape, line = (_WINDOW, _WINDOW), np.hanning(_WINDOW + 2)[1:-1].astype("f4")
    gradients = np.diff(image, axis=0)[:, :-1], np.diff(image, axis=1)[:-1]
    windows = (sliding_window_view(each, shape)[::_STEP, ::_STEP] * np.outer(line, line) for each in gradients)
    power = np.add(*(fourier.power(fft.rfft2(each)) for each in windows))
    spectra = ndimage.gaussian_filter(
        np.log(power / (power.mean((2, 3), keepdims=True) + 1e-30) + 1e-4), 2, axes=(0, 1)
    )
    length = np.hypot(*np.meshgrid(*[fft.fftfreq(_WINDOW, 1 / _WINDOW).astype("f4")] * 2))
    spectra = fft.rfft2(
        fft.irfft2(spectra, shape) * (length >= 4)
    )  # The nearest offsets hold the scene's own spectrum.
    band = np.exp(-((np.hypot(*fourier.frequencies(shape)) / 0.25) ** 2)).astype("f4")  # Noise rules the rest.
    scale = _WINDOW * np.sqrt(length / np.mean(band**2)) * (length >= _SHORTEST) * (length <= _LONGEST)
    cepstra = fft.irfft2(spectra * band, shape) * scale
    # Defocus dips all round a ring, and a line only along itself.
    across = np.roll(np.rot90(cepstra, axes=(2, 3)), 1, 2)
    return cepstra - across.clip(max=0)


def _areas(cepstra: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """The deepest dip's offset, the windows that have it, and its depth past a sharp scene's. Then the next."""
    is_free, deepest = np.ones(cepstra.shape[:2], bool), cepstra.min((2, 3))
    for _ in range(_SUBJECTS):
        place = np.unravel_index(np.argmin(deepest * is_free), deepest.shape)
        if not is_free[place] or deepest[place] > _DEEP:
            return
        offset = np.unravel_index(cepstra[place].argmin(), cepstra.shape[2:])
        dip = cepstra[:, :, *offset]
        area = ndimage.binary_propagation(dip < 0.7 * deepest[place], mask=dip < _RIM * deepest[place])
        yield (np.array(offset) + _WINDOW // 2) % _WINDOW - _WINDOW // 2, area & is_free, float(_DEEP - deepest[place])
        is_free &= ~ndimage.binary_dilation(area)
