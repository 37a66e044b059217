"""What the search hands on: a blur, and the evidence for it."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..psf import Loaded
from ..psf.geometry import on_median
from .kernel import POINT


@dataclass(frozen=True, eq=False)
class Estimate:
    """Plain data, with no verdict: `pipeline/assess.py` draws that from it."""

    psfs: tuple[Loaded, ...]  # one for all channels, or one for each. A PSF of one pixel is "no blur"
    proposer: str = "given"
    reason: str = ""
    chance: float | None = None  # that the best PSF found does clear good. None if the user or the file stated it
    sharp: float = 0.0  # the chance that the picture has no blur
    doubt: str = ""  # the likeliest cause of a low chance, as a clause
    advice: str = "report"  # what to try if the chance is low
    subject: np.ndarray | None = field(default=None, repr=False)  # the mask of what alone has this blur
    tone: int = 0  # which of the tone curves on offer fits best
    rivals: tuple[str, ...] = ()  # the specs of the other models that were fitted
    # A picture's last few blurs, the best first, while the judge has yet to choose. None once the blur is settled.
    finalists: "tuple[Estimate, ...] | None" = field(default=None, repr=False)
    is_steered: bool = False  # the user said which model to fit, or where to look

    @property
    def blurred(self) -> bool:
        return self.chance is None or any(each.kernel.size > 1 for each in self.psfs)

    @property
    def trust(self) -> float:
        """What the judge's expected gain counts for. A PSF that was bent to the scene can look better than it is."""
        return 1.0 if self.chance is None or not self.blurred else min(1.0, 2 * self.chance)

    def given(self, odds: float) -> "Estimate":
        """After more evidence, with this likelihood ratio."""
        assert self.chance is not None
        return replace(self, chance=odds * self.chance / (odds * self.chance + 1 - self.chance))

    def registered(self) -> "Estimate":
        """Moved so that its result lies over the input, and a mix of the two shows no double edges.

        The edges of a blurred picture lie at the PSF's median, which a faint tail leaves far from its centre of mass.
        """
        (psf,) = self.psfs
        if psf.spec or not isinstance(psf.kernel, np.ndarray):
            return self
        return replace(self, psfs=(replace(psf, kernel=on_median(psf.kernel)),))

    def without_blur(self, sharp: float) -> "Estimate":
        """For a picture that no PSF helps, and that is sharp by this chance."""
        reason = "No blur was found." if sharp > 0.5 else "The picture looks blurred."
        point = Loaded(POINT.copy(), (), None, "estimated")
        return replace(self, psfs=(point,), proposer="no blur", reason=reason, sharp=sharp, subject=None)
