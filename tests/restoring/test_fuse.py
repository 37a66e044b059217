"""Several frames into one. The frames are made with SciPy, and never by the package's operators."""

import json
import weakref

import numpy as np
import pytest
from helpers import gain, psnr, rms
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, ndimage
from skimage import data
from skimage.registration import phase_cross_correlation

from deblur import DeblurError, Picture, fuse, psf, read_image, restore_file, write_image
from deblur.backend import threads
from deblur.cli import main
from deblur.fusion import air, combine, survey
from deblur.fusion.pyramid import Pyramid
from deblur.fusion.registration import Template

SCENE = data.stereo_motorcycle()[0][90:282, 250:442] / 255
GREY = SCENE.mean(2)
INNER = np.s_[16:-16, 16:-16]


def noisy(frames, sigma):
    return np.asarray(frames) + np.random.default_rng(0).normal(0, sigma, np.shape(frames))


def registered(image, truth):
    shift = phase_cross_correlation(truth[INNER], image[INNER], upsample_factor=10, normalization=None)[0]
    return ndimage.shift(image, shift, mode="mirror")


def bracket(scene=GREY):
    """Each of three bands is in focus in one frame."""
    bands, soft = np.arange(scene.shape[1]) * 3 // scene.shape[1], ndimage.gaussian_filter(scene, 2.5, axes=(0, 1))
    return [np.where((bands == k).reshape(-1, *[1] * (scene.ndim - 2)), scene, soft) for k in range(3)]


@settings(max_examples=10)
@given(st.floats(-12, 12), st.floats(0.97, 1.03), st.floats(-14, 14), st.floats(-14, 14))
def test_a_turn_a_scale_and_a_shift_are_found_to_a_fraction_of_a_pixel(degrees, scale, down, right):
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    linear, middle = np.array([[cos, -sin], [sin, cos]]), np.full(2, 95.5)
    offset = middle - linear @ middle + [down, right]
    frame = 0.6 * ndimage.gaussian_filter(ndimage.affine_transform(GREY, linear, offset, mode="mirror"), 1)
    places = Template(Pyramid.of(GREY[None])).motion(Pyramid.of(frame[None])).places(GREY.shape)
    back = np.tensordot(linear, places, 1) + offset[:, None, None]
    assert abs(back - np.indices(GREY.shape))[:, *INNER].max() < 0.35


def test_a_burst_is_sharper_than_any_frame_and_a_passer_by_leaves_no_ghost():
    frames, scenes = [], np.stack([GREY] * 4)
    truth = scenes[0]
    for k, scene in enumerate(scenes):
        scene[70:110, 10 + 45 * k : 40 + 45 * k] = 0.95
        moved = ndimage.rotate(scene, 0.7 * k, reshape=False, mode="mirror")
        frames.append(ndimage.convolve(moved, psf.shake(13, k)) * (1 + 0.1 * k))
    result = fuse([*noisy(frames, 0.003), data.coins()[:192, :192] / 255], reference=0, kind="photo", amount=0)
    assert (result.frames["cause"], result.frames["set_aside"], result.verdict.outcome) == ("shake", [4], "improved")
    assert "frame 4" in result.warnings[0]
    image, first, path = registered(result.image, truth), registered(frames[0], truth), np.s_[70:110, 55:175]
    assert gain(image[INNER], first[INNER], truth[INNER]) > 5
    assert gain(image[path], first[path], truth[path]) > 4


def test_a_focus_series_in_a_stack_keeps_its_channels_and_units(tmp_path):
    scene = np.rint(3000 * SCENE[..., :2] + 100)
    stack = np.moveaxis(np.rint(bracket(scene)), -1, 1).astype("u2")
    write_image(tmp_path / "in.tif", Picture(stack, "ZCYX", {"spacing": {"Z": 2, "Y": 0.5, "X": 0.5}}))
    result = fuse(tmp_path / "in.tif", target=tmp_path / "out.tif", kind="other", amount=0)
    written = read_image(tmp_path / "out.tif")
    assert (result.frames["cause"], written.axes, written.spacing) == ("focus", "CYX", {"Y": 0.5, "X": 0.5})
    assert gain(np.moveaxis(written.pixels, 0, -1), bracket(scene)[1], scene) > 12


