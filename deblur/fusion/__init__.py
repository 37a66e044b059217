"""Several frames of one scene, each under its own warp and its own blur, as one picture for the pipeline to restore."""

from .combine import Combination, combine
from .pyramid import LEAST
from .survey import Survey, survey

__all__ = ["LEAST", "Combination", "Survey", "combine", "survey"]
