import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special

from deblur import DeblurError, psf

sizes = st.floats(1e-300, 12)
angles = st.floats(-720, 720)
OIL = {"na": 1.4, "wavelength": 520, "index": 1.515}


def moments(kernel):
    points = np.indices(kernel.shape).reshape(kernel.ndim, -1) - np.array(kernel.shape)[:, None] // 2
    return points @ kernel.ravel(), (points * kernel.ravel()) @ points.T


@given(sizes, sizes, angles)
def test_models_are_centred_and_sum_to_one(size, other, angle):
    for kernel in (
        psf.gaussian((size, other), angle),
        psf.box((size, other)),
        psf.disk(size),
        psf.motion(size, angle),
        psf.airy(size),
        psf.moffat(size, 1.01 + other),
        psf.shake(size, int(abs(angle))),
    ):
        assert kernel.dtype == np.float64 and kernel.min() >= 0
        assert kernel.sum() == pytest.approx(1)
        assert moments(kernel)[0] == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("sigma", [2, (2, 4), (2, 2, 4)])
def test_gaussian_is_scipys(sigma):
    kernel = psf.gaussian(sigma)
    point = np.zeros(kernel.shape)
    point[tuple(n // 2 for n in kernel.shape)] = 1
    assert kernel == pytest.approx(ndimage.gaussian_filter(point, sigma, mode="constant", truncate=3.5))


@pytest.mark.parametrize("kernel", [psf.gaussian((1, 4), 30), psf.motion(21, 30)])
def test_angles_run_anticlockwise(kernel):
    down, right = np.linalg.eigh(moments(kernel)[1])[1][:, 1]
    assert np.degrees(np.arctan(-down / right)) == pytest.approx(30, abs=0.2)


@given(st.floats(8, 40), angles)
def test_motion_has_the_variance_of_its_length(length, angle):
    longest = np.linalg.eigvalsh(moments(psf.motion(length, angle))[1])[1]
    assert np.sqrt(12 * longest) == pytest.approx(length, abs=0.35)


@pytest.mark.parametrize("radius", [0.6, 1.5, 4, 5.3])
def test_disk_matches_counted_area(radius):
    kernel = psf.disk(radius)
    n = len(kernel)
    axis = (np.arange(n * 100) + 0.5) / 100 - n / 2
    area = (np.hypot(axis, axis[:, None]) < radius).reshape(n, 100, n, 100).mean((1, 3))
    assert kernel * np.pi * radius**2 == pytest.approx(area, abs=3e-3)


def test_whole_sizes_give_plain_kernels():
    assert psf.box(9) == pytest.approx(np.full((9, 9), 1 / 81))
    assert psf.motion(7, 90) == pytest.approx(np.full((7, 1), 1 / 7))


def test_airy_and_moffat_have_their_stated_widths():
    airy, moffat = psf.airy(5), psf.moffat(6, 3)
    assert airy[len(airy) // 2, len(airy) // 2 + 5] < 1e-12
    assert moffat[len(moffat) // 2, len(moffat) // 2 + 3] == pytest.approx(moffat.max() / 2)


def test_shake_is_seeded_and_has_its_size():
    kernel = psf.shake(20, 3)
    assert np.array_equal(kernel, psf.shake(20, 3)) and not np.array_equal(kernel, psf.shake(20, 4))
    assert 20 <= np.ptp(np.nonzero(kernel), axis=1).max() <= 22


def test_widefield_at_low_aperture_is_an_airy_pattern_and_a_sinc():
    kernel = psf.widefield(0.1, 500, 1.0, pixel=0.4, step=20, depth=200)
    z, y, x = (n // 2 for n in kernel.shape)
    phase = 2 * np.pi * 0.1 / 0.5 * 0.4 * np.arange(1, 15)
    assert kernel[z, y, x + 1 : x + 15] / kernel.max() == pytest.approx((2 * special.j1(phase) / phase) ** 2, abs=3e-3)
    assert kernel[z:, y, x] / kernel.max() == pytest.approx(np.sinc(np.arange(z + 1) * 0.2) ** 2, abs=3e-3)


def test_widefield_planes_hold_equal_light_and_confocal_ones_do_not():
    wide, confocal = (model(**OIL, pixel=0.08, step=0.2).sum((1, 2)) for model in (psf.widefield, psf.confocal))
    assert wide[len(wide) // 2 + 5] == pytest.approx(wide.max(), rel=0.05)
    assert confocal[len(confocal) // 2 + 5] < 0.15 * confocal.max()


def test_a_closed_pinhole_squares_the_widefield_psf():
    def middle(kernel):
        return kernel[tuple(slice(n // 2 - 3, n // 2 + 4) for n in kernel.shape)] / kernel.max()

    wide = psf.widefield(**OIL, pixel=0.05, step=0.1, depth=1)
    assert middle(psf.confocal(**OIL, pixel=0.05, step=0.1, pinhole=0.01)) == pytest.approx(middle(wide) ** 2, abs=0.01)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: psf.gaussian("2"), "sigma"),
        (lambda: psf.gaussian(()), "0 values"),
        (lambda: psf.gaussian((200, 200, 200)), "limit"),
        (lambda: psf.shake(5, 1.5), "whole number"),
        (lambda: psf.moffat(3, 1), "beta"),
        (lambda: psf.widefield(1.4, 520, 1.33, 0.1, 0.2), "below the refractive index"),
        (lambda: psf.widefield(1.4, 0.52, 1.5, 0.1, 0.2), "nanometres"),
        (lambda: psf.confocal(1.4, 520, 1.5, 65, 200), "micrometres"),
        (lambda: psf.confocal(1.4, 520, 1.5, 65e-9, 2e-7), "limit"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(DeblurError, match=cause):
        make()


def test_a_sample_that_matches_the_medium_adds_no_aberration():
    lens = 1.3, 520, 1.515, 0.1, 0.3
    np.testing.assert_allclose(psf.widefield(*lens, sample_index=1.515, focal_depth=30), psf.widefield(*lens))


def test_the_axial_profile_in_a_watery_sample_is_gibson_and_lannis():
    """On the axis their integral over the pupil has no Bessel function, so a plain sum gives it."""
    kernel = psf.widefield(1.2, 520, 1.515, 0.02, 0.1, depth=4, sample_index=1.33, focal_depth=12, width=0.1)
    pupil, heights = np.linspace(0, 1.2, 2000), np.arange(-600, 600) * 0.01
    oil, water = np.sqrt(1.515**2 - pupil**2), np.sqrt(1.33**2 - pupil**2)
    paths = heights[:, None] * oil + 12 * (water - oil)
    axis = abs(np.exp(2j * np.pi / 0.52 * paths) @ (pupil / np.sqrt(oil))) ** 2
    expected, line = (
        axis[axis.argmax() + np.arange(-20, 21) * 10],
        kernel[:, kernel.shape[1] // 2, kernel.shape[2] // 2],
    )
    np.testing.assert_allclose(line / line.max(), expected[20 - len(line) // 2 :][: len(line)] / axis.max(), atol=0.06)
    assert abs(line - line[::-1]).max() > 0.15 * line.max()
