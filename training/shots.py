"""Simulated photographs of the kinds that people bring, and of those that no single PSF can restore."""

import io
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage, signal

from deblur import psf

SHARP = "sharp", "pattern", "tripod"
KINDS = (
    *("day", "night", "dark", "long", "print", "scan", "bright", "floodlit", "defocus"),
    *("rolled", "subject", "depth", *SHARP),
)
SHAPE = 600, 720
# A small picture's spectrum is rougher, and so is a drawing's. Without these, roughness would be learnt as failure.
WHOLE = 180  # shots, after which come small crops of these kinds
CROPPED = "day", "defocus", "drawing", "scan", "print", "night", "drawing", "sharp", "pattern", "depth"


class Shot(NamedTuple):
    kind: str
    stored: np.ndarray  # colour, in 8 bits
    truth: np.ndarray  # in the same tones
    kernel: np.ndarray
    gamma: float  # light is the stored value to this power


def shot(number: int, folder: Path) -> Shot:
    """One of each kind in turn, from the photographs in `folder`."""
    cropped = number >= WHOLE
    kinds = CROPPED if cropped else KINDS
    rng, kind = np.random.default_rng(number), kinds[number % len(kinds)]
    gamma = float(rng.choice([1, 1.6, 2.2, 2.2]))
    files = sorted(path for path in folder.iterdir() if path.suffix in (".webp", ".png", ".jpg"))
    drawn = {"print": page, "scan": page, "pattern": pattern, "drawing": drawing}.get(kind)
    light = (drawn(rng) if drawn else photograph(files[rng.integers(len(files))], rng)) ** gamma
    if kind in ("night", "tripod"):
        light = lit(light * rng.uniform(0.15, 0.5) ** gamma, rng)
    elif kind == "dark":  # The lamps are nearly all that there is to see.
        light = lit(light * rng.uniform(0.05, 0.3) ** gamma, rng, windows=6)
    elif kind == "scan":  # in black and white, with no soft edges
        light = np.where(light.mean(-1, keepdims=True) > 0.7**gamma, rng.uniform(0.9, 1.15), 0.1**gamma).repeat(3, -1)
    elif kind == "bright":
        light = rng.uniform(1, 1.5) * light + rng.uniform(1, 8) * (light - 0.7).clip(0)
    elif kind == "floodlit":
        light = (light - np.percentile(light, rng.uniform(10, 50))).clip(0)
        light *= rng.permutation([rng.uniform(1.2, 3), rng.uniform(0.7, 1.6), 0.5]) / np.percentile(light, 85)
    kernel = psf.disk(rng.uniform(2, 9)) if kind in ("defocus", "depth") else shake(rng, "short" if cropped else kind)
    if kind in ("defocus", "drawing") and number // len(kinds) % 2:
        kernel = psf.gaussian(rng.uniform(1.2, 3.5))
    elif kind == "scan":
        kernel = psf.disk(rng.uniform(1.8, 4.5))
    blurred = convolved(light, kernel)
    if kind in SHARP:
        blurred, kernel = light, np.ones((1, 1))
    elif kind == "rolled":
        blurred = rolled(light, rng)
    elif kind in ("subject", "depth"):
        field = ndimage.gaussian_filter(rng.standard_normal(light.shape[:2]), 90)
        part = ndimage.gaussian_filter(1.0 * (field > np.percentile(field, rng.uniform(25, 65))), 4)[..., None]
        blurred = part * blurred + (1 - part) * convolved(light, psf.disk(rng.uniform(0.5, 2)))
    stored = rng.normal(blurred.clip(0) ** (1 / gamma), rng.choice([0.003, 0.006, 0.01]))
    stored = np.rint(255 * stored.clip(0, 1)).astype("u1")
    if rng.random() < (0.8 if kind == "dark" else 0.4):
        Image.fromarray(stored).save(file := io.BytesIO(), "JPEG", quality=int(rng.uniform(80, 96)))
        stored = np.asarray(Image.open(file))
    height, width = rng.integers(190, 340, 2) if cropped else SHAPE
    top, left = (160, 200) if cropped else (40, 40)
    inner = np.s_[top : top + height, left : left + width]
    return Shot(kind, stored[inner], 255 * light.clip(0, 1)[inner] ** (1 / gamma), kernel, gamma)


def photograph(path: Path, rng: Generator) -> np.ndarray:
    image = Image.open(path).convert("RGB")
    zoom = max(rng.uniform(0.8, 1.2), *np.divide(np.add(SHAPE, 82), image.size[::-1]))
    pixels = np.asarray(image.resize([round(zoom * n) for n in image.size], Image.Resampling.BICUBIC)) / 255
    top, left = (rng.integers(n - m - 79) for n, m in zip(pixels.shape[:2], SHAPE, strict=True))
    return pixels[top : top + SHAPE[0] + 80, left : left + SHAPE[1] + 80]


