"""Finding the blur from the observation alone."""

from .estimator import Tone
from .fitting import MODELS
from .result import Estimate
from .search_for import STARS, find_blur

__all__ = ["MODELS", "STARS", "Estimate", "Tone", "find_blur"]
