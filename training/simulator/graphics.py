"""Print, drawings, patterns and captions. Each is drawn at twice its size and reduced, as bytes of RGB or RGBA."""

from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from .sampling import Shape, log_uniform

_FONTS = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif", "STIXGeneral", "STIXGeneralItalic", "cmss10"
_LETTERS = list("eeeettaaooiinnsshrrdlcumwfgypbvk       ,.TASHERMBW0123456789")


def page(rng: Generator, shape: Shape) -> np.ndarray:
    """Lines of random letters, mostly dark on pale, and sometimes askew."""
    paper, ink = _colour(rng, 185, 255, 8), _colour(rng, 0, 90, rng.choice([3, 40]))
    if rng.random() < 0.15:
        paper, ink = ink, paper
    elif rng.random() < 0.25:
        paper = 255, 255, 255
    image = Image.new("RGB", (2 * shape[1], 2 * shape[0]), paper)
    usual, font, y = log_uniform(rng, 20, 110), rng.choice(_FONTS), -rng.uniform(0, 20)
    while y < image.height:
        size = int(usual * rng.choice([1, 2], p=[0.9, 0.1]))
        line = _letters(rng, rng.uniform(1.3, 2.6) * image.width / size + 1)
        colour = _colour(rng, 40, 150, 70) if min(paper) == 255 else ink  # as on a screen or a poster
        ImageDraw.Draw(image).text((rng.uniform(-40, 40), y), line, colour, _font(font, size))
        y += size * rng.uniform(1.1, 1.7)
    if rng.random() < 0.5:
        image = image.rotate(rng.normal(0, 5), Image.Resampling.BILINEAR, fillcolor=paper)
    return np.array(image.reduce(2))


def drawing(rng: Generator, shape: Shape) -> np.ndarray:
    """Flat shapes, outlines and lettering: from a logo of a few to a collage of many."""
    image = Image.new("RGB", (2 * shape[1], 2 * shape[0]), "white" if rng.random() < 0.3 else _colour(rng, 0, 255, 50))
    pen, count = ImageDraw.Draw(image), log_uniform(rng, 4, 150)
    for _ in range(int(count)):
        radius = max(image.size) / count**0.5 * log_uniform(rng, 0.15, 1)
        middle, ink = rng.uniform(0.05, 0.95, 2) * image.size, _colour(rng, 0, 255, 70)
        style = {"fill": ink if rng.random() < 0.5 else None, "outline": ink, "width": int(log_uniform(rng, 2, 16))}
        half = radius * rng.uniform(0.3, 1, 2)
        match rng.integers(4):
            case 0:
                pen.ellipse([*(middle - half), *(middle + half)], **style)
            case 1:
                pen.rectangle([*(middle - half), *(middle + half)], **style)
            case 2:
                pen.polygon(rng.normal(middle, radius, (rng.integers(3, 6), 2)).ravel().tolist(), **style)
            case _:
                font = _font(rng.choice(_FONTS), int(np.clip(radius, 20, 200)))
                pen.text(tuple(middle), _letters(rng, rng.uniform(2, 8)), ink, font, "mm")
    return np.array(image.reduce(2))


def pattern(rng: Generator, shape: Shape) -> np.ndarray:
    """A texture that fills the frame: a natural one, or a regular one."""
    return (_dead_leaves if rng.random() < 0.5 else _tiles)(rng, shape)


def _dead_leaves(rng: Generator, shape: Shape) -> np.ndarray:
    """Blades or pebbles that hide each other, like grass or gravel (Lee, Mumford and Huang 2001)."""
    image = Image.new("RGB", (2 * shape[1], 2 * shape[0]), _colour(rng, 10, 90, 8))
    pen, width, aspect = ImageDraw.Draw(image), log_uniform(rng, 3, 24), log_uniform(rng, 1, 12)
    tint, spread, lean = rng.lognormal(0, 0.2, 3), rng.uniform(0.15, 0.5), rng.uniform(0, np.pi)
    outline, scatter = np.exp(2j * np.pi * np.arange(7) / 7), log_uniform(rng, 0.5, 4)
    for _ in range(int(2 * image.width * image.height / (width**2 * aspect))):
        leaf = width / 2 * rng.lognormal(0, 0.35) * (aspect * outline.real + 1j * outline.imag)
        leaf = leaf * np.exp(1j * rng.normal(lean, scatter)) + complex(*rng.uniform(0, image.size))
        colour = (110 * tint * rng.lognormal(0, spread)).clip(0, 255).astype(int)
        pen.polygon(leaf.view(float).tolist(), tuple(colour.tolist()))
    return np.array(image.reduce(2))


def _tiles(rng: Generator, shape: Shape) -> np.ndarray:
    """Tiles, bricks, dots or a mosaic, whose spectrum has gaps as a blur's does."""
    y, x = np.indices(2 * np.array(shape), "f4") / (2 * log_uniform(rng, 8, 60))
    angle = rng.choice([0, rng.uniform(0, np.pi)])
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    u, v = y * cos + x * sin, (x * cos - y * sin) / int(rng.integers(1, 3))
    row, column = np.floor(u), np.floor(v)
    match rng.integers(4):
        case 0:
            marks = (row + column).astype(int) & 1
        case 1:
            marks = (u - row > 0.15) & (v + row / 2 - np.floor(v + row / 2) > 0.1)
        case 2:
            marks = np.hypot(u - row - 0.5, v - column - 0.5) < rng.uniform(0.15, 0.4)
        case _:
            marks = rng.random((64, 64))[row.astype(int) & 63, column.astype(int) & 63]
    ground, mark = rng.permutation([_colour(rng, 10, 110, 25), _colour(rng, 130, 245, 25)])
    coverage = np.asarray(Image.fromarray(marks.astype("f4")).reduce(2))
    return (ground + coverage[..., None] * (mark - ground)).astype("u1")


def caption(rng: Generator, shape: Shape) -> np.ndarray:
    """A timestamp or a subtitle, with its opacity."""
    image = Image.new("RGBA", (2 * shape[1], 2 * shape[0]))
    stamp = "{}/{:02}/{:02} {:02}:{:02}".format(*rng.integers([1995, 1, 1, 0, 0], [2030, 13, 29, 24, 60]))
    text = stamp if rng.random() < 0.5 else _letters(rng, rng.uniform(8, 30))
    ink = str(rng.choice(["white", "white", "yellow", "orange", "red", "black"]))
    font, place = _font(rng.choice(_FONTS), int(log_uniform(rng, 22, 80))), rng.uniform(0.1, 0.9, 2) * image.size
    outline = {"stroke_width": int(rng.choice([0, 0, 2, 4])), "stroke_fill": "white" if ink == "black" else "black"}
    ImageDraw.Draw(image).text(tuple(place), text, ink, font, "mm", **outline)
    return np.array(image.reduce(2))


def _colour(rng: Generator, darkest: float, palest: float, tint: float) -> tuple[int, ...]:
    return tuple(rng.normal(rng.uniform(darkest, palest), tint, 3).clip(0, 255).astype(int).tolist())


def _letters(rng: Generator, count: float) -> str:
    return "".join(rng.choice(_LETTERS, int(count)))


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's fonts are the same on every system."""
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
