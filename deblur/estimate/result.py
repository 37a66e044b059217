"""What the search hands on: a blur, and the evidence for it."""

from dataclasses import dataclass, field

import numpy as np

from ..psf import Loaded


@dataclass(frozen=True, eq=False)
class Estimate:
    """Plain data, with no verdict: `pipeline/assess.py` draws that from it."""

    psfs: tuple[Loaded, ...]  # one for all channels, or one for each. A PSF of one pixel is "no blur"
    proposer: str = "given"
    reason: str = ""
    chance: float | None = None  # that the best PSF found does clear good. None if the user or the file stated it
    sharp: float = 0.0  # the chance that the picture has no blur
    doubt: str = ""  # the likeliest cause of a low chance, as a clause
    advice: str = ""  # what to try if the chance is low
    subject: np.ndarray | None = field(default=None, repr=False)  # the mask of what alone has this blur
    tone: int = 0  # which of the tone curves on offer fits best
    rivals: tuple[str, ...] = ()  # the specs of the other models that were fitted

    @property
    def blurred(self) -> bool:
        return self.chance is None or any(each.kernel.size > 1 for each in self.psfs)
