import io

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import signal

import deblur
from training.simulator import BLURS, SCENES, Camera, Photographs, psf_errors, simulate
from training.simulator.blurs import expose
from training.simulator.cameras import ToneCurve, bayer_sites, demosaic
from training.simulator.filters import centre

WORLD = torch.rand(3, 200, 220, generator=torch.Generator().manual_seed(0))


def exposure(kind, length, world=WORLD):
    return expose(kind, length, lambda shape: centre(world, shape), (64, 80), np.random.default_rng(1))


@pytest.mark.parametrize("kind", ["shake", "motion", "gaussian", "disk", "polygon", "soft-disk"])
def test_a_blur_is_scipys_convolution_of_a_wider_scene(kind):
    blurred, sharp, _, psf = exposure(kind, 15)
    expected = centre(torch.asarray(signal.fftconvolve(WORLD.numpy(), psf[None], "same", (1, 2))), (64, 80))
    np.testing.assert_allclose(blurred, expected, atol=1e-5)
    assert torch.equal(sharp, centre(WORLD, (64, 80)))
    np.testing.assert_allclose((np.indices(psf.shape) * psf).sum((1, 2)), len(psf) // 2, atol=0.05)


@pytest.mark.parametrize(("kind", "size"), [("disk", 20), ("gaussian", 20), ("none", 0)])
def test_the_size_is_the_diameter_of_a_disk(kind, size):
    assert float(exposure(kind, 20).blur_size.mean()) == pytest.approx(size, rel=0.02)


@pytest.mark.parametrize("kind", ["roll", "ramp", "corners"])
def test_the_size_map_is_the_variance_of_a_points_image(kind):
    world = torch.zeros_like(WORLD)
    centre(world, (64, 80))[:, 8, 70] = 1
    blurred, _, size, _ = exposure(kind, 12, world)
    places, light = np.indices((64, 80)).reshape(2, -1), blurred[0].flatten().clamp(0).numpy()
    assert (8 * np.cov(places, aweights=light, ddof=0).trace()) ** 0.5 == pytest.approx(float(size[8, 70]), rel=0.15)


@pytest.mark.parametrize("kind", BLURS)
def test_every_blur_keeps_a_flat_field(kind):
    np.testing.assert_allclose(exposure(kind, 21, torch.ones_like(WORLD)).blurred, 1, atol=1e-4)


def test_a_shot_is_its_truth_blurred_in_linear_light(photographs):
    shot = simulate(photographs, 3, 96, scene="pattern", blur="shake", length=11, camera=Camera(), caption=False)
    curve = shot.camera.curve
    light = signal.fftconvolve(curve.decode(shot.truth).numpy(), shot.psf[None].numpy(), "valid", (1, 2))
    np.testing.assert_allclose(
        centre(shot.blurred, light.shape[1:]), curve.encode(torch.asarray(light)), atol=0.6 / 255
    )


@pytest.mark.parametrize("level", [0.1, 0.6])
def test_the_noise_has_the_variance_of_photons_and_readout(level):
    camera = Camera(gains=(2, 1, 1.5), photon_noise=4e-4, read_noise=0.005)
    light = camera.curve.decode(camera.develop(torch.full((3, 200, 200), level), torch.Generator().manual_seed(0)))
    np.testing.assert_allclose(light.var((1, 2)), [4e-4 * g * level + (0.005 * g) ** 2 for g in (2, 1, 1.5)], rtol=0.03)


def test_the_default_curve_is_near_srgb_and_every_curve_inverts():
    values = torch.linspace(0.05, 1, 50)
    np.testing.assert_allclose(ToneCurve().encode(((values + 0.055) / 1.055) ** 2.4), values, atol=0.01)
    for curve in (ToneCurve.draw(np.random.default_rng(seed)) for seed in range(10)):
        np.testing.assert_allclose(curve.encode(curve.decode(values)), values, atol=1e-5)


def test_demosaicing_is_exact_on_stripes_of_one_hue():
    scene = WORLD[0, :1, :32].expand(32, 32) + torch.tensor([0.3, 0, 0.1])[:, None, None]
    sites = bayer_sites(scene)
    np.testing.assert_allclose(demosaic((scene * sites).sum(0, keepdim=True), sites), scene, atol=1e-4)


def test_the_file_is_pillows_jpeg():
    pixels = (255 * WORLD).round().byte().permute(1, 2, 0).numpy()
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=70, subsampling="4:2:0")
    np.testing.assert_allclose(255 * Camera(quality=70).store(WORLD).permute(1, 2, 0), Image.open(file), atol=1e-3)


def test_a_caption_is_sharp_and_the_same_in_the_truth(photographs):
    shot = simulate(photographs, 0, 96, blur="disk", length=12, camera=Camera(), caption=True)
    ink = shot.blur_size == 0
    assert ink.any()
    np.testing.assert_allclose(shot.blurred[:, ink], shot.truth[:, ink], atol=0.6 / 255)


@pytest.mark.parametrize(("seed", "scene"), list(enumerate(SCENES)))
def test_a_seed_gives_one_shot(photographs, seed, scene):
    first, again, other = (simulate(photographs, each, (41, 50), scene=scene) for each in (seed, seed, seed + 10))
    assert first.blurred.shape[1:] == first.truth.shape[1:] == first.blur_size.shape == (41, 50)
    assert torch.equal(first.blurred, again.blurred)
    assert not torch.equal(first.blurred, other.blurred)


def test_each_photograph_is_either_held_back_or_trained_on(folder, photographs):
    assert sorted(photographs.paths + Photographs(folder, held_back=True).paths) == sorted(folder.iterdir())


def test_a_wiener_filter_gains_most_with_the_true_kernel_wherever_that_lies():
    true = deblur.psf.shake(15, 3)
    moved, ideal = np.pad(true, ((0, 6), (4, 0))), psf_errors.wiener_gain(true, true)
    assert ideal > 4 and psf_errors.wiener_gain(moved, true) == pytest.approx(ideal)
    assert psf_errors.wiener_gain(true.T, true) < 0
    assert psf_errors.wiener_gain(np.ones((1, 1)), true) == pytest.approx(0, abs=0.1)
