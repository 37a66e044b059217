"""Sharp scenes to train the prior on: photographs, and print, drawings and collages. All are colour, from 0 to 1."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage
from shots import drawing, page, pattern

SIDE = 320


class Scenes:
    def __init__(self, folder: Path) -> None:
        files = sorted(path for path in folder.iterdir() if path.suffix in (".webp", ".png", ".jpg"))
        self.photographs = [Image.open(path).convert("RGB") for path in files]

    def draw(self, rng: Generator) -> np.ndarray:
        kinds = self.photograph, self.collage, page, drawing, pattern
        scene = kinds[rng.choice(len(kinds), p=[0.85, 0.06, 0.06, 0.02, 0.01])](rng)
        top, left = (rng.integers(n - SIDE + 1) for n in scene.shape[:2])
        scene = scene[top : top + SIDE, left : left + SIDE]
        if rng.random() < 0.4:  # Most cameras record hue at half the resolution.
            grey = scene @ [[0.299], [0.587], [0.114]]
            scene = grey + ndimage.gaussian_filter(scene - grey, (width := rng.uniform(0.6, 1.2), width, 0))
        return scene.clip(0, 1)

    def photograph(self, rng: Generator) -> np.ndarray:
        """A part of one, mostly reduced. Some are enlarged, as a lens seldom resolves all of a sensor's pixels."""
        image = self.photographs[rng.integers(len(self.photographs))]
        side = min(SIDE / rng.choice([1, rng.uniform(0.4, 1), rng.uniform(1, 1.7)], p=[0.3, 0.6, 0.1]), *image.size)
        left, top = (rng.integers(int(n - side) + 1) for n in image.size)
        part = image.resize((SIDE, SIDE), Image.Resampling.LANCZOS, (left, top, left + side, top + side))
        return np.asarray(part) / 255

    def collage(self, rng: Generator) -> np.ndarray:
        """Dead leaves: shapes of power-law sizes that hide each other, shaded, striped or textured."""
        side, smallest = 2 * SIDE, rng.uniform(10, 30)
        texture = ndimage.zoom(self.photograph(rng), (2, 2, 1), order=0)
        canvas = texture[::-1].copy()
        for _ in range(int(0.3 * side**2 / smallest**2)):
            radius, centre = min(smallest / np.sqrt(rng.random()), 200), rng.uniform(0, side, 2)
            box = tuple(slice(max(0, int(c - radius)), min(side, int(c + radius) + 1)) for c in centre)
            y, x = (np.mgrid[box] - centre[:, None, None]) / radius
            angle, power = rng.uniform(0, np.pi) * (rng.random() < 0.85), rng.choice([1, 2, 2, 8])
            u, v = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
            inside = abs(u / 0.9) ** power + abs(v / rng.choice([0.9, 0.5, 0.15, 0.04])) ** power < 1
            shade = 0.1 * rng.normal() * (u + rng.normal() * v**2)
            if rng.random() < 0.1:
                shade += rng.uniform(0.03, 0.2) * np.sin((u + 0.2 * v**2) * radius * rng.uniform(0.3, 1.1))
            grain = rng.uniform(0, 0.8) * (texture[box] - texture[box].mean((0, 1)))
            canvas[box][inside] = (texture[*rng.integers(side, size=2)] + shade[..., None] + grain)[inside]
        return canvas.reshape(SIDE, 2, SIDE, 2, 3).mean((1, 3))
