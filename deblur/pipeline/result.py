"""What `restore` returns: the image, its plan, and the samples from which the verdict and the history follow."""

import copy
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..estimate import Estimate
from ..path import History
from ..version import VERSION
from . import assess, psfs, recognition
from .findings import Finding, set_aside, warned
from .paragraph import paragraph
from .patch import Patch
from .plan import Plan

RECORD_FORMAT = 1


@dataclass(frozen=True, eq=False)
class Restoration:
    """A restored image, what was chosen for it, and whether to trust it.

    Attributes
    ----------
    image : array
        Floating point, in the input's units, and not clipped.
    psf, method, parameter, only
        What was used. Passing them back to `restore` repeats the result.
    kind : str
        What it is a picture of, as it was given or recognised.
    rule, reason : str
        How the parameter was chosen, and some sentences that say why.
    noise : Noise
        As it was given or estimated.
    verdict : Verdict
        Whether it worked. It is worked out on first use.
    methods : str
        A paragraph for a paper, with citations.
    findings, warnings : tuple
        All that was noticed, each with a `code`, a `value`, a `text` and whether it `warns`; the texts that warn.
    history : dict of arrays
        The walk along the method's path, on the crops that the rule chose on, as in `Solution`.
    channels : tuple of Restoration
        Where channels were restored apart, a result for each, with no image. `parameter` and `noise` are then tuples.

    Examples
    --------
    >>> from deblur import restore
    >>> result = restore(np.eye(32), "disk:2", method="gd", parameter=3)
    >>> result.image.shape, result.method, result.parameter, result.rule
    ((32, 32), 'gd', 3, 'fixed')
    """

    image: Any = field(repr=False)
    _plan: Plan = field(repr=False)
    _samples: list[Patch] = field(repr=False)
    _set_aside: Counter[str] | None = field(default=None, repr=False)  # None until every tile has been counted
    _of_file: tuple[Finding, ...] = field(default=(), repr=False)
    _file: dict[str, Any] = field(default_factory=dict, repr=False)  # for the record

    def __repr__(self) -> str:
        return f"Restoration(method={self.method!r}, parameter={self.parameter!r}, rule={self.rule!r})"

    def _with(self, **changes: Any) -> Self:
        """As `replace`, but the verdict is not worked out again."""
        vars(other := copy.copy(self)).update(changes)
        return other

    @property
    def _blur(self) -> Estimate:
        assert self._plan.blur is not None
        return self._plan.blur

    @property
    def _solved(self) -> list[Patch]:
        return [sample for sample in self._samples if sample.channel.solver]

    @property
    def psf(self) -> Any:
        return psfs.kernels(self._blur)

    @cached_property
    def kind(self) -> str:
        return self._plan.kind or recognition.kind_of_sample(self._samples[0], self._plan.mark)

    @property
    def only(self) -> Any:
        return self._plan.only

    @property
    def method(self) -> str:
        return next((each.channel.method for each in self._samples if each.channel.parameter is not None), "none")

    @property
    def rule(self) -> str:
        return self._solved[0].solver.stop if self._solved else "none"

    @property
    def parameter(self) -> Any:
        return self._plan.parameter

    @property
    def noise(self) -> Any:
        return tuple(part.noise for part in self.channels) or self._samples[0].channel.image_noise

    @cached_property
    def channels(self) -> tuple["Restoration", ...]:
        if len(self._samples) == 1 or self.parameter is None:
            return ()
        blurs = [
            replace(self._blur, psfs=self._blur.psfs[k : k + 1] or self._blur.psfs) for k in range(len(self._samples))
        ]
        plan = replace(self._plan, kind=self.kind)
        return tuple(
            Restoration(None, replace(plan, blur=blur, parameter=sample.channel.parameter), [sample])
            for blur, sample in zip(blurs, self._samples, strict=True)
        )

    @cached_property
    def verdict(self) -> assess.Verdict:
        if self.channels:
            return assess.worst([part.verdict for part in self.channels])
        return assess.assess(self._samples[0], replace(self._plan, kind=self.kind))

    @property
    def methods(self) -> str:
        return paragraph(self)

    @cached_property
    def history(self) -> History:
        if not self._solved:
            return {}
        sample = self._solved[0]
        columns = sample.walked or sample.solver.trace(sample.problem, sample.channel.choice.parameter).history
        return self._in_units(columns)

    def _onward(self) -> History:
        """The walk that `error_curve` takes past the choice."""
        sample = self._solved[0]
        return self._in_units(sample.solver.onward(sample.problem, sample.channel.choice.parameter))

    def _in_units(self, columns: History) -> History:
        sample = self._solved[0]
        degrees = {"parameter": sample.solver.method.degree, "gcv": 2, "whiteness": 0, "freedom": 0, "deviance": 0}
        unit = np.float64(sample.channel.camera.units.unit)
        with np.errstate(over="ignore"):
            return columns if unit == 1 else {k: v * unit ** degrees.get(k, 1) for k, v in columns.items()}

    @property
    def reason(self) -> str:
        choices = [f"Channel {k}: {part._choice[0]}" for k, part in enumerate(self.channels, 1)] or [self._choice[0]]
        notes = [each.text for each in self._of_the_run() if not each.warns]
        return " ".join(filter(None, [self._blur.reason, *choices, *notes])) or "Left as it is."

    @property
    def findings(self) -> tuple[Finding, ...]:
        each = [
            finding._replace(text=f"Channel {k}: {finding.text}")
            for k, part in enumerate(self.channels, 1)
            for finding in part._of_the_channel()
        ]
        return (*self._of_file, *self._of_the_run(), *(each if self.channels else self._of_the_channel()))

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(finding.text for finding in self.findings if finding.warns)

    def record(self) -> dict[str, Any]:
        """Everything but the arrays, ready for JSON."""
        return {
            "format": RECORD_FORMAT,
            "version": VERSION,
            **self._file,
            "psf": ", ".join(each.label for each in self._blur.psfs) or "operator",
            **{name: getattr(self, name) for name in ("kind", "method", "parameter", "rule", "reason")},
            "noise": [asdict(noise) for noise in self.noise] if self.channels else asdict(self.noise),
            "verdict": {name: value for name, value in vars(self.verdict).items() if name != "findings"},
            "warnings": list(self.warnings),
            "findings": [finding._asdict() for finding in self.findings],
        }

    @property
    def _choice(self) -> tuple[str, tuple[str, ...]]:
        """Why one channel has its parameter, and any warning of that."""
        if self.method == "direct":
            return "No one PSF helps as much as the direct network, which needs none.", ()
        if not self._solved:
            return "Left as it is." * (len(self._plan.channels) > 1 and self._plan.changes), ()
        sample = self._samples[0]
        note = sample.point.note if sample.solver.method.notes else ""
        return sample.solver.explain(sample.channel.choice._replace(parameter=self.parameter), note)

    def _of_the_channel(self) -> Iterator[Finding]:
        yield from warned("edge", self._choice[1])
        if self._solved and (offset := self._samples[0].channel.camera.offset):
            yield Finding("offset", offset, f"Took {offset:.4g} for the camera's offset.", False)
        if amount := self._samples[0].channel.sharpening:
            yield Finding("sharpening", amount, "Allowed for the camera's own sharpening.", False)
        yield from self.verdict.findings

    def _of_the_run(self) -> Iterator[Finding]:
        is_judged = self._samples[0].channel.judge is not None
        if self.method != "direct":
            yield from assess.doubts(self._blur, self.verdict.outcome if is_judged else None)
        yield from self._plan.findings
        if self.method == "direct":
            yield Finding(
                "caveat", None, "A network trained on photographs made this; for evidence, use method tv.", False
            )
        if not self._solved:
            return
        sampled = self._set_aside is None
        counts = sum((each.posed[1].counts() for each in self._solved), Counter[str]()) if sampled else self._set_aside
        yield from set_aside(counts or Counter(), not sampled)
        channel, method, settings = self._solved[0].channel, self._solved[0].solver.method, self._plan.settings
        if method.caveat:
            yield Finding("caveat", None, method.caveat, False)
        if (settings.amount, settings.grain) != (1, 0):
            used = f"Used amount {settings.amount:g} and grain {settings.grain:g}"
            yield Finding("look", float(settings.amount), f"{used}; the verdict is of amount 1 with no grain.", False)
        if channel.device is not None and not channel.suits_devices:
            cause = "A blur that varies" if method.portable else f"Method {method.name}"
            yield Finding("device", None, f"{cause} cannot use device {channel.device}, so NumPy did it on the CPU.")
