"""`compare`, its two commands, and the chapter's example."""

import csv
import itertools
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy import signal
from skimage.data import astronaut, camera
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import deblur
from deblur.cli import cli

ROOT = Path(__file__).parents[2]
DATA, TRUTH, PSF = deblur.simulate(camera()[100:148, 200:248] / 255, np.ones((4, 4)), sigma=0.01)
OWN = """
import itertools, deblur
def landweber(problem):
    x = problem.start()
    for k in itertools.count():
        yield deblur.Point(k, x, predicted := problem.forward(x))
        x = x + problem.adjoint(problem.data - predicted)
def fifth(path):
    return deblur.Choice(next(p for p in path if p.parameter == 5).parameter, "because I say so")
"""


def test_scores_are_those_of_the_same_restoration():
    found = deblur.compare(DATA, PSF, methods=["cgls", "tikhonov"], stops=["gcv", "discrepancy"], truth=TRUTH, peak=1)
    pairs = list(itertools.product(["cgls", "tikhonov"], ["gcv", "discrepancy"]))
    assert [(row.method, row.rule) for row in found.rows] == pairs
    for row in found.rows:
        result, best = (deblur.restore(DATA, PSF, method=row.method, stop=s, truth=TRUTH) for s in (row.rule, "oracle"))
        psnr, most = (peak_signal_noise_ratio(TRUTH, each.image, data_range=1) for each in (result, best))
        misfit = signal.convolve2d(result.image, PSF, "valid") - DATA[1:-2, 1:-2]
        ssim = structural_similarity(result.image, TRUTH, data_range=1)
        assert (row.parameter, row.reason) == (result.parameter, result.reason)
        expected = psnr, ssim, most - psnr, np.sqrt(np.mean(misfit**2))
        assert (row.psnr, row.ssim, row.loss, row.residual) == pytest.approx(expected)
        assert f"{psnr:.2f}" in str(found) and row.residual < 0.02


def test_a_failure_is_a_row_and_names_stay_text(tmp_path):
    def broken(problem):
        raise KeyError("$\\oops{$\x1b")

    methods = [
        deblur.Method("=1+1 $\\x$", broken),
        {"method": "gd", "step": 9},
        {"method": "gd", "parameter": 3},
        "tv",
    ]
    found = deblur.compare(DATA, PSF, methods=methods, stops="residual:0.999999")
    for suffix in ".csv", ".JSON", ".svg":
        found.write(tmp_path / f"out{suffix}")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["method"] for row in csv.DictReader(file)] == [
            "'=1+1 $\\x$",
            "gd step=9",
            "gd parameter=3",
            "tv",
        ]
    rows = json.loads((tmp_path / "out.JSON").read_text())["rows"]
    assert [row["failed"] for row in rows] == [True, False, False, True]
    assert "KeyError" in rows[0]["reason"] and "makes no sense" in rows[3]["reason"]
    assert (rows[2]["rule"], rows[2]["parameter"], rows[2]["psnr"]) == ("fixed", 3, None)
    with pytest.raises(deblur.DeblurError, match="exists"):
        found.write(tmp_path / "out.csv")


def test_channels_with_their_own_psfs_and_missing_pixels():
    stack, psfs = np.stack([DATA, DATA.T]), [PSF, "gaussian:1"]
    stack[0, 9, 9] = np.nan
    (row,) = deblur.compare(stack, psfs, channel_axis=0, methods="cgls").rows
    assert row.parameter == deblur.restore(stack, psfs, channel_axis=0, method="cgls").parameter
    assert 0.005 < row.residual < 0.02


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["gd", "tikonov"]}, "did you mean 'tikhonov'"),
        ({"methods": []}, "nothing to compare"),
        ({"stops": "oracle"}, "needs the true image"),
        ({"stops": "residual:1.5"}, "between 0 and 1"),
        ({"truth": TRUTH[1:]}, "truth has shape"),
        ({"truth": TRUTH * np.nan}, "NaN"),
        ({"boundary": "mirror"}, "unknown boundary"),
    ],
)
def test_bad_input_is_refused_before_any_run(options, message):
    with pytest.raises(deblur.DeblurError, match=message):
        deblur.compare(DATA, PSF, **options)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, truth, _ = deblur.simulate(astronaut()[80:120, 190:230], "box:3", sigma=2)
    for name, pixels in ("in.png", data), ("truth.png", truth):
        Image.fromarray(pixels.round().clip(0, 255).astype("u1")).save(name)
    Path("own.py").write_text(OWN)
    return lambda line: CliRunner().invoke(cli, line.split(), catch_exceptions=False)


def test_the_command_takes_a_users_own_code(run):
    own = "--method gd,own.py:landweber --stop own.py:fifth"
    printed = run(f"compare in.png --psf box:3 --truth truth.png {own} --json -o rows.json -o sheet.png").stdout
    ours, theirs = json.loads(printed)["rows"]
    assert printed == Path("rows.json").read_text() and Image.open("sheet.png").width > 500
    assert (theirs["method"], theirs["reason"]) == ("landweber", "Chose 5 iterations, because I say so.")
    assert theirs["psnr"] == pytest.approx(ours["psnr"], abs=1e-3)


def test_picard_writes_its_plot_or_its_data(run):
    assert "Kronecker" in run("picard in.png --psf box:3 -o plot.png").stderr and Image.open("plot.png").width > 500
    run("picard in.png --psf box:3 -o plot.csv")
    expected = deblur.picard(deblur.Blur("box:3", (40, 40), "unknown"), np.mean(Image.open("in.png"), axis=-1))
    written = np.loadtxt("plot.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(written, np.c_[expected.singular_values, expected.coefficients], atol=1e-4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare -o truth.png", "exists"),
        ("picard -o truth.png", "exists"),
        ("picard -o in.png --overwrite", "is an input"),
        ("compare -o truth.png --truth truth.png --overwrite", "is an input"),
        ("compare -o new.csv -o rows.xlsx", "ends in"),
        ("compare -o new.csv --method own.py:other", "defines no 'other'"),
        ("compare --method own.py", "FILE.py:NAME"),
        ("compare --stop gone.py:fifth", "FILE.py:NAME"),
    ],
)
def test_a_refused_command_changes_no_file(run, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(deblur.DeblurError, match=message):
        run(f"{line} in.png --psf box:3")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_chapter_at_a_small_size(tmp_path, capsys):
    main = runpy.run_path(str(ROOT / "examples" / "chapter4.py"))["main"]
    main(["--small", "--out", str(tmp_path)])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    errors = np.array([[float(c.split()[1]) for c in row[2:]] for row in rows if row[0] in ("sgd", "gd", "cgls")])
    assert errors.shape == (3, 3) and (errors.max(0) < 1.25 * errors.min(0)).all()
    assert len(list(tmp_path.glob("chapter-*.png"))) == 5
    with pytest.raises(SystemExit):
        main(["--small", "--out", str(tmp_path)])
