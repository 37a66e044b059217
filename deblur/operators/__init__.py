"""Linear maps. Solvers see an `Operator` on shaped arrays; `Blur` is its flat, public face."""

from .convolution import BOUNDARIES, Convolution
from .product_convolution import ProductConvolution
from .protocol import Operator
from .stack import Chain, Stack
from .varying import Varying, blurring, explaining
from .warp import Warp

__all__ = [
    "BOUNDARIES",
    "Chain",
    "Convolution",
    "Operator",
    "ProductConvolution",
    "Stack",
    "Varying",
    "Warp",
    "blurring",
    "explaining",
]
