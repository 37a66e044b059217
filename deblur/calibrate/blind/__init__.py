"""Estimating the PSF from the blurred image alone."""

from .estimator import MODELS, EstimatedPSF, estimate

__all__ = ["MODELS", "EstimatedPSF", "estimate"]
