"""Windows of one channel, posed as a problem and solved: a tile, a preview, or the crops that stand in for a frame."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import partial, wraps
from typing import Any

import numpy as np
from scipy import ndimage

from ..backend import devices
from ..camera import Camera, Faults
from ..driver import Solver
from ..networks.judge import MOSTLY, Judge, Judgement
from ..noise import Noise
from ..observation import Box
from ..operators import Convolution, Operator
from ..path import Choice, History
from ..problem import Point, Problem
from ..psf.geometry import spread
from .binning import averaged

_FITS = 0.1, 0.3  # the accepted shares between which an outlier goes from being detail to being a fault
_LAMPS_LEFT = 0.25  # of their trails' square error: about 6 dB are gained under an estimated PSF
_BOOST = 1.5  # the gain of the unsharp mask at the largest amount


@dataclass(frozen=True, eq=False)
class Channel:
    """All that it takes to restore any window of a channel."""

    camera: Camera
    blur: Operator  # of a whole frame
    device: Any = None  # torch's; None is NumPy
    solver: Solver | None = None
    choice: Choice = Choice(0, "")  # noqa: RUF009 - in the camera's units
    judge: Judge | None = None  # With neither this nor a solver, the values stay as they are.
    zoom: int = 1  # All of the above, and every patch of the channel, is of bins of so many pixels a side.
    sharpening: float = 0.0  # the amount of the camera's own unsharp mask, which is a part of `blur`

    @property
    def image_noise(self) -> Noise:
        return averaged(self.camera.image_noise, self.zoom**-2)

    @property
    def method(self) -> str:
        if self.judge is None:
            return self.solver.method.name if self.solver else "none"
        return "direct" if self.solver is None else "blended" if self.judge.sizes else "judged"

    @property
    def parameter(self) -> float | None:
        """In the image's units. That of the direct network alone is its zoom."""
        if self.solver is None:
            return self.judge.zoom if self.judge else None
        factor, value = self.camera.units.unit**self.solver.method.degree, self.choice.parameter
        return value if isinstance(value, int) and factor == 1 else float(value * factor)

    @property
    def judged_reach(self) -> int:
        """In the frame's own pixels."""
        return self.zoom * self.judge.reach if self.judge else 0

    @property
    def suits_devices(self) -> bool:
        return self.solver is not None and self.solver.method.portable and getattr(self.blur, "uniform", False)


def _once(method: Callable[[Any], Any]) -> Any:
    """As `cached_property`, which before Python 3.12 makes threads take turns."""

    @wraps(method)
    def get(self: Any) -> Any:
        if method.__name__ not in vars(self):
            vars(self)[method.__name__] = method(self)
        return vars(self)[method.__name__]

    return property(get)


