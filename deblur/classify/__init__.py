"""Two scikit-learn estimators in which stopping is the only regulariser."""

from deblur.classify._classifier import MarginClassifier
from deblur.classify._regressor import IncrementalRegressor

__all__ = ["IncrementalRegressor", "MarginClassifier"]
