"""Real photographs, file to file with no option: the gain, and whether the verdict tells the truth.

Each folder in DIR/real holds blurred pictures `SCENE_N.png` beside their truth, `SCENE.png` or `SCENE.jpg`.
"""

import argparse
import json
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

SETS = {"kohler": "Köhler: recorded shake", "lai": "Lai: long blurs", "gopro": "Nah: street video"}
OUTCOMES = "improved", "unsure", "failed", "sharp"


def score(path: Path, truth: Path) -> float:
    """PSNR after the best shift and brightness, without a border of 50 pixels."""
    image, sharp = (np.asarray(Image.open(each).convert("RGB")) / 255 for each in (path, truth))
    taper = np.outer(np.hanning(len(sharp)), np.hanning(sharp.shape[1]))
    greys = ((each.mean(-1) - each.mean()) * taper for each in (sharp, image))
    shift, *_ = phase_cross_correlation(*greys, upsample_factor=10, normalization=None)
    moved = np.fft.ifftn(ndimage.fourier_shift(np.fft.fftn(image), [*shift, 0])).real
    inner = (slice(border := max(50, int(abs(shift).max()) + 2), -border),) * 2
    _, error, *_ = np.linalg.lstsq(moved[inner].reshape(-1, 1), sharp[inner].ravel())
    return float(10 * np.log10(sharp[inner].size / error[0]))


def trial(out: Path, path: Path) -> dict[str, Any]:
    """A picture's record with its scores. Both it and the result are kept in `out`, so a run can be resumed."""
    target = out / f"{path.parent.name}-{path.stem}.png"
    if not (kept := target.with_suffix(".json")).exists():
        truth, start = next(path.parent.glob(path.stem.split("_")[0] + ".*")), time.process_time()
        record = deblur.restore_file(path, target, overwrite=True, workers=1).record()
        record |= {"seconds": time.process_time() - start, "before": score(path, truth), "after": score(target, truth)}
        kept.write_text(json.dumps(record))
    return json.loads(kept.read_text())


def rows(folder: Path, out: Path) -> Iterator[Sequence[object]]:
    out.mkdir(parents=True, exist_ok=True)
    for name, title in SETS.items():
        with ProcessPoolExecutor() as pool:
            records = list(pool.map(partial(trial, out), sorted(folder.glob(f"real/{name}/*_*"))))
        before, after = (np.array([record[key] for record in records]) for key in ("before", "after"))
        said, gains = [record["verdict"]["outcome"] for record in records], after - before
        boasts = sum(word == "improved" and gain < 0.2 for word, gain in zip(said, gains, strict=True))
        scores = f"{before.mean():.2f}", f"{after.mean():.2f}", np.sum(gains > 2), f"{gains.min():+.1f}"
        yield f"{title} ({len(records)})", *scores, " / ".join(str(said.count(word)) for word in OUTCOMES), boasts


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--out", type=Path, default=Path("out/photos"), help="a folder for the results")
    arguments = parser.parse_args(argv)
    header = (
        "Set (pictures)",
        "Input, dB",
        "Result, dB",
        "Gain 2 dB",
        "Least gain",
        " / ".join(OUTCOMES),
        "False claims",
    )
    table(header, rows(arguments.data, arguments.out))


if __name__ == "__main__":
    main()
