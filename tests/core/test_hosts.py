"""What a host may have done to the libraries, or a power cut to their files."""

import numba
import numpy as np
import pytest

import deblur
from deblur import jit


def twice(x):
    return 2 * x


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-40], lambda data: bytes(len(data))])
def test_a_damaged_cache_is_compiled_and_filled_again(pattern, damage, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    jit.compiler()(twice)(1)
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    first, second = jit.compiler()(twice), jit.compiler()(twice)
    assert (first(2), second(3), sum(second.stats.cache_hits.values())) == (4, 6, 1)


@pytest.mark.parametrize("precision", ["ieee", "tf32"])
def test_torchs_precision_flags_are_left_as_the_host_set_them(precision, request):
    torch = pytest.importorskip("torch")
    flags, before = torch.backends.cudnn.conv, torch.backends.cudnn.conv.fp32_precision
    request.addfinalizer(lambda: setattr(flags, "fp32_precision", before))
    flags.fp32_precision = precision
    image = torch.tensor(np.random.default_rng(0).random((24, 24)))
    assert deblur.restore(image, "gaussian:1", method="rl", parameter=2).image.shape == image.shape
    assert flags.fp32_precision == precision
