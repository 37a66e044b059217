"""Simulated photographs with their truth: a scene, a blur in linear light, and a camera."""

from .blurs import BLURS
from .cameras import Camera
from .photographs import Photographs
from .scenes import SCENES
from .shot import Shot, simulate

__all__ = ["BLURS", "SCENES", "Camera", "Photographs", "Shot", "simulate"]
