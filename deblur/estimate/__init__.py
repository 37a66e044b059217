"""Finding the blur from the observation alone: many propose, and one score chooses."""

from .find import find_blur
from .proposers.models import MODELS
from .proposers.stars import STARS
from .result import Estimate
from .views import Tone

__all__ = ["MODELS", "STARS", "Estimate", "Tone", "find_blur"]
