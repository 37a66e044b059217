"""A photograph's plan: the judge that ends its method, and the race between the last few ways to restore it."""

import math
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from ..backend import threads
from ..errors import DeblurError
from ..estimate import Estimate, find_blur
from ..estimate.kernel import POINT
from ..networks.judge import MOSTLY, Judge, expected, zoom_for
from ..observation import Box, Observation, centred, sides
from ..operators import Convolution
from ..path import Choice
from ..psf.field import members, middle
from ..psf.geometry import is_round, spread
from ..settings import Settings
from . import sampling
from .binning import Bins
from .focus import DEPTH, Focus, find_focus
from .patch import Patch
from .plan import Plan

LITTLE = 0.25  # dB: an expected gain that is not worth a change
_MARGIN = 0.1  # dB, by which a way must beat those before it, which are cheaper or likelier
_EVEN = 1.0  # dB: a lead over the direct network that says nothing of a PSF. Each dB more multiplies its odds by e
_DIRECT_SIZE = 11  # pixels across the widest blur that the direct network takes at its own scale
_WINDOW = 352  # pixels at its scale, of the sample around a subject


class Way(NamedTuple):
    blur: Estimate
    sample: Patch
    least: float = -np.inf  # A hedged PSF is worth what it promised alone, which the judge can see better.
    part: float = 1.0  # of the picture's blur that it works on

    @property
    def gain(self) -> float:
        return max(self.least, self.part * self.blur.trust * expected(self.sample.judgements)[0])


def judged(method: str, plan: Plan, observation: Observation, samples: list[Patch]) -> list[Patch]:
    """With the judge of this method. The samples are tuned, if it has a solver."""
    blur, settings = samples[0].channel.blur, plan.effective
    if not isinstance(blur, Convolution) or len(blur.shape) != 2 or blur.boundary == "full":
        raise DeblurError(f"method {method} is for a flat picture under a PSF, and not for boundary 'full': use 'tv'")
    assert plan.blur is not None
    focus = None if method == "judged" else _focus(plan, observation, _plain(plan, observation))
    if focus and len(samples) == 1:
        samples = [_on_subject(samples[0], plan, observation, focus)]
    samples = [_final(each, focus) if each.channel.solver or focus else each for each in samples]
    if method == "direct" and settings.parameter is not None:
        if not 1 <= (zoom := int(np.max(settings.parameter))) <= max(blur.shape):
            raise DeblurError("the parameter of direct is how many times the picture is reduced: give 1 or a few")
        samples = [each.under(replace(_judge(each, focus), zoom=zoom)) for each in samples]
    return samples


def raced(plan: Plan, observation: Observation, sample: Patch) -> tuple[Plan, Patch]:
    """With the blur and the method that the judge expects most of, or with neither if that is little.

    The sample is under the leading finalist, if there is one.
    """
    blur = plan.blur
    assert blur is not None and blur.finalists is not None
    finalists = tuple(each for each in blur.finalists if each.subject is None)
    # The leader is mostly wanted, so another thread solves under it while this one finds the focus.
    first = finalists[0] if finalists else blur
    leading = threads.started(partial(_leading, plan, observation, first, sample), bool(finalists))
    focus = _focus(plan, observation, plain := _plain(plan, observation) if blur.finalists or blur.blurred else sample)
    bare, unchanged = plain, blur.without_blur(float(focus.is_sharp and not blur.blurred))
    is_free = plan.settings.has_focus or not blur.is_steered
    likely = (each for each in finalists if each.trust == 1 and blur.blurred and blur.subject is None)
    is_shaken = not plan.settings.has_focus and not all(map(_is_defocus, likely))
    if focus.is_sharp and not blur.blurred and not blur.is_steered:  # Defocus may be meant, but shake is not.
        finalists = tuple(each for each in finalists if not _is_defocus(each))
    ways: list[Way] = []
    leads = None
    if focus.box and is_free and not (is_shaken or blur.is_steered):
        bare = plain = _on_subject(plain, plan, observation, focus)
        for each in () if focus.is_sharp else _of_subject(observation, plan.settings, focus.box):
            ways.append(Way(each, _final(_solved(plan, observation, each, focus=focus), focus)))
    elif finalists:
        leader = leading() if finalists[0] is first else _leading(plan, observation, finalists[0])
        plain = _unsolved(leader, plan)
        # A Gaussian that is too wide leaves no rings for the judge to see, so only the search can speak for one.
        rivals = [each for each in finalists[1:] if each.proposer != "gaussian"]
        leads = reduce(_likelier, threads.stream(partial(_beside, leader, plan), rivals), Way(finalists[0], leader))
    if is_free and not focus.is_sharp:
        ways.insert(0, Way(replace(unchanged, reason=""), plain.under(_judge(plain, focus))))
    if leads:
        best = _reconsidered(leads, max([0, *(way.gain for way in ways)]))
        is_hedged = is_free and best.blur.trust < 1  # A PSF in doubt is only ever used so.
        ways.append(Way(best.blur, best.sample.under(_judge(best.sample, focus)), best.gain) if is_hedged else best)
    if not plan.settings.has_focus:
        ways += [_moving(plan, observation, each, focus) for each in blur.finalists if each.subject is not None]
    if not ways or (best := _best(ways)).gain < LITTLE:
        return plan.with_blur(unchanged), bare
    method, sample = best.sample.channel.method, best.sample
    if method == "direct":  # It ran on the leader's crops, but must repeat with no leader.
        sample = sample if plain is bare else _final(_on_subject(bare, plan, observation, focus), focus)
    elif best.blur.proposer not in ("focus", "subject"):
        # The others ran on the leader's crops, and at its strength.
        sample = sample if best.blur.psfs is finalists[0].psfs else _solved(plan, observation, best.blur)
        sample = _final(sample, focus if method == "blended" else None)
    return replace(plan.with_blur(best.blur), method=method), sample


