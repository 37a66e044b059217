"""The trails of small lights, each of which is a picture of the PSF (Hu, Cho, Wang and Yang 2014).

To an edge-based estimate they look like sharp lines, so at night that shrinks to a point.
"""

import numpy as np
from scipy import ndimage

from ..errors import DeblurError
from .kernel import reframe, unit

_THICKEST = 17  # pixels; what is thicker is ground
_REACH = 90  # from a trail's brightest pixel to its end
_FAINTEST = 0.25  # of a trail's brightest pixel, where it ends


def candidates(image: np.ndarray, white: float, most: int) -> list[np.ndarray]:
    """Kernels from the thin, bright shapes that stand out most. Many are no trails; a score has to choose."""
    light = _above_ground(image)
    peaks = np.argwhere((light == ndimage.maximum_filter(light, 15)) & (light > 0.1 * light.max()))
    taken = np.zeros(image.shape, bool)
    found: list[np.ndarray] = []
    for y, x in peaks[np.argsort(-light[tuple(peaks.T)], kind="stable")][: 8 * most]:
        if taken[y, x] or len(found) == most:
            continue
        top, left = max(0, y - _REACH), max(0, x - _REACH)
        box = np.s_[top : y + _REACH, left : x + _REACH]
        shape = _joined(light[box], (y - top, x - left))
        taken[box] |= shape
        if not (shape[[0, -1]].any() or shape[:, [0, -1]].any()):
            found.append(_kernel(light[box], shape, image[box] >= white))
    return found


def in_box(part: np.ndarray, white: float) -> np.ndarray:
    """The kernel from a part of a picture that holds one trail, which may be broken."""
    ground = np.median(part[np.isfinite(part)]) if np.isfinite(part).any() else 0
    light = ndimage.gaussian_filter(np.where(np.isfinite(part), part - ground, 0), 0.5)
    if light.max() <= 8 * np.median(abs(light)):
        raise DeblurError("no light stands out in the trail's box: draw it around one small light, with dark all round")
    return _kernel(light.clip(0), light > _FAINTEST * light.max(), part >= white)


def _above_ground(image: np.ndarray) -> np.ndarray:
    smooth = ndimage.gaussian_filter(image, 0.5)
    return smooth - ndimage.grey_opening(smooth, _THICKEST)


def _joined(light: np.ndarray, peak: tuple[int, int]) -> np.ndarray:
    labels, _ = ndimage.label(light > _FAINTEST * light[peak], np.ones((3, 3)))
    return labels == labels[peak]


def _kernel(light: np.ndarray, shape: np.ndarray, clipped: np.ndarray) -> np.ndarray:
    """A trail is wider than the PSF by its lamp, so it is thinned: the more where it clips, and its ridge is lost."""
    (box,) = ndimage.find_objects(shape.astype(int))
    kernel, clipped = (np.pad(each[box], 2) for each in ((light - 0.8 * light[shape].min()) * shape, clipped))
    return reframe(unit((kernel * (1 + ndimage.distance_transform_edt(clipped) ** 2)) ** 1.5), 2, _REACH)
