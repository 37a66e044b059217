"""The camera: its noise, offset, white and faults, fitted to the observation."""

from .survey import faults_in

__all__ = ["faults_in"]
