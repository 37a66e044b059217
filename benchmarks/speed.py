"""Time beside scikit-image, PyLops and PyProximal; distance from the floor; growth; memory; start-up."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pylops
import pyproximal
from common import command, psnr, scenes, seconds, table
from skimage.restoration import richardson_lucy

import deblur
from deblur import psf

Row = Sequence[object]
SHAKE = psf.shake(19, 1)


def frame(size: int, kernel: np.ndarray, sigma: float = 0.01) -> tuple[np.ndarray, np.ndarray]:
    """Data and truth of this size, in float32."""
    scene = scenes(None)[-1]
    scene = np.pad(scene, [(0, size + k) for k in kernel.shape], "symmetric")[
        : size + len(kernel) - 1, : size + kernel.shape[1] - 1
    ]
    data, truth, _ = deblur.simulate(scene, kernel, sigma=sigma)
    return data.clip(1e-3).astype("f4"), truth


def beside(name: str, peer, ours, truth: np.ndarray) -> Row:
    """Quality is taken away from the border, which the peers' own calls get wrong."""
    inner, results = np.s_[40:-40, 40:-40], {}
    times = [seconds(lambda job=job: results.update({job: job()}), 2) for job in (peer, ours)]
    quality = (f"{psnr(results[job].reshape(truth.shape)[inner], truth[inner]):.1f}" for job in (peer, ours))
    return name, *(f"{t:.3g}" for t in times), f"**{times[0] / times[1]:.1f}**", *quality


def peers(size: int) -> Iterator[Row]:
    def ours(data, kernel, **options):
        return lambda: deblur.restore(data, kernel, **options).image

    for name, kernel in ("shake", SHAKE), ("disk 8", psf.disk(8)), ("Gaussian 2", psf.gaussian(2)):
        data, truth = frame(size, kernel)
        peer = partial(richardson_lucy, data, kernel.astype("f4"), 20)
        yield beside(
            f"Richardson-Lucy, 20 steps, {name}: scikit-image",
            peer,
            ours(data, kernel, method="rl", parameter=20),
            truth,
        )

    data, truth = frame(size, SHAKE)
    peer = partial(richardson_lucy, data, SHAKE.astype("f4"))
    yield beside("Default: scikit-image's Richardson-Lucy", peer, ours(data, SHAKE), truth)
    yield beside("Automatic TV: the same", peer, ours(data, SHAKE, method="tv"), truth)

    valid = unknown_borders(data.shape, SHAKE, "float32")
    start = np.pad(data, [(k // 2, k // 2) for k in SHAKE.shape], "edge")

    def cgls():
        return cut(
            pylops.optimization.basic.cgls(valid, data.ravel(), start.ravel(), niter=20, tol=0)[0],
            start.shape,
            SHAKE,
        )

    yield beside("CGLS, 20 steps: PyLops", cgls, ours(data, SHAKE, method="cgls", parameter=20), truth)

    disk, weight = psf.disk(4), 1.5e-4
    small, truth = frame(256, disk, 0.004)
    wide = np.pad(small, 4, "edge").astype(float)
    fit = pyproximal.L2(Op=unknown_borders(small.shape, disk, "float64"), b=small.ravel())

    def fista():
        prior = pyproximal.TV(wide.shape, sigma=weight, niter=5)
        solve = pyproximal.optimization.primal.ProximalGradient
        return cut(solve(fit, prior, wide.ravel(), tau=1.0, niter=100, acceleration="fista"), wide.shape, disk)

    yield beside("TV at one weight, 256²: PyProximal", fista, ours(small, disk, method="tv", parameter=weight), truth)


def unknown_borders(shape: tuple[int, ...], kernel: np.ndarray, dtype: str) -> pylops.LinearOperator:
    radii = [k // 2 for k in kernel.shape]
    wide = tuple(n + 2 * r for n, r in zip(shape, radii, strict=True))
    blur = pylops.signalprocessing.Convolve2D(wide, kernel.astype(dtype), offset=radii, dtype=dtype)
    return pylops.Pad(shape, [(r, r) for r in radii], dtype=dtype).H @ blur


def cut(flat: np.ndarray, shape: tuple[int, ...], kernel: np.ndarray) -> np.ndarray:
    return flat.reshape(shape)[tuple(slice(k // 2, -(k // 2)) for k in kernel.shape)]


def floor(size: int) -> Iterator[Row]:
    """Each method's whole call over the forward and adjoint products of as many steps."""
    kernel = psf.disk(8)
    data, _ = frame(size, kernel)
    A, flat = deblur.Blur(kernel, np.add(data.shape, 16), "unknown"), data.ravel()
    pair = seconds(lambda: A @ (A.H @ flat), 9)
    # Total variation takes 24 steps for this PSF, each with the FFTs of one such pair; the prior adds three.
    for method, parameter, steps in (
        *((name, 20, 20) for name in ("gd", "cgls", "rl", "rl-fast")),
        ("tv", 1e-3, 24),
        ("learned", 0.01, 27),
    ):
        taken = seconds(partial(deblur.restore, data, kernel, method=method, parameter=parameter), 2)
        yield method, steps, f"{taken:.2f}", f"{taken / (steps * pair):.1f}"


def growth(size: int) -> Iterator[Row]:
    for method, parameter in ("tv", 1e-3), ("learned", 0.01):
        frames = (frame(n, SHAKE)[0] for n in (size // 2, round(size / 2 * 10**0.5)))
        small, large = (
            seconds(partial(deblur.restore, d, SHAKE, method=method, parameter=parameter), 1) for d in frames
        )
        yield f"`{method}`: time for ten times the pixels", f"× {large / small:.1f}"


def commands(sides: Sequence[int]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, job = Path(name), ["--psf", "disk:3", "--overwrite"]
        tile = (frame(1000, psf.disk(3))[0].clip(0, 1) * 65535).astype("u2")
        deblur.write_image(folder / "small.png", tile[:256, :256])
        yield "`deblur --help`", f"{command(folder, '--help')[0]:.2f} s"
        for state in "cold (the first run ever, which compiles)", "warm":
            yield (
                f"A 256² PNG, {state}",
                f"{command(folder, 'restore', 'small.png', '-o', 'out.png', *job)[0]:.1f} s",
            )
        for side in sides:
            large = np.lib.format.open_memmap(folder / "large.npy", "w+", "u2", (side, side))
            band = np.pad(tile, ((0, 0), (0, side - 1000)), "symmetric")
            for top in range(0, side, 1000):
                large[top : top + 1000] = band[:: (-1) ** (top // 1000)]
            del large
            taken, peak = command(folder, "restore", "large.npy", "-o", "out.tif", "--method", "tv", *job)
            yield (
                f"A file of {side**2 / 1e6:.0f} megapixels, `tv`",
                f"{taken:.0f} s, {peak:.0f} MiB at the peak",
            )


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2048, help="the side of the test image")
    parser.add_argument("--thousands", type=int, nargs="*", default=[10], help="the sides of the large files")
    options = parser.parse_args(argv)
    table(["Job: peer", "Peer, s", "deblur, s", "Times as fast", "Peer, dB", "deblur, dB"], peers(options.size))
    table(["Method", "Steps", "Seconds", "Times its convolutions"], floor(options.size))
    table(["Measure", "Result"], (*growth(options.size), *commands([1000 * n for n in options.thousands])))


if __name__ == "__main__":
    main()
