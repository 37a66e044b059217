"""The camera: its noise, offset, white and faults, fitted to the observation."""

from .camera import Camera, Faults
from .fit import faults_in, fit_camera

__all__ = ["Camera", "Faults", "faults_in", "fit_camera"]
