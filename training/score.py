"""Fit the score that chooses a blur:  python -m training.score PHOTOGRAPHS CACHE

It searches simulated shots as `deblur` does, restores each with every candidate that was tested, and writes the
weights into deblur/estimate/fitted.json. A shot takes about ten seconds of a core. The folder CACHE keeps each one's
candidates, evidence and errors, so a run can be resumed and a new fit takes seconds. Empty it if the proposers change.
"""

import argparse
import json
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage, optimize, special
from skimage.registration import phase_cross_correlation

from deblur import restore
from deblur.backend import threads
from deblur.errors import DeblurError
from deblur.estimate import MODELS, find, score
from deblur.estimate.candidate import SLIGHT, Candidate
from deblur.estimate.kernel import POINT
from deblur.estimate.search import Search
from deblur.estimate.views import CONTRAST
from deblur.observation import Axes, Observation
from deblur.settings import Settings

WHITE, BORDER = 0.99, 16
RESTORED = 3e5  # pixels, over the candidates of a shot that are picked at random
HELPED, FIELD = 0.7, 0.3  # dB: a gain that is clear, and one that pays for the work of restoring with a field
RIDGE, RANKING = 8, 4  # the weights of the prior and of the pairs, beside that of one finalist
# The means of the weights' Gaussian prior, which decides wherever the shots are too few. They are from fits on 400
# shots with a search that had no denoiser, and in part by judgement for the features that few shots have.
PRIOR = {
    "helps": {
        "one": -2.24,
        "misfit": -1.86,
        "mean cell": -2.67,
        "worst cell": -4.06,
        "density": -2.03,
        "unblurred": -0.43,
        "radius": -0.42,
        "slight": -0.96,
        "wide": -1.11,
        "model": 1.06,
        "gaussian": -0.63,
        "trails": 0.58,
        "field": -1.25,
        "variation": 1.59,
        "corners": 2.6,
        "dip": 3.0,
        "tone": -1.01,
    },
    "sharp": {"one": -0.55, "misfit": 2.09, "density": 3.82, "radius": -1.31, "acuity": 3.59},
}
# How often each kind of blur is drawn, for a small and for a large shot, and the model that a user may name for it.
UNIFORM = {"none": 5, "shake": 9, "motion": 1.5, "gaussian": 2, "disk": 2, "soft-disk": 1, "depth": 1.5, "ramp": 0.5}
VARYING = {"none": 2, "shake": 9, "gaussian": 0.5, "roll": 4, "corners": 2.5, "subject": 3, "depth": 2, "ramp": 1}
NAMED = {"none": "gaussian", "corners": "gaussian", "soft-disk": "disk", "subject": "motion"} | {m: m for m in MODELS}
PARTLY = "subject", "depth", "ramp", "corners"  # the blurs that leave a part sharp
SCENES = {"photograph": 12, "print": 2.5, "drawing": 2, "pattern": 1, "wall": 0.5, "night": 3, "floodlit": 1.5}
LONG = 0.4  # the share of shakes that reach across much of the frame
LENGTHS = {"shake": (7, 110), "roll": (8, 35), "motion": (6, 40), "subject": (8, 25), "corners": (6, 13)}


@dataclass
class Trial:
    """A candidate that was tested on a shot."""

    candidate: Candidate
    evidence: score.Evidence
    tone_rank: int
    is_finalist: bool
    errors: float  # the mean square, after restoring with it


@dataclass
class Case:
    """A shot, and what its search tried."""

    scene: str
    blur: str
    is_sharp: bool
    errors: float  # with no blur
    trials: list[Trial]
    acuity: float


