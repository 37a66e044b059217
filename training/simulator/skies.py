"""What a telescope looks at, as (3 colours, rows, columns) of light with a peak of about 1."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from .sampling import Shape, cloud, log_uniform


def deep_sky(rng: Generator, shape: Shape) -> np.ndarray:
    """Stars with a power law of fluxes, perhaps in a cluster, before a nebula or galaxy and a sloping sky.

    The stars lie between pixels, and the brightest are far past the peak.
    """
    count = round(log_uniform(rng, 1e-4, 1e-2) * np.prod(shape)) + 8
    places = rng.uniform(0, shape, (count, 2))
    if rng.random() < 0.2:
        places[::2] = rng.uniform(0.3, 0.7, 2) * shape + rng.standard_t(3, places[::2].shape) * shape[0] / 12
    fluxes = rng.pareto(rng.uniform(0.6, 1), count) + 1
    if rng.random() < 0.3:  # An open cluster has as many bright stars as faint ones.
        fluxes = np.exp(rng.uniform(0, 7, count))
    fluxes = np.minimum(fluxes / np.sort(fluxes)[-4] * log_uniform(rng, 3, 100), 1e3)
    tints, light = rng.normal(0, 0.2, count), np.zeros((3, *shape))
    for corner in np.ndindex(2, 2):
        at, share = np.floor(places).astype(int) + corner, (1 - abs(corner - places % 1)).prod(1)
        inside = ((at >= 0) & (at < shape)).all(1)
        for plane, side in zip(light, (1, 0, -1), strict=True):
            np.add.at(plane, tuple(at[inside].T), (share * fluxes * np.exp(side * tints))[inside])
    y, x = _places(rng, shape, 0.3)
    body = np.exp(
        -((np.hypot(y / rng.uniform(0.3, 1), x) / (shape[0] * log_uniform(rng, 0.04, 2))) ** rng.uniform(1, 2))
    )
    nebula = body * np.exp(rng.uniform(0.1, 0.6) * _fractal(rng, shape, 2, 1.6)) * log_uniform(rng, 1e-3, 1)
    sky = log_uniform(rng, 0.002, 0.5) * (1 + 0.15 * cloud(rng, shape, shape[0]))
    return light + _tint(rng, 0.3) * nebula * (rng.random() < 0.7) + _tint(rng, 0.2) * sky


def galaxy(rng: Generator, shape: Shape) -> np.ndarray:
    """A cut-out about one galaxy with a Sérsic profile, and a few fainter neighbours."""
    light = log_uniform(rng, 0.01, 0.5) * np.ones((3, *shape))
    for k in range(1 + rng.poisson(2)):
        y, x = _places(rng, shape, rng.uniform(0.15, 0.5) if k else 0.03)
        size = shape[0] * (log_uniform(rng, 0.005, 0.04) if k else log_uniform(rng, 0.02, 0.15))
        body = np.exp(-((np.hypot(y / rng.uniform(0.25, 1), x) / size) ** rng.uniform(0.5, 1.5)))
        light += _tint(rng, 0.2) * body * np.exp(rng.uniform(0, 0.3) * _fractal(rng, shape, 2)) * rng.random() ** k
    return light


def planet(rng: Generator, shape: Shape) -> np.ndarray:
    """A disk with belts or markings, a phase and a darkened limb, perhaps with rings."""
    (y, x), radius = _places(rng, shape, 0.1), shape[0] * log_uniform(rng, 0.06, 0.4)
    y, x = y / radius / rng.uniform(0.9, 1), x / radius
    z, phase = np.sqrt((1 - y**2 - x**2).clip(0)), rng.choice([0, rng.uniform(0, 2)])
    lit = (z > 0) * (z * np.cos(phase) + x * np.sin(phase)).clip(0) ** rng.uniform(0, 0.9)
    belts = np.interp(y + 0.02 * cloud(rng, shape, radius / 8), np.linspace(-1, 1, 30), rng.normal(size=30))
    marks = np.tanh(belts if rng.random() < 0.5 else _fractal(rng, shape, 1, 1))
    light = lit * (1 + rng.uniform(0.05, 0.3) * _tint(rng, 0.3) * marks)
    if rng.random() < 0.25:
        r = np.hypot(y / rng.uniform(0.15, 0.45), x)
        rings = np.interp(r, [1.2, 1.5, 1.94, 1.96, 2.02, 2.04, 2.26, 2.28], [0, 0.8, 0.9, 0.1, 0.1, 0.6, 0.5, 0])
        light = np.where((rings > 0) & ((y > 0) | (z == 0)), rings, light)
    return _tint(rng, 0.12) * light


def moon(rng: Generator, shape: Shape) -> np.ndarray:
    """Craters with a power law of sizes, under a low or a high Sun, often with the limb in the frame."""
    height, albedo = rng.uniform(0.1, 0.6) * _fractal(rng, shape, 1, 1.7), rng.uniform(0.03, 0.2) * _fractal(rng, shape)
    for radius in np.minimum(1.5 + 1.5 * rng.pareto(1.3, round(log_uniform(rng, 1e-3, 8e-3) * np.prod(shape))), 70):
        centre = rng.uniform(0, shape)
        box = tuple(
            slice(max(0, int(c - 2 * radius)), min(n, int(c + 2 * radius))) for c, n in zip(centre, shape, strict=True)
        )
        r = np.hypot(*(np.mgrid[box] - centre[:, None, None])) / radius
        height[box] += radius**0.7 * rng.uniform(0.1, 0.6) * np.interp(r, [0.5, 1, 1.3, 2], [-0.8, 0.3, 0.08, 0])
        albedo[box] += rng.exponential(0.1) * np.interp(r, [0.8, 1, 2], [0.5, 1, 0])
    angle, (dy, dx) = rng.uniform(0, 2 * np.pi), np.gradient(height)
    shading = (1 + log_uniform(rng, 0.2, 2.5) * (np.cos(angle) * dy + np.sin(angle) * dx)).clip(0.02, 2)
    return _tint(rng, 0.05) * 0.5 * np.exp(albedo) * shading * _globe(rng, shape, rng.uniform(0, 0.4))


def sun(rng: Generator, shape: Shape) -> np.ndarray:
    """Granules in white light or fibrils in Hα, with spots, mottled plages and dark filaments."""
    texture = cloud(rng, shape, log_uniform(rng, 0.8, 3))
    if rng.random() < 0.6:  # Noise that is smeared along a field of directions.
        angle, places = 1.5 * cloud(rng, shape, log_uniform(rng, 12, 40)), np.indices(shape)
        step = rng.uniform(1, 2.5) * np.array([np.sin(angle), np.cos(angle)])
        texture = sum(
            ndimage.map_coordinates(texture, places + k * step, order=1, mode="reflect") for k in range(-3, 4)
        )
    activity = _fractal(rng, shape, 2, 1)
    light = np.exp(rng.uniform(0.04, 0.2) * (texture / np.std(texture) + rng.uniform(0, 1) * activity))
    light *= np.interp(activity + rng.uniform(0, 1), [-3, -2.7, -2.2, -2.1], [0.2, 0.65, 0.7, 1])
    light *= np.interp(activity + 0.3 * cloud(rng, shape, 1.5), [1.8, 3], [1, rng.uniform(1, 2.2)])
    threads = np.exp(-((cloud(rng, shape, 20) / 0.06) ** 2)) * (cloud(rng, shape, 15) - 1).clip(0, 1)
    light *= 1 - rng.uniform(0, 0.8) * threads
    return _tint(rng, 0.02) * 0.6 * _foreshortened(rng, light) * _globe(rng, shape, rng.uniform(0.1, 0.6))


def _foreshortened(rng: Generator, surface: np.ndarray) -> np.ndarray:
    """As it looks away from the middle of the disk."""
    angle = rng.uniform(0, np.pi)
    outward = np.array([np.sin(angle), np.cos(angle)])
    stretch = np.eye(2) + (1 / rng.uniform(0.6, 1) - 1) * np.outer(outward, outward)
    return ndimage.affine_transform(surface, stretch, order=1, mode="reflect")


def _globe(rng: Generator, shape: Shape, darkening: float) -> np.ndarray:
    """The whole disk, a part of its limb, or only its surface."""
    radius = shape[0] * log_uniform(rng, 0.35, 5)
    y, x = _places(rng, shape, max(0.05, radius / shape[0] - 0.3) * rng.choice([0.3, 1]))
    mu = np.sqrt((1 - (y**2 + x**2) / radius**2).clip(0))
    return (mu > 0) * mu**darkening


def _places(rng: Generator, shape: Shape, offset: float) -> np.ndarray:
    """On turned axes, from a point that is up to this share of the frame from its middle."""
    angle, away = rng.uniform(0, 2 * np.pi, 2)
    centre = np.multiply(shape, 0.5 + offset * rng.uniform(0.7, 1) * np.array([np.sin(away), np.cos(away)]))
    turn = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    return np.tensordot(turn, np.indices(shape) - centre[:, None, None], 1)


def _fractal(rng: Generator, shape: Shape, finest: float = 1, slope: float = 0.6) -> np.ndarray:
    total = sum(3 ** (slope * k / 2) * cloud(rng, shape, finest * 3**k) for k in range(4))
    return total / np.std(total)


def _tint(rng: Generator, spread: float) -> np.ndarray:
    return np.exp(rng.normal(0, spread, (3, 1, 1)))
