"""Blurs of linear light. Each takes a scene wider than the frame, so that light from outside enters it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from .filters import centre, convolve
from .kernels import APERTURES, Aperture, blur_size, motion_kernel, rasterise, trajectory
from .sampling import Shape, choose, coordinates, log_uniform, smooth_field

Scene = Callable[[Shape], Tensor]


class Kind(NamedTuple):
    weight: float  # how often it is drawn
    shortest: float  # pixels
    longest: float


BLURS = {
    "none": Kind(0.12, 1, 1),
    "shake": Kind(0.22, 3, 100),
    "roll": Kind(0.08, 3, 60),
    "motion": Kind(0.07, 3, 50),
    "gaussian": Kind(0.05, 2, 20),
    "disk": Kind(0.05, 2.5, 30),
    "polygon": Kind(0.03, 4, 30),
    "soft-disk": Kind(0.06, 2.5, 30),
    "depth": Kind(0.13, 3, 30),
    "subject": Kind(0.09, 4, 50),
    "parallax": Kind(0.06, 4, 50),
    "ramp": Kind(0.07, 4, 30),
    "corners": Kind(0.03, 3, 14),
}


class Exposure(NamedTuple):
    """The light on the sensor."""

    blurred: Tensor
    sharp: Tensor
    blur_size: Tensor
    psf: np.ndarray | None = None


def expose(kind: str, length: float, scene: Scene, shape: Shape, rng: Generator) -> Exposure:
    """Blur a scene by a kind in `BLURS`, which is `length` pixels across where it is widest."""
    match kind:
        case "none":
            return _uniform(np.ones((1, 1)), scene, shape)
        case "shake" | "motion":
            return _uniform(motion_kernel(rng, length, kind == "motion"), scene, shape)
        case "roll":
            return _roll(length, scene, shape, rng)
        case "depth":
            return _layers(_depths(rng, length), scene, shape, rng)
        case "subject":
            return _layers(_motions(rng, length), scene, shape, rng)
        case "parallax":
            return _layers(_parallaxes(rng, length), scene, shape, rng)
        case "ramp" | "corners":
            return _varying(kind, length, scene, shape, rng)
    return _uniform(Aperture.draw(rng, kind).kernel(length), scene, shape)


def _widened(shape: Shape, margin: int) -> Shape:
    return shape[0] + 2 * margin, shape[1] + 2 * margin


def _uniform(kernel: np.ndarray, scene: Scene, shape: Shape) -> Exposure:
    light = scene(_widened(shape, len(kernel) // 2))
    return Exposure(
        convolve(light, kernel, shape), centre(light, shape), light.new_full(shape, blur_size(kernel)), kernel
    )


def _roll(length: float, scene: Scene, shape: Shape, rng: Generator) -> Exposure:
    """Shake that also turns the frame. Over each part of the exposure it turns by about a pixel at the corners."""
    path, sweep = trajectory(rng, length), min(length * rng.uniform(0.2, 0.9), 24)
    radius, lens = float(np.hypot(*shape)) / 2, rng.uniform(0.2, 0.6)
    parts = np.array_split(path, int(sweep) + 2, axis=1)
    angles = np.linspace(-0.5, 0.5, len(parts)) * rng.choice([-1, 1]) * sweep / radius
    kernels, wider = [rasterise(part, lens) for part in parts], _widened(shape, int(sweep / 2) + 2)
    light = scene(_widened(wider, max(map(len, kernels)) // 2))
    y, x = coordinates(shape, light.device)
    blurred, variance = light.new_zeros(3, *shape), light.new_zeros(shape)
    for part, kernel, angle in zip(parts, kernels, angles.tolist(), strict=True):
        grid = torch.stack([(x + angle * y) / (wider[1] / 2), (y - angle * x) / (wider[0] / 2)], -1)
        share, (down, right) = part.shape[1] / path.shape[1], part.mean(1).tolist()
        blurred += (
            share * functional.grid_sample(convolve(light, kernel, wider)[None], grid[None], align_corners=False)[0]
        )
        variance += share * ((down + angle * x) ** 2 + (right - angle * y) ** 2 + part.var(1).sum() + 2 * lens**2)
    return Exposure(blurred, centre(light, shape), (8 * variance).sqrt())


def _varying(kind: str, length: float, scene: Scene, shape: Shape, rng: Generator) -> Exposure:
    """Defocus that grows away from a line, or from the middle, interpolated between a few diameters."""
    aperture = Aperture.draw(rng, choose(rng, APERTURES))
    diameters = np.linspace(1, max(length, 1) ** 0.5, int(np.clip(length / 2, 3, 9))) ** 2
    kernels = [aperture.kernel(diameter) for diameter in diameters]
    light = scene(_widened(shape, len(kernels[-1]) // 2))
    y, x = coordinates(shape, light.device)
    if kind == "ramp":
        angle = rng.uniform(0, 2 * np.pi)
        distance = (y * np.sin(angle) + x * np.cos(angle) + rng.uniform(0, 0.8) * max(shape)).abs()
    else:
        distance = (y**2 + x**2) ** rng.uniform(1, 2)
    level = ((length * distance / distance.max()).sqrt() - 1).relu() * (len(kernels) - 1) / max(length**0.5 - 1, 1e-6)
    blurred, size = light.new_zeros(3, *shape), light.new_zeros(shape)
    for index, kernel in enumerate(kernels):
        weight = (1 - (level - index).abs()).relu()
        blurred += weight * convolve(light, kernel, shape)
        size += weight * blur_size(kernel)
    return Exposure(blurred, centre(light, shape), size)


def _depths(rng: Generator, length: float) -> list[np.ndarray]:
    """The PSFs of two or three layers behind one lens, which may have missed them all."""
    aperture = Aperture.draw(rng, choose(rng, APERTURES))
    shares = [1, rng.uniform(0, 0.6) * (rng.random() < 0.6), rng.random()][: rng.integers(2, 4)]
    return [aperture.kernel(length * share) for share in (shares if rng.random() < 0.5 else rng.permutation(shares))]


def _motions(rng: Generator, length: float) -> list[np.ndarray]:
    """The PSFs of a still or shaken background and of one or two things that move; or the reverse, as in a pan."""
    still = np.ones((1, 1)) if rng.random() < 0.6 else motion_kernel(rng, length * rng.uniform(0.1, 0.5), False)
    moving = [motion_kernel(rng, length * share, rng.random() < 0.6) for share in (1, rng.uniform(0.3, 1))]
    return [moving[0], still] if rng.random() < 0.2 else [still, *moving[: rng.integers(1, 3)]]


def _parallaxes(rng: Generator, length: float) -> list[np.ndarray]:
    """The PSFs of three or four depths before a camera that travels: one path, stretched and turned for each."""
    path, lens = trajectory(rng, length, rng.random() < 0.4), log_uniform(rng, 0.2, 0.8)
    maps = (rng.uniform(0.4, 1) * np.eye(2) + 0.2 * rng.standard_normal((2, 2)) for _ in range(rng.integers(3, 5)))
    return [rasterise(each @ path, lens) for each in maps]


def _layers(kernels: list[np.ndarray], scene: Scene, shape: Shape, rng: Generator) -> Exposure:
    """From back to front. A layer's opacity is blurred with its light, so what lies behind shows through its edge."""
    wider = _widened(shape, max(map(len, kernels)) // 2)
    blurred, sharp, size, _ = _uniform(kernels[0], scene, shape)
    variance = size**2
    for kernel in kernels[1:]:
        light = scene(wider)
        opacity = silhouette(rng, wider, light.device)
        layer = torch.cat([light * opacity, opacity[None]])
        front, cover = convolve(layer, kernel, shape).split(3)
        blurred = front + (1 - cover) * blurred
        sharp = sharp.lerp(centre(light, shape), centre(opacity, shape))
        variance = variance + cover[0] * (blur_size(kernel) ** 2 - variance)
    return Exposure(blurred, sharp, variance.relu().sqrt())


def silhouette(rng: Generator, shape: Shape, device: torch.device, clear: float | None = None) -> Tensor:
    """An opacity with edges one pixel wide: blobs with smooth or ragged outlines, or thin branches.

    The blobs leave a share of the frame `clear`.
    """
    period = max(shape) * rng.uniform(0.3, 0.9)
    field = smooth_field(rng, shape, period, device)
    field = field + log_uniform(rng, 0.005, 0.15) * smooth_field(rng, shape, period / 8, device)
    field = field - field[::8, ::8].quantile(clear or rng.uniform(0.4, 0.75))
    distance = field / (torch.hypot(*torch.gradient(field)) + 1e-6)
    if rng.random() < 0.15:
        distance = log_uniform(rng, 1, 12) - distance.abs()
    return (distance + 0.5).clamp(0, 1)
