"""Completing a plan: the blur, then each channel's camera, the method and its parameter."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..camera.fit import GLARE
from ..driver import Solver
from ..errors import DeblurError
from ..estimate import STARS, find_blur, review
from ..observation import Observation, centred
from ..operators import explaining
from ..path import Choice
from ..psf.field import Kernel
from ..settings import Settings, judged
from . import assess, photograph, psfs, suited, tiles
from .findings import Finding
from .patch import Patch
from .plan import Plan
from .sampling import of_photograph, sampled, supported, tuned

# A stack of many frames has next to no noise, but the error of a fitted profile is amplified as noise is.
_MOST_GAIN = 6


def complete(plan: Plan, observation: Observation) -> tuple[Plan, list[Patch]]:
    """The plan with every choice made, and for each channel the sample that they were made on."""
    settings, solver = plan.effective, check(plan, observation)[0]
    blur = plan.blur or find_blur(observation, psfs.model_of(settings.psf), settings)
    observation = observation.with_colours_apart() if len(blur.psfs) > 1 else observation
    plan, samples = (
        replace(plan.with_blur(blur), axes=observation.axes, kind=observation.kind, mark=observation.mark),
        None,
    )
    _tiles(plan, observation, solver)
    if blur.finalists is not None and settings.automatic and plan.method is None and settings.parameter is None:
        leading = sampled(plan.with_blur(blur.finalists[0]) if blur.finalists else plan, observation)
        if suited.method_for(leading, observation, False)[0] == "judged":
            plan, sample = photograph.raced(plan, observation, leading[0])
            samples = [sample]
    if samples is None:
        samples = sampled(plan, observation, solver.method.local)
        if not settings.passive:
            plan, samples = _solved(plan, observation, samples)
    assert plan.blur is not None
    channels, support = tuple(sample.channel for sample in samples), supported(plan, observation).support
    values = tuple(channel.parameter for channel in channels)
    parameter = None if values.count(None) == len(values) else values if len(values) > 1 else values[0]
    plan = replace(plan, blur=replace(plan.blur, finalists=None), parameter=parameter, channels=channels)
    return replace(plan, support=support, tiles=_tiles(plan, observation, solver)), samples


def check(plan: Plan, observation: Observation) -> list[Solver]:
    """Refuse all that can be refused before any work."""
    settings, axes, given = plan.effective, observation.axes, plan.blur.psfs if plan.blur else ()
    if len(given) not in (0, 1, axes.channels if axes.channel is not None else axes.colours):
        cure = "give one, or name the channel_axis"
        raise DeblurError(f"there are {len(given)} PSFs for {axes.channels} channels: {cure}")
    for name in "region", "trail":
        if getattr(settings, name) is not None and not psfs.is_auto(settings.psf):
            raise DeblurError(f"a {name} is where a PSF is estimated: leave it out, or leave the PSF to be estimated")
    if settings.has_focus and (axes.frames > 1 or axes.channels > 1):
        raise DeblurError("a focus is for one photograph, and this is a stack: leave it out")
    solvers = settings.check(max(axes.channels, len(given)), observation.truth is not None)
    for each in given:
        psfs.check_size(each.kernel, axes.size)
    shape = result_shape(plan, observation)
    if observation.truth is not None and observation.truth.shape != shape:
        raise DeblurError(f"the truth has shape {observation.truth.shape}: give one of the result's shape, {shape}")
    _tiles(plan, observation, solvers[0])
    return solvers


def result_shape(plan: Plan, observation: Observation) -> tuple[int, ...]:
    """The image's own shape, unless the data are a full convolution, or another operator's."""
    settings, axes = plan.settings, observation.axes
    if settings.operator is not None:
        return axes.resized(settings.operator.shape)
    if settings.boundary != "full":
        return axes.shape
    loaded = plan.blur.psfs if plan.blur else observation.stated
    if len({each.kernel.shape for each in loaded}) != 1:
        cure = "give a PSF, of one shape for all channels"
        raise DeblurError(f"with boundary 'full' the PSF sets the result's size: {cure}")
    return axes.resized(explaining(axes.size, loaded[0].kernel, "full").shape)


def _tiles(plan: Plan, observation: Observation, solver: Solver) -> tuple[tiles.Tile, ...]:
    axes, shape = observation.axes, result_shape(plan, observation)
    kernels = [each.kernel.shape for each in (plan.blur.psfs if plan.blur else ())] or [(1,) * len(axes.size)]
    reach, size = tuple(np.max(kernels, axis=0).tolist()), tuple(shape[axis] for axis in axes.spatial)
    least = max((channel.judged_reach for channel in plan.channels), default=0)
    return tiles.of_frame(axes, size, reach, solver.method, plan.settings, least)


def _solved(plan: Plan, observation: Observation, samples: list[Patch]) -> tuple[Plan, list[Patch]]:
    """With a method and its parameter. Only `auto` may leave a channel alone, change a PSF or mistrust one."""
    assert plan.blur is not None
    settings, blur, findings = plan.effective, plan.blur, list(plan.findings)
    method: Any = settings.method if plan.method is None else plan.method
    is_open = settings.automatic and plan.method is None
    if judged(method) == "direct":
        if any(each.kernel.size > 1 for each in blur.psfs):
            raise DeblurError("method direct takes no PSF: leave that out, or use method blended")
        plan = replace(plan.with_blur(replace(blur.without_blur(0), reason="")), method="direct")
        return plan, photograph.judged("direct", plan, observation, samples)
    if is_open:
        method, why = suited.method_for(samples, observation, blur.proposer == STARS)
        if settings.has_focus and method != "judged":
            raise DeblurError(
                "a focus is for a photograph, and this looks like a measurement: leave it out, or give the kind"
            )
        method = "blended" if settings.has_focus else method
    if not blur.blurred:
        return plan, samples
    if is_open:
        futile = [assess.futile(sample) for sample in samples]
        if settings.parameter is None and all(futile):
            return replace(plan, findings=(*findings, *filter(None, futile[:1]))), samples
        plan = replace(plan, blur=(blur := replace(blur, reason=f"{blur.reason} {why}".strip())))
    solvers = settings.solvers(method, len(samples), observation.truth is not None)
    is_wary = is_open and blur.chance is None and len(samples) == 1 and suited.is_picture(samples[0])
    is_wary = is_wary and not (solvers[0].method.layered or solvers[0].method.conserves)
    is_wary = is_wary and observation.mark != "microscope" and observation.kind != "planet"
    as_given = plan, observation, samples
    if is_wary and isinstance(given := blur.psfs[0].kernel, np.ndarray):
        kernel, found = _reviewed(supported(plan, observation), samples[0], given)
        findings += found
        if kernel is not given:
            changed = replace(blur.psfs[0], kernel=kernel, spec=None, label="changed from the given one")
            plan = plan.with_blur(replace(blur, psfs=(changed,), proposer="review"))
            samples = sampled(plan, observation)
    most_gain = _MOST_GAIN if blur.proposer == "seeing" and settings.stop == "auto" else np.inf
    samples = of_photograph(plan, observation, samples) if judged(method) else samples
    samples = [
        sample if len(samples) > 1 and _is_left(sample, solver, settings) else tuned(sample, solver, most_gain)
        for sample, solver in zip(samples, solvers, strict=True)
    ]
    if name := judged(method):
        samples = photograph.judged(name, plan, observation, samples)
        is_ruled = is_wary and name == "judged" and solvers[0].stop == "auto"
        if is_ruled and (rival := photograph.in_part(samples[0], of_photograph(*as_given)[0])):
            return replace(as_given[0], method=name), [rival]
        return replace(plan, method=name, findings=tuple(findings)), samples
    misfit = assess.misfit(samples[0]) if is_wary and solvers[0].stop == "auto" else None
    if misfit or assess.outcome_of(blur) == "unsure":
        samples = list(map(_gentler, samples))
    return replace(plan, method=method, findings=(*findings, *filter(None, [misfit]))), samples


def _is_left(sample: Patch, solver: Solver, settings: Settings) -> bool:
    """Whether one of several channels has no blur, as one of transmitted light, or has nothing to gain."""
    is_point = np.size(getattr(sample.channel.blur, "psf", ())) == 1
    return is_point or (settings.automatic and solver.parameter is None and assess.futile(sample) is not None)


def _gentler(sample: Patch) -> Patch:
    """Further from harm, for a PSF that is in doubt. A parameter that was given stays."""
    solver, choice = sample.channel.solver, sample.channel.choice
    if solver is None or solver.rule is None:
        return sample
    value = solver.method.gentler(sample.problem, choice.parameter)
    reason = "which is gentler than the rule's choice, as the PSF is in doubt"
    return sample.at(Choice(value, reason, choice.at_edge), noise_gain=None)


def _reviewed(observation: Observation, sample: Patch, given: np.ndarray) -> tuple[Kernel, list[Finding]]:
    """The PSF to use for a picture, after a look at the given one where the picture is best textured."""
    axes, camera, blur = observation.axes, sample.channel.camera, sample.channel.blur
    box = [centred(span, review.side(given), n) for span, n in zip(sample.boxes[0], axes.size, strict=True)]
    observed, faults = camera.inspect(observation.read(axes.region(0, sample.frame, box)), blur)
    marks = faults.missing, observed >= camera.white, camera.trails(observed, blur, GLARE)
    unusable = np.any([each for each in marks if each is not None], (0, 1))
    psf, size, turned = review.review(np.where(unusable, np.nan, observed.mean(0)), given)
    if size == 1 and not turned:
        return psf, []
    signs = [f"{size:.0%} of its size"] * (size != 1) + ["turned by 180°"] * turned
    text = f"The PSF does not seem to fit this image, whose blur is {' and '.join(signs)}. "
    if psf is given:
        return psf, [Finding("psf-narrow", size, text + "Some blur is left: try a wider PSF.")]
    return psf, [Finding("psf-changed", size, text + "It was changed to suit; name a method to use it as given.")]
