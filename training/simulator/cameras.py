"""From the light on a sensor to the values in a file."""

import io
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor

from .filters import correlate, gaussian, luma, resize, separable
from .sampling import log_uniform


@dataclass(frozen=True)
class ToneCurve:
    """A shoulder, and then a power with a finite slope at black. It keeps 0 and 1. The default is close to sRGB."""

    gamma: float = 2.35
    toe: float = 0.0012
    shoulder: float = 0.0

    @classmethod
    def draw(cls, rng: Generator) -> "ToneCurve":
        """Mostly a camera's. Some are flatter, as in linear files and in pictures that an editor blurred."""
        kind = rng.random()
        if kind < 0.6:
            return cls(rng.uniform(1.8, 2.6), log_uniform(rng, 0.002, 0.03), log_uniform(rng, 0.1, 3))
        return cls() if kind < 0.8 else cls(max(1, rng.uniform(0.3, 2)), 0.005)

    def encode(self, light: Tensor) -> Tensor:
        light, (black, white) = light.clamp(0, 1), self._ends()
        light = light * (1 + self.shoulder) / (1 + self.shoulder * light)
        return ((((light + self.toe).log() / self.gamma).exp() - black) / (white - black)).clamp(0, 1)

    def decode(self, values: Tensor) -> Tensor:
        black, white = self._ends()
        light = ((black + values * (white - black)) ** self.gamma - self.toe).relu()
        return light / (1 + self.shoulder * (1 - light))

    def _ends(self) -> tuple[float, float]:
        return self.toe ** (1 / self.gamma), (1 + self.toe) ** (1 / self.gamma)


