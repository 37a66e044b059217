"""The light entry points stay light."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import deblur.cli", "numpy"),
        ("from deblur import restore_file", "sklearn matplotlib dask deblur.classify"),
    ],
)
def test_heavy_libraries_load_on_use(code, absent):
    run = subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], capture_output=True, text=True
    )
    assert "deblur.errors" in run.stdout.split()
    assert not set(absent.split()) & set(run.stdout.split())
