"""Work that is saved must change no result."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import colour, grey, observe
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft

import deblur
from deblur.backend import fourier

PSF = deblur.psf.disk(2)
DATA = observe(grey(64), PSF, 0.01)[1]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 6), st.integers(0, 3)), min_size=1, max_size=3))
def test_skipping_empty_and_unread_lines_gives_the_whole_transforms_values(sides):
    rng = np.random.default_rng(0)
    x = np.pad(rng.random([n for _, n, _ in sides]), [(before, after) for before, _, after in sides])
    response = fft.rfftn(rng.random(x.shape))
    expected = fft.irfftn(fft.rfftn(x) * response, x.shape)
    filled, wanted = tuple(slice(a, a + n) for a, n, _ in sides), tuple(slice(n) for _, n, _ in sides)
    fourier.filter_part(x, response, np.full_like(response, np.nan), filled, wanted)
    np.testing.assert_allclose(x[wanted], expected[wanted], atol=1e-10)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_iteration_is_walked_once_beside_its_twin_and_gives_what_its_parameter_gives(workers):
    starts = []

    def descent(problem):
        starts.append(problem)
        return deblur.methods.gd.gradient_descent(problem)

    method = deblur.Method("descent", descent, local=True, portable=True)
    result = deblur.restore(DATA, PSF, method=method, workers=workers)
    gain = result.verdict.noise_gain
    assert len(starts) == 2
    again = deblur.restore(DATA, PSF, method="gd", parameter=result.parameter)
    np.testing.assert_array_equal(result.image, again.image)
    assert gain == pytest.approx(again.verdict.noise_gain, rel=0.05)


def test_the_noise_gain_on_a_part_is_the_gain_of_the_filter():
    data = observe(grey(200), PSF, 0.01)[1]
    result = deblur.restore(data, PSF, method="tikhonov", penalty="gradient", parameter=0.02)
    y, x = np.meshgrid(*[2 * np.sin(np.pi * fft.fftfreq(256))] * 2)
    passed = abs(fft.fft2(PSF, (256, 256)))
    expected = np.sqrt(np.mean((passed / (passed**2 + 0.02 * (y**2 + x**2))) ** 2))
    assert result.verdict.noise_gain == pytest.approx(expected, rel=0.1)


def test_a_command_loads_little_and_gives_the_same_picture(tmp_path):
    deblur.write_image(tmp_path / "in.png", np.rint(255 * observe(colour(64), PSF, 0.005)[1]).astype("u1"))
    code = "import atexit, sys; from deblur.cli import main; atexit.register(lambda: print(*sys.modules)); main()"
    line = [sys.executable, "-c", code, "restore", "in.png", "-o", "out.png", "--psf", "disk:2"]
    deblur.restore_file(tmp_path / "in.png", tmp_path / "same.png", "disk:2")  # It leaves the loops compiled.
    loaded = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in loaded and not {"numba.np.linalg", "rich", "scipy.optimize", "scipy.sparse", "torch"} & set(
        loaded
    )
    command, call = (deblur.read_image(tmp_path / name).pixels.astype(int) for name in ("out.png", "same.png"))
    np.testing.assert_array_equal(command, call)
