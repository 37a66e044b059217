"""Facts in a header that change what the pixels mean, counts that are false, and text that must stay text."""

import json
import logging
import re
import threading
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import imagecodecs
import numpy as np
import png
import pytest
import tifffile
import zarr
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from deblur import DeblurError
from deblur.io import Picture, read_image, units, write_image
from deblur.io.quiet import quietly

VALUES = np.random.default_rng(0).integers(0, 256, (2, 3, 2, 8, 10), "u1")  # T, Z, C, Y, X
GREY, RGB = VALUES[0, 0, 0], np.moveaxis(VALUES[0, :, 0], 0, -1).copy()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "in.tif"


@pytest.mark.parametrize(
    ("stated", "axes"), [("YXC", "CYX"), ("XYZ", "ZYX"), ("YCX", "CYX"), ("ZXY", "ZYX"), ("YXZC", "ZCYX")]
)
@pytest.mark.parametrize(
    "options", [{}, {"photometric": "minisblack", "planarconfig": "contig"}], ids=["pages", "bands"]
)
def test_stated_axes_are_obeyed(stated, axes, options, path):
    expected = np.arange(5 * 6 * 8 * 10, dtype="u2").reshape(5, 6, 8, 10)[(0,) * (4 - len(axes))]
    tifffile.imwrite(path, expected.transpose([axes.index(a) for a in stated]), metadata={"axes": stated}, **options)
    picture = read_image(path)
    assert picture.axes == axes
    np.testing.assert_array_equal(picture.pixels, expected)


def ome_set(folder, split, companion=False):
    """A file for each index along the axis `split`. Gives the second."""
    places = list(np.ndindex(VALUES.shape[:3]))
    files = [[at for at in places if at["TZC".index(split)] == k] for k in range(VALUES.shape["TZC".index(split)])]
    planes = "".join(
        f'<TiffData FirstT="{t}" FirstZ="{z}" FirstC="{c}" IFD="{page}">'
        f'<UUID FileName="{k}.ome.tif">id{k}</UUID></TiffData>'
        for k, held in enumerate(files)
        for page, (t, z, c) in enumerate(held)
    )
    image = (
        '<Image><Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="10" SizeY="8" SizeC="2" SizeZ="3" SizeT="2">'
        f'<Channel Name="red"/><Channel Name="green"/>{planes}</Pixels></Image>'
    )
    xml = '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="id{}">{}</OME>'
    (folder / "all.companion.ome").write_text(xml.format("", image))
    for k, held in enumerate(files):
        text = xml.format(k, '<BinaryOnly MetadataFile="all.companion.ome"/>' if companion else image)
        pages = np.stack([VALUES[at] for at in held])
        tifffile.imwrite(folder / f"{k}.ome.tif", pages, description=text, metadata=None, ome=False, photometric=1)
    return folder / "1.ome.tif"


@pytest.mark.parametrize("companion", [False, True])
@pytest.mark.parametrize("split", "TZC")
def test_one_file_of_an_ome_set_has_its_own_axes_and_channels(split, companion, tmp_path):
    picture = read_image(ome_set(tmp_path, split, companion).rename(tmp_path / "renamed.tif"))
    assert picture.axes == "TZCYX".replace(split, "")
    assert picture.metadata["channels"] == (["green"] if split == "C" else ["red", "green"])
    np.testing.assert_array_equal(picture.pixels, VALUES.take(1, "TZC".index(split)))


def test_a_missing_companion_is_named(tmp_path):
    path = ome_set(tmp_path, "T", companion=True)
    (tmp_path / "all.companion.ome").unlink()
    with pytest.raises(DeblurError, match=r"all\.companion\.ome, which is missing"):
        read_image(path)


@pytest.mark.parametrize("ome", [False, True])
def test_one_of_several_images_is_picked(ome, path):
    with tifffile.TiffWriter(path, ome=ome) as writer:
        writer.write(GREY)
        writer.write(GREY[:5])
    np.testing.assert_array_equal(read_image(path, series=1).pixels, GREY[:5])
    fits.HDUList([fits.PrimaryHDU(GREY), fits.ImageHDU(GREY[:5], name="ERR")]).writeto(path, overwrite=True)
    np.testing.assert_array_equal(read_image(path, series="err").pixels, GREY[:5])


