"""The trained prior: its two forms agree, and it invents nothing."""

import importlib.resources
import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import colour, grey, observe, psnr, rms
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage, signal

import deblur
from deblur.priors import network


def test_the_graphs_equal_the_layers_that_were_trained():
    torch = pytest.importorskip("torch")
    rng, memories = np.random.default_rng(0), [None, None]
    graphs, layers = network.network_for(np.ones(1)), network.network_for(torch.ones(1))
    for index, weights in enumerate(graphs.weights):
        width = len(weights["first"])
        shapes = (2, 10, 26, 42), (2, 1, 24, 40), (1, width, 1, 1), (1, width, 1, 1)
        given = [0.5 + rng.random(shape, "f4") for shape in shapes]
        change, memories[0] = graphs.run(index, *given, memories[0])
        expected, memories[1] = layers.run(index, *map(torch.from_numpy, given), memories[1])
        np.testing.assert_allclose(change, expected, atol=1e-4 * abs(change).max())


def test_bands_on_several_threads_give_what_one_gives():
    data = observe(grey(200), deblur.psf.disk(2), 0.01)[1]
    one, three = (deblur.restore(data, "disk:2", method="learned", parameter=0.01, workers=n).image for n in (1, 3))
    np.testing.assert_allclose(three, one, atol=1e-6)


@pytest.mark.parametrize(
    ("spec", "scene"), [("disk:3", grey(200)), ("shake:11,2", grey(200)), ("gaussian:2", colour(150))]
)
def test_a_window_gives_what_the_whole_frame_gives_up_to_the_frames_edges(spec, scene):
    data = observe(scene, deblur.Blur(spec, (1, 1)).psf, 0.01)[1]
    whole, tiled = (deblur.restore(data, spec, method="learned", parameter=0.01, tile=t).image for t in (None, 100))
    assert 0 < rms(tiled - whole) < 1e-3 and abs(tiled - whole).max() < 4 / 255


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_restores_and_ends_and_no_telemetry_is_kept(tmp_path):
    code = """if True:
        import os, sys, numpy, deblur
        def job():
            deblur.restore(numpy.random.rand(140, 40), "disk:2", method="learned", parameter=0.01, workers=2)
        job()
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]) if os.fork() else job())
    """
    clean = {"PYTHONDONTWRITEBYTECODE": "1", "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", code], env=clean, timeout=60).returncode == 0
    assert {path.name for path in tmp_path.iterdir()} <= {"numba"}


def test_the_weights_are_under_five_megabytes():
    assert sum(len(each.read_bytes()) for each in importlib.resources.files("deblur.priors").glob("trained/*")) < 5e6


@pytest.mark.parametrize("spec", ["disk:3", "shake:15,1"])
@pytest.mark.parametrize("scene", [grey(128), colour(96)], ids=["grey", "colour"])
def test_it_beats_the_best_total_variation_and_says_that_it_was_used(spec, scene):
    psf = deblur.Blur(spec, (1, 1)).psf
    truth, data = observe(scene, psf, 0.01)
    tv, result = deblur.restore(data, psf, method="tv", stop="oracle", truth=truth), deblur.restore(data, psf)
    assert psnr(result.image, truth) > psnr(tv.image, truth) + 0.2
    assert "trained on photographs" in result.reason and "trained" not in tv.reason


@pytest.mark.parametrize("shape", [(96, 96), (96, 96, 3)])
def test_it_finds_nothing_in_pure_noise(shape):
    noise = 0.02 * np.random.default_rng(0).standard_normal(shape)
    image = deblur.restore(0.5 + noise, "shake:13,2", method="learned").image
    assert rms(image - 0.5) < 0.2 * rms(noise) and abs(image - 0.5).max() < 0.02


def test_print_that_is_blurred_past_reading_gets_no_letters():
    page = Image.new("L", (140, 140), 230)
    ImageDraw.Draw(page).multiline_text((2, 2), "Pay 4,170 to no. 83592 by May\n" * 12, 25, ImageFont.load_default(9))
    psf = deblur.psf.gaussian(3.5)
    truth, data = observe(np.asarray(page) / 255, psf, 0.01)
    image, plain = (deblur.restore(data, psf, method=method).image for method in ("learned", "tv"))

    def strokes(image):
        return rms(np.diff(image - ndimage.gaussian_filter(image, 1.5)))

    assert strokes(image) < min(0.1 * strokes(truth), 1.5 * strokes(plain))
    edge = len(psf) // 2
    assert rms(signal.convolve(image, psf, "valid") - data[edge:-edge, edge:-edge]) < 0.0105
