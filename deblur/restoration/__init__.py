"""Arrays in, a `Restoration` out.

`job.prepare` reads a `survey` of each channel and makes a `choice` on it, which gives a `plan`. The plan then
restores the pieces that `tiles` cuts, here or on Dask workers. The `verdict` is drawn from the survey's crops.
"""

from .arrays import estimate_psf, restore
from .result import Restoration
from .verdict import Verdict

__all__ = ["Restoration", "Verdict", "estimate_psf", "restore"]
