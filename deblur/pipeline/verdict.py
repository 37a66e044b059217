"""Whether to trust a result, judged without the truth on the crops that its parameter was chosen on."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter

from ..backend.vectors import norm
from ..rules.whiteness import correlation
from .evidence import Spectra, overshoot
from .findings import Finding
from .tuning import Tuning

_SIDE = 384  # of the central part of a large sample that is looked at
_PROBED = 64  # likewise for the gain in noise

OUTCOMES = {
    "improved": "Improved.",
    "unsure": "Restored, but it may be no better: look at it.",
    "failed": "Failed: it looks blurred, but could not be restored, so it is as it was.",
    "sharp": "Sharp already, or there is nothing to gain.",
}


@dataclass(frozen=True)
class Verdict:
    """`misfit` is what the result leaves of the data, over the noise: near 1, or up to 5 for JPEG and real lenses.

    `resolution_gain` is how many times as much of the frequency range is passed as before, and `noise_gain` how
    many times as strong the noise is in the result as in the data.

    `outcome` is `improved`; `unsure` (look at it); `failed` (it is blurred, but comes back as it was); or `sharp`
    (there is nothing to gain). Unless it is `improved`, `advice` names what to try next.
    """

    misfit: float
    resolution_gain: float
    noise_gain: float
    findings: tuple[Finding, ...] = ()
    outcome: str = "improved"
    advice: str = ""

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(finding.text for finding in self.findings)

    def __str__(self) -> str:
        return (
            f"Resolution × {self.resolution_gain:.1f}, noise × {self.noise_gain:.1f}; "
            f"the residual is {self.misfit:.1f} times the noise."
        )


def judge(tuning: Tuning, trusted: bool) -> Verdict:
    """A `trusted` PSF has a score of its own, so no signs of a wrong one are looked for."""
    if ("verdict", trusted) not in tuning.memo:
        tuning.memo["verdict", trusted] = _judged(tuning, trusted)
    return tuning.memo["verdict", trusted]


def _judged(tuning: Tuning, trusted: bool) -> Verdict:
    problem, traits = tuning.window.problem, tuning.window.problem.statistics
    sigma = max(problem.likelihood.sigma, 1e-4 * traits.scale)
    if np.ptp(problem.observed) == 0:
        return Verdict(
            0.0, 1.0, 1.0, (Finding("flat", 0.0, "The image is flat, so there is nothing to gain."),), "sharp", "report"
        )
    left = norm(problem.residual(tuning.point.predicted)) / problem.count**0.5
    noise_gain = _noise_gain(tuning, 0.5 * sigma) if tuning.noise_gain is None else tuning.noise_gain
    spectra = _spectra(tuning)
    gain, findings = spectra.resolution_gain(), []
    if wrong := not trusted and (tuning.doubt or misfit(tuning)):
        findings.append(wrong)
    elif gain < 1.1:
        cause = (
            "the blur is very slight"
            if spectra.passed.mean() > 0.5
            else "noise hides the detail that the blur weakened"
        )
        text = f"There is little to gain: {cause}. The input may serve as well as the result."
        return Verdict(left / sigma, gain, noise_gain, (Finding("little-gain", gain, text),), "sharp", "report")
    return Verdict(left / sigma, gain, noise_gain, tuple(findings))


def _noise_gain(tuning: Tuning, size: float) -> float:
    """By solving again with more noise: on the middle of each crop, if two solves of that are less work."""
    window, method, parameter, survey = tuning.window, tuning.solver.method, tuning.choice.parameter, tuning.survey
    blur, shape = window.problem.blur, survey.planes.shape[1:]
    sides = np.minimum(shape, np.maximum(_PROBED, np.multiply(2, blur.reach)))
    if method.local and blur.boundary == "unknown" and 2 * np.prod(sides + blur.reach) < math.prod(blur.shape):
        middle = [slice((n - side) // 2, (n + side) // 2) for n, side in zip(shape, sides.tolist(), strict=True)]
        boxes = [
            tuple(slice(a.start + b.start, a.start + b.stop) for a, b in zip(box, middle, strict=True))
            for box in survey.boxes
        ]
        window = survey.model.pose(survey.planes[:, *middle], *boxes)
    problem = window.problem
    probe = size * np.random.default_rng(0).standard_normal(problem.observed.shape, "f4")
    point = tuning.point if window is tuning.window else window.reach(method, parameter)
    moved = window._replace(problem=problem.perturbed(probe)).reach(method, parameter)
    return problem.noise_gain(moved.x - point.x, size)


def misfit(tuning: Tuning) -> Finding | None:
    """The evidence, if there is any, that the PSF is wrong."""
    if "misfit" not in tuning.memo:
        tuning.memo["misfit"] = _misfit(tuning)
    return tuning.memo["misfit"]


def _misfit(tuning: Tuning) -> Finding | None:
    problem, traits = tuning.window.problem, tuning.survey.model.traits
    left = norm(problem.residual(tuning.point.predicted)) / problem.count**0.5
    if not np.ptp(problem.observed) or not (signs := _signs_of_a_wrong_psf(tuning, left)):
        return None
    suspect = "PSF" if tuning.solver.stop == "auto" else "PSF, or else the parameter,"
    cure = "estimate it from a region in one plane of focus" if problem.observed.ndim == 3 else "measure it from a bead"
    text = (
        f"The {suspect} does not seem to fit this image: {'; '.join(signs)}. "
        f"Try a smaller PSF, check which way round it is, or {cure}."
    )
    return Finding("psf-misfit", left / max(problem.likelihood.sigma, 1e-4 * traits.scale), text)


def _spectra(tuning: Tuning) -> Spectra:
    problem = tuning.window.problem
    data = _centre(problem.observed)
    return Spectra(data, data - _centre(problem.masked(problem.observed - tuning.point.predicted)), problem.blur.psf)


def _signs_of_a_wrong_psf(tuning: Tuning, left: float) -> list[str]:
    """Each limit lies beyond what the right PSF gives on photographs, print, textures, stars and JPEG files."""
    problem, point, traits = tuning.window.problem, tuning.point, tuning.window.problem.statistics
    data = _centre(problem.observed)
    if math.prod(data.shape[1:]) < 32 * 32 or min(data.shape[-2:]) < 32:
        return []
    large = left > max(0.012 * traits.scale, 1.5 * problem.likelihood.sigma)
    structured = large and correlation(_centre(problem.residual(point.predicted))) > 12
    restored = _centre(problem.shown(point.x))
    if (
        problem.likelihood.saturated is not None and restored.shape == data.shape
    ):  # a blown highlight overshoots by right
        near = maximum_filter(_centre(problem.likelihood.saturated), (1, *(2 * k for k in problem.blur.psf.shape)))
        restored = np.where(near, data, restored)
    both, negative = overshoot(data, restored)
    both *= data.ndim < 4  # A stack's haze lifts its darkest values, so the result goes below them by right.
    signs = {
        "the residual looks like an image, not like noise": structured,
        "the result rings far past the data's range": both > 0.16 or (negative > 0.06 and not tuning.survey.sparse),
    }
    is_whole = problem.count > 0.999 * problem.observed.size  # Holes and clipping add detail.
    if data.ndim == 3 and problem.blur.uniform and is_whole:
        spectra, noise = (
            _spectra(tuning),
            problem.likelihood.sigma**2 + 1.5 * min(left, 4 * problem.likelihood.sigma) ** 2,
        )
        signs["the image has detail that this PSF would have removed"] = (
            spectra.excess_detail(noise, tuning.survey.sparse) > 5
        )
        signs["the gaps in the PSF's spectrum are not in the image's"] = spectra.dip_depth(noise) < 0.5
    return [sign for sign, found in signs.items() if found]


def _centre(planes: np.ndarray) -> np.ndarray:
    return planes[(slice(None), *(slice(max(0, n - _SIDE) // 2, (n + _SIDE) // 2) for n in planes.shape[1:]))]
