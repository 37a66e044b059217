"""Rebuild deblur/priors/network.npz:  pip install torch && python training/train.py

The model is the differentiable twin of `deblur.priors.network`, on small periodic patches.
"""

import argparse
import io
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from scenes import scenes
from scipy import ndimage
from torch import Tensor, fft, nn
from torch.nn import functional

from deblur import psf

SIDE, BATCH, WIDTH, STAGES = 64, 8, 32, 3
BANDS = 0, 1 / 16, 1 / 8, 1 / 4, 1
RADIUS = torch.hypot(fft.fftfreq(SIDE)[:, None], fft.rfftfreq(SIDE))


def random_psf(rng: Generator) -> np.ndarray:
    kind = rng.random()
    if kind < 0.5:
        kernel = psf.shake(int(rng.integers(4, 15)) * 2 + 1, int(rng.integers(2**31)))
        return ndimage.gaussian_filter(np.pad(kernel, 2), rng.uniform(0.2, 0.7))
    if kind < 0.62:
        return psf.motion(rng.uniform(3, 25), rng.uniform(0, 180))
    if kind < 0.8:
        return psf.disk(rng.uniform(1, 7))
    if kind < 0.84:
        return psf.box(rng.uniform(2, 10))
    return psf.gaussian(rng.uniform(0.6, 2.8))


