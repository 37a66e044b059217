"""Restore blurred images with nothing to tune.

Names load on first use, so that importing the package, and `deblur --help`, cost almost nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
