"""The crops of each channel that a plan's choices are made on, and the parameter that a rule chooses there."""

from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np

from ..backend import devices
from ..camera import fit_camera
from ..driver import Solver
from ..errors import DeblurError
from ..estimate import sharpening
from ..estimate.kernel import POINT
from ..noise import as_noise
from ..observation import Observation, Support, as_box, centred, planes_of
from ..operators import Convolution, Operator, explaining
from ..path import Choice
from ..psf.field import Kernel, mapped
from ..psf.geometry import trim
from ..psf.sampling import resampled
from . import binning
from .patch import Channel, Patch
from .plan import Plan

_LEAST, _MOST = 1e-30, 1e9  # for a given parameter: what float32 can work with, and steps that can be waited for


def supported(plan: Plan, observation: Observation) -> Observation:
    """With no data outside the part to restore."""
    return replace(observation, support=None if plan.only is None else Support.of(plan.only, observation.axes.size))


def sampled(plan: Plan, observation: Observation, is_local: bool = True) -> list[Patch]:
    """Each channel under the plan's blur, with its camera. A method that is not local needs whole frames."""
    assert plan.blur is not None
    whole = observation.truth is not None or plan.settings.boundary != "unknown" or not is_local
    operators = [operator(plan, each.kernel) for each in plan.blur.psfs] or [plan.settings.operator]
    observation, channels = supported(plan, observation), range(observation.axes.channels)
    return [_sample(plan, observation, k, operators[k % len(operators)], whole) for k in channels]


def of_photograph(plan: Plan, observation: Observation, samples: list[Patch]) -> list[Patch]:
    """The samples again: on the largest bins that the blur allows, or else under the camera's sharpening too."""
    settings, size, blur = plan.settings, observation.axes.size, samples[0].channel.blur
    is_flat = isinstance(blur, Convolution) and len(size) == 2 and blur.boundary == "unknown"
    if not is_flat or len(samples) > 1 or observation.truth is not None:
        return samples
    observation, kernel = supported(plan, observation), getattr(blur, "kernel", POINT)
    if (zoom := binning.zoom_for(kernel)) == 1:
        return [_sharpened(plan, observation, samples[0], kernel)] if isinstance(kernel, np.ndarray) else samples
    box = observation.support.box if observation.support and not settings.region else as_box(settings.region, size, "")
    noise = settings.noise and binning.averaged(as_noise(settings.noise), zoom**2)
    small = replace(plan, settings=replace(settings, region=binning.Bins(zoom, box).small, noise=noise))
    sample = _sample(small, binning.binned(observation, zoom), 0, operator(plan, kernel, zoom), False)
    return [replace(sample, channel=replace(sample.channel, zoom=zoom))]


def _sharpened(plan: Plan, observation: Observation, sample: Patch, kernel: np.ndarray) -> Patch:
    box = [centred(span, sharpening.SIDE, n) for span, n in zip(sample.boxes[0], plan.axes.size, strict=True)]
    planes, camera = observation.read(observation.axes.region(0, sample.frame, box)), sample.channel.camera
    if not (amount := sharpening.amount_in(planes, kernel, camera.statistics.colour_noise)):
        return sample
    return replace(sample, channel=replace(sample.channel, blur=operator(plan, kernel, 1, amount), sharpening=amount))


def operator(plan: Plan, kernel: Kernel, zoom: int = 1, amount: float = 0) -> Operator:
    """With the PSF rounded as a record holds it, or an ill-posed run would not repeat. `amount` sharpens it."""
    kernel = mapped(lambda psf: psf.astype("f4").astype(float), kernel)
    if amount:
        kernel = mapped(partial(sharpening.sharpened, amount=amount), kernel)
    if zoom > 1 and kernel.size > 1:
        kernel = mapped(lambda psf: trim(resampled(psf, [1 / zoom] * 2)), kernel)
    return explaining(tuple(-(-n // zoom) for n in plan.axes.size), kernel, plan.settings.boundary)


def _sample(plan: Plan, observation: Observation, channel: int, blur: Operator, whole: bool) -> Patch:
    axes, truth = observation.axes, observation.truth
    camera, places = fit_camera(observation, channel, blur, plan.settings, whole)
    planes = np.concatenate([observation.read(axes.region(channel, *place)) for place in places])
    if truth is not None:  # It is of whole frames, which may be of another size than the data's.
        frame = observation.support.box if observation.support else (slice(None),) * len(axes.size)
        truth = np.concatenate([planes_of(axes, truth[axes.region(channel, index, frame)]) for index, _ in places])
    fitted = Channel(camera, blur, devices.named(plan.settings.device))
    return Patch(fitted, planes, [box for _, box in places], places[0][0], truth)


def tuned(sample: Patch, solver: Solver, most_gain: float = np.inf) -> Patch:
    """With the parameter that the rule chooses on it, or else with the given one in the camera's units.

    A rule that measures the gain in noise is held to `most_gain`.
    """
    camera, degree = sample.channel.camera, solver.method.degree
    camera = replace(camera, lamps=camera.lamps and not solver.method.layered)
    camera = replace(camera, saturation=None) if solver.method.conserves else camera
    channel = replace(sample.channel, camera=camera, solver=solver)
    if solver.parameter is not None:
        value = solver.parameter / camera.units.unit**degree if degree else solver.parameter
        if value > _MOST * camera.statistics.scale**degree:
            raise DeblurError(f"the parameter {solver.parameter:g} is far too large: leave it out to have one chosen")
        choice = Choice(max(value, _LEAST) if solver.method.sweep else value, "as given")
        return replace(sample, channel=replace(channel, choice=choice))
    sample = replace(sample, channel=channel)
    with sample.on_device(sample.problem) as problem:
        choice, path = solver.choose(problem)
    if path is None:
        return sample.at(choice)
    if path.noise_gains.get(choice.parameter, 0) > most_gain:
        first, *others = path.noise_gains
        calm = takewhile(lambda value: path.noise_gains[value] <= most_gain, others)
        choice = Choice([first, *calm][-1], "past which the errors of the fitted PSF would show")
    point = path.kept(choice.parameter)
    noise_gain = path.noise_gains.get(choice.parameter)
    return sample.at(choice, point and point.on_host(), walked=path.history, noise_gain=noise_gain)