@pytest.mark.parametrize(
    ("options", "true", "false"),
    [
        ({"ome": True}, 'SizeZ="3"', 'SizeZ="2000000000"'),
        ({"ome": True}, 'SizeT="2"', 'SizeT="3"'),
        ({"ome": True}, 'IFD="0"', 'IFD="0" FirstT="2000000000"'),
        ({"imagej": True}, "images=12\nchannels=2\nslices=3", "images=4000000000\nchannels=2\nslices=1000000000"),
        ({"truncate": True}, "[2, 3", "[2000000000, 3"),
    ],
)
def test_false_counts_are_refused_before_anything_is_built(options, true, false, path):
    tifffile.imwrite(path, VALUES, metadata={"axes": "TZCYX"}, **options)
    tifffile.tiffcomment(path, tifffile.tiffcomment(path).replace(true, false))
    with pytest.raises(DeblurError, match=r"cut off|over the limit"):
        read_image(path)


@pytest.mark.parametrize("card", ["NAXIS   =           2000000000", "NAXIS1  =                  -10"])
def test_false_fits_counts(card, tmp_path):
    fits.writeto(path := tmp_path / "a.fits", GREY)
    path.write_bytes(re.sub(card[:9].encode() + b".{21}", card.encode(), path.read_bytes(), count=1))
    with pytest.raises(DeblurError, match="cut off"):
        read_image(path)


def test_a_broken_chain_of_pages_is_noticed_with_logging_off(path):
    first, *rest = map(Image.fromarray, VALUES[0, :, 0])
    first.save(path, save_all=True, append_images=rest * 5)
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages[9].offset
    path.write_bytes(path.read_bytes()[:end])
    logging.disable()
    try:
        with pytest.raises(DeblurError, match="break off after 9"):
            read_image(path)
    finally:
        logging.disable(logging.NOTSET)


def test_quiet_is_for_one_thread_and_leaves_no_trace(tmp_path):
    write_image(tmp_path / "a.jpg", RGB)
    with warnings.catch_warnings(record=True, action="always") as caught:
        before = list(warnings.filters)
        with quietly():
            warnings.warn("ours", stacklevel=1)
            (other := threading.Thread(target=warnings.warn, args=["theirs"])).start()
            other.join()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(read_image, [tmp_path / "a.jpg"] * 100))
        assert (warnings.filters, logging.getLogger("tifffile").filters) == (before, [])
    assert [str(warning.message) for warning in caught] == ["theirs"]


