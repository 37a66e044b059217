"""Arrays in, a `Restoration` out: a plan is completed, executed and assessed."""

from .arrays import estimate_psf, restore
from .assess import Verdict
from .plan import Plan
from .result import Restoration

__all__ = ["Plan", "Restoration", "Verdict", "estimate_psf", "restore"]
