"""Make the judge's examples:  python -m training.judge.examples PHOTOGRAPHS FOLDER --shots 3000

Each is a simulated shot and what `deblur` makes of it: under the true PSF, a rough or wrong one, or one that its own
search found. Shots that the folder holds already are kept.
"""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from scipy import ndimage
from skimage.registration import phase_cross_correlation

from deblur import DeblurError, noise, psf, restore
from deblur.backend import threads
from deblur.estimate import find
from deblur.estimate.candidate import SLIGHT
from deblur.estimate.proposers import models, shake
from deblur.estimate.search import Search
from deblur.networks.encoding import Encoding
from deblur.networks.scale import resized
from deblur.observation import Axes, Observation
from deblur.settings import Settings

from ..simulator import Camera, Photographs, Shot, psf_errors, simulate
from ..simulator.cameras import ToneCurve
from ..simulator.sampling import choose, log_uniform

#: An example's planes, all encoded: the input, the result, the target, and the input's RMS error.
PLANES = 3, 3, 3, 1
HELD_BACK = 12  # One shot in so many is of photographs that are held back.
#: Each kind of shot: how often it is drawn, and its side. A `ruled` or `searched` one has the strength that the rule
#: chooses, and the others a drawn one. A `long` blur is judged at half size. A `reduced` one stands for a large picture
#: at that scale, which has next to no noise. `sketched` has the search's first guesses.
KINDS = {
    "quick": (47, 128),
    "reduced": (22, 128),
    "long": (13, 256),
    "ruled": (4, 160),
    "sketched": (13.3, 176),
    "searched": (0.7, 256),
}
SEARCHED = "sketched", "searched"
WHITE = 0.99
SCENES = {
    "photograph": 0.53,
    "tone-mapped": 0.14,
    "print": 0.08,
    "drawing": 0.03,
    "pattern": 0.03,
    "wall": 0.03,
    "night": 0.08,
    "floodlit": 0.08,
}
#: Each kind of blur: how often it is drawn where the PSF is given and where it is sought, and its range of lengths.
BLURS = {
    "none": (7, 8, 1, 1),
    "shake": (46, 38, 5, 36),
    "motion": (9, 6, 4, 28),
    "gaussian": (11, 3, 1.6, 14),
    "disk": (10, 4, 3, 22),
    "soft-disk": (4, 3, 3, 20),
    "depth": (10, 10, 4, 20),
    "ramp": (4, 3, 5, 20),
    "roll": (0, 16, 7, 32),
    "subject": (0, 9, 7, 28),
    "parallax": (0, 32, 8, 34),
}
ERRORS = {
    "none": 4.5,
    "rough": 3.2,
    "turned": 1.6,
    "resized": 1.2,
    "cut": 0.8,
    "ghost": 0.5,
    "flipped": 0.3,
    "other": 0.6,
}


def shot_for(photographs: Photographs, rng: Generator, side: int, kind: str) -> Shot:
    is_searched, zoom = kind in SEARCHED, 1 + (kind == "long")
    blur = choose(rng, {name: row[is_searched] for name, row in BLURS.items()})
    scene = choose(rng, SCENES)
    camera = Camera.plain(rng, 0.002, 0.04, curved=0.4, grey=rng.random() < 0.3) if rng.random() < 0.3 else None
    length, caption = min(zoom**1.6 * log_uniform(rng, *BLURS[blur][2:]), side / 4), rng.random() < 0.08
    if kind == "reduced":
        camera = Camera.plain(rng, 0.0005, 0.005, curved=0.4, grey=rng.random() < 0.1)
        length = rng.uniform(0.4, 0.85) * BLURS[blur][3]
    shot = simulate(
        photographs, rng.integers(2**62), side, scene=scene, blur=blur, length=length, camera=camera, caption=caption
    )
    return partly_sharp(shot, rng) if shot.psf is not None and not is_searched and rng.random() < 0.18 else shot


def partly_sharp(shot: Shot, rng: Generator) -> Shot:
    """With a part that was never blurred, as in a collage."""
    field = ndimage.gaussian_filter(rng.standard_normal(shot.blur_size.shape), rng.uniform(15, 50))
    inside, camera = torch.asarray(field > np.quantile(field, rng.uniform(0.4, 0.9))), shot.camera
    light, generator = camera.curve.decode(shot.truth).expand(3, -1, -1), torch.Generator().manual_seed(0)
    sharp = camera.store(camera.develop(light, generator))
    return replace(shot, blurred=sharp.where(inside, shot.blurred), blur_size=shot.blur_size * ~inside)


def given(shot: Shot, error: str, rng: Generator) -> np.ndarray:
    """A PSF as a user or an estimate may give it."""
    if error == "other":
        size = log_uniform(rng, 3, 25)
        others = psf.shake(size + 2, int(rng.integers(2**31))), psf.disk(size / 3), psf.gaussian(size / 8)
        return (*others, psf.motion(size, rng.uniform(0, 180)))[rng.integers(4)]
    if shot.psf is None:
        return psf.disk(max(1.2, float(shot.blur_size.quantile(rng.uniform(0.2, 0.95))) / 2))
    return psf_errors.spoiled(shot.psf.double().numpy(), error, rng)


