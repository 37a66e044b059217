"""How far each datum is to be believed. Every method and rule sees the data through one `Likelihood`."""

from .gaussian import Likelihood

__all__ = ["Likelihood"]
