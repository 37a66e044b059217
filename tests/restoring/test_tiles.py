import numpy as np
import pytest
from helpers import grey, observe, psnr
from hypothesis import given
from hypothesis import strategies as st

import deblur
from deblur.pipeline import tiles

PSF = deblur.psf.shake(11, 2)
TRUTH, DATA = observe(grey(200), PSF, 0.01)


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(1, 40), st.integers(0, 9)), min_size=1, max_size=3))
def test_cores_cover_the_image_once(axes):
    size, core, margin = zip(*axes, strict=True)
    image, copy = np.arange(np.prod(size)).reshape(size) + 1, np.zeros(size, int)
    for tile in tiles.cut(tiles.edges(size, core), margin):
        copy[tile.write] += image[tile.read][tile.keep]
    np.testing.assert_array_equal(copy, image)


@pytest.mark.parametrize(("method", "parameter"), [("tv", 1e-3), ("learned", 0.01), ("rl-fast", 20), ("gd", 30)])
def test_tiles_leave_no_seam(method, parameter):
    whole, tiled = (deblur.restore(DATA, PSF, method=method, parameter=parameter, tile=t).image for t in (None, 96))
    assert not np.array_equal(tiled, whole)
    assert psnr(tiled, whole) > 50
    assert abs(tiled - whole)[16:-16, 16:-16].max() < 0.02


@pytest.mark.parametrize(("method", "parameter"), [("tv", 1e-3), ("learned", 0.01)])
def test_a_prior_reaches_across_a_seam_where_the_psf_does_not(method, parameter):
    data = observe(grey(160), line := np.full((1, 9), 1 / 9), 0.01)[1]
    whole, tiled = (deblur.restore(data, line, method=method, parameter=parameter, tile=t).image for t in (None, 80))
    assert abs(tiled - whole).max() < 0.02


def test_the_number_of_workers_does_not_change_the_result():
    shares = []
    one = deblur.restore(DATA, PSF, method="tv", tile=96, workers=1, progress=shares.append)
    np.testing.assert_array_equal(deblur.restore(DATA, PSF, method="tv", tile=96, workers=3).image, one.image)
    assert shares == [0.25, 0.5, 0.75, 1]


def test_crops_choose_nearly_the_best_parameter_for_a_large_image():
    scene = np.pad(grey(200), (0, 320), "symmetric")
    scene[:, 300:] = 0.5
    truth, data = observe(scene, PSF, 0.01)
    auto, best = (deblur.restore(data, PSF, method="tv", **o) for o in ({}, {"stop": "oracle", "truth": truth}))
    assert psnr(auto.image, truth) > psnr(best.image, truth) - 0.4
