"""Worker processes on loopback give the local result, even when one of them dies."""

import os
import socket
import sys

import dask.array as da
import numpy as np
import psutil
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster
from helpers import grey, observe

import deblur
from deblur.cli import main
from deblur.files import batch
from deblur.files.listing import Pair

PSF = deblur.psf.disk(2)
DATA = observe(np.pad(grey(200), (0, 100), "symmetric"), PSF, 0.01)[1].astype("f4")
OPTIONS = {"method": "tv", "tile": 64}


@pytest.fixture(scope="module")
def local():
    return deblur.restore(DATA, PSF, **OPTIONS)


@pytest.fixture(scope="module")
def client(local):
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**settings) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_a_dask_array_gives_a_lazy_result(client, local):
    found = deblur.restore(da.from_array(DATA, 100), PSF, **OPTIONS)
    assert isinstance(found.image, da.Array)
    assert found.parameter == local.parameter
    np.testing.assert_array_equal(client.compute(found.image).result(), local.image)


def test_a_lazy_colour_stack_with_a_mask():
    stack, mask = (
        np.stack([np.dstack([DATA[:90, :80]] * 3), np.dstack([DATA[90:180, :80]] * 3)]),
        DATA[:90, :80] > 0.7,
    )
    lazy, eager = (
        deblur.restore(image, PSF, mask=mask, **OPTIONS).image for image in (da.from_array(stack, 50), stack)
    )
    np.testing.assert_array_equal(lazy.compute(), eager)


def test_a_batch_goes_to_the_workers(client, local, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a.tif", "b.tif":
        tifffile.imwrite(name, DATA)
    arguments = (
        f"restore a.tif b.tif none.tif -o out --psf disk:2 --method tv --tile 64 --scheduler {client.scheduler.address}"
    )
    with pytest.raises(SystemExit, match="1"):
        main(arguments.split())
    np.testing.assert_array_equal(tifffile.imread("out/b.tif"), local.image)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.tif", "b.tif"]


def test_a_held_plan_goes_to_the_workers(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, data in ("a.tif", DATA[:64, :64]), ("b.tif", DATA[100:164, :64]):
        tifffile.imwrite(name, data)
    line = f"restore a.tif b.tif -o out --psf disk:2 --method tv --hold --scheduler {client.scheduler.address}"
    with pytest.raises(SystemExit, match="0"):
        main(line.split())
    held = deblur.restore(DATA[:64, :64], PSF, method="tv").parameter
    expected = deblur.restore(DATA[100:164, :64], PSF, method="tv", parameter=held).image
    np.testing.assert_array_equal(tifffile.imread("out/b.tif"), expected)


def test_a_task_that_runs_twice_trips_over_another_output_but_not_its_own(tmp_path):
    np.save(tmp_path / "a.npy", DATA[:32, :32])
    np.save(tmp_path / "other.npy", DATA[:8, :8])
    names = "a.zarr", "a.zarr", "other.npy"
    first, second, third = (batch._elsewhere(tmp_path, {"psf": PSF, "method": "tv"}, Pair("a.npy", n)) for n in names)
    assert second == first and first["target"] == "a.zarr" and "exists already" in str(third)


def test_zarr_to_zarr_with_a_worker_killed_midway(client, local, tmp_path):
    zarr.save_array(tmp_path / "in.zarr", DATA)
    victim = psutil.Process(min(client.run(os.getpid).values()))

    def kill(share):
        if share > 0.2 and victim.is_running():
            victim.kill()
            victim.wait(20)

    paths = tmp_path / "in.zarr", tmp_path / "out.zarr"
    deblur.restore_file(*paths, PSF, scheduler=client.scheduler.address, progress=kill, **OPTIONS)
    assert not victim.is_running()
    np.testing.assert_array_equal(deblur.read_image(paths[1]).pixels, local.image)


def test_a_silent_scheduler_and_a_missing_extra(tmp_path, monkeypatch):
    np.save(tmp_path / "in.npy", DATA)
    monkeypatch.setattr("deblur.files.cluster._PATIENCE", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(deblur.DeblurError, match="no Dask scheduler answers"):
            deblur.restore_file(tmp_path / "in.npy", tmp_path / "out.npy", PSF, scheduler=address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(deblur.DeblurError, match=r"\[dask\] extra"):
            deblur.restore_file(tmp_path / "in.npy", tmp_path / "out.npy", PSF, scheduler=address)
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]