def page(rng: Generator) -> np.ndarray:
    """Print whose paper may be past white."""
    height, width = 2 * np.add(SHAPE, 80)
    image, y = Image.new("RGB", (width, height), "white"), 0
    usual, palest = rng.uniform(24, 90), rng.choice([60, 220])
    while y < height:
        size = int(usual * rng.choice([1, 1, 1, 2]))
        words = "".join(rng.choice(list("etaoin shrdlu cmfwyp TAWK"), int(rng.uniform(1.2, 2.2) * width / size)))
        ink = tuple(rng.integers(0, palest, 3).tolist())
        ImageDraw.Draw(image).text((rng.uniform(0, 400), y), words, ink, ImageFont.load_default(size))
        y += int(size * rng.uniform(1.1, 1.6))
    return np.asarray(image.reduce(2)) / 255 * rng.choice([0.8, 1, 1.05])


def pattern(rng: Generator) -> np.ndarray:
    """Tiles, bricks or dots, whose spectrum has gaps as a blur's does."""
    y, x = np.indices(2 * np.add(SHAPE, 80)) / 2
    angle, periods = rng.choice([0, rng.uniform(0, np.pi)]), rng.uniform(8, 60) * np.array([1, rng.choice([1, 2])])
    u, v = (
        np.array([y * np.cos(angle) + x * np.sin(angle), x * np.cos(angle) - y * np.sin(angle)])
        / periods[:, None, None]
    )
    shapes = (
        (u // 1 + v // 1) % 2,
        (u % 1 > 0.15) & ((v + u // 1 / 2) % 1 > 0.1),
        np.hypot(u % 1 - 0.5, v % 1 - 0.5) < rng.uniform(0.15, 0.4),
        rng.random((400, 400))[u.astype(int), v.astype(int)],
    )
    ground, mark = rng.permutation([rng.uniform(0.05, 0.4, 3), rng.uniform(0.5, 0.95, 3)])
    shape = ndimage.uniform_filter(1.0 * shapes[rng.integers(len(shapes))], rng.integers(1, 4))[::2, ::2]
    return ground + shape[..., None] * (mark - ground)


def drawing(rng: Generator) -> np.ndarray:
    """Outlines and flat shapes, as on a sign or a chart."""
    height, width = 2 * np.add(SHAPE, 80)
    image = Image.new("RGB", (width, height), tuple(rng.integers(20, 240, 3).tolist()))
    pen = ImageDraw.Draw(image)
    for _ in range(rng.integers(40, 160)):
        corners = rng.uniform(0, (width, height)) + rng.normal(0, rng.uniform(30, 250), (rng.integers(3, 6), 2))
        ink = tuple(rng.integers(0, 250, 3).tolist())
        pen.polygon(corners.ravel().tolist(), ink if rng.random() < 0.3 else None, ink, int(rng.integers(2, 14)))
    return np.asarray(image.reduce(2)) / 255


def lit(light: np.ndarray, rng: Generator, windows: int = 30) -> np.ndarray:
    """With lamps and windows."""
    lights = np.zeros_like(light)
    for count, sizes, levels in (rng.integers(8, 90), (1, 5), (3, 300)), (rng.integers(0, windows), (5, 22), (0.3, 6)):
        for y, x in rng.uniform(0, light.shape[:2], (count, 2)).astype(int):
            height, width = rng.integers(*sizes, 2)
            lights[y : y + height, x : x + width] = np.exp(rng.uniform(*np.log(levels))) * rng.uniform(0.5, 1, 3)
    return light + ndimage.gaussian_filter(lights, (0.5, 0.5, 0))


def shake(rng: Generator, kind: str) -> np.ndarray:
    sizes = {"long": (50, 130), "subject": (10, 30), "night": (15, 50), "dark": (12, 40), "short": (7, 30)}
    size = rng.uniform(*sizes.get(kind, (9, 65)))
    path = psf.motion(size / 2, rng.uniform(0, 180)) if rng.random() < 0.15 else psf.shake(size, rng.integers(10**6))
    kernel = ndimage.gaussian_filter(np.pad(path, 3), rng.uniform(0.2, 0.8))
    return kernel / kernel.sum()


def rolled(light: np.ndarray, rng: Generator) -> np.ndarray:
    """The camera turns about its axis, and moves a little, during the exposure."""
    angle, move = rng.uniform(0.4, 3), rng.uniform(-8, 8, 2)
    total = np.zeros_like(light)
    for colour, t in product(range(3), np.linspace(-0.5, 0.5, 25)):
        plane = Image.fromarray(light[..., colour].astype("f4"))
        total[..., colour] += np.asarray(plane.rotate(t * angle, Image.Resampling.BILINEAR, translate=tuple(t * move)))
    return total / 25


def convolved(light: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    padded = np.pad(light, [*((k // 2, k // 2) for k in kernel.shape), (0, 0)], "reflect")
    return signal.fftconvolve(padded, kernel[..., None], "valid", (0, 1))