def in_part(sample: Patch, as_given: Patch) -> Patch | None:
    """The given PSF at the strength of the noise alone, if little of `sample` is accepted and that does better.

    Where a PSF fits only a part, the rest misleads the rule and the review.
    """
    gain, share = expected(sample.judgements)
    if share >= MOSTLY or not (sigma := as_given.channel.camera.sigma):
        return None
    choice = Choice(sigma, "to match the noise alone, as the PSF fits only a part")
    rival = _final(replace(as_given, channel=replace(as_given.channel, solver=sample.solver, choice=choice)), None)
    better, accepted = expected(rival.judgements)
    return rival if better > gain + _MARGIN and accepted > share else None


def _best(ways: list[Way]) -> Way:
    return reduce(lambda best, way: way if way.gain > best.gain + _MARGIN else best, ways)


def _likelier(first: Way, second: Way) -> Way:
    """Of two finalists, by their gains times their chances: the judge alone favours the one that oversharpens."""
    worth, rival = ((way.blur.chance or 1) * expected(way.sample.judgements)[0] for way in (first, second))
    return second if rival > worth + _MARGIN * (1 + abs(worth)) else first


def _reconsidered(way: Way, direct: float) -> Way:
    """A PSF in doubt, with the judge's evidence. A wrong path leaves rings to see, which a wrong defocus may not.

    Any sharpening helps a soft picture, so only the lead over the `direct` network's gain speaks for this PSF. A want
    of one counts in the race already.
    """
    if way.blur.trust == 1 or way.blur.proposer in ("gaussian", "disk", "corners"):
        return way
    lead = expected(way.sample.judgements)[0] - direct
    return way._replace(blur=way.blur.given(math.exp(max(0, lead - _EVEN))))


def _is_defocus(blur: Estimate) -> bool:
    return blur.proposer != "roll" and is_round(middle(blur.psfs[0].kernel))


def _plain(plan: Plan, observation: Observation) -> Patch:
    """The sample under no blur, which is the same whichever PSFs were tried."""
    assert plan.blur is not None
    return sampling.sampled(plan.with_blur(plan.blur.without_blur(0)), observation)[0]


def _focus(plan: Plan, observation: Observation, sample: Patch) -> Focus:
    given = sampling.supported(replace(plan, blur=None), observation)  # without any subject that was found
    return find_focus(given, sample.channel.camera.encoding, plan.settings.focus, sample.channel.device)


