"""Deblurring with no PSF: three blurs that can be undone, and three that are hard. Draws two figures."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage
from skimage import color, data

import deblur
from deblur.io import replacing

Case = tuple[str, np.ndarray]


def photograph(scene: np.ndarray, psf: np.ndarray, sigma: float = 0.005) -> np.ndarray:
    """The middle of the blurred scene, so that light from outside the frame enters it."""
    return deblur.noise.gaussian(ndimage.convolve(scene, psf)[30:-30, 30:-30], sigma)


def works() -> Iterator[Case]:
    yield "camera shake", photograph(color.rgb2gray(data.astronaut())[:380, 60:440], deblur.psf.shake(21, 6))
    yield "out of focus", photograph(color.rgb2gray(data.coffee())[10:390, 110:490], deblur.psf.disk(6))
    yield "real motion", data.clock() / 255


def limits() -> Iterator[Case]:
    scene = data.camera()[40:420, 80:460] / 255
    layers = [photograph(scene, deblur.psf.motion(length, 10)) for length in (5, 13, 25)]
    yield "near things moved further", np.vstack([layer[107 * k : 107 * (k + 1)] for k, layer in enumerate(layers)])
    cat = color.rgb2gray(data.cat())[:, 70:370]
    yield "long shake, fur and noise", photograph(cat, deblur.psf.shake(35, 1), 0.02)
    yield "smooth by nature", data.cell()[250:510, 290:550] / 255


def draw(cases: list[Case]) -> Figure:
    figure = Figure((3 * len(cases), 6.4), layout="constrained")
    for (before, after), (title, image) in zip(figure.subplots(2, len(cases), squeeze=False).T, cases, strict=True):
        found = deblur.estimate_psf(image)
        print(f"{title}: {found.reason}", *found.warnings)
        outcome = found.outcome + f": {found.spec or 'free form'}" * found.blurred
        panels = (
            (before, image, title),
            (after, deblur.restore(image, found).image, outcome),
        )
        for axes, picture, label in panels:
            axes.imshow(picture, cmap="gray", vmin=image.min(), vmax=image.max())
            axes.set_title(label)
            axes.set_axis_off()
        if found.blurred:
            inset = after.inset_axes((0.76, 0, 0.24, 0.24), xticks=[], yticks=[])
            side = max(found.psf.shape) + 4
            inset.imshow(np.pad(found.psf, [((side - n) // 2,) for n in found.psf.shape]), cmap="gray")
    return figure


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), metavar="DIR", help="folder for the figures")
    parser.add_argument("--small", action="store_true", help="a quick run on one small crop for each figure")
    parser.add_argument("--overwrite", action="store_true", help="replace figures that exist")
    args = parser.parse_args(argv)
    targets = {args.out / f"blind-{part.__name__}.png": part for part in (works, limits)}
    if not args.overwrite and (taken := next(filter(Path.exists, targets), None)):
        parser.error(f"{taken} exists: give another --out, or --overwrite")
    args.out.mkdir(parents=True, exist_ok=True)
    for target, part in targets.items():
        cases = [(title, image[60:156, 100:196]) for title, image in [next(part())]] if args.small else [*part()]
        with replacing(target) as temporary:
            draw(cases).savefig(temporary, dpi=30 if args.small else 80)
        print(f"Drew {target}.")


if __name__ == "__main__":
    main()
