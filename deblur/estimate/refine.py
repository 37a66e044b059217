"""From the rough kernels of the first proposers to one finished kernel. The score steers every step."""

from dataclasses import replace
from functools import partial

from ..backend import threads
from . import posterior
from .candidate import SLIGHT, Candidate
from .kernel import reframe
from .proposers import models
from .search import Search

_ROUNDS = 3  # of refinement after the first, which caps the work
_WORTH = 0.3  # the gain in the score for which another round is made


def finished(search: Search) -> Candidate:
    """The best kernel so far, refined, under its best tone curve, at the finest zoom at which it is of a handy size."""
    found = search.leader
    if search.is_sharp:
        return replace(found, tone=0) if search.tones[0] else found
    if search.model is None:
        starts = [each for each in search.ranked(search.candidates) if not each.measured and each.radius >= SLIGHT]
        # A part of a very long path scores well on the fine view, which the whole path cannot be tested on.
        longer = [each for each in starts[2:] if each.outreaches(found)]
        refined = list(threads.stream(partial(_refined, search), starts[:2] + longer[:1]))
        # The score sees a kernel's fine errors less well than its likelihood does, so a refinement has a head start.
        start = 0 if found.spec or found.trails else _WORTH
        found = max([found, *search.ranked(refined)], key=lambda each: search.score(each) + start * (each in refined))
        # Where refinement made things worse, the kernel has run away into the scene's texture, and needs restraint.
        found = _polished(search, found, 1 if found in refined else 3)
    if len(search.tones) > 1 or search.tones[0]:
        curves = [replace(found, tone=k) if tone else found for k, tone in enumerate(search.tones)]
        found = max(search.ranked(curves), key=partial(search.score, as_curve=True))
        found = _polished(search, found, 1, rounds=int(found.tone is not None))
    return _closer(search, found)


def _refined(search: Search, start: Candidate, penalty: float = 1) -> Candidate:
    spectrum, kernel = search.sample(start).spectrum, reframe(start.at(), 4)
    kernel = posterior.refine(spectrum.view, kernel, spectrum.middle_noise(kernel), penalty)
    return Candidate(
        reframe(kernel, 1), start.zoom, tone=start.tone, proposer="shake" if start.spec else start.proposer
    )


def _polished(search: Search, found: Candidate, penalty: float, rounds: int = _ROUNDS) -> Candidate:
    """A free form, refined for as long as that helps much: each time in a new frame, with the noise known better."""
    for _ in range(0 if found.spec or found.trails or found.radius < SLIGHT else rounds):
        again = _refined(search, found, penalty)
        if search.score(again) < search.score(found) + _WORTH:
            return search.best([again, found])
        found = again
    return found


def _closer(search: Search, found: Candidate) -> Candidate:
    if (start := found.closer()) is found or found.trails or found.radius < search.least_radius:
        return found
    if found.spec:
        return search.best(models.fitted(search, found.spec.partition(":")[0], start))
    return _polished(search, search.best([start, _refined(search, start)]), 1)