def test_equal_frames_lose_their_noise_and_fill_each_others_holes():
    frames = noisy([GREY] * 9, 0.03)
    frames[0, 50:60, 50:60] = np.nan
    result = fuse(frames, reference=0, kind="other", amount=0)
    assert result.frames["cause"] == "noise" and result.frames["effective"] > 8
    assert psnr(result.image, GREY) > psnr(frames[1], GREY) + 7.5


def test_the_air_is_straightened():
    rng, scene, frames = np.random.default_rng(0), GREY[:128, :128], []
    for _ in range(24):
        bend = ndimage.gaussian_filter(rng.normal(size=(2, *scene.shape)), (0, 14, 14), mode="wrap")
        bent = ndimage.map_coordinates(scene, np.indices(scene.shape) + bend / bend.std(), mode="mirror")
        frames.append(ndimage.gaussian_filter(bent, rng.uniform(0.5, 2)))
    result = fuse(noisy(frames, 0.01), kind="photo", amount=0)
    assert result.frames["cause"] == "air"
    assert gain(registered(result.image, scene)[INNER], np.mean(frames, 0)[INNER], scene[INNER]) > 5


def test_a_halo_is_measured_without_a_limb():
    """A frame passes exp(-s D(f)), with an aberration s that has the χ² distribution of a few modes."""
    spectrum, radii = fft.dctn(GREY), np.hypot(*np.ix_(*[np.arange(192) / 384] * 2))
    blurs = np.sort(np.random.default_rng(0).chisquare(6, 60) / 6)
    frames = [fft.idctn(spectrum * np.exp(-s * np.tanh(20 * radii) ** 2)) for s in blurs]
    stack = noisy(np.mean(frames[:20], 0), 1e-4)
    assert gain(air.without_halo(stack[None].copy(), stack, frames)[0], stack, GREY) > 10


@pytest.mark.parametrize("workers", [1, 2])
def test_frames_are_streamed(workers):
    alive, most = weakref.WeakValueDictionary(), []

    def frames(wanted):
        for k in filter((wanted or range(30)).__contains__, range(30)):
            alive[len(most)] = frame = GREY[None, :64, :64].astype("f4")
            most.append(len(alive))
            yield k, frame

    with threads.limit(workers):
        fused = combine(frames, survey(frames, None, lambda share: None), "other", lambda share: None)
    assert fused.used == 30 and max(most) <= 5 + workers


def test_the_command_takes_a_folder_and_writes_sixteen_bits_with_the_references_tags(tmp_path, capsys):
    (folder := tmp_path / "frames").mkdir()
    for k, frame in enumerate(bracket(SCENE)):
        write_image(folder / f"{k}.png", Picture(np.rint(255 * frame).astype("u1"), "YXS", {"dpi": (100.0 + k,) * 2}))
    before = [path.read_bytes() for path in sorted(folder.iterdir())]
    for name in "out.png", "out.jpg":
        with pytest.raises(SystemExit) as stop:
            main(["fuse", str(folder), "-o", str(tmp_path / name), "--reference", "1", "--amount", "0", "--json"])
        assert stop.value.code == 0
        printed, written = json.loads(capsys.readouterr().out), read_image(tmp_path / name)
        assert written.white == (65535 if name == "out.png" else 255)
        assert written.metadata["dpi"] == pytest.approx((101, 101), abs=0.1)
        assert gain(written.pixels / written.white, bracket(SCENE)[1], SCENE) > 8
        assert printed["frames"] == written.metadata["deblur"]["frames"] and printed["frames"]["reference"] == 1
    assert "frames/" not in json.dumps(written.metadata["deblur"])
    assert before == [path.read_bytes() for path in sorted(folder.iterdir())]
    with pytest.raises(DeblurError, match="fused from frames"):
        restore_file(folder / "0.png", tmp_path / "again.png", like=tmp_path / "out.png")
    for frames in folder, sorted(folder.iterdir()):
        with pytest.raises(DeblurError, match="input"):
            fuse(frames, target=folder / "2.png", overwrite=True)


