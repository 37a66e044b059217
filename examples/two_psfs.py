"""A new operator: one PSF at the left of the frame fades into another at the right. It works with every method.

python examples/two_psfs.py
"""

import numpy as np
from skimage.data import coins

import deblur
from deblur.operators import Convolution

METHODS = {"sgd": 100, "gd": 100, "cgls": 15, "rl": 80, "rl-fast": 30, "tikhonov": 0.002, "tv": 3e-4, "learned": 0.004}


class TwoPSFs:
    """A = C₁W + C₂(1 - W), where W falls from 1 to 0 across the image (Nagy and O'Leary 1998)."""

    def __init__(self, left: np.ndarray, right: np.ndarray, shape: tuple[int, int]) -> None:
        self.shape = self.data_shape = shape
        fade = np.linspace(1, 0, shape[1])
        self.terms = [(Convolution(left, shape, "reflect"), fade), (Convolution(right, shape, "reflect"), 1 - fade)]
        ones = np.ones((1, *shape))
        self.norm = float(self.forward(ones).max() * self.adjoint(ones).max()) ** 0.5  # Schur's bound

    def forward(self, x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return np.add(*(blur.forward(share * x) for blur, share in self.terms), out=out)

    def adjoint(self, y: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return np.add(*(share * blur.adjoint(y) for blur, share in self.terms), out=out)


def main(side: int = 64) -> dict[str, float]:
    """The error of each method, over that of the data."""
    truth = coins()[100 : 100 + side, 130 : 130 + side] / 255
    A = TwoPSFs(deblur.psf.disk(3), deblur.psf.motion(9, 60), truth.shape)
    b = deblur.noise.gaussian(A.forward(truth[None])[0], 0.004)
    errors = {}
    for method, parameter in METHODS.items():
        x = deblur.solve(A, b, method=method, parameter=parameter).x
        errors[method] = float(np.linalg.norm(x - truth) / np.linalg.norm(b - truth))
        print(f"{method:9} {errors[method]:.2f} of the data's error")
    return errors


if __name__ == "__main__":
    main()
