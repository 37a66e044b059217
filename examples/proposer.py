"""A proposer of your own: a double exposure, as when a tripod is knocked and the picture is seen twice."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from skimage import data

import deblur
from deblur.estimate.candidate import Candidate
from deblur.estimate.kernel import POINT
from deblur.estimate.proposers import PROPOSERS, Proposer, Round
from deblur.estimate.search import Search


def twice(down: int, right: int) -> np.ndarray:
    """The PSF of two equal exposures, this far apart."""
    reach = max(abs(down), abs(right))
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1))
    y, x = reach - down // 2, reach - right // 2
    kernel[y, x] = kernel[y + down, x + right] = 0.5
    return kernel


def propose(search: Search) -> Iterator[Candidate]:
    """An echo leaves a peak in the cepstrum, at its own offset. The score decides whether it is one."""
    cepstrum, offsets, distance = search.sample(Candidate(POINT)).spectrum.cepstrum()
    down, right = offsets.reshape(2, -1)[:, np.argmax(cepstrum * (distance > 4))].tolist()
    reason = f"The picture was exposed twice, {np.hypot(down, right):.0f} pixels apart."
    yield Candidate(twice(down, right), reason=reason)


ROW = Proposer("double exposure", propose, Round.UNIFORM, 0.2, "auto")  # its line in the table


def main() -> None:
    PROPOSERS.append(ROW)
    scene = data.camera()[60:280, 160:380] / 255
    blurred = deblur.noise.gaussian(ndimage.convolve(scene, twice(8, 6)), 0.004)
    found = deblur.estimate_psf(blurred)
    print(found.outcome, found.reason)


if __name__ == "__main__":
    main()