def found(light: np.ndarray, is_sketched: bool, rng: Generator) -> Iterator[tuple[Any, Any]]:
    """The PSF and the subject's mask of the best few candidates that the search tried."""
    pixels = np.moveaxis(light, 0, -1).squeeze()
    search = Search(Observation(pixels, Axes.of_array(pixels.shape, 2, None, 1)), None, Settings(saturation=WHITE), ())
    if is_sketched:
        views, style = search.views(), shake.STYLES[rng.integers(len(shake.STYLES))]
        sketch = shake.Sketch.first(views, style).down(views, 0).candidate()
        other = models.fitted(search, choose(rng, {"motion": 2, "disk": 1, "gaussian": 1}), sketch)
        return ((each.psf, None) for each in (sketch, *islice(other, int(rng.random() < 0.4))) if each.radius >= SLIGHT)
    find.run(search)
    best = {}
    for each in search.ranked(each for each in search.evidence if each.radius >= SLIGHT):
        best.setdefault((each.proposer, each.zoom), each)
    return ((each.psf, each.subject) for each in list(best.values())[:3])


def aligned(truth: np.ndarray, image: np.ndarray) -> np.ndarray:
    """The truth, moved to where it best fits the image, since no estimate can tell where its PSF lies."""
    taper = np.outer(*map(np.hanning, truth.shape[1:]))
    pair = ((each.mean(0) - each.mean()) * taper for each in (image, truth))
    shift = phase_cross_correlation(*pair, upsample_factor=8, normalization=None)[0].clip(-8, 8)
    if abs(shift).max() < 0.2:
        return truth
    wide = np.pad(truth, [(0, 0), (16, 16), (16, 16)], "reflect")
    moved = np.fft.ifft2(ndimage.fourier_shift(np.fft.fft2(wide), (0, *shift))).real[:, 16:-16, 16:-16]
    return min(truth, moved, key=lambda each: np.mean((each - image) ** 2))


def examples(photographs: Photographs, number: int) -> Iterator[np.ndarray]:
    """Where there is no blur the target is the input itself, with its noise and halos. Elsewhere it is the truth."""
    rng = np.random.default_rng([24, number])
    kind = choose(rng, {name: weight for name, (weight, _) in KINDS.items()})
    is_searched, zoom = kind in SEARCHED, 1 + (kind == "long")
    shot = shot_for(photographs, rng, KINDS[kind][1], kind)
    errors = ["other" if shot.blur == "none" else choose(rng, ERRORS) for _ in range(1 + (kind == "ruled"))]
    curve = shot.camera.curve  # A file's tag is near its camera's curve at best.
    curve = ToneCurve(rng.choice([2.35, 1.5, 1], p=[0.7, 0.2, 0.1])) if curve.shoulder else curve
    light, truth = (curve.decode(each).numpy() for each in (shot.blurred, shot.truth))
    own, share = Encoding.of(light), rng.random() ** 2  # A whole frame has more contrast than a part of it.
    encoding = Encoding(share * own.black, share * own.white + (1 - share) * max(own.white, rng.uniform(0.3, 1)))
    blurred, truth, is_blurred = encoding.encode(light), encoding.encode(truth), (shot.blur_size - 0.5).clamp(0, 1)
    strength = None
    if kind not in ("ruled", "searched"):  # The rule's choice follows the noise, and what the model fails to explain.
        is_exact = errors[0] == "none" and not is_searched and shot.blur_size.std() < 0.01
        misfit = log_uniform(rng, 0.004, 0.06) / (2.5 if is_exact else 1)
        strength = np.hypot(1.2 * noise.estimate(light.mean(0)).sigma, light.std() * misfit)
    stated = ((given(shot, error, rng), None) for error in errors)
    for kernel, subject in found(light, kind == "sketched", rng) if is_searched else stated:
        options = {"method": "learned", "parameter": strength, "saturation": WHITE, "only": subject}
        result = restore(np.moveaxis(light, 0, -1).squeeze(), kernel, **options)
        strength, planes = result.parameter, np.moveaxis(np.atleast_3d(result.image), -1, 0)
        restored = encoding.encode(planes.clip(0, 1))
        targets = [blurred + is_blurred.numpy() * (aligned(truth, each) - blurred) for each in (blurred, restored)]
        pictures = blurred, restored, encoding.encode(planes.clip(max=1)), *targets
        small, clipped, result, *targets = (
            resized(each.astype("f4"), 1 / zoom, Image.Resampling.BILINEAR) for each in pictures
        )
        before, after = (((each - target) ** 2).mean(0) for each, target in zip((small, clipped), targets, strict=True))
        colours = small, result, targets[int(after.mean() < before.mean())]
        yield np.concatenate([*(np.broadcast_to(each, (3, *before.shape)) for each in colours), [before**0.5]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shots", type=int, default=3000)
    parser.add_argument("--first", type=int, default=0, help="shot, so that several processes can share the work")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    photographs = [Photographs(options.photographs, held_back) for held_back in (False, True)]
    for number in range(options.first, options.first + options.shots):
        if not (path := options.folder / f"{number}.npy").exists():
            with threads.limit(1), suppress(DeblurError):  # Some shots are flat.
                if made := list(examples(photographs[number % HELD_BACK == 0], number)):
                    with (part := path.with_suffix(".part")).open("wb") as file:
                        np.save(file, np.array(made, "f2"))
                    part.replace(path)


if __name__ == "__main__":
    main()