def searched(photographs: Path, number: int) -> Case | None:
    """Shot `number`, of which every fifth is cut from the photographs that are held back. None if it is refused."""
    from .simulator import Camera, Photographs, simulate

    rng = np.random.default_rng([23, number])

    def choose(weights: dict[str, float]) -> str:
        return str(rng.choice(list(weights), p=np.divide(list(weights.values()), sum(weights.values()))))

    side = int(rng.uniform(*[(110, 280), (330, 460), (110, 280), (330, 460), (110, 280), (520, 640)][number % 6]))
    blur = choose(VARYING if side > 300 else UNIFORM)
    length = min(np.exp(rng.uniform(*np.log(LENGTHS.get(blur, (4, 18))))) * max(1, side / 400), side / 6)
    length = side * rng.uniform(0.07, 0.2) if blur == "shake" and rng.random() < LONG else length
    camera = Camera.plain(rng, 0.002, 0.012, curved=0.35) if rng.random() < 0.55 else None
    pictures, shape = Photographs(photographs, number % 5 == 0), (side, int(side * rng.uniform(1, 1.15)))
    kinds = {"scene": choose(SCENES), "blur": blur, "length": length, "camera": camera}
    shot = simulate(pictures, [23, number], shape, **kinds, caption=False)
    # A file's tag is mostly right, and an array is light.
    powers = (2.2, 1.5, 1) if (shot.camera.curve.gamma > 1.6) == (rng.random() < 0.85) else (1, 1.5, 2.2)
    powers = (1,) if shot.camera.curve.gamma == 1 and rng.random() < 0.4 else powers
    tones = [None if power == 1 else lambda x, power=power: x**power for power in powers]
    model = NAMED.get(blur) if rng.random() < (0.7 if blur in ("corners", "subject") else 0.15) else None
    pixels = np.moveaxis(shot.blurred.numpy(), 0, -1).squeeze()
    observation = Observation(pixels, Axes.of_array(pixels.shape, 2, None, 1))
    search = Search(observation, model, Settings(saturation=WHITE), tones)
    try:
        find.run(search)
    except DeblurError:
        return None
    if search.leader.measured:
        return None
    blurred, truth = shot.blurred.numpy().mean(0), shot.truth.numpy().mean(0)
    plain = min(errors(blurred, truth), errors(restored(search, blurred, Candidate(POINT)), truth))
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
    return Case(shot.scene, blur, is_sharp, plain, trials, search.acuity)


def restored(search: Search, blurred: np.ndarray, candidate: Candidate) -> np.ndarray:
    """By total variation, at a weight that suits the noise and a PSF that is a little wrong."""
    tone, levels = search.tones[search.tone_of(candidate)] or np.asarray, np.linspace(0, 1, 1024)
    light, sigma = tone(blurred), search.sample(search.leader).spectrum.noise(search.leader.at())
    weight = np.hypot(sigma, 0.008) ** 1.6 * (light.std() / CONTRAST) ** 2
    options = {"method": "tv", "parameter": weight, "saturation": float(tone(WHITE)), "only": candidate.subject}
    return np.interp(restore(light, candidate.psf, **options, outliers=False, workers=1).image, tone(levels), levels)


def errors(image: np.ndarray, truth: np.ndarray) -> float:
    """After the best shift, since no estimate can tell where its PSF lies."""
    taper = np.outer(*map(np.hanning, truth.shape))
    pair = ((each - each.mean()) * taper for each in (truth, image))
    shift = phase_cross_correlation(*pair, upsample_factor=5, normalization=None)[0].clip(-BORDER, BORDER)
    moved = np.fft.ifft2(ndimage.fourier_shift(np.fft.fft2(image), shift)).real
    return min(float(np.mean((each - truth)[BORDER:-BORDER, BORDER:-BORDER] ** 2)) for each in (moved, image))


def cases(photographs: Path, cache: Path, count: int) -> dict[int, Case]:
    """All the shots in the cache, once it holds at least this many."""
    cache.mkdir(parents=True, exist_ok=True)
    kept = {int(path.stem) for path in cache.glob("*.pickle")}
    for number in sorted(set(range(count)) - kept)[: max(0, count - len(kept))]:
        with threads.limit(1):
            (cache / f"{number}.pickle").write_bytes(pickle.dumps(searched(photographs, number)))
    found = {int(path.stem): pickle.loads(path.read_bytes()) for path in sorted(cache.glob("*.pickle"))}
    return {number: case for number, case in found.items() if case}


def gain(case: Case, trial: Trial) -> float:
    return float(10 * np.log10(case.errors / trial.errors))


def features(trial: Trial) -> dict[str, float]:
    return score.features(trial.candidate, trial.evidence, trial.tone_rank)


def logistic(x: np.ndarray, y: np.ndarray, weights: np.ndarray, prior: dict[str, float]) -> dict[str, float]:
    """The coefficients that minimise the weighted cross-entropy, plus their squared distance from the prior's."""
    means = np.array(list(prior.values()), float)

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        z, away = x @ values, values - means
        loss = weights @ (np.logaddexp(0, z) - y * z) + RIDGE * away @ away
        return loss, (weights * (special.expit(z) - y)) @ x + 2 * RIDGE * away

    return dict(zip(prior, optimize.minimize(cost, means, jac=True).x.round(2).tolist(), strict=True))


