"""The wide halo that the air leaves in a stack, measured by how it changes from frame to frame.

Each frame passes a share of each ring of the spectrum, and a frame through still air would pass a little more than the
best. Under Kolmogorov's turbulence that lies beyond the ninth decile of the logarithms by 0.5 to 3 times their distance
from the median. So the scene cancels out, as in von der Lühe's spectral ratio (1984), and no limb is needed.
"""

import numpy as np
from scipy import fft

from ..camera.holes import filled

SIDE, FRAMES = 256, 64  # of the block that is measured, and the most frames
_RINGS = np.geomspace(0.01, 0.3, 11)  # cycles a pixel
_BEYOND, _MOST = 0.8, 1.3  # which is near the least; the largest log gain
_SIGNAL = 20  # times the power of the finest detail, from which a ring is not noise


def without_halo(planes: np.ndarray, stack: np.ndarray, blocks: list[np.ndarray]) -> np.ndarray:
    """`stack` is a grey block of the planes, and `blocks` the same one of aligned frames. It works in place."""
    stack = filled(stack, np.isnan(stack))
    own, radii = fft.dctn(stack.astype(float)), _radii(stack.shape)
    rings = np.digitize(radii, _RINGS).ravel()

    def by_ring(values: np.ndarray) -> np.ndarray:
        return (np.bincount(rings, values.ravel()) / np.bincount(rings).clip(1))[1:]

    powers = by_ring(own**2)
    if not (used := powers > _SIGNAL * powers[-1]).any():
        return planes
    shares = [by_ring(own * fft.dctn(np.where(np.isnan(each), stack, each)))[used] / powers[used] for each in blocks]
    median, decile = np.quantile(np.log(np.clip(shares, 0.05, None)), [0.5, 0.9], 0)
    gains = np.maximum.accumulate((decile + _BEYOND * (decile - median)).clip(0, _MOST))
    response = np.exp(np.interp(_radii(planes.shape[1:]), [0, *by_ring(radii)[used]], [0, *gains])).astype("f4")
    for plane in planes:
        np.copyto(plane, fft.idctn(fft.dctn(filled(plane, np.isnan(plane))) * response), where=~np.isnan(plane))
    return planes


def _radii(shape: tuple[int, ...]) -> np.ndarray:
    return np.hypot(*np.ix_(*(np.arange(n, dtype="f4") / (2 * n) for n in shape)))
