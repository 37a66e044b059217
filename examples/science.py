"""A microscope's stack and a frame of the sky, each restored from its own file. Draws two figures."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.colors import AsinhNorm, Normalize
from matplotlib.figure import Figure

import deblur
from deblur.io import replacing

DATA = Path(__file__).parents[1] / "data"


def pair(name: str) -> tuple[np.ndarray, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        result = deblur.restore_file(DATA / name, Path(folder) / name)
    print(f"{name}: {result.reason}", *result.warnings)
    return deblur.read_image(DATA / name).pixels, result.image


def stack() -> Figure:
    """The brightest value along each line of sight."""
    figure = Figure((7, 6.2), layout="constrained")
    columns = figure.subplots(2, 2, height_ratios=(1, 0.72)).T
    for (above, side), title, volume in zip(columns, ("recorded", "restored"), pair("cells.ome.tif"), strict=True):
        tones = {"cmap": "gray", "norm": Normalize(100, np.percentile(volume, 99.98))}
        above.imshow(volume.max(0), **tones)
        side.imshow(volume.max(1), aspect=0.4 / 0.13, **tones)
        above.set(title=f"{title}, from above", xticks=[], yticks=[])
        side.set(title="from the side", xticks=[], yticks=[])
    return figure


def sky() -> Figure:
    figure, frames = Figure((8, 4.3), layout="constrained"), pair("sky.fits")
    for axes, title, frame in zip(figure.subplots(1, 2), ("recorded", "restored"), frames, strict=True):
        axes.imshow(frame - np.median(frames[0]), cmap="gray", norm=AsinhNorm(150, -60, 8000), origin="lower")
        axes.set(title=title, xticks=[], yticks=[])
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), metavar="DIR", help="folder for the figures")
    parser.add_argument("--overwrite", action="store_true", help="replace figures that exist")
    args = parser.parse_args()
    targets = {args.out / f"{part.__name__}.png": part for part in (stack, sky)}
    if not args.overwrite and (taken := next(filter(Path.exists, targets), None)):
        parser.error(f"{taken} exists: give another --out, or --overwrite")
    args.out.mkdir(parents=True, exist_ok=True)
    for target, part in targets.items():
        with replacing(target) as temporary:
            part().savefig(temporary, dpi=80)
        print(f"Drew {target}.")


if __name__ == "__main__":
    main()
