"""Blur a photograph, restore it with nothing to tune, and save the pair."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from skimage import data, metrics

import deblur


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"))
    folder = parser.parse_args(argv).out

    blurred, truth, psf = deblur.simulate(data.coins() / 255, "motion:15,30", sigma=0.005)
    result = deblur.restore(blurred, psf)

    print(result.reason, result.verdict, *result.warnings, sep="\n")
    for name, image in ("Before", blurred), ("After", result.image):
        print(f"{name}: {metrics.peak_signal_noise_ratio(truth, image, data_range=1):.1f} dB")
    folder.mkdir(parents=True, exist_ok=True)
    deblur.write_image(folder / "first.png", np.rint(255 * np.hstack([blurred, result.image]).clip(0, 1)).astype("u1"))


if __name__ == "__main__":
    main()
