"""Arrays in, a `Restoration` out. `restorer.py` holds the order of work."""

from .arrays import estimate_psf, restore
from .result import Restoration
from .verdict import Verdict

__all__ = ["Restoration", "Verdict", "estimate_psf", "restore"]
