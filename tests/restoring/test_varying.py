"""Restoring under a given field, and restoring only a part."""

import dask.array as da
import numpy as np
import pytest
from helpers import gain, grey, observe, psnr
from PIL import Image
from scipy import ndimage

import deblur
from deblur import psf
from deblur.cli import main

TRUTH = grey(120)
SIDES = np.array(
    [np.pad(line, [((11 - n) // 2,) * 2 for n in line.shape]) for line in (np.ones((9, 1)), np.ones((1, 9)))]
)
FIELD = psf.Field(SIDES[None] / 9)  # upright on the left, and level on the right
RAMP = np.linspace(0, 1, 120)
BLURRED = sum(ndimage.convolve(TRUTH * share, side / 9) for share, side in zip((1 - RAMP, RAMP), SIDES, strict=True))
BLURRED += np.random.default_rng(0).normal(0, 0.003, BLURRED.shape)
BOX, WITHIN = np.s_[20:100, 30:110], np.s_[32:88, 42:98]


@pytest.mark.parametrize("method", ["auto", "tv", "rl", "cgls"])
def test_the_field_restores_what_its_middle_psf_cannot(method):
    ours, flat = (deblur.restore(BLURRED, kernel, method=method).image for kernel in (FIELD, FIELD.at((0.5, 0.5))))
    assert gain(ours, BLURRED, TRUTH) > max(2, gain(flat, BLURRED, TRUTH) + 2)


def test_tiles_and_dask_know_their_place_in_the_field():
    options = {"method": "tv", "parameter": 3e-4}
    whole, tiled = (deblur.restore(BLURRED, FIELD, tile=tile, **options).image for tile in (None, 60))
    lazy = deblur.restore(da.from_array(BLURRED, 50), FIELD, tile=60, **options).image
    assert psnr(tiled, whole) > 45
    np.testing.assert_allclose(lazy.compute(), tiled, atol=1e-5)


def test_compare_and_simulate_take_a_field():
    blurred, truth, _ = deblur.simulate(TRUTH[:60, :60], FIELD, sigma=0.003, rng=0)
    cgls, tsvd = deblur.compare(blurred, FIELD, methods=["cgls", "tsvd"], truth=truth).rows
    assert cgls.residual < 0.006 and cgls.loss < 1 and "needs one PSF" in tsvd.reason


def partly_blurred():
    image = TRUTH.copy()
    image[BOX] = observe(np.pad(TRUTH, 3, "reflect"), psf.disk(3), 0.003)[1][BOX]
    return image


@pytest.mark.parametrize("tile", [None, 50])
def test_only_a_part_changes(tile):
    blurred, mask = partly_blurred(), np.zeros((120, 120), bool)
    mask[BOX] = True
    boxed, masked = (deblur.restore(blurred, psf.disk(3), only=only, tile=tile).image for only in (BOX, mask))
    np.testing.assert_array_equal(boxed[~mask], blurred[~mask])
    np.testing.assert_allclose(masked, boxed)
    assert gain(boxed[WITHIN], blurred[WITHIN], TRUTH[WITHIN]) > 3
    assert abs(boxed - blurred)[20, 30:110].max() < 0.1 * abs(boxed - blurred)[WITHIN].max()  # the edge is feathered


@pytest.mark.parametrize(
    ("only", "cause"),
    [
        (np.s_[200:300, 0:50], "give"),
        (np.s_[0:8, 0:50], "16 or more"),
        (np.zeros((120, 120)), "is empty"),
        (np.ones((60, 60)), r"shape \(120, 120\)"),
    ],
)
def test_a_bad_part_is_refused_with_the_cure(only, cause):
    with pytest.raises(deblur.DeblurError, match=cause):
        deblur.restore(BLURRED, "disk:3", only=only)


def test_the_command_takes_a_saved_field_and_a_box(tmp_path):
    source, target, report = (tmp_path / name for name in ("in.png", "out.png", "report.png"))
    Image.fromarray(stored := np.rint(255 * BLURRED.clip(0, 1)).astype("u1")).save(source)
    FIELD.save(tmp_path / "field.npz")
    flags = "--psf", tmp_path / "field.npz", "--only", "30,20,80,80", "--gamma", "linear", "--report", report
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, ["restore", source, "-o", target, *flags])))
    result = np.asarray(Image.open(target))
    assert stop.value.code == 0 and report.exists() and (result[:20] == stored[:20]).all()
    assert gain(result[WITHIN] / 255, BLURRED[WITHIN], TRUTH[WITHIN]) > 3