@dataclass(frozen=True)
class Camera:
    """A sensor and its processing, in the order of the fields. The default is ideal, but for clipping and 8 bits."""

    grey: bool = False
    scale: float = 1.0  # the sensor's pixels across one of the file's
    crosstalk: float = 0.0  # the share of grey in each raw colour, which the colour matrix takes out
    gains: tuple[float, float, float] = (1.0, 1.0, 1.0)  # of the white balance, which amplify the noise
    photon_noise: float = 0.0  # the variance for each unit of light
    read_noise: float = 0.0  # a deviation
    mosaic: bool = False
    curve: ToneCurve = ToneCurve()
    chroma_blur: float = 0.0  # pixels
    denoising: float = 0.0  # the contrast in luma below which detail is smoothed away
    sharpening: float = 0.0  # the amount of an unsharp mask
    halo: float = 1.0  # its deviation, in pixels
    quality: int | None = None  # of JPEG
    subsampling: int = 2  # as in Pillow: 0 is 4:4:4, 1 is 4:2:2 and 2 is 4:2:0

    @classmethod
    def draw(cls, rng: Generator, dark: bool = False) -> "Camera":
        """A phone that processes heavily, a camera that does so lightly, or a sensor with no processing."""
        style, curve = rng.choice(["phone", "camera", "plain"], p=[0.45, 0.37, 0.18]), ToneCurve.draw(rng)
        phone, plain = bool(style == "phone"), bool(style == "plain")
        noise = float(np.exp(rng.triangular(*np.log([0.001, 0.012 if dark else 0.006, 0.035]))))  # in the file's grey
        middle, above = curve.decode(torch.tensor([0.45, 0.45 + noise])).tolist()
        read = log_uniform(rng, 0.05, 0.9 if plain else 0.4)
        return cls(
            grey=rng.random() < 0.1,
            scale=1.0
            if plain
            else float(rng.choice([1, rng.uniform(1.2, 2), rng.uniform(0.7, 1)], p=[0.7, 0.25, 0.05])),
            crosstalk=0.0 if plain else rng.uniform(0.1, 0.4),
            gains=(1.0, 1.0, 1.0) if plain else (rng.uniform(1.3, 2.4), 1.0, rng.uniform(1.3, 2.4)),
            photon_noise=(1 - read**2) * (above - middle) ** 2 / middle,
            read_noise=read * (above - middle),
            mosaic=not plain,
            curve=curve,
            chroma_blur=rng.uniform(0.6, 2) if phone or (not plain and rng.random() < 0.6) else 0.0,
            denoising=noise * rng.uniform(0.4, 2.5) if rng.random() < (0.85 if phone else 0.25) and not plain else 0.0,
            sharpening=rng.uniform(0.4, 1.6) if phone else rng.uniform(0.1, 0.7) * (not plain and rng.random() < 0.5),
            halo=log_uniform(rng, 0.7, 2.5 if phone else 1.3),
            quality=int(rng.triangular(55, 93, 99))
            if rng.random() < (0.85 if phone else 0.2 if plain else 0.5)
            else None,
            subsampling=int(rng.choice([0, 1, 2], p=[0.2, 0.1, 0.7])),
        )

    @classmethod
    def plain(cls, rng: Generator, least: float, most: float, curved: float, grey: bool = False) -> "Camera":
        """With white noise in this range and no processing, as in arrays, scans and raw files.

        A share `curved` of them store light under sRGB's curve, and the rest store it as it is.
        """
        curve = ToneCurve() if rng.random() < curved else ToneCurve(1, 0.005)
        return cls(grey, read_noise=log_uniform(rng, least, most) / curve.gamma**2, curve=curve)

    def ideal(self, light: Tensor) -> Tensor:
        """The values in this camera's tones, with no noise and no processing."""
        return self._toned(self._raw(light))

    def noisy(self, raw: Tensor, generator: torch.Generator, gains: Tensor | float = 1.0) -> Tensor:
        """With photon and read noise, in the Gaussian approximation."""
        variance = self.photon_noise * gains * raw.relu() + (self.read_noise * gains) ** 2
        return raw + variance.sqrt() * torch.randn(raw.shape, generator=generator, device=raw.device)

    def develop(self, light: Tensor, generator: torch.Generator) -> Tensor:
        """The values before they are stored, from light of (3, rows, columns)."""
        rows, columns = light.shape[1:]
        raw = self._raw(light).clamp(0, 1.5)
        if self.scale != 1:  # Interpolated linearly, the shadows beside a highlight would ring.
            raw = resize(raw.sqrt(), (round(rows * self.scale), round(columns * self.scale))) ** 2
        gains = raw.new_tensor(self.gains[1:2] if self.grey else self.gains)[:, None, None]
        if mosaic := self.mosaic and not self.grey:
            sites = bayer_sites(raw)
            raw, gains = (raw * sites).sum(0, keepdim=True), (gains * sites).sum(0, keepdim=True)
        raw = self.noisy(raw, generator, gains)
        values = self._toned(demosaic(raw.clamp(max=1), sites) if mosaic else raw)
        return resize(self._processed(values), (rows, columns)).clamp(0, 1)

    def store(self, values: Tensor) -> Tensor:
        """The values as they are read back from a file of 8 bits."""
        stored = (255 * values).round().byte()
        if self.quality:
            image = Image.fromarray(stored.permute(1, 2, 0).squeeze(2).cpu().numpy())
            image.save(file := io.BytesIO(), "JPEG", quality=self.quality, subsampling=self.subsampling)
            stored = torch.asarray(np.atleast_3d(np.array(Image.open(file))), device=values.device).permute(2, 0, 1)
        return stored.contiguous() / 255

    def _raw(self, light: Tensor) -> Tensor:
        return luma(light) if self.grey else light.lerp(light.mean(0), self.crosstalk)

    def _toned(self, raw: Tensor) -> Tensor:
        raw = raw.clamp(max=1)
        return self.curve.encode((raw - self.crosstalk * raw.mean(0)) / (1 - self.crosstalk))

    def _processed(self, values: Tensor) -> Tensor:
        brightness = luma(values)
        chroma = gaussian(values - brightness, self.chroma_blur) if self.chroma_blur else values - brightness
        if self.denoising:  # Lee's filter
            detail = brightness - gaussian(brightness, 1.3)
            brightness = brightness - detail * self.denoising**2 / (gaussian(detail**2, 1) + self.denoising**2)
        if self.sharpening:
            brightness = brightness + self.sharpening * (brightness - gaussian(brightness, self.halo))
        return (brightness + chroma).clamp(0, 1)


def bayer_sites(planes: Tensor) -> Tensor:
    """Ones where an RGGB mosaic samples each colour."""
    sites = torch.zeros_like(planes)
    sites[0, ::2, ::2] = sites[1, ::2, 1::2] = sites[1, 1::2, ::2] = sites[2, 1::2, 1::2] = 1
    return sites


def demosaic(mosaic: Tensor, sites: Tensor) -> Tensor:
    """Green along the smoother direction, and then the other colours' differences from it."""
    across, down = (correlate(mosaic, [-0.25, 0.5, 0.5, 0.5, -0.25], axis) for axis in (-1, -2))
    rough_across, rough_down = (
        separable(correlate(mosaic, [-1, 0, 1], axis).abs(), [1, 1, 1]) ** 2 + 1e-12 for axis in (-1, -2)
    )
    green = across.lerp(down, rough_across / (rough_across + rough_down)).lerp(mosaic, sites[1])
    red, blue = green + separable((mosaic - green) * sites[::2], [0.5, 1, 0.5])
    return torch.stack([red, green[0], blue])
