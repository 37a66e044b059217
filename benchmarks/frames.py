"""Several frames into one: quality beside the usual recipes, and the growth of time and memory."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from common import command, psnr, table
from PIL import Image
from scipy import fft, ndimage, signal
from skimage import data, restoration
from skimage.registration import phase_cross_correlation

import deblur
from deblur.io import SRGB

Row = Sequence[object]
Frames = list[np.ndarray]  # of light, as (rows, columns, colours)


def noisy(light: np.ndarray, rng: np.random.Generator, photons: float) -> np.ndarray:
    return (light + np.sqrt(light.clip(0.01) / photons) * rng.standard_normal(light.shape, "f4")).astype("f4")


def burst(scene: np.ndarray, rng: np.random.Generator) -> Frames:
    """Four frames, each turned a little and shaken by 13 to 25 pixels."""
    turned = (ndimage.rotate(scene, k and rng.normal(0, 0.4), reshape=False, mode="mirror") for k in range(4))
    kernels = (deblur.psf.shake(rng.uniform(13, 25), int(rng.integers(1000))).astype("f4") for _ in range(4))
    padded = (np.pad(each, ((32, 32), (32, 32), (0, 0)), "reflect") for each in turned)
    blurred = (signal.oaconvolve(a, k[..., None], "same", (0, 1)) for a, k in zip(padded, kernels, strict=True))
    return [noisy(each[32:-32, 32:-32], rng, 5000) for each in blurred]


def bracket(scene: np.ndarray, rng: np.random.Generator) -> Frames:
    """Five frames of a plane that slopes away."""
    depth = np.linspace(0, 4, scene.shape[1])[:, None]
    ladder = [scene, *(ndimage.convolve(scene, deblur.psf.disk(2 * k)[..., None]) for k in range(1, 5))]
    mixes = (sum((1 - abs(abs(depth - at) - k)).clip(0) * each for k, each in enumerate(ladder)) for at in range(5))
    return [noisy(each, rng, 20_000) for each in mixes]


def through_the_air(scene: np.ndarray, rng: np.random.Generator, count: int = 100) -> Frames:
    """Kolmogorov's turbulence over an aperture of five Fried lengths, give or take, and a smooth bending."""
    radius, frames = np.hypot(*np.meshgrid(*[fft.fftfreq(64)] * 2)), []
    pupil, tilts = radius < 0.22, np.stack([np.ones((64, 64)), *np.meshgrid(*[fft.fftfreq(64)] * 2)], -1)
    for _ in range(count):
        spectrum = 0.023 * (5.6 * rng.lognormal(0, 0.25)) ** (-5 / 3) * radius.clip(1 / 64) ** (-11 / 3)
        phase = fft.ifft2(fft.fft2(rng.normal(size=(64, 64))) * np.sqrt(spectrum)).real
        phase -= tilts @ np.linalg.lstsq(tilts[pupil], phase[pupil])[0]
        psf = fft.fftshift(abs(fft.fft2(pupil * np.exp(1j * phase))) ** 2)[1:, 1:]
        bend = ndimage.gaussian_filter(rng.normal(size=(2, *scene.shape[:2])), (0, 20, 20), mode="wrap")
        places = np.indices(scene.shape[:2]) + bend / bend.std()
        bent = np.pad(ndimage.map_coordinates(scene.mean(2), places, mode="mirror"), 31, "reflect")
        frames.append(noisy(signal.fftconvolve(bent, psf / psf.sum(), "valid")[..., None], rng, 600))
    return frames


def shifted(image: np.ndarray, onto: np.ndarray) -> np.ndarray:
    taper = np.outer(*map(np.hanning, image.shape[:2]))
    pair = ((each.mean(2) - each.mean()) * taper for each in (onto, image))
    return ndimage.shift(
        image, (*phase_cross_correlation(*pair, upsample_factor=8, normalization=None)[0], 0), mode="mirror"
    )


def score(image: np.ndarray, scene: np.ndarray) -> float:
    """The PSNR of the encoded tones, at the best shift and without a border."""
    scene = scene.mean(2, keepdims=True) if image.shape[2] == 1 else scene
    return psnr(*(SRGB.encode(each[20:-20, 20:-20].clip(0, 1)) for each in (shifted(image, scene), scene)))


def accumulated(frames: Frames, scene: np.ndarray) -> np.ndarray:
    """Fourier burst accumulation (Delbracio and Sapiro 2015)."""
    spectra = fft.fft2([shifted(each, frames[0]) for each in frames], axes=(1, 2))
    sizes = ndimage.gaussian_filter(abs(spectra).mean(3, keepdims=True), 6, axes=(1, 2), mode="wrap")
    return fft.ifft2(
        np.average(spectra, 0, np.broadcast_to((sizes / sizes.max(0)) ** 11, spectra.shape)), axes=(0, 1)
    ).real


