"""How long the whole command takes beside the peers, and its memory on large files."""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import tifffile
from common import command, seconds, table
from scipy import ndimage, signal
from skimage import data as samples
from skimage.restoration import richardson_lucy

import deblur
from deblur.io import SRGB

Row = Sequence[object]
_PEER = (
    "import numpy as np; from skimage import io, restoration; a = io.imread('small.png') / 255;"
    "b = np.dstack([restoration.richardson_lucy(a[..., c], np.ones((9, 9)) / 81) for c in range(3)]);"
    "io.imsave('peer.png', (255 * b.clip(0, 1)).astype('u1'))"
)


def timed(job: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    start, result = time.perf_counter(), job()
    return time.perf_counter() - start, result


def shot(path: Path, shape: tuple[int, int], kernel: np.ndarray) -> np.ndarray:
    """Write a photograph of this shape, and give its light."""
    scene = SRGB.decode(samples.stereo_motorcycle()[0] / 255)
    scene = np.pad(scene, [(0, n) for n in (*shape, 0)], "symmetric")
    scene = scene[: shape[0] + kernel.shape[0] - 1, : shape[1] + kernel.shape[1] - 1]
    light = signal.oaconvolve(scene, kernel[..., None].astype("f4"), "valid", axes=(0, 1))
    light = (light + 0.002 * np.random.default_rng(0).standard_normal(light.shape, "f4")).clip(1e-3, 1)
    deblur.write_image(path, deblur.Picture(np.rint(255 * SRGB.encode(light)).astype("u1"), "", {"transfer": "srgb"}))
    return light


def photographs(folder: Path) -> Iterator[Row]:
    shot(folder / "small.png", (256, 256), deblur.psf.disk(4))
    peer = seconds(lambda: subprocess.run([sys.executable, "-c", _PEER], cwd=folder, check=True))
    runs = [command(folder, "restore", "small.png", "-o", f"{k}.png", "--psf", "disk:4") for k in range(3)]
    ours, peak = sorted(runs)[1]
    yield "256² colour PNG, PSF given", f"{peer:.1f}", f"{ours:.1f}", f"**{peer / ours:.1f}**", f"{peak:.0f}"
    kernel = deblur.psf.shake(17, 3)
    light = shot(folder / "large.jpg", (3000, 4000), kernel)
    peer = 3 * timed(lambda: richardson_lucy(light[..., 0].copy(), kernel.astype("f4")))[0]
    for name, *arguments in (
        ("12-megapixel colour JPEG, no PSF", "-o", "out.jpg"),
        ("Its preview", "--preview", "a.png"),
    ):
        ours, peak = command(folder, "restore", "large.jpg", *arguments)
        yield name, f"{peer:.0f}", f"{ours:.0f}", f"**{peer / ours:.1f}**", f"{peak:.0f}"


def fibres(shape: tuple[int, ...]) -> np.ndarray:
    rng, volume = np.random.default_rng(0), np.zeros(shape, "f4")
    for _ in range(25):
        heading = ndimage.gaussian_filter1d(rng.normal(size=(300, 3)), 25, axis=0) * [0.25, 1, 1]
        path = rng.uniform(0, shape) + np.cumsum(0.5 * heading / np.linalg.norm(heading, axis=1, keepdims=True), 0)
        np.add.at(volume, tuple(path[((path >= 0) & (path < shape)).all(1)].astype(int).T), 1)
    return 5000 * ndimage.gaussian_filter(volume, (0.5, 0.8, 0.8))


def stack(folder: Path) -> Iterator[Row]:
    """The peers get mirrored padding and the true offset, and twice the steps until their error is as low as ours."""
    from RedLionfishDeconv import doRLDeconvolutionFromNpArrays

    kernel = deblur.psf.widefield(1.3, 520, 1.515, 0.08, 0.2)
    kernel = kernel[tuple(slice(n // 2 - r, n // 2 + r + 1) for n, r in zip(kernel.shape, (8, 16, 16), strict=True))]
    kernel = (kernel / kernel.sum()).astype("f4")
    data, truth, _ = deblur.simulate(fibres((40, 128, 128)), kernel, gain=1, sigma=1.5)
    deblur.write_image(folder / "stack.tif", deblur.Picture(np.rint(data + 100).astype("u2"), "ZYX"))
    np.save(folder / "psf.npy", kernel)

    def error(image: np.ndarray) -> float:
        return float(np.linalg.norm(image - truth) / np.linalg.norm(truth))

    job = "restore", "stack.tif", "-o", "stack.npy", "--psf", "psf.npy", "--dtype", "float32", "--overwrite"
    ours = min(command(folder, *job)[0] for _ in range(2))
    target = error(np.load(folder / "stack.npy") - 100)
    yield "`deblur`, the whole command", "its own choice", f"{target:.3f}", f"{ours:.1f}", "1"
    padded = np.pad(data.clip(0).astype("f4"), [(n // 2, n // 2) for n in kernel.shape], "symmetric")
    inner = tuple(slice(n // 2, -(n // 2)) for n in kernel.shape)
    peers = {
        "scikit-image": lambda steps: richardson_lucy(padded, kernel, steps, clip=False),
        "RedLionfish, CPU": lambda steps: doRLDeconvolutionFromNpArrays(padded, kernel, niter=steps, method="cpu"),
    }
    for name, peer in peers.items():
        tries = []
        for steps in 50, 100, 200, 400:
            taken, image = timed(lambda peer=peer, steps=steps: peer(steps))
            tries.append((error(image[inner]), steps, taken))
            if tries[-1][0] <= target or tries[-1] > min(tries):
                break
        least, steps, taken = min(tries)
        yield name, steps, f"{least:.3f}", f"{taken:.1f}", f"{taken / ours:.1f}"


def slide(path: Path, side: int) -> None:
    """A grey, 8-bit tiled TIFF of a defocused scene, written a tile at a time."""
    scene = ndimage.convolve(samples.camera().astype("f4"), deblur.psf.disk(3))
    rng, count = np.random.default_rng(0), -(-side // len(scene))
    tiles = (
        np.rint(scene[:: (-1) ** y, :: (-1) ** x] + rng.standard_normal(scene.shape, "f4")).clip(0, 254).astype("u1")
        for y, x in itertools.product(range(count), repeat=2)
    )
    tifffile.imwrite(path, tiles, shape=(side, side), dtype="u1", tile=scene.shape, bigtiff=True)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigapixel", action="store_true", help="only that file, which takes half an hour and 3 GB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if parser.parse_args(argv).gigapixel:
            slide(folder / "slide.tif", 32_000)
            taken, peak = command(folder, "restore", "slide.tif", "-o", "out.tif", "--psf", "disk:3")
            table(["File", "Minutes", "MiB at the peak"], [("32,000², grey", f"{taken / 60:.0f}", f"{peak:.0f}")])
            return
        table(["Job", "scikit-image, s", "`deblur`, s", "Times as fast", "MiB at the peak"], photographs(folder))
        table(["Widefield stack", "Steps", "Error", "Seconds", "Times as long"], stack(folder))


if __name__ == "__main__":
    main()
