"""Make the example files in this folder:  python data/make.py"""

from pathlib import Path

import numpy as np
from scipy import ndimage, signal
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
    """A bead as recorded: off centre, on a noisy background."""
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


def cells() -> None:
    """Winding fibres under a widefield microscope, in a file that states its optics."""
    rng, kernel = np.random.default_rng(0), psf.widefield(1.2, 520, 1.333, 0.13, 0.4, depth=8, width=5)
    fields = (ndimage.gaussian_filter(each, (3, 7, 7)) for each in rng.normal(size=(2, 34, 118, 118)))
    fibres = 20_000 * np.exp(-sum((field / field.std() / 0.15) ** 2 for field in fields))
    counts = 100 + rng.poisson(signal.fftconvolve(fibres, kernel, "valid"))
    optics = {
        "spacing": {"Z": 0.4, "Y": 0.13, "X": 0.13},
        "objective": {"na": 1.2, "immersion": "Water"},
        "emission": [520],
        "ome_channels": [{"AcquisitionMode": "WideField"}],
    }
    write_image(FOLDER / "cells.ome.tif", Picture(counts.astype("u2"), "ZYX", optics))


def sky() -> None:
    """Drawn stars before real galaxies, on pixels twice as fine as the frame's."""
    rng, kernel = np.random.default_rng(0), psf.moffat(7, 4)
    scene = 50 + 0.01 * data.hubble_deep_field()[250:650, 320:720].mean(-1) ** 2
    scene[tuple(rng.integers(0, 400, (2, 45)))] += 10 ** rng.uniform(4, 5.7, 45)
    light = signal.fftconvolve(scene, kernel, "same")[24:-24, 24:-24].reshape(176, 2, 176, 2).sum((1, 3))
    write_image(FOLDER / "sky.fits", noise.poisson(light, read=5, rng=rng).astype("f4"))


if __name__ == "__main__":
    photograph("photo.jpg", data.chelsea()[30:250, 90:380], "disk:4")
    photograph("shaky.jpg", data.astronaut()[30:270, 100:340], "shake:15,3")
    write_image(FOLDER / "sharp.png", data.camera()[70:198, 170:298])
    stack()
    cells()
    sky()
