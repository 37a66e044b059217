"""Sharp training scenes: public-domain photographs, and collages and print made from them."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont
from skimage import data

# scikit-image ships these under CC0 or in the public domain. The number is how often each is drawn on.
PHOTOGRAPHS = {"camera": 5, "astronaut": 6, "coffee": 4, "chelsea": 2, "rocket": 2, "brick": 1, "grass": 1}
SIDE = 256


def resized(image: np.ndarray, factor: float) -> np.ndarray:
    size = round(image.shape[1] * factor), round(image.shape[0] * factor)
    return np.asarray(Image.fromarray(image.astype("f4")).resize(size, Image.Resampling.LANCZOS))


def photograph(name: str, rng: Generator) -> np.ndarray:
    """One grey rendering of a photograph, at a random size, angle and tone curve."""
    image = getattr(data, name)() / 255
    if image.ndim == 3:
        image = image @ rng.dirichlet([1, 1, 1])
    image = image ** rng.choice([0.8, 1, 1, 1, 1.4, 2.2])
    if rng.random() < 0.4:
        wide = np.pad(image, 128, "reflect").astype("f4")
        turned = Image.fromarray(wide).rotate(rng.uniform(0, 90), Image.Resampling.BICUBIC)
        return resized(np.asarray(turned)[128:-128, 128:-128], rng.uniform(0.45, 0.75))
    return resized(image, rng.choice([1, rng.uniform(0.45, 1), rng.uniform(0.45, 1)]))


def collage(textures: list[np.ndarray], rng: Generator) -> np.ndarray:
    """Dead leaves: shapes of power-law sizes that hide each other, shaded, striped or textured."""
    side = 2 * SIDE
    canvas = resized(textures[rng.integers(len(textures))], 1.3)[:side, :side].copy()
    smallest = rng.uniform(7, 30)
    for _ in range(int(0.4 * side**2 / smallest**2)):
        radius = min(smallest / np.sqrt(rng.random()), 200)
        centre = rng.uniform(0, side, 2)
        box = tuple(slice(max(0, int(c - radius)), min(side, int(c + radius) + 1)) for c in centre)
        y, x = (np.mgrid[box] - centre[:, None, None]) / radius
        angle, power = rng.uniform(0, np.pi) * (rng.random() < 0.85), rng.choice([1, 2, 2, 8])
        u, v = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        inside = abs(u / 0.9) ** power + abs(v / rng.choice([0.9, 0.5, 0.15, 0.04])) ** power < 1
        paint = rng.beta(2, 2) + 0.12 * rng.normal() * u + 0.08 * rng.normal() * v**2
        kind = rng.random()
        if kind < 0.08:
            paint += rng.uniform(0.03, 0.2) * np.sin((u + 0.2 * v**2) * radius * rng.uniform(0.3, 1.1))
        elif kind < 0.55:
            texture = textures[rng.integers(len(textures))]
            top, left = (rng.integers(n - m) for n, m in zip(texture.shape, u.shape, strict=True))
            piece = texture[top : top + u.shape[0], left : left + u.shape[1]]
            paint += rng.uniform(0.1, 0.8) * (piece - piece.mean())
        canvas[box][inside] = paint[inside]
    return resized(canvas, rng.uniform(0.36, 0.7)) if rng.random() < 0.7 else soft(canvas)


def soft(canvas: np.ndarray) -> np.ndarray:
    """Half size, with the gentler edges of a real lens."""
    return np.asarray(Image.fromarray(canvas.astype("f4")).resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def page(rng: Generator) -> np.ndarray:
    """Lines of random letters in Pillow's built-in CC0 typeface."""
    sheet, size = Image.new("L", (SIDE, SIDE), 230), int(rng.integers(10, 36))
    letters = list("abcdefghijklmnopqrstuvwxyzABCDEFGHKMNRSTW0123456789         ")
    for top in range(0, SIDE, int(1.3 * size)):
        line = "".join(rng.choice(letters, 60))
        ImageDraw.Draw(sheet).text((0, top), line, 30, ImageFont.load_default(size))
    return np.asarray(sheet.rotate(rng.normal(0, 4), Image.Resampling.BICUBIC, fillcolor=230)) / 255


def scenes(rng: Generator) -> list[np.ndarray]:
    """All the scenes, each scaled to the contrast that the method works at (four deviations are 1)."""
    images = [photograph(name, rng) for name, share in PHOTOGRAPHS.items() for _ in range(8 * share)]
    textures = [resized(photograph(name, rng), 3.1) for name in [*PHOTOGRAPHS, "gravel"] * 2]
    images += [collage(textures, rng) for _ in range(110)] + [page(rng) for _ in range(8)]
    return [((image - image.mean()) / (4 * image.std())).astype("f4") for image in images]
