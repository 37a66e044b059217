"""Fit the score that chooses a blur:  python -m training.score PHOTOGRAPHS CACHE

It searches simulated shots as `deblur` does, restores each with every candidate that was tested, and writes the
weights into deblur/estimate/fitted.json. A shot takes about ten seconds of a core. The folder CACHE keeps each one's
candidates, evidence and errors, so a run can be resumed and a new fit takes seconds. Empty it if the proposers change.
"""

import argparse
import json
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage, optimize, special
from skimage.registration import phase_cross_correlation

from deblur import restore
from deblur.backend import threads
from deblur.errors import DeblurError
from deblur.estimate import find, posterior, score
from deblur.estimate.candidate import SLIGHT, Candidate
from deblur.estimate.kernel import POINT
from deblur.estimate.search import Search
from deblur.estimate.spectrum import Spectrum
from deblur.estimate.views import CONTRAST, View, Views
from deblur.observation import Axes, Observation
from deblur.settings import Settings

WHITE, BORDER, RESTORED = 0.99, 16, 6e5
UNIFORM = {"none": 5, "shake": 9, "motion": 1.5, "gaussian": 2, "disk": 2, "soft-disk": 1, "depth": 1.5, "ramp": 0.5}
VARYING = {"none": 2, "shake": 5, "gaussian": 0.5, "roll": 4, "corners": 2.5, "subject": 3, "depth": 2, "ramp": 1}
SCENES = {"photograph": 12, "print": 2.5, "drawing": 2, "pattern": 1, "wall": 0.5, "night": 3}
LENGTHS = {"shake": (7, 110), "roll": (8, 35), "motion": (6, 40), "subject": (8, 25), "corners": (6, 13)}


@dataclass
class Trial:
    """A candidate that was tested on a shot."""

    candidate: Candidate
    evidence: score.Evidence
    tone_rank: int
    is_finalist: bool
    errors: np.ndarray  # the mean square in each ninth of the frame, after restoring with it


@dataclass
class Case:
    """A shot, and what its search tried."""

    scene: str
    blur: str
    is_sharp: bool
    errors: np.ndarray  # with no blur
    trials: list[Trial]
    acuity: float


def searched(photographs: Path, number: int) -> Case | None:
    """Shot `number`, of which every fifth is cut from the photographs that are held back. None if it is refused."""
    from .simulator import Camera, Photographs, simulate
    from .simulator.cameras import ToneCurve

    rng = np.random.default_rng([23, number])

    def choose(weights: dict[str, float]) -> str:
        return str(rng.choice(list(weights), p=np.divide(list(weights.values()), sum(weights.values()))))

    side = int(rng.uniform(*[(110, 280), (330, 460), (110, 280), (330, 460), (110, 280), (520, 640)][number % 6]))
    blur = choose(VARYING if side > 300 else UNIFORM)
    length = min(np.exp(rng.uniform(*np.log(LENGTHS.get(blur, (4, 18))))) * max(1, side / 400), side / 6)
    camera = None
    if rng.random() < 0.55:  # Arrays, scans and raw files have met no phone.
        curve = ToneCurve() if rng.random() < 0.35 else ToneCurve(1, 0.005)
        camera = Camera(read_noise=np.exp(rng.uniform(-6.2, -4.4)) / curve.gamma**2, curve=curve)
    pictures, shape = Photographs(photographs, number % 5 == 0), (side, int(side * rng.uniform(1, 1.15)))
    shot = simulate(pictures, [23, number], shape, scene=choose(SCENES), blur=blur, length=length, camera=camera, caption=False)
    # A file's tag is mostly right, and an array is light.
    powers = (2.2, 1.5, 1) if (shot.camera.curve.gamma > 1.6) == (rng.random() < 0.85) else (1, 1.5, 2.2)
    powers = (1,) if shot.camera.curve.gamma == 1 and rng.random() < 0.4 else powers
    tones = [None if power == 1 else lambda x, power=power: x**power for power in powers]
    model = {"soft-disk": "disk", "none": "gaussian"}.get(blur, blur) if rng.random() < 0.15 else None
    pixels = np.moveaxis(shot.blurred.numpy(), 0, -1).squeeze()
    observation = Observation(pixels, Axes.of_array(pixels.shape, 2, None, 1))
    search = Search(observation, model if model in ("disk", "gaussian", "motion") else None, Settings(saturation=WHITE), tones)
    try:
        find.run(search)
    except DeblurError:
        return None
    if search.leader.measured:
        return None
    blurred, truth = shot.blurred.numpy().mean(0), shot.truth.numpy().mean(0)
    plain = min(errors(blurred, truth), errors(restored(search, blurred, Candidate(POINT)), truth), key=np.sum)
    # Of a large shot's candidates, only the finalists, the three best and a few others are restored.
    ranked = search.ranked(search.evidence)
    others = [ranked[k] for k in rng.permutation(len(ranked))[: int(RESTORED / blurred.size)]]
    trials = []
    for candidate, evidence in search.evidence.items():
        is_finalist, is_slight = candidate in search.candidates, candidate.radius < search.least_radius
        if is_slight or is_finalist or candidate in ranked[:3] + others:
            after = plain if is_slight else errors(restored(search, blurred, candidate), truth)
            trials.append(Trial(candidate, evidence, search.tone_of(candidate), is_finalist, after))
    is_sharp = float(shot.blur_size.quantile(0.9)) < SLIGHT * 8**0.5
    return Case(shot.scene, blur, is_sharp, plain, trials, find.sharpness_features(search)["acuity"])


def restored(search: Search, blurred: np.ndarray, candidate: Candidate) -> np.ndarray:
    """By total variation, at a weight that suits the noise and a PSF that is a little wrong."""
    tone, levels = search.tones[search.tone_of(candidate)] or np.asarray, np.linspace(0, 1, 1024)
    light, sigma = tone(blurred), search.sample(search.leader).spectrum.noise(search.leader.at())
    weight = np.hypot(sigma, 0.008) ** 1.6 * (light.std() / CONTRAST) ** 2
    options = {"method": "tv", "parameter": weight, "saturation": float(tone(WHITE)), "only": candidate.subject}
    return np.interp(restore(light, candidate.psf, **options, outliers=False, workers=1).image, tone(levels), levels)


def errors(image: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """After the best shift, since no estimate can tell where its PSF lies."""
    taper = np.outer(*map(np.hanning, truth.shape))
    pair = ((each - each.mean()) * taper for each in (truth, image))
    shift = phase_cross_correlation(*pair, upsample_factor=5, normalization=None)[0].clip(-BORDER, BORDER)
    moved = np.fft.ifft2(ndimage.fourier_shift(np.fft.fft2(image), shift)).real
    squares = min(((each - truth)[BORDER:-BORDER, BORDER:-BORDER] ** 2 for each in (moved, image)), key=np.sum)
    return np.array([cell.mean() for row in np.array_split(squares, 3) for cell in np.array_split(row, 3, 1)])


def cases(photographs: Path, cache: Path, count: int) -> dict[int, Case]:
    cache.mkdir(parents=True, exist_ok=True)
    found = {}
    for number in range(count):
        if not (path := cache / f"{number}.pickle").exists():
            with threads.limit(1):
                path.write_bytes(pickle.dumps(searched(photographs, number)))
        found[number] = pickle.loads(path.read_bytes())
    return {number: case for number, case in found.items() if case}
