"""Scenes, timing and tables that the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import color, data


def scenes(folder: Path | None, size: int = 256) -> list[np.ndarray]:
    """Central squares of grey images in [0, 1]: those in `folder`/set12, or else samples of scikit-image's.

    The learned prior was trained on none of them.
    """
    if folder is None:
        colours = data.immunohistochemistry(), data.stereo_motorcycle()[0]
        images = [data.coins() / 255, data.moon() / 255, *map(color.rgb2gray, colours)]
    else:
        images = [np.asarray(Image.open(path).convert("L")) / 255 for path in sorted(folder.glob("set12/*.png"))]
    return [image[tuple(slice(max(0, n - size) // 2, (n + size) // 2) for n in image.shape)] for image in images]


def captures(folder: Path) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Levin, Weiss, Durand and Freeman's photographed camera shake, as (sharp, blurred, PSF)."""
    with np.load(folder / "levin09.npz") as stored:
        pairs = zip(stored["sharp"], stored["blurred"], strict=True)
        return [(sharp[k], blurred[k], stored[f"psf{k + 1}"]) for sharp, blurred in pairs for k in range(8)]


def psnr(image: np.ndarray, truth: np.ndarray) -> float:
    return float(-10 * np.log10(np.mean((image.clip(0, 1) - truth) ** 2)))


def aligned_psnr(image: np.ndarray, truth: np.ndarray) -> float:
    """PSNR without a border of 15 pixels, at the best shift in quarter pixels, as is usual for the captures."""
    inner = np.s_[15:-15, 15:-15]
    near = [np.subtract(step, 8) for step in np.ndindex(17, 17)]
    whole = max(near, key=lambda shift: psnr(np.roll(image, shift, (0, 1))[inner], truth[inner]))
    shifts = (whole + np.subtract(step, 3) / 4 for step in np.ndindex(7, 7))
    return max(psnr(ndimage.shift(image, shift, order=1)[inner], truth[inner]) for shift in shifts)


def seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The median time of a job that has run once before."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def command(folder: Path, *arguments: str, cache: str = "cache") -> tuple[float, float]:
    """The seconds and the peak MiB of one run of the command."""
    start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": str(folder / cache)}
    # A small go-between measures the peak, which a child would otherwise inherit from this large process.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-c", measure, sys.executable, "-m", "deblur", *arguments]
    peak = int(subprocess.check_output(line, cwd=folder, env=environment))
    return time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10)
