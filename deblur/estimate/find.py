"""From an observation to an estimate: three rounds of proposals, and an account of the winner."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from ..errors import DeblurError
from ..observation import Observation, Support, sides
from ..psf import Loaded
from ..psf.field import middle, of_parts
from ..settings import Settings, judged
from . import grey, refine
from .candidate import Candidate
from .kernel import POINT, extent
from .proposers import PROPOSERS, Round
from .result import Estimate
from .search import Search
from .views import Tone

_BUDGET, _IF_WRONG = 9, 20  # of work: for any picture, and more by the chance that the leader does no good
_FINALISTS = 3  # for the judge
_NEAR, _HOPELESS, _ROLL = 2.5, -7, -1.5  # their least log-odds: below the leader, in all, and for a roll


def find_blur(
    observation: Observation, model: str | None, settings: Settings, tones: Sequence[Tone | None] = ()
) -> Estimate:
    """The values are light, unless there are `tones` to choose from, of which None leaves the values as they are."""
    if model and settings.trail is not None:
        raise DeblurError(f"a trail is a PSF of its own, so there is no {model} to fit: give one or the other")
    if judged(settings.method) == "direct":  # It takes no PSF.
        return Estimate((), chance=0).without_blur(0)
    if settings.only is not None:
        observation = replace(observation, support=Support.of(settings.only, observation.axes.size))
    search = Search(observation, model, settings, tones)
    rivals = run(search)
    found = search.best(search.candidates)
    if not found.measured:
        return _of_picture(search, found, rivals)
    doubt = "the stars differ much in shape, as galaxies or the trails of a moving sky do"
    if found.kernel.size == 1:
        doubt = "noise hides the blur. Give the optics, or a measured bead"
    return Estimate(found.measured, found.proposer, found.reason, found.chance, doubt=doubt, tone=search.tone_of(found))


def run(search: Search) -> list[str]:
    """Fill the search with its finalists, and give the specs of the models that were fitted on the way."""
    _consult(search, Round.INSTRUMENT, 0)
    if any(search.score(each) > 0 for each in search.candidates):
        return []
    try:
        _ = search.picture
    except DeblurError:
        if search.candidates:  # A microscope's blur was not found, and this is no picture to look further in.
            return []
        raise
    search.candidates.clear()
    spent = _consult(search, Round.UNIFORM, 0)
    specs = {each.proposer: each.spec for each in reversed(search.ranked(search.candidates)) if each.spec}
    search.candidates = [*(each for each in search.candidates if each.kernel is POINT), refine.finished(search)]
    axes = search.observation.axes
    if search.settings.may_vary and axes.frames == 1 and max(axes.size) <= 2 * grey.WIDEST:
        _consult(search, Round.VARYING, spent)
    return list(specs.values())


def _consult(search: Search, stage: Round, spent: float) -> float:
    """Take the candidates of a round's proposers, as far as the budget goes, and give the work that is spent."""
    request = "trail" if search.settings.trail is not None else search.model or "auto"
    for name, propose, its_stage, work, requests in PROPOSERS:
        if its_stage is not stage or request not in requests.split():
            continue
        if stage is Round.INSTRUMENT and request == "auto" and name not in search.kind.instruments.split():
            continue
        if spent + work <= _BUDGET + _IF_WRONG * expit(-search.score(search.leader)):
            for candidate in propose(search):
                candidate.proposer = name
                search.candidates.append(candidate)
            spent += work
    return spent


def _of_picture(search: Search, found: Candidate, specs: list[str]) -> Estimate:
    is_part = search.settings.region is not None and sides(search.box) != search.observation.axes.size
    if found.radius >= search.least_radius:
        blur = _described(search, found, specs) if found.part is None else _moving(search, found, specs)
    else:
        blur = _described(search, search.leader, specs).without_blur(search.sharp)
        blur = replace(blur, tone=search.tone_of(found), rivals=tuple(specs))
    finalists = tuple(_described(search, each, specs) for each in _finalists(search, found))
    if blur.blurred and blur.subject is None:  # It won, so the judge is to give it a full hearing.
        finalists = tuple(replace(each, chance=max(0.5, each.chance or 0)) for each in finalists[:1]) + finalists[1:]
    finalists = tuple(each if each.trust == 1 else each.registered() for each in finalists)
    if subjects := [each for each in search.candidates if each.part is not None]:
        finalists += (_moving(search, search.best(subjects), specs),)
    return replace(blur, finalists=finalists, is_steered=bool(search.model or is_part or search.settings.trail))


def _finalists(search: Search, found: Candidate) -> list[Candidate]:
    """The leader, and of those near it, the best of each other proposer and of the far longer sketches.

    A field takes many times as long to try, so it must have won, or be a likely roll. Subjects are tried apart.
    """
    if search.is_sharp:
        return []
    whole = [each for each in search.candidates if each.part is None and each.kernel is not POINT]
    leaders = search.ranked(whole)[:1]
    least = max([_HOPELESS, *(search.score(each) - _NEAR for each in leaders)])
    best: dict[tuple[str, bool], Candidate] = {}
    for each in *leaders, *search.ranked(search.evidence):
        is_close_roll = each.proposer == "roll" and each in leaders and search.score(each) > _ROLL
        is_cheap = each.part is None and (each is found or is_close_roll or not each.varies)
        if is_cheap and each.radius >= search.least_radius and search.score(each) > least:
            best.setdefault((each.proposer, each.outreaches(leaders[0] if leaders else found)), each)
    return [found] if found in whole and not best else list(best.values())[:_FINALISTS]


def _moving(search: Search, best: Candidate, specs: list[str]) -> Estimate:
    """Every subject, under the best one's tone curve. Several make a field, with their masks' union."""
    others = [each for each in search.candidates if each.part is not None and each.tone == best.tone]
    first, *rest = (_described(search, each, specs) for each in search.ranked(others))
    if not rest:
        return first
    masks, reasons = zip(*((each.subject, each.reason) for each in (first, *rest)), strict=True)
    field = of_parts([middle(each.psfs[0].kernel) for each in (first, *rest)], masks)
    loaded = Loaded(field, (), None, "estimated on moving subjects")
    return replace(first, psfs=(loaded,), subject=np.any(masks, 0), reason=" ".join(reasons))


def _described(search: Search, found: Candidate, specs: list[str]) -> Estimate:
    kernel, mask, model = found.psf, found.part, search.model
    label = "estimated across the frame" if found.varies else found.spec or "estimated"
    if mask is not None:
        spans = zip(search.picture.box, search.observation.axes.size, strict=True)
        mask, label = np.pad(mask, [(span.start, n - span.stop) for span, n in spans]), f"{label} on a moving subject"
    source = "taken from a light's trail" if found.trails else "estimated as a free form"
    across = round(found.zoom * extent(found.at()))
    how = f"fitted as {found.spec}" if found.spec else f"{source}, {across} pixels across"
    doubt = f"the blur may be no {model}" if model else "it may differ across the frame, or too little detail shows it"
    return Estimate(
        (Loaded(kernel, (), None, label, found.spec),),
        "motion" if found.subject is not None and mask is None else found.proposer,
        found.reason or f"The blur was {how}.",
        float(expit(search.score(found))),
        doubt=doubt,
        advice="auto" if model in ("disk", "motion") else "report",
        subject=mask,
        tone=search.tone_of(found),
        rivals=tuple(spec for spec in specs if spec.partition(":")[0] != str(found.spec).partition(":")[0]),
    )
