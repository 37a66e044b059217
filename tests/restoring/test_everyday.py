"""Heavy everyday use: awkward paths, batches, failing writes and odd names."""

import errno
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import grey, observe
from PIL import Image

import deblur
from deblur.cli import main
from deblur.files import batch
from deblur.io import Outputs

QUICK = "--psf disk:2 --method rl --parameter 2"
DATA = np.round(255 * observe(grey(40), deblur.psf.disk(2), 0.004)[1]).astype("u1")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds a.png, and gives its status and lines of messages."""
    monkeypatch.chdir(tmp_path)
    save("a.png")

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *more])
        run.output, messages = capsys.readouterr()
        return stop.value.code, messages.splitlines()

    return run


def save(*names, pixels=DATA):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(name)


def files(folder="."):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("target", ["nodir/../a.png", "soft.png", "hard.png", "here/a.png", "here/nodir/../a.png"])
@pytest.mark.parametrize(
    "command",
    [
        f"restore a.png {QUICK} -o",
        f"restore a.png {QUICK} -o b.png --report",
        "blur a.png --psf disk:2 -o b.png --truth",
        "psf --from-bead a.png -o",
        "picard a.png --psf disk:2 -o",
        "compare a.png --psf disk:2 -o",
    ],
)
def test_no_name_for_an_input_overwrites_it(run, command, target):
    Path("soft.png").symlink_to("a.png")
    Path("hard.png").hardlink_to("a.png")
    Path("here").symlink_to(".")
    before = files()
    status, (line,) = run(command, target, "--overwrite")
    assert (status, "is an input" in line, files()) == (2, True, before)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.png -o nodir/../old.png", "exists already"),
        ("a.png -o loop.png --overwrite", "leads back to itself"),
        ("loop.png -o b.png", "leads back to itself"),
        (f"a.png -o {'n' * 300}.png", "too long"),
        (f"a.png -o {'n' * 300}.zarr --skip-existing", "too long"),
        (f"{'n' * 300}.png -o b.png", "too long"),
        (f"a.png -o {'n' * 300}/", "too long"),
        ("a.png -o b.png --noise 1e300", "noise is over"),
        ("a.png -o b.png --parameter 1e300", "far too large"),
        ("a.png -o b.png --series 3", "no series"),
        ("a.png old.png -o out --mask none.png", "none.png"),
        ("a.png old.png -o out --dtype float32", "for all 2 files"),
    ],
    ids=lambda text: text[:30],
)
def test_one_line_and_nothing_changes(run, arguments, cause):
    save("old.png")
    Path("loop.png").symlink_to("loop.png")
    before = files()
    status, (line,) = run(f"restore {QUICK} {arguments}")
    assert (status, cause in line, files()) == (2, True, before)


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("name", ["b.png", "report.png"])
def test_an_output_that_appears_meanwhile_is_kept_and_neither_lands(run, name, links, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links on this disk")

    monkeypatch.setattr(os, "link", os.link if links else refuse)
    with pytest.raises(deblur.DeblurError, match="meanwhile"):
        deblur.restore_file(
            "a.png", "b.png", "disk:2", report="report.png", progress=lambda _: Path(name).write_text("theirs")
        )
    assert (sorted(files()), Path(name).read_text()) == (["a.png", name], "theirs")
    deblur.restore_file("a.png", "c.png", "disk:2")
    assert len(files()) == 3


def test_when_only_some_outputs_land_the_message_says_which(run, monkeypatch):
    def full_at_the_second(temporary, target, link=os.link):
        if target.name == "second":
            raise FileExistsError
        link(temporary, target)

    monkeypatch.setattr(os, "link", full_at_the_second)
    with pytest.raises(deblur.DeblurError, match=r"second: .*\(but wrote first\)"), Outputs(False) as outputs:
        outputs.claim("first")
        outputs.claim("second")
    assert sorted(files()) == ["a.png", "first"]


def test_a_failing_report_leaves_the_old_image(run, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "")

    Path("b.png").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", full)
    status, (line,) = run(f"restore a.png -o b.png --overwrite --report r.pdf {QUICK}")
    assert (status, "r.pdf: the disk is full" in line, files()["b.png"], len(files())) == (2, True, b"old", 2)


def test_a_closed_pipe_is_one_line(run, monkeypatch):
    class Closed(io.StringIO):
        def write(self, text):
            raise BrokenPipeError(errno.EPIPE, "Broken pipe")

    monkeypatch.setattr(sys, "stdout", Closed())
    status, (line,) = run(f"restore a.png -o b.png --json {QUICK}")
    assert (status, "broken pipe" in line, "b.png was written" in line) == (2, True, True)


def test_no_kind_of_failure_ends_a_batch(run, monkeypatch):
    def faulty(source, *arguments, real=batch.restore_file, **options):
        if source.stem in faults:
            raise faults[source.stem]
        return real(source, *arguments, **options)

    faults = {"b": MemoryError(), "c": ZeroDivisionError("odd"), "d": ZeroDivisionError("odd")}
    monkeypatch.setattr(batch, "restore_file", faulty)
    save(*(f"in/{name}.png" for name in "bcdz"))
    Path("in/loop.png").symlink_to("loop.png")
    status, lines = run(f"restore in -o out --json {QUICK}")
    assert (status, list(files("out"))) == (1, ["out/z.png"])
    assert lines[-1] == "1 restored, 0 unchanged, 0 skipped, 4 failed."
    assert ["in/d.png" in line for line in lines if "odd" in line] == [True]
    assert ["error" in json.loads(line) for line in run.output.splitlines()] == [True] * 4 + [False]


def test_a_sharp_picture_counts_as_unchanged(run):
    save("in/sharp.png", pixels=np.round(255 * grey(128)).astype("u1"))
    assert run("restore in -o out")[1][-1] == "0 restored, 1 unchanged, 0 skipped, 0 failed."


def test_a_batch_into_its_own_folder_resumes(run):
    line = f"restore . -o . --format tif --skip-existing {QUICK}"
    assert run(line)[0] == 0
    save("b.png")
    assert run(line)[1][-1] == "1 restored, 0 unchanged, 1 skipped, 0 failed."
    assert sorted(files()) == ["a.png", "a.tif", "b.png", "b.tif"]


def test_a_batch_never_writes_over_another_of_its_sources(run):
    save("in/a.png", "in/b.png")
    Path("out").mkdir()
    Path("out/a.png").symlink_to("../in/b.png")
    before = files("in")
    assert (run(f"restore in -o out --overwrite {QUICK}")[0], files("in")) == (1, before)


def test_folders_are_named_or_taken_in(run):
    save("in/a.png", "in/day 1/a.png", "in/day 1/late/b.png", "in/.hidden/c.png")
    Path("in/link").symlink_to("..")
    assert run(f"restore in -o in/out {QUICK}")[1][-2].startswith("Passed over in/day 1, in/link: --recursive")
    lines = run(f"restore in -o in/out --recursive --skip-existing {QUICK}")[1]
    assert lines[-2] == "Passed over in/link: links are not followed."
    assert sorted(files("in/out")) == ["in/out/a.png", "in/out/day 1/a.png", "in/out/day 1/late/b.png"]


def test_what_cannot_be_written_goes_out_as_tiff_and_the_psf_is_warned_of_once(run):
    save("in/a.gif", "in/b.pgm", "in/b.tif")
    np.save("p.npy", np.pad(deblur.psf.disk(1), (0, 10)))
    status, lines = run("restore in -o out --psf p.npy --method rl --parameter 2")
    assert (status, sorted(files("out"))) == (0, ["out/a.tif", "out/b.pgm.tif", "out/b.tif"])
    assert sum("off centre" in line for line in lines) == 1


@pytest.mark.filterwarnings("error")
def test_any_name_stays_text_in_a_figure_and_on_the_terminal(run):
    save(name := "日本語\u3000\U0010fffd\x1b[31m\udcff $x_.png")
    status, lines = run(f"restore {QUICK} --report r.svg", name, "-o", f"new{name}")
    assert status == 0
    assert lines[0].startswith("new日本語\u3000\\U0010fffd\\x1b[31m\\udcff $x_.png: ")
    assert ElementTree.parse("r.svg").getroot().tag.endswith("svg")


def test_it_runs_where_numba_can_write_no_cache(tmp_path):
    """Files in the place of the cache folders stand in for read-only folders, which root could write."""
    shutil.copytree(Path(deblur.__file__).parent, tmp_path / "deblur", ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in tmp_path / "deblur/backend/__pycache__", tmp_path / "home":
        blocked.touch()
    settings = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    code = "import numpy; from deblur.backend import vectors; print(vectors.norm(numpy.ones(4)), vectors.__file__)"
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=settings | {"HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith(f"2.0 {tmp_path}")
