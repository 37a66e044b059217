"""The sharp photographs that scenes are cut from."""

from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageOps

from .sampling import Shape


class Photographs:
    """The pictures in a folder, split by a checksum of their names, so that adding one moves no other.

    Parameters
    ----------
    folder
        Holds JPEG, PNG or WebP files. Each is read on first use, and then kept in memory.
    held_back
        Take the tenth that is held back for scoring, in place of the rest. None takes them all.
    """

    def __init__(self, folder: Path | str, held_back: bool | None = False) -> None:
        paths = sorted(p for p in Path(folder).iterdir() if p.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp"))
        self.paths = [path for path in paths if held_back in (None, sha256(path.stem.encode()).digest()[0] < 26)]
        if not self.paths:
            raise ValueError(f"{folder} has no photographs {'that are held back' if held_back else 'to train on'}")
        self._images: dict[Path, Image.Image] = {}

    def crop(self, rng: Generator, shape: Shape) -> np.ndarray:
        """Bytes of (rows, columns, 3): the sharper of two random crops, since a photograph's own blur is no truth."""
        zoom = rng.choice([1, rng.uniform(0.4, 1), rng.uniform(1, 1.5)], p=[0.35, 0.57, 0.08])
        return max((self._crop(rng, shape, zoom) for _ in range(2)), key=_sharpness)

    def _crop(self, rng: Generator, shape: Shape, zoom: float) -> np.ndarray:
        """A picture that is too small is continued by mirroring, as enlarging would blur it."""
        path = self.paths[rng.integers(len(self.paths))]
        if path not in self._images:
            with Image.open(path) as file:
                self._images[path] = ImageOps.exif_transpose(file).convert("RGB")
        image, wanted = self._images[path], np.array(shape[::-1])
        zoom = max(zoom, min(1, (wanted / image.size).max()))
        size = np.minimum(wanted, np.multiply(image.size, zoom).astype(int))
        extent = np.minimum(size / zoom, image.size)
        corner = rng.integers((image.size - extent).astype(int) + 1)
        part = image.resize(tuple(size), Image.Resampling.LANCZOS, (*corner, *(corner + extent)))
        padding = [(n // 2, n - n // 2) for n in (wanted - size)[::-1]]
        return np.pad(part, [*padding, (0, 0)], "reflect")


def _sharpness(pixels: np.ndarray) -> float:
    """The energy of second differences over that of first differences."""
    slope = np.diff(pixels[::4, :, 1].astype("f4"))
    return float(np.mean(np.diff(slope) ** 2) / (np.mean(slope**2) + 20))
