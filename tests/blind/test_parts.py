import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, ndimage, optimize, signal, stats
from skimage import data
from skimage.feature import match_template

from deblur import psf
from deblur.backend.fourier import power
from deblur.estimate import posterior, shapes
from deblur.estimate.canvas import Canvas
from deblur.estimate.kernel import descend, finish
from deblur.estimate.proposers.corners import theil_sen
from deblur.estimate.proposers.shake import STYLES, Sketch
from deblur.estimate.spectrum import Spectrum
from deblur.estimate.views import CONTRAST, View, Views
from deblur.operators.differences import gradient, gradient_adjoint


def whole(pixels):
    return View(pixels.astype("f4"), np.zeros(pixels.shape, bool))


def test_the_gradient_has_its_adjoint():
    x, *field = np.random.default_rng(0).standard_normal((3, 7, 9))
    assert (gradient(x) * field).sum() == pytest.approx((x * gradient_adjoint(np.array(field))).sum())


def test_the_kernel_step_is_non_negative_least_squares():
    rng = np.random.default_rng(0)
    canvas = Canvas(whole(np.zeros((20, 24))), (3, 5))
    x, noise = rng.standard_normal((2, *canvas.shape)).astype("f4")
    b = ndimage.convolve(x, rng.random((3, 5)) - 0.3, mode="wrap") + noise
    columns = [ndimage.convolve(x, unit, mode="wrap").ravel() for unit in np.eye(15).reshape(15, 3, 5)]
    expected, _ = optimize.nnls(np.transpose(columns), b.ravel())

    start, spectrum = np.full((3, 5), 1 / 15), canvas.forward(x)
    slope = spectrum.conj() * (canvas.transfer(start) * spectrum - canvas.forward(b))
    found = descend(start, canvas, slope, power(spectrum), 0, 100)
    assert found.ravel() == pytest.approx(expected / expected.sum(), abs=1e-4)


@pytest.mark.parametrize("entry", [60, 200])
def test_shrinkage_gives_the_posterior_moments(entry, monkeypatch):
    variances, noise, seen = np.array([[0.01], [0.1]]) ** 2, 0.03**2, posterior._LENGTHS[entry]
    monkeypatch.setattr(posterior, "_VARIANCES", variances)
    monkeypatch.setattr(posterior, "_LOG_WEIGHTS", np.log([[0.8], [0.2]]))
    y, x = np.mgrid[-0.4:0.4:401j, -0.4:0.4:401j]
    prior = sum(w / v * np.exp(-(x**2 + y**2) / (2 * v)) for w, (v,) in zip((0.8, 0.2), variances, strict=True))
    density = prior * np.exp(-((x - seen) ** 2 + y**2) / (2 * noise))
    mass, mean, square = (integrate.trapezoid(integrate.trapezoid(density * f)) for f in (1, x, x**2 + y**2))
    shrink, scatter = posterior._shrinkage(noise)
    assert shrink[entry] * seen == pytest.approx(mean / mass)
    assert scatter[entry] == pytest.approx((square / mass - (mean / mass) ** 2) / 2)


@given(st.floats(3, 20), st.integers(0, 99), st.sampled_from([1, 2**0.5, 4]))
def test_a_finished_kernel_does_not_shift_the_image(size, seed, zoom):
    kernel = finish(np.pad(psf.shake(size, seed), ((0, 4), (2, 0))).astype("f4"), zoom)
    assert kernel.dtype == np.float64 and kernel.min() >= 0 and kernel.sum() == pytest.approx(1)
    assert ndimage.center_of_mass(kernel) == pytest.approx([n // 2 for n in kernel.shape], abs=1e-6)


def test_the_spectrum_gives_the_noise_and_prefers_the_true_kernel():
    true = psf.shake(13, 2)
    blurred = ndimage.convolve(data.camera()[100:356, 150:406] / 255, true)
    spectrum = Spectrum(whole(np.random.default_rng(0).normal(blurred, 0.01)))
    assert spectrum.noise(true) == pytest.approx(0.01, rel=0.25)
    for other in np.ones((1, 1)), true.T, psf.shake(15, 2), psf.disk(5):
        assert spectrum.misfit(true) < 0.8 * spectrum.misfit(other)


def test_the_denoiser_brings_a_sketch_nearer_to_the_truth():
    def likeness(kernel, true):
        return signal.correlate(kernel, true).max() / np.linalg.norm(kernel) / np.linalg.norm(true)

    leads = []
    for seed, scene in enumerate([data.camera(), data.brick(), data.coins(), data.gravel()]):
        true = psf.shake(21, seed)
        blurred = ndimage.convolve(scene / 255, true)[40:264, 100:324]
        views = Views(np.random.default_rng(seed).normal(blurred, 0.01))
        plain, denoised = (
            likeness(Sketch.first(views, STYLES[0], denoiser).down(views, 0).kernel, true)
            for denoiser in (lambda planes: planes[0], shapes.denoised)
        )
        leads.append(denoised - plain)
    assert np.mean(leads) > 0.01


def test_views_go_where_the_usable_texture_is():
    texture = data.camera()[100:300, 180:380] / 255
    image = np.full((900, 1200), 0.5)
    image[600:800, 100:300] = texture
    image[100:300, 100:300] = 2 * texture + 2  # stronger, but saturated
    image[:, 700:1000] = np.arange(300) // 10 % 2 * 0.9  # stronger, but all in one direction
    view = Views(image, 1.5).view(1, 200)
    assert view.pixels.shape == (200, 200) and not view.missing.any()
    patch = view.pixels[80:120, 80:120]
    assert match_template(texture, patch).max() > 0.999
    assert view.pixels.std() == pytest.approx(CONTRAST)


@given(st.integers(0, 1000), st.integers(10, 25))
def test_the_robust_line_is_scipys(seed, count):
    x, noise = np.random.default_rng(seed).normal(size=(2, count))
    np.testing.assert_allclose(theil_sen(x, x + noise), stats.theilslopes(x + noise, x, 0.95, "joint")[:3])


def test_a_missing_pixel_does_not_move_the_zero_of_a_views_gamma():
    image = data.camera()[100:300, 200:400] / 255 + np.where(np.arange(200) < 100, 3, 0)
    holed, bright = image.copy(), np.s_[:, :100]
    holed[50, 50] = np.nan
    whole, other = (Views(each).view(1, 200, bright, gamma=2) for each in (image, holed))
    squares = (image[bright] - image[bright].min()) ** 2
    np.testing.assert_allclose(whole.pixels, CONTRAST * stats.zscore(squares, None), atol=1e-4)
    np.testing.assert_allclose(other.pixels[~other.missing], whole.pixels[~other.missing], atol=1e-3)