def picked(frames: Frames, scene: np.ndarray) -> np.ndarray:
    """Each pixel from the frame with the largest local Laplacian."""
    energies = [ndimage.gaussian_filter(ndimage.laplace(each.mean(2)) ** 2, 4) for each in frames]
    return np.choose(np.argmax(energies, 0)[..., None], frames)


def stacked(frames: Frames, scene: np.ndarray) -> np.ndarray:
    """The mean of the sharpest quarter, after the Wiener filter that the truth prefers."""
    best = sorted(frames, key=lambda each: -ndimage.gaussian_laplace(each[..., 0], 1.5).var())[: len(frames) // 4]
    mean = np.pad(np.mean([shifted(each, best[0]) for each in best], 0)[..., 0], 32, "reflect")
    tries = (restoration.wiener(mean, deblur.psf.gaussian(s), w) for s in (1, 1.5, 2) for w in (0.01, 0.05, 0.3))
    return max((each[32:-32, 32:-32, None] for each in tries), key=lambda each: score(each, scene))


def quality(picture: Path | None) -> Iterator[Row]:
    scenes = [SRGB.decode(each / 255) for each in (data.coffee()[40:340, 130:430], data.astronaut()[10:310, 90:390])]
    cases: dict[str, tuple[Callable[..., Frames], Callable[..., np.ndarray], int]] = {
        "Four shaken frames: Fourier burst accumulation": (burst, accumulated, 0),
        "A bracket of five: the largest Laplacian": (bracket, picked, 1),
        "100 through the air: the best quarter, tuned on the truth": (through_the_air, stacked, 1),
    }
    columns = []
    for name, (simulate, peer, shown) in cases.items():
        rows = []
        for k, scene in enumerate(scenes):
            frames, start = simulate(scene, np.random.default_rng(k)), time.perf_counter()
            theirs, middle = peer(frames, scene), time.perf_counter()
            ours, end = deblur.fuse(frames, 0 if simulate is burst else None).image, time.perf_counter()
            best = max(frames[:10], key=lambda each, scene=scene: score(each, scene))
            rows.append([*(score(each, scene) for each in (best, theirs, ours)), (end - middle) / (middle - start)])
            if k == shown:
                pair = (np.broadcast_to(SRGB.encode(each.clip(0, 1)), scene.shape) for each in (best, ours))
                columns.append(np.vstack([np.pad(each, ((2, 2), (2, 2), (0, 0)), constant_values=1) for each in pair]))
        yield name, *(f"{each:.1f}" for each in np.mean(rows, 0))
    if picture:
        Image.fromarray(np.rint(255 * np.hstack(columns)).astype("u1")).save(picture, quality=92)


def growth(folder: Path, video: Path | None) -> Iterator[Row]:
    frames = through_the_air(data.moon()[:200, :200, None] / 255, np.random.default_rng(0), 60)
    for name, count in ("first", 20), ("60 frames of 200²", 60), ("600 frames", 600):  # The first compiles the loops.
        np.save(folder / "frames.npy", np.rint(200 * np.resize(frames, (count, 200, 200))).clip(0, 255).astype("u1"))
        taken, peak = command(folder, "fuse", "frames.npy", "-o", "out.tif", "--overwrite", "--kind", "planet")
        if name != "first":
            yield name, f"{taken:.0f}", f"{peak:.0f}"
    if video:
        yield video.name, *(f"{each:.0f}" for each in command(folder, "fuse", str(video.resolve()), "-o", "video.tif"))


def large(folder: Path) -> Iterator[Row]:
    scene = np.pad(
        SRGB.decode(data.stereo_motorcycle()[0] / np.float32(255)), ((0, 2500), (0, 3259), (0, 0)), "symmetric"
    )
    for k, frame in enumerate(burst(scene, np.random.default_rng(0))):
        Image.fromarray(np.rint(255 * SRGB.encode(frame.clip(0, 1))).astype("u1")).save(folder / f"{k}.jpg", quality=92)
    for name, *job in (
        ("One 12-megapixel JPEG, blind", "restore", "0.jpg"),
        ("Four", "fuse", *(f"{k}.jpg" for k in range(4))),
    ):
        yield name, *(f"{each:.0f}" for each in command(folder, *job, "-o", f"{job[0]}.jpg"))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["quality", "growth", "large"], help="by default all three")
    parser.add_argument("--video", type=Path, help="a real one, to be timed")
    parser.add_argument("--picture", type=Path, help="draw the manual's picture here")
    options = parser.parse_args(argv)
    if "quality" in options.parts:
        table(["Frames: peer", "Best frame, dB", "Peer, dB", "`fuse`, dB", "Times as long"], quality(options.picture))
    with tempfile.TemporaryDirectory() as name:
        for part, rows in ("growth", growth(Path(name), options.video)), ("large", large(Path(name))):
            if part in options.parts:
                table(["Job", "Seconds", "MiB at the peak"], rows)


if __name__ == "__main__":
    main()
