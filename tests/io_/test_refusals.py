"""Bad input gets one line that names the file, and no failure harms an output."""

import errno
import os
import shutil
import struct
import sys
import zlib

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

from deblur import DeblurError
from deblur.io import Picture, create_image, is_image, limits, open_image, read_image, replacing, write_image

STACK = np.random.default_rng(0).integers(0, 256, (5, 16, 16), "u1")
FRAME = Picture(STACK[0])


def refusal(path):
    with pytest.raises(DeblurError) as caught:
        read_image(path)
    message = str(caught.value)
    assert message.count(path.name) == 1
    assert "\n" not in message
    return message


def ours(path):
    write_image(path, FRAME)


WHOLE = {
    **{f"a{suffix}": ours for suffix in (".png", ".jpg", ".bmp", ".webp", ".npy", ".tif")},
    "a.fits": lambda path: fits.HDUList([fits.PrimaryHDU(STACK), fits.ImageHDU(STACK)]).writeto(path),
    "shaped.tif": lambda path: tifffile.imwrite(path, STACK),
    "imagej.tif": lambda path: tifffile.imwrite(path, STACK, imagej=True),
    "long.tif": lambda path: tifffile.imwrite(path, STACK, imagej=True, truncate=True),
    "ome.tif": lambda path: tifffile.imwrite(path, STACK, ome=True, metadata={"axes": "ZYX"}),
    "pages.tif": lambda path: tifffile.imwrite(path, STACK, metadata=None, compression="zlib"),
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_cut_off_file_is_never_returned_short(name, tmp_path, capfd, caplog):
    path = tmp_path / name
    WHOLE[name](path)
    data, whole = path.read_bytes(), read_image(path)
    for size in np.linspace(20, len(data) - 1, 15).astype(int):
        path.write_bytes(data[:size])
        try:
            picture = read_image(path)
        except DeblurError:
            assert "cut off" in refusal(path)
        else:  # Only padding or spare bytes were lost.
            np.testing.assert_array_equal(picture.pixels, whole.pixels)
            assert picture.axes == whole.axes
    assert not capfd.readouterr().err
    assert not caplog.records


@pytest.mark.parametrize(
    ("content", "cause", "image"),
    [
        (b"", "empty", False),
        (b"<html>404</html>", "not an image", False),
        (b"BMI,height\n20,180\n30,170\n", "not an image", False),
        (b"%PDF-1.7", "PDF", True),
        (b"\0\0\0\x18ftypmp42" + bytes(20), "video", True),
        (b"\0\0\0\x18ftypheic" + bytes(20), "damaged", True),
        (b"\0\0\0\x18ftypcrx " + bytes(20), "camera raw", True),
        (b"II*\0\x10\0\0\0CR\2\0" + bytes(20), "camera raw", True),
    ],
)
def test_content_is_judged_whatever_the_name(content, cause, image, tmp_path):
    path = tmp_path / "größe [1].png"
    path.write_bytes(content)
    assert cause in refusal(path)
    assert is_image(path) == image


def test_a_wrong_suffix_on_a_good_image_does_no_harm(tmp_path):
    Image.fromarray(STACK[0]).save(tmp_path / "a.JPG", "PNG")
    np.testing.assert_array_equal(read_image(tmp_path / "a.JPG").pixels, STACK[0])


def test_missing_files_and_folders(tmp_path):
    assert "no such file" in refusal(tmp_path / "a.png")
    assert "a folder" in refusal(tmp_path)


@pytest.mark.parametrize("suffix", [".png", ".webp", ".gif"])
def test_animations(suffix, tmp_path):
    first, *rest = map(Image.fromarray, STACK)
    first.save(tmp_path / f"a{suffix}", save_all=True, append_images=rest)
    assert "animation" in refusal(tmp_path / f"a{suffix}")


@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.array([[{}]]), "never unpickled"), (STACK * 1j, "complex"), (np.ones(5), "two or more axes")],
)
def test_arrays_that_are_no_image(array, cause, tmp_path):
    np.save(tmp_path / "a.npy", array)
    assert cause in refusal(tmp_path / "a.npy")


