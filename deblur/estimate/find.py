"""From an observation to an estimate: three rounds of proposals, and an account of the winner."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from ..errors import DeblurError
from ..observation import Observation, Support
from ..psf import Loaded
from ..settings import Settings
from . import grey, refine, score
from .candidate import SLIGHT, Candidate
from .kernel import POINT, extent
from .proposers import PROPOSERS, Round
from .result import Estimate
from .search import Search
from .views import Tone

_BUDGET, _IF_WRONG = 9, 20  # of work: for any picture, and more by the chance that the leader does no good


def find_blur(
    observation: Observation, model: str | None, settings: Settings, tones: Sequence[Tone | None] = ()
) -> Estimate:
    """The values are light, unless there are `tones` to choose from, of which None leaves the values as they are."""
    if model and settings.trail is not None:
        raise DeblurError(f"a trail is a PSF of its own, so there is no {model} to fit: give one or the other")
    if settings.only is not None:
        observation = replace(observation, support=Support.of(settings.only, observation.axes.size))
    search = Search(observation, model, settings, tones)
    rivals = run(search)
    found = search.best(search.candidates)
    if not found.measured:
        return _of_picture(search, found, rivals)
    doubt, advice = "the stars differ much in shape, as galaxies or the trails of a moving sky do", "region"
    if found.kernel.size == 1:
        doubt, advice = "noise hides the blur. Give the optics, or a measured bead", "optics"
    return Estimate(found.measured, found.proposer, found.reason, found.chance, doubt=doubt, advice=advice)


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
        if spent + work <= _BUDGET + _IF_WRONG * expit(-search.score(search.leader)):
            for candidate in propose(search):
                candidate.proposer = name
                search.candidates.append(candidate)
            spent += work
    return spent


def _of_picture(search: Search, found: Candidate, specs: list[str]) -> Estimate:
    leader, model = search.leader, search.model
    chance, (doubt, advice) = float(expit(search.score(leader))), _trouble(search, leader)
    if found.radius < search.least_radius:
        sharp = float(expit(score.log_odds(score.FITTED["sharp"], sharpness_features(search))))
        reason = "The picture looks blurred."
        if sharp > 0.5:
            reason = f"No {model + ' ' if model else ''}blur was found across the frame."
            advice = "region" if model else "gaussian"
        point = Loaded(POINT.copy(), (), None, "estimated")
        return Estimate((point,), "no blur", reason, chance, sharp, doubt, advice, rivals=tuple(specs))
    kernel, mask = found.psf, found.subject
    label = "estimated across the frame" if found.varies else found.spec or "estimated"
    if mask is not None:
        sides = zip(search.picture.box, search.observation.axes.size, strict=True)
        mask, label = np.pad(mask, [(span.start, n - span.stop) for span, n in sides]), f"{label} on a moving subject"
    source = "taken from a light's trail" if found.trails else "estimated as a free form"
    across = round(found.zoom * extent(found.at()))
    how = f"fitted as {found.spec}" if found.spec else f"{source}, {across} pixels across"
    psfs, reason = (Loaded(kernel, (), None, label, found.spec),), found.reason or f"The blur was {how}."
    rivals = tuple(spec for spec in specs if spec.partition(":")[0] != str(found.spec).partition(":")[0])
    return Estimate(psfs, found.proposer, reason, chance, 0.0, doubt, advice, mask, search.tone_of(found), rivals)


def sharpness_features(search: Search) -> dict[str, float]:
    """What tells a sharp picture from one whose blur was not found: the leader's evidence, and the edges."""
    spectrum = search.sample(Candidate(POINT)).spectrum
    return search.features(search.leader) | {"acuity": score.acuity(spectrum.view.pixels, spectrum.noise(POINT))}


def _trouble(search: Search, found: Candidate) -> tuple[str, str]:
    """The likeliest reason why a candidate is in doubt, and what to try. It has no say in the choice."""
    evidence = search.evidence[found]
    if found.varies or found.subject is not None:
        return "the blur differs across the frame, and only some of that is explained", "only"
    if max(evidence.cells) > 0.1 and evidence.misfit < -0.3:
        return "it does not fit the whole frame, as when the subject moves or is only partly in focus", "region"
    if search.model == "gaussian" and found.radius < SLIGHT:
        return "a softness this slight may be the scene's own", "report"
    if search.model:
        return f"the blur may be no {search.model}", "auto"
    if 4 * found.zoom * extent(found.at()) > search.views().shape.min():
        return "the blur is very large for so small an image or region", "motion"
    advice = "trail" if found.trails else "gaussian" if found.radius < SLIGHT else "region"
    return "the blur may differ across the frame, or there is too little texture to confirm it", advice
