"""The record inside an output, repeating its run, and files that come back unchanged."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from helpers import colour, grey, observe
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import deblur
from deblur import Picture, read_image, restore_file, write_image
from deblur.cli import main
from deblur.files.packing import pack, unpack
from deblur.io import limits

PSF = deblur.psf.disk(2)
PIXELS = np.rint(255 * observe(grey(52), PSF, 0.005)[1]).astype("u1")
SUFFIXES = ".png", ".jpg", ".tif", ".ome.tif", ".bmp", ".webp", ".npy", ".fits", ".fits.fz", ".zarr"
QUICK = {"method": "gd", "parameter": 3}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("in.png", PIXELS)


def record_of(name):
    return read_image(name).metadata["deblur"]


def checksum(name):
    return hashlib.sha256(Path(name).read_bytes()).hexdigest()


def same(one, other):
    return np.array_equal(read_image(one).pixels, read_image(other).pixels)


def command(line):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    return stop.value.code


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_holds_any_record_and_other_readers_still_open_it(suffix):
    record = {"text": "it's a & b \\ / é\x7f\n" + " " * 150 + "'&" * 70, "long": "x" * 70_000, "none": None}
    name = "a" + suffix
    write_image(name, Picture(PIXELS, "YX", {"deblur": record}))
    assert record_of(name) == record
    if suffix != ".zarr":
        readers = {".npy": np.load, ".fits": fits.getdata, ".fits.fz": fits.getdata, ".ome.tif": tifffile.imread}
        pixels = readers.get(suffix, lambda name: np.asarray(Image.open(name).convert("L")))(name)
        assert abs(pixels.astype(int) - PIXELS).max() <= (9 if suffix == ".jpg" else 0)
    picture = read_image(name)
    del picture.metadata["deblur"]
    write_image(name, picture)
    assert "deblur" not in read_image(name).metadata


def test_a_webp_with_a_record_keeps_its_alpha():
    pixels = np.random.default_rng(0).integers(256, size=(9, 7, 4), dtype="u1")
    write_image("a.webp", Picture(pixels, "YXS", {"deblur": {"format": 1}}))
    np.testing.assert_array_equal(Image.open("a.webp"), pixels)


def test_the_record_says_how_it_was_made_and_names_no_file(tmp_path):
    np.save("psf.npy", PSF)
    write_image("part.png", np.full_like(PIXELS, 255))
    files = {"psf": tmp_path / "psf.npy", "only": str(tmp_path / "part.png"), "truth": str(tmp_path / "in.png")}
    result = restore_file(tmp_path / "in.png", tmp_path / "out.png", amount=0.5, saturation=np.inf, **files)
    stored, printed = record_of("out.png"), json.loads(json.dumps(result.record(), allow_nan=False))
    assert stored["source_sha256"] == checksum("in.png")
    assert (stored["source"], stored["psf"], stored["settings"]["amount"]) == (None, "given", 0.5)
    assert all(stored[key] == printed[key] for key in ("version", "method", "parameter", "verdict", "settings"))
    assert not any(name.encode() in Path("out.png").read_bytes() for name in (tmp_path.name, "in.png", "psf.npy"))
    np.testing.assert_allclose(unpack(stored["used"]["psfs"][0]), PSF, rtol=1e-6)


MASK = np.random.default_rng(0).random(PIXELS.shape) < 0.1


@pytest.mark.parametrize(
    "options",
    [
        {"psf": "disk:2", "amount": 1.4, "grain": 0.3, "gamma": 2.2, "dtype": "uint16"},
        {"psf": PSF, "method": "tikhonov", "penalty": "laplacian", "stop": "discrepancy", "noise": 1.5},
        {"psf": deblur.psf.Field([[PSF, PSF**2]]), "method": "rl", "mask": MASK, "saturation": np.inf},
        {"psf": "disk:2", "method": "sgd", "rng": 5, "only": np.s_[:30, 10:], "noise": deblur.noise.Noise(1, 0.01)},
        {"psf": "disk:2", "method": "cgls", "boundary": "full", "outliers": False, "offset": 3},
        {"psf": "disk:2", "only": np.tri(48, dtype=bool), **QUICK},
        {"psf": "auto:disk", "region": np.s_[:, :]},
        {"psf": "disk:2", "method": "none"},
    ],
)
def test_like_repeats_a_run_and_so_does_its_own_output(options):
    restore_file("in.png", "first.png", **options)
    restore_file("in.png", "second.png", like="first.png")
    restore_file("in.png", "third.png", like="second.png")
    first, second, third = (read_image(f"{name}.png").pixels.astype(int) for name in ("first", "second", "third"))
    assert abs(second - first).max() <= 1 and np.mean(second != first) < 0.02
    assert abs(third - second).max() <= 1


def test_like_holds_the_choices_for_other_files_at_any_depth_unless_a_flag_overrules_it():
    pixels = np.rint(255 * observe(colour(52), PSF, 0.005)[1]).astype("u1")
    write_image("in.png", pixels)
    os.mkdir("more")  # noqa: PTH102
    write_image("more/deep.png", 257 * pixels[::-1].astype("u2"))
    assert command("restore in.png -o first.png --psf disk:2 --method tv --amount 0.6") == 0
    assert command("restore more -o out --like first.png") == 0
    first, deep = record_of("first.png"), record_of("out/deep.png")
    assert (deep["psf"], deep["rule"], deep["settings"]["amount"]) == ("disk:2", "fixed", 0.6)
    assert deep["parameter"] == pytest.approx(257 * first["parameter"])
    assert command("restore in.png -o bold.png --like first.png --amount 1") == 0
    assert command("restore in.png -o plain.png --psf disk:2 --method tv") == 0
    assert same("bold.png", "plain.png")
    assert command("restore in.png -o other.png --like first.png --method cgls") == 0
    assert [record_of("other.png")[key] for key in ("method", "rule")] == ["cgls", "auto"]
    assert command("restore in.png -o first.png --like first.png --overwrite") == 2


def with_changed_record(change):
    restore_file("in.png", "first.png", PSF, **QUICK)
    picture = read_image("first.png")
    change(picture.metadata["deblur"])
    write_image("first.png", picture)


@pytest.mark.parametrize(
    "change",
    [
        lambda record: record.pop("used"),
        lambda record: record.update(settings=[]),
        lambda record: record.update(method="mine.py:run"),
        lambda record: record.update(parameter={"a": 1}),
        lambda record: record["settings"].update(amount=99),
        lambda record: record["settings"].update(only="in.png"),
        lambda record: record["used"].update(mask="in.png"),
        lambda record: record["used"].update(only="in.png"),
        lambda record: record["used"].update(white=-1),
        lambda record: record["used"].update(psfs=[]),
        lambda record: record["used"]["psfs"][0].update(shape=[10**6, 10**6]),
        lambda record: record["used"]["psfs"][0].update(shape=[2, 2]),
        lambda record: record["used"]["psfs"][0].update(data="AAAA"),
    ],
)
def test_a_damaged_record_gets_one_line(change):
    with_changed_record(change)
    with pytest.raises(deblur.DeblurError, match=r"record in first\.png is damaged"):
        restore_file("in.png", "out.png", like="first.png")


def test_a_record_names_no_file_to_open_or_write():
    def change(record):
        record["used"]["psfs"] = ["in.png"]
        record["settings"] |= {"report": "page.png", "truth": "in.png", "scheduler": "nowhere", "preview": "sheet.png"}

    with_changed_record(change)
    with pytest.raises(deblur.DeblurError, match="not a PSF spec"):
        restore_file("in.png", "out.png", like="first.png")
    restore_file("in.png", "out.png", PSF, like="first.png")
    assert sorted(path.name for path in Path().iterdir()) == ["first.png", "in.png", "out.png"]


def test_a_record_that_is_missing_cut_off_later_or_incomplete_is_named():
    with pytest.raises(deblur.DeblurError, match="holds no record"):
        restore_file("in.png", "out.png", like="in.png")
    restore_file("in.png", "cut.tif", PSF, **QUICK)
    Path("cut.tif").write_bytes(Path("cut.tif").read_bytes().replace(b'"verdict":{', b'"verdict":['))
    assert record_of("cut.tif") == {}
    with pytest.raises(deblur.DeblurError, match="is damaged"):
        restore_file("in.png", "out.png", like="cut.tif")
    for change, message in (
        (lambda record: record.update(format=2), "later release"),
        (lambda record: record["used"].update(psfs=[None]), "does not hold its PSF"),
    ):
        Path("first.png").unlink(missing_ok=True)
        with_changed_record(change)
        with pytest.raises(deblur.DeblurError, match=message):
            restore_file("in.png", "out.png", like="first.png")


@pytest.mark.parametrize("suffix", [".tif", ".npy", ".fits", ".zarr"])
def test_a_file_that_stays_on_disk_gets_the_default_and_its_record(suffix, monkeypatch):
    write_image("in" + suffix, PIXELS)
    restore_file("in" + suffix, "held" + suffix, "disk:2")
    monkeypatch.setattr(limits, "LARGE", 100)
    restore_file("in" + suffix, "out" + suffix, "disk:2", preview="sheet.png")
    restore_file("in" + suffix, "copy" + suffix, like="out" + suffix, amount=0)
    assert same("out" + suffix, "held" + suffix) and same("copy" + suffix, "in" + suffix)
    assert record_of("out" + suffix) == record_of("held" + suffix)


def test_an_image_that_is_changed_again_loses_the_old_record():
    restore_file("in.png", "first.png", PSF, **QUICK)
    assert command("blur first.png -o blurred.png --psf disk:1") == 0
    assert "deblur" not in read_image("blurred.png").metadata


@given(st.lists(st.integers(1, 9), min_size=1, max_size=3), st.integers(0, 99))
def test_packed_arrays_come_back(shape, seed):
    values = np.random.default_rng(seed).random(shape, "f4")
    for array in values, values > 0.5:
        np.testing.assert_array_equal(unpack(json.loads(json.dumps(pack(array)))), array)


@pytest.mark.parametrize("options", [{"psf": "auto"}, {"psf": PSF, "amount": 0, **QUICK}])
def test_an_unchanged_jpeg_keeps_its_own_bytes(options):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rint(255 * grey(96)).astype("u1")).save("in.jpg", quality=90, exif=exif)
    restore_file("in.jpg", "out.jpg", **options)
    restore_file("out.jpg", "again.jpg", like="out.jpg")
    original = Path("in.jpg").read_bytes()
    for name, source in ("out.jpg", "in.jpg"), ("again.jpg", "out.jpg"):
        written = Path(name).read_bytes()
        assert written.endswith(original[original.index(b"\xff\xdb") :]) and written.count(b"deblur\0") == 1
        assert same(name, "in.jpg") and record_of(name)["source_sha256"] == checksum(source)


def test_unchanged_pixels_stay_exact_under_a_curve_and_transparency():
    pixels = np.random.default_rng(0).integers(2**16, size=(40, 40, 4), dtype="u2")
    pixels[:9, :9, 3] = 0
    write_image("deep.png", Picture(pixels, "YXS", {"transfer": "srgb"}))
    restore_file("deep.png", "out.png", PSF, method="none")
    assert same("out.png", "deep.png")