def helps(shots: Sequence[Case]) -> dict[str, float]:
    """One set of weights has two jobs: to tell whether a candidate helps, and which of two helps more.

    Subjects are left out, since the gain of the whole frame says little of theirs.
    """
    rows = []
    for case in shots:
        trials = [trial for trial in case.trials if trial.candidate.subject is None]
        x = np.array([list(features(trial).values()) for trial in trials])
        gains = np.array([gain(case, trial) for trial in trials])
        finalists = np.array([trial.is_finalist for trial in trials])
        rows.append((x, gains > HELPED, finalists + 1 / len(x)))
        worth = gains.clip(0) - FIELD * np.array([trial.candidate.varies for trial in trials])
        better, worse = np.nonzero(worth[:, None] > worth)
        share = (1 + 3 * (finalists[better] & finalists[worse])) * RANKING / len(x) ** 2
        rows.append((x[better] - x[worse], np.ones(len(better)), share * (worth[better] - worth[worse]).clip(max=2)))
    prior = {name: PRIOR["helps"].get(name, 0) for name in features(shots[0].trials[0])}
    return logistic(*map(np.concatenate, zip(*rows, strict=True)), prior)


def winner(case: Case, weights: dict[str, float]) -> tuple[float, Trial]:
    """The best finalist, and its chance."""
    finalists = [trial for trial in case.trials if trial.is_finalist]
    chances = special.expit([score.log_odds(weights, features(trial)) for trial in finalists])
    return chances.max(), finalists[chances.argmax()]


def unhelped(shots: Sequence[Case], weights: dict[str, float]) -> tuple[list[dict[str, float]], np.ndarray]:
    """Sharpness is asked about only where nothing helps, and is clear only where the blur is the same throughout."""
    best = ((case, winner(case, weights)[1]) for case in shots if case.blur not in PARTLY)
    left = [(case, trial) for case, trial in best if gain(case, trial) < HELPED]
    return [features(trial) | {"acuity": case.acuity} for case, trial in left], np.array([c.is_sharp for c, _ in left])


def fit(shots: Sequence[Case]) -> dict[str, dict[str, float]]:
    rows, labels = unhelped(shots, weights := helps(shots))
    x = np.array([[row[name] for name in PRIOR["sharp"]] for row in rows])
    return {"helps": weights, "sharp": logistic(x, labels, np.ones(len(x)), PRIOR["sharp"])}


def report(shots: Sequence[Case], fitted: dict[str, dict[str, float]]) -> None:
    winners = [winner(case, fitted["helps"]) for case in shots]
    chances, gains = np.transpose([(p, gain(case, trial)) for case, (p, trial) in zip(shots, winners, strict=True)])
    for low, high in (0, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1):
        among = gains[(low < chances) & (chances <= high)]
        print(f"  a chance of {low} to {high}: {np.sum(among > HELPED)} of {among.size} gain {HELPED} dB")
    best = [max(0, *(gain(case, trial) for trial in case.trials if trial.is_finalist)) for case in shots]
    print(f"  mean gain {np.mean(gains * (chances > 0.5)):.2f} dB, of {np.mean(best):.2f} with the truth in hand")
    rows, labels = unhelped(shots, fitted["helps"])
    right = np.equal([score.log_odds(fitted["sharp"], row) > 0 for row in rows], labels)
    print(f"  sharp is told from blurred in {right.sum()} of {right.size}")


def store(fitted: dict[str, dict[str, float]]) -> None:
    Path(score.__file__).with_name("fitted.json").write_text(json.dumps(score.FITTED | fitted, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--shots", type=int, default=300)
    arguments = parser.parse_args()
    shots = cases(arguments.photographs, arguments.cache, arguments.shots)
    used, held_back = ([case for n, case in shots.items() if (n % 5 == 0) == held] for held in (False, True))
    fitted = fit(used)
    for title, each in ("Fitted on", used), ("Held back", held_back):
        print(f"{title}: {len(each)} shots")
        report(each, fitted)
    store(fitted)


if __name__ == "__main__":
    from training import score as module  # so that the cache names its classes by this module

    module.main()
