"""Estimating the PSF from the blurred image alone."""

from .estimator import MODELS, Estimate, estimate

__all__ = ["MODELS", "Estimate", "estimate"]
