"""A microscope's image, restored from what its own file says or shows."""

import numpy as np
import pytest
import tifffile
from helpers import likeness, observe, rms
from scipy import ndimage, signal

import deblur
from deblur import Picture, psf, write_image

LENS = {"na": 1.2, "immersion": "Water"}
QUICK = {"method": "rl", "parameter": 2}


def threads(shape, seed=0):
    """Ridges of smooth noise, which wind like a cell's fibres."""
    fields = (ndimage.gaussian_filter(each, 4) for each in np.random.default_rng(seed).normal(size=(2, *shape)))
    return 3000 * np.exp(-sum((field / field.std() / 0.15) ** 2 for field in fields))


def camera(light):
    random = np.random.default_rng(1)
    return (random.poisson(light.clip(0)) + random.normal(100, 2, light.shape)).round().astype("u2")


def stack(path, pixels=None, axes="CZYX", mode="WideField", **changes):
    pixels = camera(threads((12, 32, 32)) + np.zeros((2, 1, 1, 1))) if pixels is None else pixels
    count = dict(zip(axes, pixels.shape, strict=True)).get("C", 1)
    facts = {
        "objective": LENS,
        "spacing": {"Z": 0.4, "Y": 0.11, "X": 0.11},
        "emission": [510, 650][:count],
        "ome_channels": [{"AcquisitionMode": mode} if mode else {}] * count,
    }
    write_image(path := path / "cells.ome.tif", Picture(pixels, axes, facts | changes))
    return path, path.with_name("out.ome.tif")


@pytest.mark.parametrize(("mode", "model"), [("WideField", psf.widefield), ("SpinningDiskConfocal", psf.confocal)])
def test_each_channel_gets_the_psf_of_its_own_light(mode, model, tmp_path):
    result = deblur.restore_file(*stack(tmp_path, mode=mode), **QUICK)
    for channel, wavelength in zip(result.channels, (510, 650), strict=True):
        assert likeness(channel.psf, model(1.2, wavelength, 1.333, 0.11, 0.4)) > 0.99
    assert result.channels[0].psf.max() > 1.2 * result.channels[1].psf.max()


def test_one_plane_gets_the_airy_pattern(tmp_path):
    result = deblur.restore_file(*stack(tmp_path, camera(threads((48, 48))), "YX"), **QUICK)
    assert likeness(result.psf, psf.airy(0.61 * 0.51 / 1.2 / 0.11)) > 0.995


def test_a_file_that_names_no_kind_of_microscope_says_so(tmp_path):
    assert "widefield" in deblur.restore_file(*stack(tmp_path, mode=None), **QUICK).warnings[0]


def test_a_spec_fills_in_what_is_missing_and_a_refusal_names_it(tmp_path):
    files = stack(tmp_path, objective={"immersion": "Water"})
    with pytest.raises(deblur.DeblurError, match=r"numerical aperture: add na=\.\.\. to widefield:"):
        deblur.restore_file(*files, "widefield")
    result = deblur.restore_file(*files, "widefield:na=1.0,wavelength=600", **QUICK)
    assert likeness(result.channels[0].psf, psf.widefield(1.0, 600, 1.333, 0.11, 0.4)) > 0.99


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"objective": {"na": 1.4, "immersion": "Air"}}, r"index is 1, .*1\.4.*--psf widefield:index=\.\.\.,na="),
        ({"spacing": {"Z": 0.4, "Y": 1e4, "X": 1e4}}, r"pixel size in µm is 10000, .*--psf widefield:pixel="),
    ],
)
def test_optics_that_cannot_be_right_are_named_with_their_flag(changes, cause, tmp_path):
    with pytest.raises(deblur.DeblurError, match=cause):
        deblur.restore_file(*stack(tmp_path, **changes))


def test_a_widefield_stack_improves_with_no_warning(tmp_path):
    kernel = psf.widefield(1.2, 510, 1.333, 0.11, 0.4, depth=6, width=4)
    truth, light = observe(threads(np.add(kernel.shape, (13, 43, 43))), kernel)
    files = stack(tmp_path, data := camera(light), "ZYX")
    result = deblur.restore_file(*files, dtype="float32")
    assert (result.verdict.outcome, result.warnings) == ("improved", ())
    assert rms(tifffile.imread(files[1]) - 100 - truth) < 0.7 * rms(data - 100.0 - truth)


def test_a_stack_with_no_optics_gets_a_fitted_model():
    kernel = psf.gaussian((2.2, 1.7, 1.7))
    scene = 4e4 * (np.random.default_rng(0).random((44, 90, 90)) < 0.002)
    found = deblur.restore(camera(observe(scene, kernel)[1]), **QUICK)
    assert likeness(found.psf, kernel) > 0.97


def test_a_plane_with_no_optics_is_not_fitted_with_a_disk(tmp_path):
    kernel = psf.airy(4)
    tifffile.imwrite(tmp_path / "a.tif", camera(observe(threads((200, 200)), kernel)[1]), imagej=True)
    result = deblur.restore_file(tmp_path / "a.tif", tmp_path / "b.tif")
    assert "disk" not in result.reason
    assert likeness(result.psf, kernel) > 0.95
    assert result.method != "learned"


def test_a_fading_series_stays_in_proportion(tmp_path):
    scene, kernel, fade = np.full((60, 60), 3.0), psf.airy(3), np.geomspace(2, 0.25, 8)
    scene[12::18, 12::18] = 900
    light = signal.fftconvolve(np.pad(scene, len(kernel) // 2, "edge"), kernel, "valid")
    tifffile.imwrite(tmp_path / "a.tif", camera(light * fade[:, None, None]), imagej=True, metadata={"axes": "TYX"})
    deblur.restore_file(tmp_path / "a.tif", tmp_path / "b.tif", kernel, dtype="float32")
    near = ndimage.maximum_filter(scene > 3, 7)
    fluxes = [np.sum(frame[near] - frame[~near].mean()) for frame in tifffile.imread(tmp_path / "b.tif")] / fade
    assert fluxes[-2:].mean() == pytest.approx(fluxes[:2].mean(), rel=0.06)
