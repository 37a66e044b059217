"""A new likelihood: Huber's loss, which is square near zero and linear beyond. It works with every iterative method.

python examples/huber.py
"""

import numpy as np
from skimage.data import coins

import deblur

METHODS = {"sgd": 60, "gd": 60, "cgls": 20, "rl": 60, "rl-fast": 20, "tikhonov": 0.02, "tv": 0.002, "learned": 0.01}


class Huber(deblur.Likelihood):
    """A residual counts in full up to three deviations of the noise, and beyond them pulls no harder."""

    def trust(self, residual: np.ndarray) -> np.ndarray:
        return 3 / np.maximum(abs(residual), 3)


def main(side: int = 96) -> dict[str, list[float]]:
    """The error of each method under the square and under Huber's loss, when one datum in a hundred is wild."""
    truth, draw = coins()[100 : 100 + side, 130 : 130 + side] / 255, np.random.default_rng(0)
    A = deblur.Blur("disk:2", truth.shape, "periodic")
    b = draw.normal(A @ truth.ravel(), 0.01) + 3 * (draw.random(truth.size) < 0.01)
    errors = {}
    for method, parameter in METHODS.items():
        results = (
            deblur.solve(A, b, method=method, parameter=parameter, noise=0.01, likelihood=likelihood)
            for likelihood in (deblur.Likelihood, Huber)
        )
        errors[method] = [float(np.std(result.x - truth.ravel())) for result in results]
        print(f"{method:9} square {errors[method][0]:.3f}   Huber {errors[method][1]:.3f}")
    return errors


if __name__ == "__main__":
    main()
