"""Make the example files in this folder:  python data/make.py"""

from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import data

import deblur
from deblur import Picture, noise, psf, write_image
from deblur.io import SRGB

FOLDER = Path(__file__).parent


def photograph(name: str, sharp: np.ndarray, spec: str) -> None:
    light = deblur.simulate(SRGB.decode(sharp / 255), spec, gain=1 / 10_000).data
    pixels = np.rint(255 * SRGB.encode(light).clip(0, 1)).astype("u1")
    write_image(FOLDER / name, Picture(pixels, metadata={"transfer": "srgb"}))


def point(kernel: np.ndarray, photons: float, background: float) -> np.ndarray:
    """A bead or star as recorded: off centre, on a noisy background."""
    frame = np.pad(kernel, [(3 + 2 * axis, 6) for axis in range(kernel.ndim)])
    return noise.poisson(background + photons * frame, read=2, rng=1)


def stack() -> None:
    rng, kernel = np.random.default_rng(0), psf.gaussian((1.4, 1.3, 1.3))
    beads, bodies = np.full((2, 20, 56, 56), 20.0)
    beads[tuple(rng.integers(0, beads.shape, (50, 3)).T)] = 20_000
    bodies[ndimage.gaussian_filter(rng.random(bodies.shape), 2.5) > 0.512] = 600
    counts = deblur.simulate(np.stack([beads, bodies], 1), kernel, channel_axis=1, gain=1).data
    voxel = {"spacing": {"Z": 0.3, "Y": 0.1, "X": 0.1}}
    write_image(FOLDER / "stack.tif", Picture(counts.astype("u2"), "ZCYX", voxel))
    write_image(FOLDER / "bead.tif", Picture(point(kernel, 1e6, 100).astype("u2"), "ZYX", voxel))


def sky() -> None:
    kernel, field = psf.moffat(3, 4), data.hubble_deep_field()[330:490, 400:560].mean(-1)
    counts = deblur.simulate(200 + 0.3 * field**2, kernel, gain=1, sigma=5).data
    write_image(FOLDER / "sky.fits", counts.astype("f4"))
    write_image(FOLDER / "star.fits", point(kernel, 2e6, 200).astype("f4"))


if __name__ == "__main__":
    photograph("photo.jpg", data.chelsea()[30:250, 90:380], "disk:4")
    photograph("shaky.jpg", data.astronaut()[30:270, 100:340], "shake:15,3")
    write_image(FOLDER / "sharp.png", data.camera()[70:198, 170:298])
    stack()
    sky()
