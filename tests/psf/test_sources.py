import numpy as np
import pytest
import tifffile
from helpers import likeness
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, PngImagePlugin
from scipy import ndimage, signal

from deblur import DeblurError, psf

SPOT = psf.gaussian(1.5)


@given(arrays(float, array_shapes(max_side=8), elements=st.sampled_from([0, 1, 2]), fill=st.just(0)).filter(np.any))
def test_trimming_keeps_every_sample_at_its_offset(kernel):
    def lit(array):
        return np.argwhere(array) - np.array(array.shape) // 2

    trimmed = psf.load(kernel).kernel
    assert np.array_equal(lit(trimmed), lit(kernel))
    assert trimmed[trimmed > 0] == pytest.approx(kernel[kernel > 0] / kernel.sum())
    assert np.array_equal(np.array(trimmed.shape) // 2, abs(lit(kernel)).max(0))


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        ([], "empty"),
        (2.0, "single number"),
        (None, "not real"),
        ([[1, np.nan]], "not finite"),
        ([[1j]], "not real"),
        ([[1, 2], [3]], "differ in length"),
        (np.zeros((3, 3)), "sums to zero"),
        ([[0.1, 0.2, -0.3]], "sums to zero"),
        (-SPOT, "negative sum"),
        (np.broadcast_to(1, (20_000, 20_000)), "limit"),
    ],
)
def test_bad_arrays(array, cause):
    with pytest.raises(DeblurError, match=cause):
        psf.load(array)


def test_units_do_not_matter_and_check_does_not_scale():
    assert psf.load(np.full((3, 3), 1e308)).kernel == pytest.approx(psf.box(3))
    assert psf.check([[1, -1]]).tolist() == [[1, -1]]


def test_sound_psfs_get_no_warning():
    cut_off = [psf.gaussian(s)[r:-r, r:-r] for s, r in ((2, 4), (5, 14), (3, 7))]
    models = [psf.box(8), psf.box(7.1), psf.disk(4), psf.airy(2), psf.moffat(3, 1.2), psf.motion(9)]
    models += [psf.widefield(0.8, 520, 1, 0.2, 0.5), *(psf.shake(15, seed) for seed in range(20))]
    for kernel in [np.ones((4, 4)), np.ones((9, 9)), np.ones((1, 1)), *cut_off, *models]:
        assert psf.load(kernel).warnings == ()


def test_warnings():
    (pedestal,) = psf.load(np.pad(SPOT, 9) + 1 / 31**2).warnings
    (shifted,) = psf.load(np.pad(SPOT, ((0, 10), (0, 0)))).warnings
    assert "PSF sits on a pedestal that holds 50%" in pedestal
    assert "PSF is 5.0 pixels off centre" in shifted


def test_lists():
    assert [each.kernel.shape for each in psf.load_each(["box:3", SPOT])] == [(3, 3), SPOT.shape]
    for rows in SPOT.tolist(), list(SPOT):
        assert [each.kernel.shape for each in psf.load_each(rows)] == [SPOT.shape]
    with pytest.raises(DeblurError, match="2 channels"):
        psf.load([SPOT, SPOT])


def test_tables_and_arrays_in_files(tmp_path):
    np.savetxt(tmp_path / "k.csv", SPOT, delimiter=",")
    np.save(tmp_path / "k.npy", SPOT)
    for name in "k.csv", "k.npy":
        loaded = psf.load(str(tmp_path / name))
        assert loaded.kernel == pytest.approx(SPOT) and loaded.label == name


def test_a_hyperstack_gives_a_psf_for_each_channel(tmp_path):
    volume = psf.gaussian((0.5, 1, 1))
    stack = np.stack([volume, volume**2], axis=1).astype("f4")
    metadata = {"axes": "ZCYX", "spacing": 0.3, "unit": "micron"}
    tifffile.imwrite(tmp_path / "k.tif", stack, imagej=True, resolution=(10, 10), metadata=metadata)
    first, second = psf.load_each(tmp_path / "k.tif")
    assert first.kernel == pytest.approx(volume) and second.kernel == pytest.approx(volume**2 / (volume**2).sum())
    assert first.spacing == pytest.approx((0.3, 0.1, 0.1))