@dataclass(frozen=True, eq=False)
class Patch:
    """Everything beyond the fields is worked out on first use, and kept."""

    channel: Channel
    planes: np.ndarray  # as they were read, one window after another
    boxes: list[Box]  # where in its frame each lies
    frame: int = 0  # that of the first
    truth: np.ndarray | None = None
    walked: History | None = None  # the rule's walk along the method's path, if it took one
    noise_gain: float | None = None  # if the rule measured it on its way

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def at(self, choice: Choice, point: Point | None = None, **walk: Any) -> "Patch":
        """The same problem at another parameter, whose `point` may be known."""
        other = replace(self, channel=replace(self.channel, choice=choice), **walk)
        vars(other).update(posed=self.posed, **{"point": point} if point else {})
        return other

    def under(self, judge: Judge) -> "Patch":
        """The same solve, if there is one, before another judge."""
        other = replace(self, channel=replace(self.channel, judge=judge))
        vars(other).update({name: vars(self)[name] for name in vars(self).keys() & {"posed", "point"}})
        return other

    @_once
    def posed(self) -> tuple[Problem, Faults]:
        camera, blur = self.channel.camera, self.channel.blur
        problem, faults = camera.pose(self.planes, blur.window(*self.boxes) if isinstance(blur, Convolution) else blur)
        if self.truth is None:
            return problem, faults
        truth = camera.units.inward(self.truth) - (faults.lamps.layer if faults.lamps else 0)
        return replace(problem, truth=truth), faults

    @property
    def problem(self) -> Problem:
        return self.posed[0]

    @property
    def solver(self) -> Solver:
        assert self.channel.solver is not None
        return self.channel.solver

    @contextmanager
    def on_device(self, problem: Problem) -> Iterator[Problem]:
        if self.channel.device is None or not self.channel.suits_devices:
            yield problem
            return
        with devices.working_on(self.channel.device) as sample:
            yield problem.like(sample)

    def solve(self, problem: Problem) -> Point:
        """In NumPy's arrays, wherever it was worked out."""
        with self.on_device(problem) as moved:
            return self.solver.method.reach(moved, self.channel.choice.parameter).on_host()

    @_once
    def point(self) -> Point:
        return self.solve(self.problem)

    @_once
    def judgements(self) -> list[Judgement]:
        """Of each window. The judge is shown no faults and no lamps' trails, which it would take for sharp detail."""
        judge, camera, dtype = self.channel.judge, self.channel.camera, np.result_type(self.planes, "f4")
        assert judge is not None
        corners = [tuple(span.start for span in box) for box in self.boxes]
        split = partial(np.split, indices_or_sections=len(corners))
        if self.channel.solver is None:
            return [judge(each, None, corner) for each, corner in zip(split(self.filled(dtype)), corners, strict=True)]
        (problem, faults), before = self.posed, self.filled(dtype)
        if faults.missing is None:
            return list(map(judge, split(before), split(self._deconvolved(dtype)), corners))
        cleaned = camera.units.outward(problem.observed, dtype)
        after = camera.image(self.point.x, problem, faults._replace(lamps=None), dtype)
        judgements = list(map(judge, split(cleaned), split(after), corners))
        share = np.concatenate([np.broadcast_to(each.share, each.image.shape) for each in judgements])
        # Where the PSF does not fit, what was set aside is sharp detail, and comes back.
        back = (aside := before - cleaned) * np.interp(share, _FITS, (1, 0))
        if faults.lamps:  # Even a tenth of a trail would show, so a lamp goes with the better part of its surroundings.
            taken, is_fault = np.interp(share / judge.part, (0.5, MOSTLY), (0, 1)), faults.missing & ~faults.lamps.glare
            back = np.where(is_fault, back, (1 - taken) * aside) + taken * camera.units.unit * faults.lamps.layer
        for each, part, hidden in zip(judgements, split(back), split(aside), strict=True):
            if faults.lamps:  # The judge has not seen the trails, so their removal is added to its account.
                each.sums[:2] += judge.error(each.image + hidden, each.image + part) * np.array([1, _LAMPS_LEFT])
            each.image[...] += part
        return judgements

    def mixed(self, amount: float, grain: float, dtype: np.dtype) -> np.ndarray:
        """Up to 1, input + amount (result - input). Carrying that on would ring, so past 1 edges are steepened."""
        camera, is_solved, share = self.channel.camera, self.channel.solver is not None, np.ones((), "f4")
        if self.channel.judge:
            image = np.concatenate([each.image for each in self.judgements], dtype=dtype)
            share = self.judgements[0].share
        elif is_solved:
            image = self._deconvolved(dtype)
        else:
            return self.filled(dtype)
        if amount > 1:  # An unsharp mask that stays within the values around each pixel draws no halo.
            detail, lowest, highest = self._surroundings
            image = (image + _BOOST * float(amount - 1) * detail).clip(lowest, highest).astype(dtype, copy=False)
        if grain and is_solved:  # what the result does not explain of the data
            residual = share * self.problem.masked(self.problem.observed - self.point.predicted)
            image += self._over_result(np.multiply(residual, float(grain) * camera.units.unit, dtype=dtype))
        elif grain:  # the finest detail, of which the direct network takes the noise out
            removed = self.filled(dtype) - image
            image += float(grain) * (removed - ndimage.gaussian_filter(removed, 0.7, axes=(1, 2)))
        if amount < 1:
            before = self._over_result(self.filled(dtype))
            image = before + float(amount) * (image - before)
        if is_solved and (filler := self.posed[1].filler) is not None and image.shape == self.planes.shape:
            np.copyto(image, self.planes, where=filler)
        return image

    def _deconvolved(self, dtype: np.dtype) -> np.ndarray:
        return self.channel.camera.image(self.point.x, self.problem, self.posed[1], dtype)

    def filled(self, dtype: np.dtype) -> np.ndarray:
        """The planes as they were read, with values for those that had none."""
        planes = self.planes.astype(dtype)
        if (finite := np.isfinite(planes)).all():
            return planes
        return np.where(finite, planes, self.channel.camera.units.outward(self.problem.observed, dtype))

    @_once
    def _surroundings(self) -> list[np.ndarray]:
        """The edges that a restoration leaves are softer where the blur was wider, but not in proportion."""
        planes, psf = self.mixed(1, 0, np.result_type(self.planes, "f4")), getattr(self.channel.blur, "psf", np.ones(1))
        sigma, axes = max(1.0, spread(abs(psf)) ** 0.5 / 2), range(1, planes.ndim)
        extremes = ndimage.minimum_filter, ndimage.maximum_filter
        bounds = (extreme(planes, 2 * round(sigma) + 1, axes=axes) for extreme in extremes)
        return [planes - ndimage.gaussian_filter(planes, sigma, axes=axes), *bounds]

    def _over_result(self, planes: np.ndarray) -> np.ndarray:
        is_full = getattr(self.channel.blur, "boundary", None) == "full"
        return self.problem.blur.over_image(planes) if is_full else planes
