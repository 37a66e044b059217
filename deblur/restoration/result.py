"""What `restore` returns."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from ..noise import Noise
from ..path import History
from ..psf import Loaded
from .choice import Decision
from .psfs import EstimatedPSF
from .survey import Survey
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
    _label: str = field(default="", repr=False)
    _warnings: tuple[str, ...] = field(default=(), repr=False)
    _decision: Decision | None = field(default=None, repr=False)
    _file: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def history(self) -> History:
        """The rule's walk on the crops that it chose on, as in `Solution`; the first channel's if there are several."""
        if self.channels:
            return self.channels[0].history
        return self._decision.history if self._decision else {}

    @cached_property
    def verdict(self) -> Verdict:
        """Worked out on first use. Of several channels, it is that of the one that fits worst."""
        if self.channels:
            return max((channel.verdict for channel in self.channels), key=lambda verdict: verdict.misfit)
        return judge(self._decision) if self._decision else Verdict(0.0, 1.0, 1.0)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Sentences that say what looks wrong and what to try. Empty if nothing does."""
        if not self.channels:
            return (*self._warnings, *self.verdict.warnings)
        own = (f"Channel {k}: {text}" for k, channel in enumerate(self.channels, 1) for text in channel.warnings)
        return (*self._warnings, *own)

    def record(self) -> dict[str, Any]:
        """Everything but the arrays, ready for JSON."""
        verdict = {name: value for name, value in asdict(self.verdict).items() if name != "warnings"}
        return {
            "format": RECORD_FORMAT,
            **self._file,
            "psf": self._label,
            **{name: getattr(self, name) for name in ("method", "parameter", "rule", "reason")},
            "noise": [asdict(noise) for noise in self.noise] if self.channels else asdict(self.noise),
            "verdict": verdict,
            "warnings": list(self.warnings),
        }


def describe(
    surveys: list[Survey],
    decisions: list[Decision],
    psfs: list[Loaded],
    estimate: EstimatedPSF | None,
    why: str,
) -> Restoration:
    """The result of these decisions, still without its image. With none, the image is left as it is."""
    kernel = psfs[0].kernel if len(psfs) == 1 else [each.kernel for each in psfs]
    label = ", ".join(each.label for each in psfs)
    warnings = tuple(dict.fromkeys(text for each in psfs for text in each.warnings))
    noises = [each.model.noise for each in surveys]
    found = estimate.reason if estimate else ""
    if not decisions:
        return Restoration(None, kernel, "none", None, "none", found, noises[0], _label=label, _warnings=warnings)
    if any(each.hot for each in surveys):
        warnings += (
            "Some lone pixels are far sharper than the blur allows, as hot pixels and cosmic rays are, and will ring. "
            "Mark them with a mask.",
        )
    parts = tuple(map(_of_channel, decisions, noises))
    whole = parts[0]
    if len(parts) > 1:
        reason = " ".join(f"Channel {k}: {part.reason}" for k, part in enumerate(parts, 1))
        parameters = tuple(part.parameter for part in parts)
        whole = Restoration(None, kernel, whole.method, parameters, whole.rule, reason, tuple(noises), parts)
    reason = " ".join(filter(None, (found, why, whole.reason)))
    return replace(whole, reason=reason, _label=label, _warnings=(*warnings, *whole._warnings))


def _of_channel(decision: Decision, noise: Noise) -> Restoration:
    recipe, choice, psf = decision.recipe, decision.reported, decision.survey.model.psf
    reason, edge = recipe.explain(choice, decision.note)
    return Restoration(
        None, psf, recipe.method.name, choice.parameter, recipe.stop, reason, noise, _warnings=edge, _decision=decision
    )