@pytest.mark.parametrize("mode", ["P", "JPEG"])
def test_each_page_has_its_own_tables(mode, path):
    pages = [Image.fromarray(RGB // k) for k in range(1, 10)]
    if mode == "P":
        pages = [page.quantize(16) for page in pages]
    else:
        for k, page in enumerate(pages):
            page.encoderinfo = {"compression": "jpeg", "quality": 95 - 9 * k}
    pages[0].save(path, save_all=True, append_images=pages[1:], **getattr(pages[0], "encoderinfo", {}))
    with Image.open(path) as image:
        for k, frame in enumerate(read_image(path).pixels):
            image.seek(k)
            np.testing.assert_allclose(frame, image.convert("RGB"), atol=1)


@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_alpha_is_found_among_the_extra_samples_and_goes_back_to_its_place(planar, path):
    samples = VALUES[0].reshape(6, 8, 10)
    stored = samples if planar == "separate" else np.moveaxis(samples, 0, -1)
    tifffile.imwrite(path, stored, photometric="rgb", planarconfig=planar, extrasamples=[0, 2, 0])
    picture = read_image(path)
    assert picture.has_alpha
    np.testing.assert_array_equal(picture.pixels[..., -1], samples[4])
    write_image(path, picture)
    with tifffile.TiffFile(path) as tiff:
        assert tiff.pages.first.extrasamples == (0, 2, 0)
        np.testing.assert_array_equal(np.moveaxis(tiff.asarray(), -1, 0), samples)


def test_a_palette_with_alpha(path):
    image = Image.fromarray(RGB).quantize(16).convert("PA")
    image.putalpha(Image.fromarray(GREY))
    image.save(path)
    np.testing.assert_array_equal(read_image(path).pixels, image.convert("RGBA"))


def test_tiles_that_a_sparse_file_leaves_out_are_no_data(path):
    tiles = iter([np.ones((16, 16), "i2"), None])
    tifffile.imwrite(
        path, tiles, shape=(16, 32), dtype="i2", tile=(16, 16), compression="zlib", extratags=[(42113, 2, 0, "-99")]
    )
    picture = read_image(path)
    assert (picture.nodata, picture.pixels[0, 0], picture.pixels[0, 16]) == (-99, 1, -99)


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_no_data_passes_between_formats(dtype, tmp_path):
    values = GREY.astype(dtype)
    values[2, 3] = 999
    zarr.create_array(tmp_path / "a.zarr", data=values, fill_value=999)
    for name in "b.zarr", "b.tif", "b.fits":
        write_image(tmp_path / name, read_image(tmp_path / "a.zarr"))
    assert zarr.open(tmp_path / "b.zarr").fill_value == tifffile.TiffFile(tmp_path / "b.tif").pages[0].nodata == 999
    np.testing.assert_array_equal(read_image(tmp_path / "b.fits").pixels, np.where(values == 999, np.nan, values))


def test_colour_passes_through_fits_as_three_planes(tmp_path):
    write_image(tmp_path / "a.fits", RGB)
    np.testing.assert_array_equal(fits.getdata(tmp_path / "a.fits"), VALUES[0, :, 0])
    fits.writeto(tmp_path / "b.fits", VALUES[0, :, 0])
    write_image(tmp_path / "b.png", read_image(tmp_path / "b.fits"))
    np.testing.assert_array_equal(Image.open(tmp_path / "b.png"), RGB)


def test_three_planes_that_are_named_otherwise_are_no_colours(tmp_path):
    fits.writeto(tmp_path / "a.fits", VALUES[0, :, 0], fits.Header({"CTYPE3": "FREQ"}))
    write_image(tmp_path / "b.fits", Picture(VALUES[0, :, 0], "QYX"))
    assert [read_image(tmp_path / name).axes for name in ("a.fits", "b.fits")] == ["QYX", "QYX"]


@pytest.mark.parametrize(("place", "part"), [(None, None), (2900, "pixels"), (50, "header")])
def test_a_wrong_checksum_is_said(place, part, tmp_path):
    fits.writeto(path := tmp_path / "a.fits", GREY, checksum=True)
    data = bytearray(path.read_bytes())
    data[place or 0] ^= bool(place)
    path.write_bytes(data)
    assert re.findall(r"checksum is wrong: its (\w+)", str(read_image(path).metadata.get("notes"))) == [part] * bool(
        part
    )


@pytest.mark.parametrize("name", ["b.fits", "b.fz"])
@pytest.mark.parametrize(
    "card",
    [
        "HISTORY a\tb",
        "OBJECT  = 'größe'",
        "CRPIX1  = 'x'",
        "CDELT1  = 1.2.3",
        "bad key = 1",
        "EXPTIME =  NAN",
        "CUNIT1  =",
    ],
)
def test_odd_fits_cards_do_no_harm(card, name, tmp_path):
    fits.writeto(path := tmp_path / "a.fits", GREY, fits.Header({"ODD": 1}))
    path.write_bytes(re.sub(b"ODD {5}.{72}", card.encode("latin-1").ljust(80), path.read_bytes()))
    write_image(tmp_path / name, Picture(GREY[1:-1, 1:-1], "YX", read_image(path).metadata))
    with fits.open(tmp_path / name) as hdus:
        hdus.verify("exception")
        np.testing.assert_array_equal(hdus[-1].data, GREY[1:-1, 1:-1])


@pytest.mark.parametrize(
    ("unit", "size"),
    [
        *[(u, 1) for u in ("um", "µm", "μm", "\\u00B5m", "Âµm", "Microns", "micro metre", "MICROMETER ", "10**-6 m")],
        *[("nanometres", 1e-3), ("Å", 1e-4), ("\\u00C5", 1e-4), ("Ångström", 1e-4), ("mm", 1e3), ("km", 1e9)],
        *[(u, None) for u in ("pixel", "inch", "", "s", None)],
    ],
)
def test_lengths_in_any_spelling(unit, size):
    assert units.micrometres(1, unit) == size


@pytest.mark.parametrize(
    ("unit", "size"), [("µs", 1e-6), ("msec", 1e-3), ("Seconds", 1), ("mins", 60), ("hours", 3600)]
)
def test_times_in_any_spelling_survive_imagej(unit, size, path):
    text = f"ImageJ=1.53\nimages=2\nframes=2\nfinterval=1\ntunit={unit}\n".encode("latin-1")
    tifffile.imwrite(path, VALUES[:, 0, 0], description=text, metadata=None)
    write_image(path, read_image(path))
    assert read_image(path).metadata["interval"] == size


def test_imagejs_step_of_one_is_read_and_never_invented(path):
    tifffile.imwrite(path, VALUES[0], imagej=True, resolution=(2, 2), metadata={"axes": "ZCYX", "unit": "mm"})
    assert read_image(path).spacing == {"X": 500, "Y": 500, "Z": 1000}
    write_image(path, Picture(VALUES[0], "ZCYX", {"spacing": {"X": 0.1, "Y": 0.1}}))
    assert read_image(path).spacing == {"X": 0.1, "Y": 0.1}


@given(text=st.text(st.characters(), min_size=1, max_size=12) | st.just('a"<&amp;\n\r=\x1b日\udcff'))
def test_any_text_leaves_the_description_whole(text, tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "a.tif"
    told = {
        "channels": [text, "b"],
        "ome": {"Name": text, "Description": text},
        "imagej": {"note": f"{text}\nslices=7"},
    }
    for flavour in "imagej", "ome":
        write_image(path, Picture(VALUES[0], "ZCYX", told | {"tiff_flavour": flavour}))
        picture = read_image(path)
        assert (picture.axes, picture.pixels.shape) == ("ZCYX", VALUES[0].shape)
        if text.isprintable():
            assert picture.metadata["channels"] == [text, "b"]
    assert ElementTree.fromstring(tifffile.tiffcomment(path))[0].get("Name") == picture.metadata["ome"]["Description"]


def test_json_of_another_program_is_not_taken_for_ours(path):
    tifffile.imwrite(
        path, GREY, description=json.dumps({"shape": [8, 10], "spacing_um": 3, "objective": "63x"}), metadata=None
    )
    assert read_image(path).metadata.keys().isdisjoint({"spacing", "objective"})


def png_with(path, *chunks, pixels=RGB):
    header, *rest = png.Reader(bytes=imagecodecs.png_encode(pixels)).chunks()
    with path.open("wb") as file:
        png.write_chunks(file, [header, *chunks, *rest])
    return path


XMP = b"<rdf:Description tiff:Orientation = '6'/>"
EXIF = b"Exif\0\0II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0\0\0\0\0"


@pytest.mark.parametrize(
    "save",
    [
        lambda path: png_with(path, (b"iTXt", b"XML:com.adobe.xmp\0\1\0en\0\0" + zlib.compress(XMP))),
        lambda path: png_with(path, (b"tEXt", b"Raw profile type exif\0\nexif\n 32\n" + EXIF.hex().encode())),
        lambda path: tifffile.imwrite(path, RGB, extratags=[(700, 1, len(XMP), XMP)]),
        lambda path: Image.fromarray(RGB).save(path, "WEBP", lossless=True, xmp=XMP),
    ],
)
def test_an_orientation_is_applied_once_wherever_it_is_stated(save, path):
    save(path)
    write_image(path.with_name("out.png"), read_image(path))
    for name in path.name, "out.png":
        np.testing.assert_array_equal(read_image(path.with_name(name)).pixels, np.rot90(RGB, -1))


@pytest.mark.parametrize("suffix", [".tif", ".jpg", ".webp", ".png"])
@pytest.mark.parametrize("transfer", [13, 8, 2], ids=["sRGB", "linear", "unspecified"])
def test_wide_primaries_survive_a_conversion(suffix, transfer, tmp_path):
    source = read_image(png_with(tmp_path / "a.png", (b"cICP", bytes([12, transfer, 0, 1]))))
    write_image(tmp_path / "b.tif", source)
    write_image(tmp_path / f"c{suffix}", read_image(tmp_path / "b.tif"))
    metadata = read_image(tmp_path / f"c{suffix}").metadata
    if "icc" in metadata:
        (tmp_path / "p.icc").write_bytes(metadata["icc"])
        red = ImageCms.getOpenProfile(str(tmp_path / "p.icc")).profile.red_colorant[1][0]
    else:
        red = metadata["chromaticities"][2]
    assert red == pytest.approx(0.68, abs=0.005)


def test_narrow_range_is_stretched(tmp_path):
    path = png_with(tmp_path / "a.png", (b"cICP", bytes([1, 13, 0, 0])), pixels=np.array([[16, 235], [0, 89]], "u1"))
    write_image(tmp_path / "b.png", read_image(path))
    assert read_image(tmp_path / "b.png").pixels.tolist() == [[0, 255], [0, 85]]


@pytest.mark.parametrize(
    ("shape", "dtype", "compression"),
    [((9, 9), "u2", 8), ((2, 9, 9), "f4", 8), ((9, 9, 3), "u2", 8), ((9, 9), "f8", 1), ((9, 9, 4), "u2", 1)],
)
def test_tiff_is_deflated_where_imagej_can_open_it(shape, dtype, compression, path):
    write_image(path, values := np.arange(np.prod(shape), dtype=dtype).reshape(shape))
    with tifffile.TiffFile(path) as tiff:
        assert (tiff.pages.first.compression, tiff.pages.first.predictor) == (compression, 1)
        np.testing.assert_array_equal(tiff.asarray(), values)
