"""The kernel network's examples: a simulated shot from coarse to fine, with the true kernel at each level."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy import signal
from torch import Tensor

from deblur.estimate.kernel import ZOOM
from deblur.estimate.sharpening import HALO
from deblur.estimate.views import MIN_SIDE, reduced
from deblur.networks.kernel import REACH, SIDE

from ..simulator import Camera, Photographs, psf_errors
from ..simulator.blurs import silhouette
from ..simulator.cameras import ToneCurve
from ..simulator.filters import centre, convolve, luma
from ..simulator.kernels import APERTURES, Aperture, blur_size, motion_kernel
from ..simulator.sampling import choose, log_uniform, smooth_field
from ..simulator.scenes import Scenes

CANVAS, VIEW = 192, 184  # pixels a side
SCENES = {"photograph": 0.57, "print": 0.1, "drawing": 0.04, "pattern": 0.03, "wall": 0.02, "night": 0.15, "floodlit": 0.09}
BLURS = {"none": 0.06, "short": 0.17, "long": 0.46, "line": 0.08, "defocus": 0.14, "both": 0.09}
ERRORS = "none", "rough", "turned", "resized", "cut", "ghost", "flipped"
_CPU = torch.device("cpu")


class Pyramid(NamedTuple):
    """With a row for each level, from the coarsest."""

    views: np.ndarray  # the shot from 0 to 1, with -1 where it is unknown, and its truth
    kernels: np.ndarray  # the true one, and a wrong one such as another proposer may offer
    facts: np.ndarray  # the convexity and the sharpening of an `Opinion`


def kernel_for(rng: Generator) -> np.ndarray:
    match kind := choose(rng, BLURS):
        case "none":
            return np.ones((1, 1))
        case "line":
            return motion_kernel(rng, log_uniform(rng, 4, 60), straight=True)
        case "short" | "long":
            return motion_kernel(rng, log_uniform(rng, *((3, 16) if kind == "short" else (14, 100))), straight=False)
    aperture = Aperture.draw(rng, choose(rng, APERTURES))
    if kind == "defocus":
        return aperture.kernel(log_uniform(rng, 2.5, 36))
    return signal.fftconvolve(motion_kernel(rng, log_uniform(rng, 5, 50), False), aperture.kernel(rng.uniform(2, 8))).clip(0)


def camera_for(rng: Generator, dark: bool) -> Camera:
    """Arrays, scans and pictures that an editor blurred have met no phone."""
    if rng.random() < 0.65:
        return Camera.draw(rng, dark)
    curve = ToneCurve() if rng.random() < 0.35 else ToneCurve(1, 0.005)
    return Camera(grey=True, read_noise=log_uniform(rng, 0.0015, 0.03) / curve.gamma**2, curve=curve)


def pyramid(photographs: Photographs, number: int) -> Pyramid:
    rng = np.random.default_rng([26, number])
    scene, kernel = choose(rng, SCENES), kernel_for(rng)
    camera, side = camera_for(rng, scene in ("night", "wall", "floodlit")), int(np.clip(len(kernel) * rng.uniform(4.5, 9), 200, 512))
    # The blur passes from one kernel to the other across the frame, and a part may have a third.
    pair = [psf_errors.turned(kernel, rng) for _ in range(2)] if kernel.size > 1 and rng.random() < 0.4 else [kernel]
    other = kernel_for(rng) if rng.random() < 0.15 else kernel
    shape, margin = (side, side), max(map(len, [*pair, other])) // 2
    light = Scenes(scene, photographs, camera.curve.decode, rng, _CPU)((side + 2 * margin,) * 2)
    if camera.curve.gamma == 1 and rng.random() < 0.6:  # An editor knows nothing of what was clipped.
        light = (light ** rng.uniform(0.45, 1)).clamp(max=rng.choice([1, 1, 3]))
    light = luma(light) if camera.grey else light
    blurred, share = convolve(light, pair[0], shape), torch.zeros(shape)
    if pair[1:]:
        share = (1.5 * smooth_field(rng, shape, 2 * side, _CPU)).sigmoid()
        blurred = blurred.lerp(convolve(light, pair[1], shape), share)
    if other is not kernel:
        blurred = blurred.lerp(convolve(light, other, shape), silhouette(rng, shape, _CPU, rng.uniform(0.7, 0.93)))
    values = camera.store(camera.develop(blurred, torch.Generator().manual_seed(number)))
    assumed = ToneCurve() if camera.curve.gamma > 1.6 and rng.random() < 0.2 else ToneCurve(1, 0.005)  # arrays of light
    picture, truth = (luma(assumed.decode(each))[0].numpy() for each in (values, camera.ideal(centre(light, shape))))
    hidden = silhouette(rng, shape, _CPU, rng.uniform(0.4, 0.95)).numpy() if rng.random() < 0.08 else None

    rows = []
    for zoom in _zooms(rng, kernel, side):
        small = reduced(picture, zoom)
        box = max((_box(rng, len(small)) for _ in range(2)), key=lambda box: abs(np.diff(small[box][::4])).mean())
        low, high = float(small[box].min()), float(small[box].max()) + 1e-4
        view = (np.stack([small[box], reduced(truth, zoom)[box]]) - low) / (high - low)
        if hidden is not None and (mask := reduced(hidden, zoom)[box] > 0.5).mean() < 0.7:
            view[0, mask] = -1
        part = float(share[tuple(slice(int(at.start * zoom), int(at.stop * zoom)) for at in box)].mean())
        true = at_zoom((1 - part) * pair[0] + part * pair[-1], zoom)
        ends = camera.curve.decode(assumed.encode(torch.tensor([low, (low + high) / 2, high])))
        facts = 0.5 - float((ends[1] - ends[0]) / (ends[2] - ends[0] + 1e-9)), _sharpening(camera, zoom)
        view = np.pad(view, [(0, 0), *((0, CANVAS - n) for n in view.shape[1:])], constant_values=-1)
        rows.append((view.clip(-1, 8).astype("f2"), np.stack([true, _wrong(rng, true)], dtype="f4"), np.float32(facts)))
    return Pyramid(*map(np.stack, zip(*rows, strict=True)))


def at_zoom(kernel: np.ndarray, zoom: float, side: int = SIDE) -> np.ndarray:
    """The kernel of a reduced picture, which has the same transfer function as far as its own Nyquist frequency."""
    rows, columns = (np.sinc(np.arange(side)[:, None] - side // 2 - (np.arange(n) - n // 2) / zoom) for n in kernel.shape)
    small = rows @ kernel @ columns.T
    return small / small.sum()


def _zooms(rng: Generator, kernel: np.ndarray, side: int) -> np.ndarray:
    """From where the kernel is a few pixels across, for as long as it fits its square."""
    reach = abs(np.argwhere(kernel > 0.03 * kernel.max()) - len(kernel) // 2).max()
    finest = max(0, int(np.ceil(np.log(max(reach, 1) / (REACH + 1)) / np.log(ZOOM))))
    first = min(max(reach / log_uniform(rng, 1.2, 7), rng.uniform(1, 3)), side / MIN_SIDE)
    return ZOOM ** np.arange(max(finest, int(np.log(first) / np.log(ZOOM))), finest - 1, -1)


def _box(rng: Generator, side: int) -> tuple[slice, ...]:
    return tuple(slice(at, at + VIEW) for at in rng.integers(max(side - VIEW, 0) + 1, size=2))


def _sharpening(camera: Camera, zoom: float) -> float:
    """The amount of the usual unsharp mask that lifts the middle frequencies as much."""
    own, usual = (1 - np.exp(-2 * (np.pi * 0.12 * halo) ** 2) for halo in (camera.halo / camera.scale / zoom, HALO))
    return camera.sharpening * own / usual


def _wrong(rng: Generator, true: np.ndarray) -> np.ndarray:
    kernel = (true * (true > 0.03 * true.max()))[1:, 1:]
    kernel, size = kernel / kernel.sum(), blur_size(kernel / kernel.sum()) * log_uniform(rng, 0.5, 1.4)
    match choose(rng, {"spoiled": 6, "disk": 1, "gaussian": 1.5, "line": 1.5}):
        case "spoiled":
            kernel = psf_errors.spoiled(kernel, str(rng.choice(ERRORS)), rng)
        case "line":
            kernel = motion_kernel(rng, 1.2 * size + 2, straight=True)
        case kind:
            kernel = Aperture.draw(rng, kind).kernel(size + 1.5)
    return at_zoom(kernel, 1).clip(0)


def turned(planes: Tensor, turn: int, is_kernel: bool) -> Tensor:
    """By one of the eight symmetries of a square. A kernel's centre stays where it is."""
    for axis in [axis for axis in (-1, -2) if turn & -axis]:
        planes = planes.flip(axis).roll(int(is_kernel), axis)
    return planes.mT if turn & 4 else planes