def transfer(kernel: np.ndarray) -> np.ndarray:
    padded = np.pad(kernel / kernel.sum(), [(0, SIDE - n) for n in kernel.shape])
    return np.fft.rfft2(np.roll(padded, [-(n // 2) for n in kernel.shape], (0, 1)))


def compressed(image: np.ndarray, quality: int) -> np.ndarray:
    stream, centred = io.BytesIO(), image - image.mean()
    gain = min(220, 120 / (abs(centred).max() + 1e-6))
    Image.fromarray(np.round(centred * gain + 128).astype("u1")).save(stream, "JPEG", quality=quality)
    return (np.asarray(Image.open(stream)) - 128.0) / gain + image.mean()


def example(scene: np.ndarray, kernel: np.ndarray, rng: Generator) -> tuple[np.ndarray, ...]:
    """Truth, data, transfer function and noise level. Some data have JPEG noise or a slightly wrong PSF."""
    top, left = (rng.integers(n - SIDE) for n in scene.shape)
    truth = np.rot90(scene[top : top + SIDE, left : left + SIDE], rng.integers(4))[:: rng.choice([1, -1])]
    truth = truth * rng.uniform(0.7, 1.4) * rng.choice([1, -1])
    spectrum, known, flaw = np.fft.rfft2(truth), transfer(kernel), rng.random()
    actual = known
    if flaw < 0.2:
        wobble = ndimage.gaussian_filter(rng.normal(size=kernel.shape), 0.8)
        actual = transfer(kernel * np.exp(rng.uniform(0.1, 0.6) * wobble))
    sigma = np.exp(rng.triangular(np.log(0.0007), np.log(0.012), np.log(0.12)))
    data = np.fft.irfft2(spectrum * actual) + sigma * rng.normal(size=truth.shape)
    if flaw > 0.88:
        data = compressed(data, int(rng.integers(70, 97)))
    error = np.std(data - np.fft.irfft2(spectrum * known))
    level = np.sqrt(error**2 + 2 * max(error**2 - sigma**2, 0) * (not 0.2 <= flaw <= 0.88))
    return truth, data, known, level * np.exp(0.06 * rng.normal())


def batches(rng: Generator) -> Iterator[list[Tensor]]:
    images, kernels = scenes(rng), [random_psf(rng) for _ in range(1500)]
    while True:
        picks = zip(rng.integers(len(images), size=BATCH), rng.integers(len(kernels), size=BATCH), strict=True)
        columns = zip(*(example(images[i], kernels[k], rng) for i, k in picks), strict=True)
        truth, data, known, sigma = map(np.array, columns)
        arrays = truth.astype("f4"), data.astype("f4"), known.astype("c8"), sigma.astype("f4")[:, None, None]
        yield [torch.from_numpy(array)[:, None] for array in arrays]


def pilot(data: Tensor, known: Tensor, sigma: Tensor) -> Tensor:
    """Total variation by ADMM, at the weight that the method uses."""
    weight = 0.9 * sigma**1.6
    rho = weight / 0.06
    symbol = 4 * torch.sin(torch.pi * fft.fftfreq(SIDE)[:, None]) ** 2
    normal = known.abs() ** 2 + rho * (symbol + symbol.T[:, : SIDE // 2 + 1])
    back, x, dual = known.conj() * fft.rfft2(data), data, torch.zeros(2, *data.shape)
    for _ in range(10):
        v = torch.stack([x.roll(-1, -1) - x, x.roll(-1, -2) - x]) + dual
        z = v * (1 - 0.06 / torch.hypot(v[0], v[1]).clamp(min=0.06))
        dual = v - z
        t = z - dual
        x = fft.irfft2((back + rho * fft.rfft2(t[0].roll(1, -1) - t[0] + t[1].roll(1, -2) - t[1])) / normal)
    return x


class Stage(nn.Module):
    """Two Wiener corrections of the estimate, then six 3×3 layers at half resolution."""

    def __init__(self) -> None:
        super().__init__()
        sizes = [(WIDTH, 12), *[(WIDTH, WIDTH)] * 4, (4, WIDTH)]
        gains = [0.5, 1.4, 0.3, 1.4, 0.3, 0.02]
        self.layers = nn.ParameterList(
            gain * torch.randn(out, 9 * into) / (9 * into) ** 0.5
            for gain, (out, into) in zip(gains, sizes, strict=True)
        )
        self.biases = nn.Parameter(torch.zeros(7, 5, WIDTH))
        self.damping = nn.Parameter(torch.tensor([[np.log(0.08), 1.2], [np.log(0.008), 1.2]]).float())

    def filters(self) -> list[Tensor]:
        """The layers as (out, in, 3, 3). The first is blind to the estimate's brightness."""
        first, *rest = (layer.view(len(layer), -1, 3, 3) for layer in self.layers)
        level = first[:, :4] - first[:, :4].mean((1, 2, 3), keepdim=True)
        return [torch.cat([level, first[:, 4:]], 1), *rest]

    def forward(self, x: Tensor, data: Tensor, known: Tensor, sigma: Tensor, shift: int) -> Tensor:
        power, level = known.abs() ** 2, torch.log(sigma / 0.01)
        back = known.conj() * (fft.rfft2(data) - known * fft.rfft2(x))
        gentle, bold = (power + torch.exp(a + b * level) for a, b in self.damping)
        updates = fft.irfft2(back / gentle), fft.irfft2(back / bold)
        gain = (power / gentle**2).mean((2, 3), keepdim=True).sqrt()
        passed = [(power / gentle)[..., (low <= RADIUS) & (high > RADIUS)].mean(-1) for low, high in pairwise(BANDS)]
        traits = torch.cat([*passed, level[..., 0, 0] / 2, gain[..., 0, 0].log(), level[..., 0, 0] ** 0], 1)
        bias = torch.einsum("bt,tlc->lbc", traits, self.biases)[..., None, None]
        unit = 3 * sigma * gain
        x = x + updates[0]
        inputs = (torch.cat([x, 2 * updates[0], updates[1]], 1) / unit).roll((shift, shift), (2, 3))
        inputs = functional.pad(functional.pixel_unshuffle(inputs, 2), (1, 1, 1, 1), "circular")
        w = self.filters()
        h = functional.conv2d(inputs.contiguous(memory_format=torch.channels_last), w[0]) + bias[0]
        for i in 1, 3:
            inner = (functional.conv2d(h.relu(), w[i], padding=1) + bias[i]).relu()
            h = h + functional.conv2d(inner, w[i + 1], padding=1) + bias[i + 1]
        change = functional.pixel_shuffle(functional.conv2d(h, w[5], padding=1), 2)
        return x + unit * change.roll((-shift, -shift), (2, 3))


def save(stages: list[Stage], path: Path) -> None:
    arrays = {}
    for k, stage in enumerate(stages):
        arrays[f"{k}.damping"], arrays[f"{k}.biases"] = stage.damping, stage.biases
        arrays |= {f"{k}.{i}": w.permute(2, 3, 1, 0).half() for i, w in enumerate(stage.filters())}
    np.savez_compressed(path, **{name: array.detach().numpy() for name, array in arrays.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=14000)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "deblur/priors/network.npz")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    stages = [Stage() for _ in range(STAGES)]
    matrices = [layer for stage in stages for layer in list(stage.layers)[:5]]
    others = [p for stage in stages for p in (stage.layers[5], stage.biases, stage.damping)]
    optimisers = torch.optim.Muon(matrices, 0.012, weight_decay=0.02), torch.optim.Adam(others, 0.0015)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(o, lambda k: min((k + 1) / 100, 1 - k / options.steps)) for o in optimisers
    ]
    leads = []
    for step, (truth, data, known, sigma) in enumerate(islice(batches(np.random.default_rng(0)), options.steps), 1):
        x = pilot(data, known, sigma)
        errors = [(x - truth)[..., 2:-2, 2:-2].square().mean((1, 2, 3))]
        for k, stage in enumerate(stages):
            x = stage(x, data, known, sigma, k % 2)
            errors.append((x - truth)[..., 2:-2, 2:-2].square().mean((1, 2, 3)))
        # The floor keeps nearly flat patches, where large ratios are easy, from ruling the loss.
        decibels = [10 * torch.log10(error + 0.01 * sigma.flatten() + 1e-5).mean() for error in errors]
        (decibels[-1] + 0.1 * sum(decibels[1:-1])).backward()
        nn.utils.clip_grad_norm_(matrices + others, 5.0)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        leads.append((decibels[0] - decibels[-1]).item())
        if step % 200 == 0 or step == options.steps:
            print(f"step {step}: {np.mean(leads[-200:]):+.2f} dB over the pilot", flush=True)
            save(stages, options.out)


if __name__ == "__main__":
    main()
