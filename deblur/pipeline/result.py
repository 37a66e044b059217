"""What `restore` returns."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from ..camera.survey import Survey
from ..estimate.estimator import EstimatedPSF
from ..path import History
from ..psf import Loaded
from ..version import VERSION
from .content import is_picture
from .findings import Finding, warned
from .tuning import Tuning
from .verdict import Verdict, judge

RECORD_FORMAT = 1


@dataclass(frozen=True, eq=False)
class Restoration:
    """A restored image, what was chosen for it, and whether to trust it.

    `image` is floating point, in the input's units, and not clipped. Passing `psf`, `method` and `parameter` back
    to `restore` repeats the result. Where channels were restored apart, `parameter` and `noise` have an entry for
    each, and so has `psf` if they had one each; `channels` has their own results, without images.
    """

    image: Any = field(repr=False)
    psf: Any = field(repr=False)
    method: str
    parameter: Any
    rule: str
    reason: str
    noise: Any
    channels: tuple["Restoration", ...] = field(default=(), repr=False)
    only: Any = field(default=None, repr=False)  # the part that was restored, as given or found, unless it was all
    _label: str = field(default="", repr=False)
    _found: tuple[Finding, ...] = field(default=(), repr=False)
    _tuning: Tuning | None = field(default=None, repr=False)  # the crops from which the verdict and history follow
    _estimate: EstimatedPSF | None = field(default=None, repr=False)
    _file: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def history(self) -> History:
        """The walk on the crops that the rule chose on, as in `Solution`; the first channel's if there are several."""
        if self.channels:
            return self.channels[0].history
        return self._tuning.history if self._tuning else {}

    @cached_property
    def verdict(self) -> Verdict:
        """Worked out on first use. Of several channels, it is that of the least sure one that fits worst."""
        if self.channels:
            return max(
                (part.verdict for part in self.channels),
                key=lambda v: (v.outcome == "unsure", v.outcome != "sharp", v.misfit),
            )
        verdict = (
            judge(self._tuning, trusted=self._estimate is not None)
            if self._tuning
            else Verdict(0.0, 1.0, 1.0, (), "sharp")
        )
        if self._estimate is not None:
            return replace(verdict, outcome=self._estimate.outcome, advice=self._estimate.advice)
        if any(
            finding.code in ("psf-changed", "psf-narrow", "psf-misfit") for finding in (*self._found, *verdict.findings)
        ):
            can_estimate = self._tuning is not None and is_picture(self._tuning.survey)
            return replace(verdict, outcome="unsure", advice="auto" if can_estimate else "report")
        return verdict

    @property
    def findings(self) -> tuple[Finding, ...]:
        """All that was noticed, each with a `code`, a measured `value`, a `text`, and whether it `warns`."""
        own = (
            finding._replace(text=f"Channel {k}: {finding.text}")
            for k, channel in enumerate(self.channels, 1)
            for finding in channel.findings
        )
        return (*self._found, *(own if self.channels else self.verdict.findings))

    @property
    def warnings(self) -> tuple[str, ...]:
        """Sentences that say what looks wrong and what to try. Empty if nothing does."""
        return tuple(finding.text for finding in self.findings if finding.warns)

    @property
    def _changed_psf(self) -> bool:
        return any(finding.code == "psf-changed" for finding in self._found)

    def record(self) -> dict[str, Any]:
        """Everything but the arrays, ready for JSON."""
        return {
            "format": RECORD_FORMAT,
            "version": VERSION,
            **self._file,
            "psf": self._label,
            **{name: getattr(self, name) for name in ("method", "parameter", "rule", "reason")},
            "noise": [asdict(noise) for noise in self.noise] if self.channels else asdict(self.noise),
            "verdict": {name: value for name, value in vars(self.verdict).items() if name != "findings"},
            "warnings": list(self.warnings),
            "findings": [finding._asdict() for finding in self.findings],
        }


def describe(
    image: Any,
    surveys: list[Survey],
    tunings: list[Tuning],
    psfs: list[Loaded],
    reasons: list[str],
    found: tuple[Finding, ...],
) -> Restoration:
    """The result of these tunings. With none, the image was left as it is."""
    parts = tuple(map(_of_channel, tunings))
    whole = parts[0] if parts else Restoration(None, None, "none", None, "none", "", surveys[0].model.noise)
    if len(parts) > 1:
        reason = " ".join(f"Channel {k}: {part.reason}" for k, part in enumerate(parts, 1))
        parameters, noises = (tuple(getattr(part, name) for part in parts) for name in ("parameter", "noise"))
        whole = Restoration(None, None, whole.method, parameters, whole.rule, reason, noises, parts)
    of_psfs = warned("psf", dict.fromkeys(text for each in psfs for text in each.warnings))
    return replace(
        whole,
        image=image,
        psf=psfs[0].kernel if len(psfs) == 1 else [each.kernel for each in psfs],
        reason=" ".join(filter(None, (*reasons, whole.reason, *(each.text for each in found if not each.warns))))
        or "Left as it is.",
        _label=", ".join(each.label for each in psfs),
        _found=(*of_psfs, *found, *whole._found),
    )


def _of_channel(tuning: Tuning) -> Restoration:
    solver, choice, survey = tuning.solver, tuning.reported, tuning.survey
    reason, edge = solver.explain(choice, tuning.point.note if solver.method.notes else "")
    found = warned("edge", edge)
    if survey.offset:
        found += (Finding("offset", survey.offset, f"Took {survey.offset:.4g} for the camera's offset.", False),)
    psf, noise = survey.model.blur.kernel, survey.model.noise
    return Restoration(
        None, psf, solver.method.name, choice.parameter, solver.stop, reason, noise, _found=found, _tuning=tuning
    )
