"""What is written is read back, by us and by each format's own library."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from astropy.io import fits
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from deblur.io import Picture, create_image, limits, open_image, read_image, write_image

NUMBERS = ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "u8", "f4", "f8"]
STACKS = ["YX", "QYX", "ZYX", "CYX", "ZCYX", "CZYX", "TZCYX", "QQYX"]
HOLDS = {  # suffix: types, axes, numbers of samples, and an independent reader
    ".png": (["u1", "u2"], ["YX", "YXS"], [2, 3, 4], lambda path: imagecodecs.png_decode(path.read_bytes())),
    ".TIF": ([*NUMBERS, "f2"], [*STACKS, "YXS", "ZYXS", "QYXS", "ZCYXS"], [2, 3, 4, 6], tifffile.imread),
    ".bmp": (["u1"], ["YX", "YXS"], [3], lambda path: imagecodecs.bmp_decode(path.read_bytes())),
    ".webp": (["u1"], ["YXS"], [3, 4], lambda path: imagecodecs.webp_decode(path.read_bytes())),
    ".npy": (NUMBERS, ["YX", "QYX", "YXS", "QYXS"], [2, 3, 4], np.load),
    ".fits": (NUMBERS, STACKS, [], lambda path: fits.getdata(path, memmap=False)),
    ".zarr": (NUMBERS, [*STACKS, "YXS"], [2, 3], lambda path: zarr.open(path, mode="r")[...]),
}


def noise(shape, dtype):
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return rng.normal(0, 100, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


@st.composite
def pictures(draw, suffix):
    dtypes, all_axes, samples, _ = HOLDS[suffix]
    axes = draw(st.sampled_from(all_axes))
    sizes = {"Y": st.integers(1, 20), "X": st.integers(5, 150), "S": st.sampled_from(samples or [1])}
    shape = [draw(sizes.get(axis, st.integers(2, 4))) for axis in axes]
    return Picture(noise(shape, draw(st.sampled_from(dtypes))), axes)


@pytest.mark.parametrize("suffix", HOLDS)
def test_pieces_in_any_order_make_the_whole(suffix, tmp_path):
    path = tmp_path / f"größe [1]{suffix}"

    @settings(max_examples={".TIF": 30, ".zarr": 5}.get(suffix, 12))
    @given(pictures(suffix), st.data())
    def check(picture, data):
        pixels = picture.pixels
        pieces = [(slice(None),) * pixels.ndim]
        for axis in data.draw(st.sets(st.integers(0, pixels.ndim - 1), max_size=2)):
            cut = data.draw(st.integers(0, pixels.shape[axis]))
            pieces = [(*p[:axis], s, *p[axis + 1 :]) for p in pieces for s in (slice(cut), slice(cut, None))]
        with create_image(path, picture, pixels.shape, pixels.dtype) as sink:
            for piece in data.draw(st.permutations(pieces)):
                sink[piece] = pixels[piece]
        again = read_image(path)
        np.testing.assert_array_equal(again.pixels, pixels, strict=True)
        np.testing.assert_array_equal(HOLDS[suffix][3](path), pixels)
        assert again.axes == picture.axes
        assert again.has_alpha == picture.has_alpha or suffix == ".npy"  # which cannot say
        assert list(tmp_path.iterdir()) == [path]

    check()


VOLUME = noise((3, 40, 150), "u2")
COLOUR = np.moveaxis(VOLUME, 0, -1)
GREY = {"photometric": "minisblack"}


def tiff(stored, **options):
    return lambda path: tifffile.imwrite(path, stored, **options)


def npy(stored):
    def save(path):
        with path.open("wb") as file:
            np.save(file, stored)

    return save


ON_DISK = {
    "contiguous": (tiff(VOLUME, byteorder=">", **GREY), VOLUME),
    "strips": (tiff(VOLUME, rowsperstrip=7, compression="lzw", predictor=True, **GREY), VOLUME),
    "tiles": (tiff(COLOUR, tile=(16, 32), bigtiff=True), COLOUR),
    "planar": (tiff(VOLUME, photometric="rgb", planarconfig="separate"), COLOUR),
    "planar tiles": (tiff(VOLUME, photometric="rgb", planarconfig=2, tile=(16, 16), compression=8), COLOUR),
    "volume tiles": (tiff(VOLUME, volumetric=True, tile=(2, 16, 16), **GREY), VOLUME),
    "one listed page": (tiff(VOLUME, imagej=True, truncate=True), VOLUME),
    "turned": (tiff(COLOUR, tile=(16, 16), extratags=[(274, 3, 1, 6, True)]), np.rot90(COLOUR, -1)),
    "npy": (npy(COLOUR.astype(">u2", order="C")), COLOUR),
    "fortran npy": (npy(np.asfortranarray(VOLUME)), VOLUME),
    "fits": (lambda path: fits.writeto(path, VOLUME), VOLUME),
    "zarr": (lambda path: zarr.create_array(path, data=VOLUME, chunks=(2, 32, 64)), VOLUME),
}


@pytest.mark.parametrize("name", ON_DISK)
def test_any_region_of_a_large_file(name, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LARGE", 1000)
    save, expected = ON_DISK[name]
    save(tmp_path / "large")
    rng = np.random.default_rng(1)
    regions = [tuple(slice(*np.sort(rng.integers(0, n + 2, 2))) for n in expected.shape) for _ in range(20)]
    with open_image(tmp_path / "large") as picture:
        assert not isinstance(picture.pixels, np.ndarray)
        write_image(tmp_path / "copy.npy", picture)
        sent = pickle.loads(pickle.dumps(picture.pixels))
    with ThreadPoolExecutor(3) as pool:
        for region, block in zip(regions, pool.map(sent.__getitem__, regions), strict=True):
            np.testing.assert_array_equal(block, expected[region], strict=True)
    np.testing.assert_array_equal(np.load(tmp_path / "copy.npy"), expected)
    with pytest.raises(IndexError):
        sent[::2]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(suffix, orientation, tmp_path):
    source, copy = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(noise((6, 9, 3), "u1")).save(source, exif=exif)
    with Image.open(source) as image:
        expected = np.asarray(ImageOps.exif_transpose(image))
    picture = read_image(source)
    np.testing.assert_array_equal(picture.pixels, expected)
    write_image(copy, picture)
    with Image.open(copy) as image:
        assert image.getexif().get(0x0112, 1) == 1
        assert image.size == expected.shape[1::-1]


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((3, 3), "YX"), ((9, 9, 3), "YXS"), ((3, 3, 3), "QYX"), ((3, 9, 9), "QYX"), ((5, 9, 9, 4), "QYXS")],
)
def test_axes_are_guessed(shape, axes):
    assert Picture(np.zeros(shape)).axes == axes
