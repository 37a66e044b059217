"""A shaken burst: its kernels from coarse to fine, its registration under them, and its scene tile by tile."""

import math
from itertools import pairwise, product
from typing import Any

import numpy as np
from scipy import ndimage

from ..backend import threads
from ..camera.holes import filled
from ..estimate.kernel import ZOOM, body, unit
from ..estimate.views import Views, reduced
from ..observation import Box
from ..operators import Convolution
from ..progress import Progress
from ..psf import gaussian
from ..psf.geometry import trim
from ..psf.sampling import resampled
from .burst import Burst
from .pyramid import LEAST, Pyramid, binned
from .registration import MATCH, Flow, Motion, Template

_SIDE, _WIDEST = 352, 100  # pixels at a level: of the window that kernels are found on, and across the widest of them
_ROUNDS, _REFINEMENTS = 6, 3  # at a level, and in a tile
_STIFFNESS = 3  # of the flow
_TILES, _CORE, _RAMP = 6, 200, 24  # the most along a side; pixels in the smallest, and in half of their overlap


def kernels_of(greys: Any) -> list[np.ndarray]:
    """For aligned frames, as (frames, rows, columns), which may lie on disk."""
    count, *size = greys.shape
    views, level = Views(greys[:1][0]), int(math.log(min(size) / LEAST, ZOOM))
    kernels = [unit(np.pad(gaussian(0.6), 3))] * count
    while True:
        box = views.best(_SIDE * ZOOM**level)
        burst = Burst(np.stack([reduced(greys[k : k + 1, *box][0], ZOOM**level) for k in range(count)]), kernels)
        for k, boldness in enumerate(np.geomspace(3, 1, _ROUNDS).tolist()):
            if k == 2:
                burst.screen()
            burst.improve(boldness)
        kernels, most = burst.kernels, int(min(burst.missing.shape[1:]) / 5)
        is_last = level == 0 or ZOOM * max(map(_radius, kernels)) > _WIDEST / 2
        zoom, level = ZOOM**level if is_last else ZOOM, level - 1
        kernels = [_framed(resampled(each, [zoom] * 2), 4, round(zoom * most)) for each in kernels]
        if is_last:
            return kernels


def corrected(motions: list[Motion], greys: Any, kernels: list[np.ndarray]) -> list[tuple[Motion, Flow | None]]:
    """A long blur misleads a registration. But h₀ * bₖ and hₖ * b₀ have the same blur, so those are registered."""
    zoom = math.ceil(min(greys.shape[1:]) / _SIDE)
    own, found = binned(greys[:1][0], zoom), list[tuple[Motion, Flow | None]]()

    def crossed(plane: np.ndarray, kernel: np.ndarray) -> Pyramid:
        blur = Convolution(resampled(kernel, [1 / zoom] * 2), plane.shape, "reflect")
        return Pyramid.of(blur.forward(filled(plane, np.isnan(plane))[None]))._replace(zoom=zoom)

    for k, motion in enumerate(motions[1:], 1):
        template, frame = Template(crossed(own, kernels[k])), crossed(binned(greys[k : k + 1][0], zoom), kernels[0])
        rest = template.motion(frame)
        better = motion._replace(matrix=motion.matrix @ rest.matrix), template.flow(frame, rest, _STIFFNESS)
        found.append(better if rest.correlation > MATCH else (motion, None))
    return [(motions[0], None), *found]


def solved(frames: Any, greys: Any, kernels: list[np.ndarray], advance: Progress) -> tuple[np.ndarray, float]:
    """The scene, and the effective number of frames. Each tile refines the kernels, as a turning camera varies them."""
    _, colours, *size = frames.shape
    margin, deviation = max(map(_radius, kernels)) * 3 // 2 + _RAMP, float(np.nanstd(greys[:1], dtype=float))
    core = max(_CORE, 3 * margin, max(size) / _TILES)
    cuts = [np.linspace(0, n, max(1, round(n / core)) + 1).astype(int).tolist() for n in size]

    def tile(spans: tuple[tuple[int, int], ...]) -> tuple[Box, np.ndarray, float]:
        box = tuple(slice(max(0, a - margin), min(n, b + margin)) for (a, b), n in zip(spans, size, strict=True))
        burst = Burst(greys[:, *box], kernels, deviation)
        burst.screen()
        for _ in range(_REFINEMENTS):
            burst.improve(anchors=kernels)
        burst.screen()
        planes = np.stack([burst.scene(frames[:, k : k + 1, *box][:, 0]) for k in range(colours)])
        weights = burst.weights * burst.trusts.mean((1, 2)) + 1e-9
        shares = np.outer(*(_ramp(*each) for each in zip(box, spans, size, strict=True)))
        return box, planes * shares, float(weights.sum() ** 2 / np.sum(weights**2))

    picture, counts, tiles = np.zeros((colours, *size), "f4"), [], list(product(*map(pairwise, cuts)))
    for box, planes, count in threads.stream(tile, tiles):
        picture[:, *box] += planes
        counts.append(count)
        advance(len(counts) / len(tiles))
    return picture, float(np.median(counts))


def _radius(kernel: np.ndarray) -> int:
    return int(abs(np.argwhere(body(kernel)) - np.array(kernel.shape) // 2).max())


def _framed(kernel: np.ndarray, margin: int, most: int) -> np.ndarray:
    """Pruned, with room to grow. It is not centred again, as that would move its frame against the others."""
    kernel = trim(kernel * ndimage.binary_dilation(body(kernel), iterations=2))
    kernel = np.pad(kernel, margin)
    return unit(kernel[*(slice(max(0, n // 2 - most), n // 2 + most + 1) for n in kernel.shape)] + 1e-12)


def _ramp(box: slice, span: tuple[int, int], length: int) -> np.ndarray:
    """A tile's share along one axis. Those of neighbours sum to 1."""
    places, (start, stop) = np.arange(box.start, box.stop) + 0.5, span
    rise, fall = (((places - at) / (2 * _RAMP) + 0.5).clip(0, 1) for at in (start, stop))
    return ((rise if start else 1) - (fall if stop < length else 0) * np.ones_like(places)).astype("f4")
