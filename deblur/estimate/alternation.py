"""The kernel network on a view: some of its steps from a kernel, and its opinion of the last."""

from typing import Any, NamedTuple

import numpy as np

from ..backend import devices, fourier
from ..backend.arrays import like, namespace, to_host
from ..networks import graphs
from ..networks.kernel import SIDE, Opinion, moved, step
from .views import View

_CELL, _ROOM = 8, 8  # pixels: the network's coarsest cell, and the least gap between opposite edges of a view


class State(NamedTuple):
    kernels: np.ndarray  # the latest and the one before, as (1, 2, SIDE, SIDE)
    opinion: Opinion | None = None  # of the one before

    @classmethod
    def of(cls, kernel: np.ndarray) -> "State":
        """Less any part that lies outside the network's square."""
        square = np.pad(kernel.clip(0), SIDE // 2)[tuple(slice(n // 2, n // 2 + SIDE) for n in kernel.shape)]
        return cls(np.tile((square + 1e-12) / (square + 1e-12).sum(), (1, 2, 1, 1)).astype("f4"))

    @property
    def kernel(self) -> np.ndarray:
        return self.kernels[0, 0, 1:, 1:]

    def magnified(self, zoom: float) -> "State":
        return State(moved(self.kernels, zoom))

    def after(self, view: View, steps: int, device: Any) -> "State":
        values = (view.pixels - view.pixels.min()) / (np.ptp(view.pixels) or 1) * ~view.missing
        cells = fourier.fast_shape([-(-max(n + _ROOM, SIDE + 32) // _CELL) for n in values.shape])
        margins = [(0, _CELL * count - n) for count, n in zip(cells, values.shape, strict=True)]
        networks = [graphs.network(f"kernel.{part}", device, release=False) for part in ("image", "kernel")]
        with devices.working_on(device) as sample:
            values, known = (like(sample, np.pad(x, margins).astype("f4")[None, None]) for x in (values, ~view.missing))
            kernels = like(sample, self.kernels)
            for _ in range(steps):
                kernels, opinion, *_ = step(values, known, moved(kernels, 1), *networks)
            return State(to_host(kernels), Opinion(*to_host(namespace(kernels).concat(list(opinion))).tolist()))
