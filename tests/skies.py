"""Simulated deep-sky frames. Stars are drawn from a formula, and not by the package's operators."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

REACH = 18


class Sky(NamedTuple):
    frame: np.ndarray
    diffuse: np.ndarray  # sharp, with the sky
    places: np.ndarray
    fluxes: np.ndarray
    psf: np.ndarray


def star(fwhm, offset=(0, 0), stretch=1.0, beta=2.8):
    """A Moffat profile, averaged over each pixel."""
    line = (np.arange(3 * (2 * REACH + 1)) - 1) / 3 - REACH
    squares = (line[:, None] - offset[0]) ** 2 + ((line - offset[1]) / stretch) ** 2
    light = (1 + squares * 4 * (2 ** (1 / beta) - 1) / fwhm**2) ** -beta
    return light.reshape(-1, 3, 2 * REACH + 1, 3).sum((1, 3)) / light.sum()


def deep_sky(side=256, fwhm=3.2, count=60, nebula=600, tilt=0.0, hot=15, galaxies=0, level=400, seed=0):
    """Photon counts over an offset of 200. With `tilt`, stars are that much wider at the right edge."""
    random, wide = np.random.default_rng(seed), side + 2 * REACH
    y, x = np.mgrid[:wide, :wide] / wide
    wisps = sum(s * ndimage.gaussian_filter(random.standard_normal(y.shape), s) for s in (1.5, 4, 12))
    scene = level * (1 + 0.5 * x - 0.2 * y) + nebula * np.exp(wisps - ((y - 0.4) / 0.25) ** 2 - ((x - 0.55) / 0.3) ** 2)
    for row, column, size, peak in random.uniform((0.1, 0.1, 1.5, 200), (0.9, 0.9, 5, 4000), (galaxies, 4)):
        scene += peak * np.exp(-np.hypot(y - row, (x - column) / 2) * wide / size)
    light, inner = signal.fftconvolve(scene, star(fwhm), "same"), (slice(REACH, -REACH),) * 2
    places, fluxes = random.uniform(0, side - 1, (count, 2)), 2e3 * 200 ** random.uniform(0, 1, count)
    for place, flux in zip(places, fluxes, strict=True):
        box = tuple(slice(at, at + 2 * REACH + 1) for at in place.astype(int))
        light[box] += flux * star(fwhm, place % 1, 1 + tilt * place[1] / side)
    frame = random.poisson(light[inner]) + random.normal(200, 4, (side, side))
    frame[tuple(random.integers(0, side, (2, hot)))] += random.uniform(3e3, 4e4, hot)
    return Sky(frame.clip(0, 65535).round().astype("u2"), scene[inner] + 200, places, fluxes, star(fwhm))


def photometry(image, sky, radius=9):
    """For each bright, lone star: its flux over the true one, its darkest ring in deviations, and its RMS radius."""
    rows, (y, x) = [], np.indices(image.shape)
    for place, flux in zip(sky.places, sky.fluxes, strict=True):
        others = np.sort(np.linalg.norm(sky.places - place, axis=1))[1]
        if flux > 3e4 and others > radius + 4 and radius < place.min() and place.max() < len(image) - radius:
            r, excess = np.hypot(y - place[0], x - place[1]), image - sky.diffuse
            ring = min(excess[(a <= r) & (r < a + 1)].mean() for a in range(2, radius))
            size = np.sqrt(max(0, np.sum((excess * r**2)[r < 5]) / excess[r < 5].sum()))
            rows.append((excess[r < radius].sum() / flux, ring / np.sqrt(sky.diffuse[r < 2].mean() - 200), size))
    return np.transpose(rows)


def diffuse_gain(image, sky):
    """In dB, away from stars and hot pixels."""
    near = abs(sky.frame - ndimage.median_filter(sky.frame, 3).astype(float)) > 2000
    near[tuple(sky.places.round().astype(int).T)] = True
    clear = ~ndimage.maximum_filter(near, 17)
    before, after = (np.mean((each - sky.diffuse)[clear] ** 2) for each in (sky.frame, image))
    return 10 * np.log10(before / after)