@pytest.mark.parametrize(
    ("samples", "count"),
    [
        (lambda k: [k, k, k], 1),
        (lambda k: [0 * k, k, 0 * k], 1),
        (lambda k: [k, k, k, k**0], 1),
        (lambda k: [k**0, k**0, k**0, k], 1),
        (lambda k: [k, k**2, k], 3),
    ],
)
def test_colour_pictures(tmp_path, samples, count):
    Image.fromarray(np.round(255 * np.dstack(samples(SPOT / SPOT.max()))).astype("u1")).save(tmp_path / "k.png")
    loaded = psf.load_each(tmp_path / "k.png")
    assert len(loaded) == count
    assert loaded[0].kernel.max() == pytest.approx(SPOT.max(), rel=0.01)


def test_a_tagged_picture_is_decoded_to_linear_light(tmp_path):
    tags = PngImagePlugin.PngInfo()
    tags.add(b"sRGB", b"\0")
    Image.fromarray(np.array([[188, 255, 188]], "u1")).save(tmp_path / "k.png", pnginfo=tags)
    assert psf.load(tmp_path / "k.png").kernel == pytest.approx(np.array([[0.25, 0.5, 0.25]]), abs=2e-3)


def recorded(sigma, centre, shape):
    offsets = (np.indices(shape).T - centre) / sigma
    return np.random.default_rng(0).normal(200 + 5000 * np.exp(-0.5 * (offsets**2).sum(-1)).T, 5)


def distance(kernel, other):
    first, second = (np.pad(k, [((41 - n) // 2,) for n in k.shape]) for k in (kernel, other))
    return abs(first - second).sum()


@pytest.mark.parametrize(
    ("sigma", "centre", "shape"),
    [((1.5, 2), (20.4, 41.7), (50, 64)), ((2, 1.3, 1.3), (9.5, 14.2, 20), (24, 32, 32))],
)
def test_from_bead_recovers_the_psf(sigma, centre, shape):
    assert distance(psf.from_bead(recorded(sigma, centre, shape)), psf.gaussian(sigma)) < 0.03


def test_from_bead_ignores_hot_pixels_holes_and_other_beads():
    frame = recorded(1.5, (20.4, 41.7), (50, 64))
    frame += 0.5 * (ndimage.shift(frame, (15, -25), mode="nearest") - 200)
    frame[5, 5], frame[40, 50] = 65535, np.nan
    assert distance(psf.from_bead(frame), SPOT) < 0.02


def test_from_bead_refusals(tmp_path):
    Image.fromarray((recorded(2, (20, 20), (40, 40)) / 10).clip(0, 255).astype("u1")).save(tmp_path / "b.png")
    for source, cause in (
        (np.ones((20, 20)), "no bead"),
        (recorded(1, (99, 99), (40, 40)), "no bead"),
        (recorded(2, (1, 20), (40, 40)), "cut off"),
        (np.ones(20), "2-D or 3-D"),
        (tmp_path / "b.png", "saturated"),
    ):
        with pytest.raises(DeblurError, match=cause):
            psf.from_bead(source)


def beads(kernel, places, fading=0.0):
    """Dim beads on the middle plane of a stack whose background may fall with depth."""
    points = np.zeros((21, 110, 110))
    points[10, *np.transpose(places)] = 2e4
    ground = 30 + np.linspace(fading, 0, 21)[:, None, None]
    return np.random.default_rng(0).poisson(signal.fftconvolve(points, kernel, "same").clip(0) + ground)


def test_many_beads_beat_one_and_a_clump_or_a_fading_ground_does_no_harm():
    kernel, places = psf.gaussian((2, 1.5, 1.5)), np.mgrid[19:92:24, 19:92:24].reshape(2, -1).T
    field = beads(kernel, [*places, (43, 47), (46, 44)], fading=40)
    many, one = psf.from_bead(field), psf.from_bead(field, region=np.s_[:32, :32])
    assert 1 - likeness(many, kernel) < min(0.002, 1 - likeness(one, kernel))
    assert max(many.shape) < 25


def test_a_region_picks_the_beads():
    narrow, wide = psf.gaussian((1.5, 1.2, 1.2)), psf.gaussian((2, 2, 2))
    field = beads(narrow, [(25, 25), (80, 25)]) + beads(wide, [(25, 85), (80, 85)])
    assert likeness(psf.from_bead(field, region=np.s_[:, :55]), narrow) > 0.99
    assert likeness(psf.from_bead(field, region=np.s_[:, 55:]), wide) > 0.99
