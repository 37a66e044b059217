"""What `fuse` returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..observation import KINDS
from ..pipeline import Restoration
from ..pipeline.assess import Verdict

_SEVERAL = 1.5  # effective frames, from which a picture is more than its reference
# What was done, in a summary and in a paper.
_DONE = {
    "shake": ("each one's shake was undone", "deconvolved jointly, each under its own PSF (Šroubek and Milanfar 2012)"),
    "focus": ("each place comes from those that have it in focus", "blended by their local sharpness"),
    "air": ("the air's bending and halo were taken out", "stacked by their local sharpness, and freed of the halo"),
    "noise": ("their noise was averaged", "averaged"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Fusion(Restoration):
    """A `Restoration` of several frames. Its PSF, method and parameter are for the blur that the fused picture kept.

    Attributes
    ----------
    image : array
        Floating point, in the frames' units.
    frames : dict
        Their `count`, how many were `used`, and the `effective` number at a typical place; the index of the
        `reference`, and those that were `set_aside`; and the `cause` of their differences, which is `shake`, `focus`,
        `air` or `noise`.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage.data import camera
    >>> from deblur import fuse
    >>> frames = camera()[100:196, 200:296] + np.random.default_rng(0).normal(0, 4, (3, 96, 96))
    >>> fuse(frames, reference=1).frames["reference"]
    1
    """

    frames: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def verdict(self) -> Verdict:
        after, frames = super().verdict, self.frames
        done = f"{frames['used']} frames were fused, and {_DONE[frames['cause']][0]}."
        is_flawed = any(each.code in ("noise", "rings", "flux") for each in after.findings)
        if (frames["cause"] == "focus" or frames["effective"] >= _SEVERAL) and not is_flawed:
            outcome, summary = "improved", f"Improved: {done}"
        else:
            outcome, summary = "unsure", f"Changed, but it may be no better than one frame, so look at it: {done}"
        then = "Some blur was left, and was worked on too. " * (self.parameter is not None)
        summary = f"{summary} {then}It was treated as {KINDS[self.kind].noun}."
        return replace(after, outcome=outcome, advice="", summary=summary, gain=None)

    @property
    def methods(self) -> str:
        how = _DONE[self.frames["cause"]][1]
        return f"{self.frames['used']} frames were registered (Lucas and Kanade 1981) and {how}. {super().methods}"

    def record(self) -> dict[str, Any]:
        return super().record() | {"frames": self.frames}
