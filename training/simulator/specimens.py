"""What a fluorescence microscope looks at: planes and volumes of light, with a peak of about 1."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage, spatial

from .sampling import cloud, log_uniform

Shape = tuple[int, ...]


def specimen(rng: Generator, shape: Shape, structure: str | None = None) -> np.ndarray:
    """One of `STRUCTURES`, unevenly stained, in a cell that may fill only a part of the frame."""
    light = STRUCTURES[structure or str(rng.choice(list(STRUCTURES)))](rng, shape)
    light = ndimage.gaussian_filter(light, rng.uniform(0.3, 0.8))
    light *= np.exp(rng.uniform(0.1, 0.6) * cloud(rng, shape, log_uniform(rng, 4, 40)))
    cell = 1 / (1 + np.exp(-8 * (cloud(rng, shape, shape[-1] / 5) - rng.uniform(-2.5, 0.5))))
    return cell * (light / (np.percentile(light, 99.95) or light.max() or 1) + log_uniform(rng, 0.001, 0.08))


def filaments(rng: Generator, shape: Shape) -> np.ndarray:
    """Worm-like chains, which lie mostly along the cover glass."""
    light, flat = np.zeros(shape, "f4"), np.array([0.25, 1, 1][-len(shape) :])
    common, bend = rng.normal(size=len(shape)) * rng.uniform(0, 3), log_uniform(rng, 0.005, 0.08)
    for _ in range(round(log_uniform(rng, 0.06, 0.6) * shape[-1])):
        turns = flat * (common + rng.normal(size=len(shape)) + bend * rng.normal(size=(600, len(shape))).cumsum(0))
        path = (0.5 * turns / np.linalg.norm(turns, axis=1, keepdims=True)).cumsum(0)
        _deposit(light, path - path[300] + rng.uniform(0, shape), rng.lognormal(0, 0.4))
    return light


def puncta(rng: Generator, shape: Shape) -> np.ndarray:
    """Vesicles or clusters of several sizes."""
    light = np.zeros(shape, "f4")
    for size in 0, rng.uniform(0.5, 2), rng.uniform(1.5, 4):
        layer, count = np.zeros(shape, "f4"), 3 + round(log_uniform(rng, 1e-3, 2e-2) * shape[-1] ** 2 / (1 + size) ** 2)
        _deposit(layer, rng.uniform(0, shape, (count, len(shape))), rng.lognormal(0, 0.5, count))
        light += (1 + size) ** 1.5 * ndimage.gaussian_filter(layer, size)
    return light


def membranes(rng: Generator, shape: Shape) -> np.ndarray:
    """The walls of a warped Voronoi diagram: a reticulum where it is fine, and a sheet of cells where it is coarse."""
    first, second = _distances(rng, shape, log_uniform(rng, 12, 70))
    return np.exp(-((second - first) ** 2) / rng.uniform(0.5, 3)).astype("f4")


def nuclei(rng: Generator, shape: Shape) -> np.ndarray:
    """Filled bodies with the texture of chromatin."""
    spacing = log_uniform(rng, 25, 120)
    first, second = _distances(rng, shape, spacing)
    inside = (first < rng.uniform(0.2, 0.4) * spacing) & (second - first > 3)
    return inside * np.exp(rng.uniform(0.1, 0.5) * cloud(rng, shape, rng.uniform(1, 3)))


def nucleus(rng: Generator, shape: Shape) -> np.ndarray:
    """One ellipsoid that the frame was cropped to, with chromatin and dark nucleoli."""
    places, side = np.moveaxis(np.indices(shape), 0, -1) / shape - rng.uniform(0.4, 0.6, len(shape)), max(shape)
    axes = np.linalg.qr(rng.normal(size=(len(shape),) * 2))[0] / rng.uniform(0.13, 0.42, len(shape))
    inside = np.linalg.norm(places @ axes, axis=-1) < 1 + 0.04 * cloud(rng, shape, side / 10)
    nucleoli = 1 - rng.uniform(0, 0.7) * (cloud(rng, shape, side * rng.uniform(0.02, 0.05)) > 1)
    return inside * nucleoli * np.exp(rng.uniform(0.05, 0.3) * cloud(rng, shape, rng.uniform(1, 4)))


STRUCTURES: dict[str, Callable[[Generator, Shape], np.ndarray]] = {
    each.__name__: each for each in (filaments, puncta, membranes, nuclei, nucleus)
}


def _deposit(light: np.ndarray, places: np.ndarray, fluxes: float | np.ndarray) -> None:
    inside = ((places >= 0) & (places < light.shape)).all(1)
    np.add.at(light, tuple(places[inside].astype(int).T), np.broadcast_to(fluxes, len(places))[inside])


def _distances(rng: Generator, shape: Shape, spacing: float) -> np.ndarray:
    """To the nearest two of some random points. A plane is two pixels deep."""
    scale = np.array([2, 1, 1][-len(shape) :])
    seeds = rng.uniform(0, shape, (3 + round(np.prod(np.maximum(shape * scale / spacing, 1))), len(shape))) * scale
    warp = np.stack([cloud(rng, shape, spacing / 3) for _ in shape], -1) * spacing / 10
    return np.moveaxis(spatial.KDTree(seeds).query(np.stack(np.indices(shape), -1) * scale + warp, 2)[0], -1, 0)