def _judge(sample: Patch, focus: Focus | None) -> Judge:
    """With the direct network, if there is a focus for it."""
    psfs = members(getattr(sample.channel.blur, "kernel", POINT))
    zoom = zoom_for(max(spread(abs(psf)) for psf in psfs))
    camera = sample.channel.camera
    judge = Judge(camera.encoding, zoom, white=camera.saturation or np.inf, device=sample.channel.device)
    if focus is None:
        return judge
    size = min(focus.size, focus.typical) if focus.sizes[1] == np.inf else focus.size
    size, own, least, most = (each / sample.channel.zoom for each in (size, focus.size, *focus.sizes))
    judge = replace(judge, zoom=max(zoom, int(size / _DIRECT_SIZE) + 1), sizes=(least, most))
    if focus.box:
        return replace(judge, depth=(own / DEPTH, own * DEPTH))
    return replace(judge, is_hedged=sample.channel.solver is not None)


def _final(sample: Patch, focus: Focus | None) -> Patch:
    """Before its judge, which pools the evidence of the crops where one PSF stands for the whole picture."""
    sample = sample.under(judge := _judge(sample, focus))
    return sample if focus else sample.under(judge.pooled(sample.judgements))


def _of_subject(observation: Observation, settings: Settings, box: Box) -> tuple[Estimate, ...]:
    """The defocus that suits a soft subject best."""
    around = tuple(
        centred(span, max(96, span.stop - span.start), n) for span, n in zip(box, observation.axes.size, strict=True)
    )
    try:
        searches = (find_blur(observation, model, replace(settings, region=around)) for model in ("disk", "gaussian"))
        found = next((each.finalists for each in searches if each.finalists), ())
    except DeblurError:  # There is too little detail there.
        return ()
    return tuple(replace(each, proposer="focus", advice="report") for each in found[:1])


def _moving(plan: Plan, observation: Observation, blur: Estimate, focus: Focus) -> Way:
    """Where the rest is blurred too, the subjects' gain counts by their area."""
    assert blur.subject is not None
    sample = _final(_solved(plan, observation, blur), None)
    return Way(blur, sample, part=1 if focus.is_sharp else float(blur.subject.mean()))


def _solved(
    plan: Plan, observation: Observation, blur: Estimate, sample: Patch | None = None, focus: Focus | None = None
) -> Patch:
    plan = plan.with_blur(blur)
    (sample,) = sampling.of_photograph(plan, observation, [sample] if sample else sampling.sampled(plan, observation))
    sample = _on_subject(sample, plan, observation, focus) if focus else sample
    return sampling.tuned(sample, plan.settings.solvers("learned", 1, observation.truth is not None)[0])


def _leading(plan: Plan, observation: Observation, blur: Estimate, sample: Patch | None = None) -> Patch:
    """Solved at the rule's strength, and judged."""
    leader = _solved(plan, observation, blur, sample)
    _ = (leader := leader.under(_judge(leader, None))).judgements
    return leader


def _beside(leader: Patch, plan: Plan, blur: Estimate) -> Way:
    """Solved and judged, so that it may run on another thread."""
    operator = sampling.operator(plan, blur.psfs[0].kernel, leader.channel.zoom, leader.channel.sharpening)
    way = Way(blur, replace(leader, channel=replace(leader.channel, blur=operator)))
    _ = way.gain
    return way


def _unsolved(sample: Patch, plan: Plan) -> Patch:
    blur = sampling.operator(plan, POINT, sample.channel.zoom)
    channel = replace(sample.channel, blur=blur, sharpening=0.0, solver=None, judge=None)
    return replace(sample, channel=channel, walked=None)


def _on_subject(sample: Patch, plan: Plan, observation: Observation, focus: Focus) -> Patch:
    """Moved to the subject, if there is one, since its gain is the one that counts."""
    if focus.box is None:
        return sample
    # The lights at other depths have other PSFs, so none is fitted apart.
    channel, axes = replace(sample.channel, camera=replace(sample.channel.camera, lamps=False)), observation.axes
    if channel.sharpening and plan.blur:  # It was measured as if the whole picture had this PSF.
        channel = replace(channel, blur=sampling.operator(plan, plan.blur.psfs[0].kernel), sharpening=0.0)
    side = min(max(64, *sides(focus.box)), _WINDOW * _judge(sample, focus).zoom * channel.zoom)
    box = tuple(centred(span, side, n) for span, n in zip(focus.box, axes.size, strict=True))
    planes = sampling.supported(plan, observation).read(axes.region(0, axes.frames // 2, box))
    bins = Bins(channel.zoom, box)
    return Patch(channel, bins.binned(planes), [bins.small], axes.frames // 2, None, sample.walked, sample.noise_gain)