def test_sizes_are_refused_from_the_header(tmp_path, monkeypatch):
    header = b"IHDR" + struct.pack(">IIBBBBB", 900_000, 900_000, 8, 0, 0, 0, 0)
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + zlib.crc32(header).to_bytes(4))
    assert "900000 × 900000 is over the limit" in refusal(tmp_path / "a.png")
    ours(tmp_path / "b.jpg")
    monkeypatch.setattr(limits, "memory", lambda: 500)
    assert "GiB of memory" in refusal(tmp_path / "b.jpg")


def test_gigapixels_open_though_they_do_not_load(tmp_path):
    tiles = iter([zlib.compress(bytes([7]) * 2048**2)] * 1024)
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(2**16, 2**16), dtype="u1", tile=(2048, 2048), compression="zlib")
    assert "over the limit" in refusal(tmp_path / "a.tif")
    with open_image(tmp_path / "a.tif") as picture:
        assert picture.pixels[-2049:-2047, -1:].tolist() == [[7], [7]]


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("a.fits", "astropy.io.fits", "fits"), ("a.zarr", "zarr", "dask")]
)
def test_a_missing_extra_is_named(name, module, extra, tmp_path, monkeypatch):
    ours(tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    assert f"[{extra}]" in refusal(tmp_path / name)
    with pytest.raises(DeblurError, match=rf"{name}.*\[{extra}\]"):
        ours(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "picture", "cause"),
    [
        ("nowhere/a.png", FRAME, "no folder"),
        ("a.pgn", FRAME, "did you mean '.png'"),
        ("a.jpg", Picture(STACK[0].astype("u2")), r"uint16 pixels; write one of \.png.*--dtype uint8"),
        ("a.png", Picture(STACK), r"a stack \(axes QYX\); write one of \.tif"),
        ("a.jpg", Picture(np.zeros((8, 8, 4), "u1")), "RGB with alpha"),
        ("a.png", Picture(np.zeros((8, 8, 4), "u1"), metadata={"cmyk": True}), "CMYK"),
        ("a.fits", Picture(np.zeros((8, 8, 4))), "RGB with alpha"),
        ("a.heic", FRAME, r"read but not written; write \.tif"),
        ("a.webp", Picture(np.zeros((1, 20000), "u1")), "16383"),
    ],
)
def test_an_output_is_refused_before_the_work(name, picture, cause, tmp_path):
    with pytest.raises(DeblurError, match=f"{name}: .*{cause}"):
        create_image(tmp_path / name, picture, picture.pixels.shape, picture.pixels.dtype).__enter__()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".png", ".tif", ".npy", ".fits", ".zarr"])
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), DeblurError("bad PSF"), OSError(errno.ENOSPC, "")])
def test_a_failure_leaves_the_old_output_alone(suffix, fault, tmp_path):
    path = tmp_path / f"a{suffix}"
    ours(path)
    full = isinstance(fault, OSError)
    with (
        pytest.raises(DeblurError if full else type(fault), match="disk is full" if full else f"^{fault}$"),
        create_image(path, FRAME, (16, 16), "u1") as sink,
    ):
        sink[:8, :] = STACK[1, :8]
        raise fault
    np.testing.assert_array_equal(read_image(path).pixels, STACK[0])
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".tif", ".npy", ".fits"])
def test_a_disk_without_room_is_found_on_entry(suffix, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=100)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(DeblurError, match="disk is full"):
        create_image(tmp_path / f"a{suffix}", FRAME, (16, 16), "u1").__enter__()


@pytest.mark.skipif(os.name != "posix", reason="modes and links")
def test_replacing_keeps_modes_and_links(tmp_path):
    new, usual, link = (tmp_path / name for name in ("new.csv", "usual", "link.csv"))
    usual.touch()
    with replacing(new) as temporary:
        assert (temporary.suffix, new.exists()) == (".csv", False)
    assert new.stat().st_mode == usual.stat().st_mode
    new.chmod(0o640)
    link.symlink_to(new)
    with replacing(link) as temporary:
        temporary.write_text("1")
    assert (link.is_symlink(), new.read_text(), new.stat().st_mode & 0o777) == (True, "1", 0o640)