def test_a_folder_is_in_natural_order_and_an_earlier_fusion_in_it_is_no_frame(tmp_path):
    for name, level in (2, 50), (10, 100):
        write_image(tmp_path / f"{name}.png", np.rint(level * GREY[:64, :64]).astype("u1"))
    for _ in range(2):
        result = fuse(tmp_path, 0, target=tmp_path / "out.png", overwrite=True, amount=0)
        assert result.frames["count"] == 2 and result.image.mean() == pytest.approx(50 * GREY[:64, :64].mean(), 0.01)


def test_a_stack_is_not_rounded_and_a_changing_sky_leaves_stars_their_flux():
    stars = ndimage.gaussian_filter(3000.0 * (np.random.default_rng(0).random((64, 64)) < 0.005), 1.3)
    frames = np.rint(noisy([stars + 500 + 30 * k for k in range(16)], 0.6)).astype("u2")
    image = fuse(frames, 0, kind="deep-sky", amount=0).image - 500
    assert rms((image - stars)[stars < 1]) < 0.25 and image.sum() == pytest.approx(stars.sum(), 0.02)


def test_every_bead_of_a_focus_series_is_kept(tmp_path):
    rng, stack = np.random.default_rng(0), np.zeros((10, 96, 96))
    places = np.mgrid[14:90:17, 14:90:17].reshape(2, -1) + rng.integers(-4, 5, (2, 25))
    for k, place in enumerate(places.T):
        point = np.zeros((96, 96))
        point[*place] = 3e4
        stack += [ndimage.gaussian_filter(point, np.hypot(1.2, 2 * (z - k % 10))) for z in range(10)]
    write_image(tmp_path / "a.tif", Picture(rng.poisson(stack + 20).astype("u2"), "ZYX"))
    assert np.all(fuse(tmp_path / "a.tif", amount=0).image[*places] > 0.6 * stack.max(0)[*places])


@pytest.mark.parametrize("pedestal", [0, 10])
def test_an_intruder_leaves_no_ghost_on_any_pedestal(pedestal):
    frames = noisy([GREY[:128, :128]] * 4, 0.005)
    frames[2, 40:80, 40:80] = 1
    image = fuse(frames + pedestal, 0, kind="other", amount=0).image - pedestal
    assert rms((image - GREY[:128, :128])[40:80, 40:80]) < 0.006


@pytest.mark.parametrize(
    ("frames", "options", "words"),
    [
        ([], {}, "no frames"),
        ([GREY], {}, "only one frame"),
        (SCENE, {}, "only one frame"),
        ([GREY, GREY[:100]], {}, "frame 1 has 192 × 100 pixels.*frame 0 has 192 × 192"),
        ([GREY, SCENE], {}, "of 3 colours"),
        ([GREY, (255 * GREY).astype("u1")], {}, "8-bit.*floating-point"),
        ([GREY, data.coins()[:192, :192] / 255], {}, "nothing in common"),
        (np.ones((3, 64, 64)), {}, "nothing in common"),
        (np.full((3, 64, 64), np.nan), {}, "nothing in common"),
        (noisy(np.zeros((3, 64, 64)), 1), {}, "nothing in common"),
        ([GREY[:20], GREY[:20]], {}, "at least 48"),
        (np.broadcast_to(np.float32(0), (2, 13_000, 13_000)), {}, "at most 150,000,000"),
        (np.zeros((2, 2, 64, 64)), {}, "several stacks"),
        ([GREY, GREY], {"reference": 2}, "from 0 to 1"),
        ([GREY, GREY], {"reference": "best"}, "index of a frame"),
        (["none.png", "nor.png"], {}, "no such file"),
    ],
)
def test_bad_input_gets_one_clear_line(frames, options, words):
    with pytest.raises(DeblurError, match=words):
        fuse(frames, **options)
