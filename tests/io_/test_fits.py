"""FITS files, checked against astropy."""

import numpy as np
import pytest
from astropy.io import fits

from deblur.io import Picture, read_image, write_image

COUNTS = np.random.default_rng(0).integers(-30000, 30000, (12, 20), "i2")


@pytest.mark.parametrize("name", ["out.fits", "out.fits.fz"])
@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
@pytest.mark.filterwarnings("error")  # which is how astropy reports a wrong checksum
def test_wcs_other_hdus_checksums_and_history(kind, name, tmp_path):
    header = fits.Header({"CRVAL1": 250.4, "CRPIX1": 7.5, "OBJECT": "M 13", "DATAMAX": 1.0})
    table = fits.BinTableHDU.from_columns([fits.Column("flux", "E", array=[1.5, 2.5])], name="STARS")
    hdus = [fits.PrimaryHDU(), table, kind(COUNTS, header, name="SCI"), fits.ImageHDU(COUNTS // 2, name="DQ")]
    fits.HDUList(hdus).writeto(tmp_path / "in.fits", checksum=True)
    picture = read_image(tmp_path / "in.fits")
    picture.pixels = picture.pixels * np.float32(np.pi)
    picture.metadata["history"] = "restored größe\n" + "x" * 70
    (tmp_path / "in.fits").unlink()
    write_image(tmp_path / name, picture)
    with fits.open(tmp_path / name, checksum=True, disable_image_compression=True) as out:
        assert [hdu.verify_checksum() for hdu in out] == [1] * 4
    with fits.open(tmp_path / name) as out:
        out.verify("exception")
        assert [hdu.name for hdu in out] == ["PRIMARY", "STARS", "SCI", "DQ"]
        assert [out[2].header.get(key) for key in header] == [250.4, 7.5, "M 13", None]
        assert "".join(out[2].header["HISTORY"]).startswith(r"restored gr\xf6\xdfe\n")
        assert list(out[1].data["flux"]) == [1.5, 2.5]
        np.testing.assert_array_equal(out[2].data, picture.pixels)
        np.testing.assert_array_equal(out[3].data, COUNTS // 2)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "f8"])
def test_compressing_a_lone_image_loses_nothing(dtype, tmp_path):
    write_image(tmp_path / "a.fz", Picture((COUNTS.astype(int) + 30000).astype(dtype)))
    expected = (COUNTS.astype(int) + 30000).astype(dtype)
    np.testing.assert_array_equal(fits.getdata(tmp_path / "a.fz"), expected)
    np.testing.assert_array_equal(read_image(tmp_path / "a.fz").pixels, expected, strict=True)


@pytest.mark.parametrize(("scale", "zero"), [(0.25, 10.0), (1e-3, 1e6), (1, 32768)])
def test_scaled_values_and_blanks(scale, zero, tmp_path):
    hdu = fits.PrimaryHDU(COUNTS)
    hdu.header.update(BSCALE=scale, BZERO=zero, BLANK=int(COUNTS[3, 4]))
    hdu.writeto(tmp_path / "in.fits")
    expected = np.where(COUNTS[3, 4] == COUNTS, np.nan, COUNTS * float(scale) + zero)
    picture = read_image(tmp_path / "in.fits")
    np.testing.assert_allclose(picture.pixels, expected, rtol=0, atol=scale / 20)
    picture.pixels[0, 0] = 1e9  # far outside the range of the old scaling
    write_image(tmp_path / "out.fits", picture)
    np.testing.assert_array_equal(fits.getdata(tmp_path / "out.fits"), picture.pixels)


@pytest.mark.parametrize("width", [4, 5])
def test_the_reference_pixel_follows_a_full_convolution(width, tmp_path):
    fits.writeto(tmp_path / "a.fits", COUNTS, fits.Header({"CRPIX1": 7.0, "CRPIX2": 3.0}))
    grown = np.zeros((12, 20 + width - 1))
    write_image(tmp_path / "b.fits", Picture(grown, "YX", read_image(tmp_path / "a.fits").metadata))
    write_image(tmp_path / "c.fits", Picture(COUNTS, "YX", read_image(tmp_path / "b.fits").metadata))
    assert [fits.getval(tmp_path / "b.fits", key) for key in ("CRPIX1", "CRPIX2")] == [7 + width // 2, 3]
    assert fits.getval(tmp_path / "c.fits", "CRPIX1") == 7


def test_voxel_size_comes_along_from_other_formats(tmp_path):
    spacing = {"Z": 0.3, "Y": 0.1, "X": 0.2}
    write_image(tmp_path / "a.fits", Picture(np.zeros((2, 5, 6)), "ZYX", {"spacing": spacing}))
    assert read_image(tmp_path / "a.fits").spacing == spacing


@pytest.mark.parametrize("suffix", [".png", ".tif", ".zarr"])
@pytest.mark.parametrize("shape", [(6, 8), (3, 6, 8)])
def test_rows_that_run_upwards_are_reversed_for_formats_that_run_down(shape, suffix, tmp_path):
    data = np.arange(np.prod(shape), dtype="u2").reshape(shape)
    fits.writeto(tmp_path / "a.fits", data, fits.Header({"ROWORDER": "BOTTOM-UP"}))
    for source, target in ("a.fits", "b.fits"), ("a.fits", f"c{suffix}"), (f"c{suffix}", "d.fits"):
        write_image(tmp_path / target, read_image(tmp_path / source))
    for name, order, rows in ("b.fits", "BOTTOM-UP", data), ("d.fits", "TOP-DOWN", data[..., ::-1, :]):
        assert fits.getval(tmp_path / name, "ROWORDER") == order
        np.testing.assert_array_equal(fits.getdata(tmp_path / name), rows)


@pytest.mark.parametrize("height", [6, 7])
def test_a_bayer_pattern_is_that_of_the_picture_as_it_is_shown(height, tmp_path):
    shown = np.tile(np.frombuffer(b"RGGB", "u1").reshape(2, 2), (4, 4))[:height]
    fits.writeto(tmp_path / "a.fits", shown[::-1], fits.Header({"ROWORDER": "BOTTOM-UP", "BAYERPAT": "RGGB"}))
    write_image(tmp_path / "a.tif", read_image(tmp_path / "a.fits"))
    for picture in read_image(tmp_path / "a.fits"), read_image(tmp_path / "a.tif"):
        assert picture.pixels[:2, :2].tobytes().decode() == picture.metadata["bayer"]
