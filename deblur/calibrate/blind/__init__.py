"""Estimating the PSF from the blurred image alone."""

from .estimator import EstimatedPSF, Tone, estimate
from .fitting import MODELS
from .views import colour_weights

__all__ = ["MODELS", "EstimatedPSF", "Tone", "colour_weights", "estimate"]
