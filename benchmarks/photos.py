"""Real photographs, file to file with no option, beside G'MIC: the gain, the time, and whether the verdict is true.

Each folder in DIR/real holds blurred pictures `SCENE_N.png` beside their truth, `SCENE.png` or `SCENE.jpg`. The
command `gmic` must be installed. Each program gets one core for a picture.
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import table
from PIL import Image
from scipy import ndimage
from skimage.registration import phase_cross_correlation

import deblur

SETS = {
    "kohler": "Köhler: recorded shake",
    "lai": "Lai: long blurs",
    "handheld": "Delbracio: hand-held frames",
    "gopro": "Nah: street video",
    "focus": "Xin and Ruan: defocus with depth",
}
OUTCOMES = "improved", "unsure", "failed", "sharp"
GMIC = "deblur_richardsonlucy", "2.5,3,1", "cut", "0,255", "round"  # three steps under a Gaussian of 2.5 pixels


def score(path: Path, truth: Path) -> float:
    """A hand-held frame's truth is a fusion that keeps the lens's own softness, so a result may be softened to suit."""
    image, sharp = (np.asarray(Image.open(each).convert("RGB")) / 255 for each in (path, truth))
    widths = (0, 0.6, 0.9) if truth.parent.name == "handheld" else (0,)
    return max(registered(ndimage.gaussian_filter(image, width, axes=(0, 1)), sharp) for width in widths)


def registered(image: np.ndarray, sharp: np.ndarray) -> float:
    """PSNR after the best shift and brightness, without a border of 50 pixels."""
    taper = np.outer(np.hanning(len(sharp)), np.hanning(sharp.shape[1]))
    greys = ((each.mean(-1) - each.mean()) * taper for each in (sharp, image))
    shift, *_ = phase_cross_correlation(*greys, upsample_factor=10, normalization=None)
    moved = np.fft.ifftn(ndimage.fourier_shift(np.fft.fftn(image), [*shift, 0])).real
    inner = (slice(border := max(50, int(abs(shift).max()) + 2), -border),) * 2
    _, error, *_ = np.linalg.lstsq(moved[inner].reshape(-1, 1), sharp[inner].ravel())
    return float(10 * np.log10(sharp[inner].size / error[0]))


def trial(out: Path, path: Path) -> dict[str, Any]:
    """A picture's record with its scores. Both it and the results are kept in `out`, so a run can be resumed."""
    target = out / f"{path.parent.name}-{path.stem}.png"
    if not (kept := target.with_suffix(".json")).exists():
        truth, start = next(path.parent.glob(path.stem.split("_")[0] + ".*")), time.perf_counter()
        record = deblur.restore_file(path, target, overwrite=True, workers=1).record()
        between, theirs = time.perf_counter(), target.with_suffix(".gmic.png")
        alone = os.environ | {"OMP_NUM_THREADS": "1"}
        subprocess.run(["gmic", "-v", "-1", path, *GMIC, "output", theirs], check=True, env=alone)
        record |= {"seconds": between - start, "peer_seconds": time.perf_counter() - between}
        record |= {key: score(each, truth) for key, each in (("before", path), ("after", target), ("peer", theirs))}
        kept.write_text(json.dumps(record))
    return json.loads(kept.read_text())


def rows(folder: Path, out: Path) -> Iterator[Sequence[object]]:
    out.mkdir(parents=True, exist_ok=True)
    for name, title in SETS.items():
        with ProcessPoolExecutor() as pool:
            records = list(pool.map(partial(trial, out), sorted(folder.glob(f"real/{name}/*_*"))))
        keys = "before", "after", "peer", "seconds", "peer_seconds"
        before, after, peer, *times = (np.array([record[key] for record in records]) for key in keys)
        said, gains = [record["verdict"]["outcome"] for record in records], after - before
        boasts = sum(word == "improved" and gain < 0.2 for word, gain in zip(said, gains, strict=True))
        ours = f"{gains.mean():+.2f}", f"{gains.min():+.1f}", " / ".join(str(said.count(word)) for word in OUTCOMES)
        theirs = f"{np.mean(peer - before):+.2f}", np.sum(peer > after + 0.1)
        seconds = " / ".join(f"{np.median(each):.1f}" for each in times)
        yield f"{title} ({len(records)})", f"{before.mean():.2f}", *ours, boasts, *theirs, seconds


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--out", type=Path, default=Path("out/photos"), help="a folder for the results")
    arguments = parser.parse_args(argv)
    ours = "Input, dB", "Mean gain", "Least gain", " / ".join(OUTCOMES), "False claims"
    theirs = "G'MIC's mean gain", "G'MIC wins", "Seconds, ours / G'MIC's"
    table(("Set (pictures)", *ours, *theirs), rows(arguments.data, arguments.out))


if __name__ == "__main__":
    main()
