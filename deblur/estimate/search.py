"""What every proposer sees: the request, the picture, and the candidates so far with their scores."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial

import numpy as np
from scipy import special

from ..backend import threads
from ..observation import KINDS, Box, Observation, as_box
from ..settings import Settings
from . import grey, score
from .candidate import SLIGHT, Candidate
from .kernel import POINT
from .views import Tone, Views

_SHARP = 0.9  # the chance of no blur from which no more work is spent on one for the whole frame


class Search:
    """`model` is what the user asked for, if anything. Of the `tones`, None leaves the values as they are."""

    def __init__(self, observation: Observation, model: str | None, settings: Settings, tones: Sequence[Tone | None]):
        self.observation, self.model, self.settings, self.tones = observation, model, settings, list(tones) or [None]
        part = observation.support if settings.region is None else None
        self.box: Box = part.box if part else as_box(settings.region, observation.axes.size, "region")
        self.least_radius = 0.5 if model == "gaussian" else SLIGHT  # of what counts as a blur
        self.candidates: list[Candidate] = []
        self.kind = KINDS[observation.kind]
        # As an instrument's proposers see it, which find a PSF for each channel.
        self.channels = observation.with_colours_apart() if self.kind.colours_apart else observation
        # A photograph is made ready on another thread, while this one looks for an instrument's PSF.
        self._read = threads.started(partial(grey.read, observation, self.box, settings), not self.kind.is_measurement)
        self.evidence: dict[Candidate, score.Evidence] = {}  # of all that have been tested
        self._views: dict[int, Views] = {}
        self._samples: dict[tuple[Views, float], score.Sample] = {}

    @cached_property
    def picture(self) -> grey.Grey:
        return self._read()

    @property
    def leader(self) -> Candidate:
        """The best candidate that has any blur, or else no blur."""
        blurs = [each for each in self.candidates if each.kernel is not POINT]
        return self.best(blurs) if blurs else Candidate(POINT)

    @property
    def sharp(self) -> float:
        """The chance that the picture has no blur, if none of the candidates helps. Its edges count too."""
        features = self.features(self.leader) | {"acuity": self.acuity}
        return float(special.expit(score.log_odds(score.FITTED["sharp"], features)))

    @property
    def is_sharp(self) -> bool:
        """Plainly so, and the user has not said otherwise. Its corners or a moving subject may still be blurred."""
        is_asked = self.model or self.settings.trail is not None
        return not is_asked and self.score(self.leader) < 0 and self.sharp > _SHARP

    @cached_property
    def acuity(self) -> float:
        spectrum = self.sample(Candidate(POINT)).spectrum
        return score.acuity(spectrum.view.pixels, spectrum.noise(POINT))

    def views(self, tone: int | None = None) -> Views:
        """The picture without its lights, under a tone curve or as it is."""
        if tone is None or not (curve := self.tones[tone]):
            return self.picture.views
        if tone not in self._views:
            self._views[tone] = self.picture.views.decoded(lambda x: curve(x * self.picture.peak) / self.picture.peak)
        return self._views[tone]

    def sample(self, candidate: Candidate) -> score.Sample:
        """Where a candidate is tested."""
        views, zoom = key = self.views(candidate.tone), candidate.zoom
        if candidate.subject is not None:
            return score.Sample(views.within(candidate.subject), zoom)
        return self._samples.get(key) or self._samples.setdefault(key, score.Sample(views, zoom))

    def tone_of(self, candidate: Candidate) -> int:
        """The index of its tone curve."""
        if candidate.tone is None:
            return self.tones.index(None) if None in self.tones else 0
        return candidate.tone

    def features(self, candidate: Candidate) -> dict[str, float]:
        if candidate not in self.evidence:
            self.evidence[candidate] = self.sample(candidate).evidence(candidate)
        return score.features(candidate, self.evidence[candidate], self.tone_of(candidate))

    def score(self, candidate: Candidate, as_curve: bool = False) -> float:
        """The log-odds that it does clear good."""
        if candidate.measured:
            return float(special.logit(1 if candidate.chance is None else candidate.chance))
        if candidate.kernel is POINT:
            return 0.0
        # The values as they are say the same under any tag, so its rank counts only in the choice between curves.
        untagged = {"tone": 0.0} if candidate.tone is None and not as_curve else {}
        return score.log_odds(score.FITTED["helps"], self.features(candidate) | untagged)

    def ranked(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """With the best first."""
        candidates = list(candidates)
        scores = list(threads.stream(self.score, candidates))
        return [candidates[k] for k in np.argsort(np.negative(scores), kind="stable")]

    def best(self, candidates: Iterable[Candidate]) -> Candidate:
        return self.ranked(candidates)[0]
