"""Scores taken afresh from each whole result, so that every method is measured alike."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from ..errors import DeblurError, amount
from ..observation import Observation
from ..operators import Varying, blurring
from ..psf.field import Kernel


class Scores:
    """Scores are in linear light, where the methods and the oracle work. `encode` is for showing images."""

    def __init__(
        self,
        observation: Observation,
        psfs: list[Kernel],
        boundary: str,
        peak: float | None,
        encode: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self.observation, self.axes, self.psfs, self.boundary, self.encode = (
            observation,
            observation.axes,
            psfs,
            boundary,
            encode,
        )
        self.data = np.array(observation.pixels[(slice(None),) * len(observation.axes.shape)], float)
        self.truth = None if observation.truth is None else np.array(observation.truth, float)
        if self.truth is not None:
            if not np.isfinite(self.truth).all():
                raise DeblurError("the truth has NaN or infinite pixels: give one that is known everywhere")
            self.peak = amount((float(np.ptp(self.truth)) or 1.0) if peak is None else peak, "peak", zero=False)

    def of(self, image: np.ndarray) -> tuple[float | None, float | None, float | None]:
        """The residual, the PSNR and the SSIM, each None if it cannot be had."""
        if not np.isfinite(image).all():
            raise DeblurError("the result has NaN or infinite pixels")
        if self.truth is None:
            return self._residual(image), None, None
        shown, truth = image.astype(float) / self.peak, self.truth / self.peak
        psnr = -10 * math.log10(max(np.mean((shown - truth) ** 2), 1e-30))
        return self._residual(image), psnr, self._similarity(shown, truth)

    def _residual(self, image: np.ndarray) -> float | None:
        """The RMS of Ax - b over the known data; under unknown borders, over all but their rim."""
        squares = [misfit[np.isfinite(misfit)] ** 2 for misfit in self._misfits(image)]
        return math.sqrt(np.concatenate(squares).mean()) if any(map(len, squares)) else None

    def _misfits(self, image: np.ndarray) -> Iterator[np.ndarray]:
        axes, whole = self.axes, [slice(None)] * len(self.axes.size)
        for channel, frame in itertools.product(range(axes.channels), range(axes.frames)):
            psf, region = self.psfs[channel % len(self.psfs)], axes.region(channel, frame, whole)
            planes, data = axes.planes(image[region]).astype(float), self.observation.read(region)
            if self.boundary == "unknown" and np.greater(psf.shape, axes.size).any():
                continue
            blur = blurring(psf, planes.shape[1:], self.boundary)
            if isinstance(blur, Varying):  # The field spans the result, and not only the data that are scored.
                blur = Varying(blur.field, blur.shape, self.boundary, blur.shape, 0 * blur.origins)
            yield blur.forward(planes) - (data[:, *blur.frame] if self.boundary == "unknown" else data)

    def _similarity(self, image: np.ndarray, truth: np.ndarray) -> float | None:
        """The mean SSIM over colours, channels and frames, unless the image is thinner than any window."""
        from skimage.metrics import structural_similarity

        size = [image.shape[axis] for axis in self.axes.spatial]
        window = min(7, *((n - 1) // 2 * 2 + 1 for n in size))
        if window < 3:
            return None
        last = range(-len(size), 0)
        planes = (np.moveaxis(array, self.axes.spatial, last).reshape(-1, *size) for array in (image, truth))
        return float(structural_similarity(*planes, win_size=window, data_range=1, channel_axis=0))
