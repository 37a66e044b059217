"""One line of a comparison."""

from dataclasses import dataclass, field
from typing import Any

from ..pipeline import Restoration

#: The columns of numbers, and how each is shown.
NUMBERS = {
    "parameter": ".5g",
    "seconds": ".2f",
    "residual": ".3g",
    "psnr": ".2f",
    "ssim": ".3f",
    "loss": ".2f",
}


@dataclass(frozen=True)
class Row:
    """One method under one rule. If the run failed, `result` is None and `reason` says why.

    `residual` is the root mean square of Ax - b. With a truth, `psnr` is in dB, and `loss` is how many dB
    that lies under the best point of the same method's path.
    """

    method: str
    rule: str
    parameter: Any = None
    seconds: float = 0.0
    residual: float | None = None
    psnr: float | None = None
    ssim: float | None = None
    loss: float | None = None
    reason: str = ""
    result: Restoration | None = field(default=None, repr=False)

    def record(self) -> dict[str, Any]:
        """Everything but the image, ready for JSON."""
        plain = {name: getattr(self, name) for name in ("method", "rule", *NUMBERS, "reason")}
        return plain | {
            "failed": not self.result,
            "warnings": list(self.result.warnings) if self.result else [],
        }
