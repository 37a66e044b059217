"""Sharp scenes, as linear light of (3, rows, columns). The sensor clips at 1, and highlights lie past that."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from . import graphics
from .blurs import silhouette
from .filters import gaussian
from .photographs import Photographs
from .sampling import Shape, log_uniform, smooth_field

#: Each kind of scene, and how often it is drawn.
SCENES = {
    "photograph": 0.6,
    "tone-mapped": 0.03,
    "print": 0.08,
    "drawing": 0.05,
    "pattern": 0.02,
    "wall": 0.04,
    "night": 0.11,
    "floodlit": 0.05,
    "spotlit": 0.02,
}


@dataclass(frozen=True)
class Scenes:
    """Draws scenes of one kind. `decode` takes a picture's values to light."""

    kind: str
    photographs: Photographs
    decode: Callable[[Tensor], Tensor]
    rng: Generator
    device: torch.device

    def __call__(self, shape: Shape) -> Tensor:
        match self.kind:
            case "photograph":
                return self._photograph(shape)
            case "tone-mapped":
                return self._tone_mapped(shape)
            case "night":
                return self._night(shape)
            case "floodlit":
                return self._floodlit(shape)
            case "spotlit":
                return self._photograph(shape) * self._spot(shape)
            case "wall":
                return self._wall(shape)
        draw = {"print": graphics.page, "drawing": graphics.drawing, "pattern": graphics.pattern}[self.kind]
        light = self._light(draw(self.rng, shape))
        light = light * self._shading(shape) if self.rng.random() < 0.5 else light
        return light * self._gutter(shape) if self.kind == "print" and self.rng.random() < 0.3 else light

    def _light(self, pixels: np.ndarray) -> Tensor:
        levels = self.decode(torch.linspace(0, 1, 256, device=self.device))
        return levels.take(torch.asarray(pixels, device=self.device).permute(2, 0, 1).long().contiguous())

    def _shading(self, shape: Shape) -> Tensor:
        return (self.rng.uniform(0.02, 0.25) * smooth_field(self.rng, shape, 250, self.device)).exp()

    def _spot(self, shape: Shape) -> Tensor:
        """An oval of light near the middle, as from a flash or on a stage."""
        rng = self.rng
        y, x = (torch.linspace(-1, 1, n, device=self.device) + rng.normal(0, 0.15) for n in shape)
        distance = (y[:, None] / rng.uniform(0.4, 1)).hypot(x / rng.uniform(0.4, 1))
        return (log_uniform(rng, 3, 60) * (1 - distance)).sigmoid() + log_uniform(rng, 0.01, 0.25)

    def _gutter(self, shape: Shape) -> Tensor:
        """The shadow on a book's page, as it bends toward the spine."""
        lift = (1 - torch.linspace(0, self.rng.uniform(1.5, 6), shape[1], device=self.device)).relu()
        return 1 - self.rng.uniform(0.2, 0.8) * (lift if self.rng.random() < 0.5 else lift.flip(0)) ** 2

    def _photograph(self, shape: Shape) -> Tensor:
        """At another exposure and white balance. What the photograph clipped may have been far brighter."""
        rng = self.rng
        light = self._light(self.photographs.crop(rng, shape))
        if rng.random() < 0.35:
            light = light + log_uniform(rng, 3, 60) * (light - 0.85).relu()
        exposure = log_uniform(rng, 0.25, 1.8) if rng.random() < 0.4 else 1
        return light * light.new_tensor(exposure * rng.lognormal(0, 0.06, (3, 1, 1)))

    def _tone_mapped(self, shape: Shape) -> Tensor:
        """A busy photograph whose local contrast has been raised, as by an editor or a phone."""
        rng, crops = self.rng, (self.photographs.crop(self.rng, shape) for _ in range(3))
        busiest = max(crops, key=lambda pixels: abs(np.diff(pixels[::4, :, 1].astype("f4"))).mean())
        values = torch.asarray(busiest, device=self.device).permute(2, 0, 1) / 255
        base = gaussian(values, log_uniform(rng, 2, 12))
        return self.decode((base + rng.uniform(1, 2.2) * (values - base)).clamp(0, 1))

    def _wall(self, shape: Shape) -> Tensor:
        """A dim photograph, most of which a flat dark surface hides."""
        rng, light = self.rng, self._photograph(shape)
        wall = self.decode(light.new_tensor(rng.uniform(0.04, 0.35) * rng.uniform(0.8, 1.2, (3, 1, 1))))
        wall = wall * self._shading(shape) * (1 + rng.uniform(0, 0.03) * smooth_field(rng, shape, 3, self.device))
        top, left = (int(n * rng.uniform(0, 0.6)) for n in shape)
        window = np.s_[:, top : top + int(shape[0] * rng.uniform(0.2, 0.6)), left : left + shape[1] // 2]
        wall[window] = light[window] * log_uniform(rng, 0.1, 0.8)
        return wall

    def _floodlit(self, shape: Shape) -> Tensor:
        """A photograph in harsh, coloured light against a black sky. Much of it clips, in one colour or in all."""
        rng, light = self.rng, self._light(self.photographs.crop(self.rng, shape))
        surroundings = gaussian(light.mean(0, keepdim=True), 3) + 0.02
        light = light * (light.mean(0, keepdim=True) / surroundings) ** rng.uniform(0, 2.5)
        light = light * light.new_tensor(np.sort(rng.uniform(0.05, 1, 3))[::-1].reshape(3, 1, 1).copy())
        light = light * log_uniform(rng, 0.8, 5) / (light[0, ::4, ::4].quantile(0.9) + 0.01)
        return light.clamp(max=12) * (1 - silhouette(rng, shape, self.device, rng.uniform(0.4, 0.9)))

    def _night(self, shape: Shape) -> Tensor:
        """A dark photograph with lit windows, and lamps of up to 300 times white that glow."""
        rng, area = self.rng, shape[0] * shape[1] / 256**2
        light = self._photograph(shape) ** rng.uniform(1, 1.5) * log_uniform(rng, 0.03, 0.4)
        lamps = np.zeros((3, *shape), "f4")
        for density, sides, levels in (
            (log_uniform(rng, 2, 25), (1, 5), (2, 300)),
            (rng.random() * 4, (4, 20), (0.2, 5)),
        ):
            for top, left in rng.integers(shape, size=(1 + rng.poisson(density * area), 2)):
                rows, columns = rng.integers(*sides, 2)
                colour = np.sort(rng.uniform(0.3, 1, 3))[::-1] if rng.random() < 0.7 else rng.uniform(0.05, 1, 3)
                lamps[:, top : top + rows, left : left + columns] = log_uniform(rng, *levels) * colour[:, None, None]
        cores = gaussian(torch.asarray(lamps, device=self.device), rng.uniform(0.4, 0.8))
        return light + cores + rng.uniform(0, 0.03) * gaussian(cores, rng.uniform(2, 4))
