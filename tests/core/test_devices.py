"""The same solvers on torch's tensors. Without a GPU, they run on torch's CPU."""

import sys

import numpy as np
import pytest
from helpers import colour, grey, observe

import deblur

torch = pytest.importorskip("torch")

DEVICE = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
PSF = deblur.psf.shake(7, 1)
DATA = observe(grey(56), PSF, 0.01)[1].astype("f4")
FIXED = {"learned": 0.01, "tv": 1e-3, "rl": 10, "rl-fast": 10, "cgls": 10, "gd": 10, "tikhonov": 1e-2}


class Watch(torch.overrides.TorchFunctionMode):
    """Counts the FFTs, and notes the types that are made."""

    def __init__(self):
        super().__init__()
        self.transforms, self.types = 0, set()

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **(keywords or {}))
        self.transforms += "rfftn" in function.__name__
        self.types.add(getattr(result, "dtype", None))
        return result


def damaged():
    """In colour, with photon noise, holes and clipping."""
    light = np.random.default_rng(0).poisson(900 * observe(colour(56), PSF)[1]).astype("f4")
    light[5:9, 7:9] = np.nan
    return light.clip(None, 750) / 900, {"saturation": 750 / 900, "noise": deblur.noise.Noise(0.001, 1 / 900)}


@pytest.mark.parametrize("method", FIXED)
@pytest.mark.parametrize(("data", "options"), [(DATA, {}), damaged(), (DATA, {"boundary": "reflect"})])
def test_a_tensor_is_solved_by_torch_in_float32_and_gives_the_same(method, data, options):
    options = options | {"method": method, "parameter": FIXED[method], "workers": 1}
    tensor = torch.tensor(data, device=DEVICE)
    with Watch() as watch:
        image = deblur.restore(tensor, PSF, **options).image
    assert watch.transforms > 5 and not watch.types & {torch.float64, torch.complex128}  # Apple's GPUs have neither.
    assert (image.device, image.dtype) == (DEVICE, torch.float32)
    np.testing.assert_allclose(image.cpu(), deblur.restore(data, PSF, **options).image, atol=2e-3)
    np.testing.assert_array_equal(tensor.cpu(), data)


@pytest.mark.parametrize("method", ["auto", "cgls"])
def test_the_choice_and_verdict_are_the_same_for_a_tensor_with_gradients(method):
    tensor, psf = torch.tensor(DATA, device=DEVICE, requires_grad=True), torch.tensor(PSF, device=DEVICE)
    theirs, ours = deblur.restore(tensor, psf, method=method), deblur.restore(DATA, PSF, method=method)
    assert theirs.parameter == pytest.approx(ours.parameter, rel=1e-3)
    assert theirs.verdict.noise_gain == pytest.approx(ours.verdict.noise_gain, rel=1e-2)


def test_the_judge_and_the_direct_network_run_on_the_device(monkeypatch):
    data, options = observe(colour(72), PSF, 0.01)[1].astype("f4"), {"method": "blended", "parameter": 0.01}
    expected = deblur.restore(data, PSF, **options).image
    monkeypatch.delattr("deblur.backend.graphs.Graph.__call__")
    np.testing.assert_allclose(deblur.restore(data, PSF, device=DEVICE, **options).image, expected, atol=2e-3)


def test_the_tiles_of_a_file_go_to_the_device(tmp_path):
    np.save(tmp_path / "in.npy", DATA)
    with Watch() as watch:
        options = {"method": "tv", "parameter": 1e-3, "tile": 40, "workers": 1}
        result = deblur.restore_file(tmp_path / "in.npy", tmp_path / "out.npy", PSF, device=DEVICE, **options)
    assert watch.transforms > 100 and not result.warnings
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), deblur.restore(DATA, PSF, **options).image, atol=1e-4)


@pytest.mark.parametrize(("psf", "method"), [(PSF, "sgd"), (deblur.psf.Field([[PSF, PSF[::-1]]]), "rl")])
def test_what_cannot_use_the_device_says_so(psf, method):
    result = deblur.restore(DATA, psf, method=method, parameter=2, device=DEVICE)
    assert any("did it on the CPU" in warning for warning in result.warnings)


@pytest.mark.parametrize("name", ["cuda:99", "gpu", "meta"])
def test_a_missing_device_gets_one_line(name):
    with pytest.raises(deblur.DeblurError, match=rf"^device '{name}' cannot be used[^\n]*$"):
        deblur.restore(DATA, PSF, device=name)


def test_a_device_that_is_out_of_memory_gets_one_line(monkeypatch):
    def full(*arguments, **keywords):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    monkeypatch.setattr(torch.fft, "rfftn", full)
    with pytest.raises(deblur.DeblurError, match="out of memory: give a smaller --tile"):
        deblur.restore(DATA, PSF, device=DEVICE)


def test_only_a_gpu_needs_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert deblur.restore(DATA, PSF, method="gd", parameter=1, device="CPU").image.shape == DATA.shape
    with pytest.raises(deblur.DeblurError, match=r"pip install.*\[gpu\]"):
        deblur.restore(DATA, PSF, device="cuda")
