"""Restoring files whose headers say that the pixels are not what they seem."""

import numpy as np
import pytest
import tifffile
import zarr
from astropy.io import fits
from astropy.wcs import WCS
from helpers import colour, grey, observe, psnr, rms
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import deblur
from deblur.cli import main
from deblur.io import limits
from deblur.psf.geometry import centroid, spread
from deblur.psf.sampling import resampled

QUICK = {"method": "rl", "parameter": 5}


def bayer(image):
    rows, columns = np.indices(image.shape[:2])
    return (image * [0.4, 1, 0.25])[rows, columns, rows % 2 + columns % 2]


@pytest.mark.parametrize("large", [False, True])
def test_a_mosaic_is_sharpened_and_keeps_its_colours(large, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LARGE", 1000 if large else limits.LARGE)
    truth, data = map(bayer, observe(colour(151), psf := deblur.psf.gaussian(2.2), 0.002))
    fits.writeto(tmp_path / "a.fits", data, fits.Header({"BAYERPAT": "RGGB"}))
    options = {"method": "tv", "tile": 48, "report": tmp_path / "r.png"} if large else {}
    result = deblur.restore_file(tmp_path / "a.fits", tmp_path / "b.tif", psf, **options)
    written = deblur.read_image(tmp_path / "b.tif")
    assert (written.metadata["bayer"], result.psf.shape, "mosaic" in result.reason) == ("RGGB", psf.shape, True)
    assert psnr(written.pixels, truth) > psnr(data, truth) + 2
    for y, x in np.ndindex(2, 2):
        assert written.pixels[y::2, x::2].mean() == pytest.approx(truth[y::2, x::2].mean(), rel=0.003)


@pytest.mark.parametrize(
    ("pattern", "options", "cause"),
    [("RGGB", {"boundary": "full"}, "Bayer mosaic"), ("GGRGGBGGBGGRBRGRBGGGBGGRGGRGGBRBGBRG", {}, "X-Trans")],
)
def test_mosaics_that_cannot_be_kept_are_named(pattern, options, cause, tmp_path):
    fits.writeto(tmp_path / "a.fits", grey(48), fits.Header({"BAYERPAT": pattern}))
    with pytest.raises(deblur.DeblurError, match=cause):
        deblur.restore_file(tmp_path / "a.fits", tmp_path / "b.fits", "disk:3", **options)


@pytest.mark.parametrize(
    ("dtype", "mark", "text", "target"),
    [
        ("f4", np.finfo("f4").min, "-3.40282e+38", None),
        ("f4", np.nan, "nan", None),
        ("u2", 0, "0", None),
        ("i2", -9999, "-9999", "uint16"),
    ],
)
def test_no_data_is_missing_and_stays_so(dtype, mark, text, target, tmp_path):
    truth, data = observe(1000 * (grey(64) - 0.3).clip(0) + 1, deblur.psf.disk(2), 1)
    data, gaps = data.clip(1).astype(dtype), np.tri(60, k=-40, dtype=bool)
    data[gaps] = mark
    tifffile.imwrite(tmp_path / "a.tif", data, extratags=[(42113, 2, 0, text)])
    deblur.restore_file(tmp_path / "a.tif", tmp_path / "b.tif", "disk:2", dtype=target, method="tv")
    written = deblur.read_image(tmp_path / "b.tif")
    np.testing.assert_array_equal(np.isclose(written.pixels, written.nodata, 1e-5, 0, equal_nan=True), gaps)
    assert rms((written.pixels - truth)[~gaps]) < 0.6 * rms((data - truth)[~gaps])


def test_three_plane_fits_is_restored_as_colours(tmp_path):
    data = observe(colour(48), deblur.psf.disk(2), 0.004)[1]
    fits.writeto(tmp_path / "a.fits", np.moveaxis(data, -1, 0))
    deblur.restore_file(tmp_path / "a.fits", tmp_path / "b.tif", "disk:2")
    together = deblur.restore(data, "disk:2", method="tv").image
    np.testing.assert_allclose(tifffile.imread(tmp_path / "b.tif"), together, atol=1e-5)
    assert len(deblur.restore_file(tmp_path / "a.fits", tmp_path / "c.fits", ["disk:2"] * 3, **QUICK).channels) == 3


def save_placed(path, image):
    """Each file says that pixel (row, column) is at (row, column)."""
    if path.suffix == ".fits":
        fits.writeto(path, image, fits.Header({"CRPIX1": 1.0, "CRPIX2": 1.0}))
    elif path.suffix == ".zarr":
        level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1]}]}
        scales = [{"axes": [{"name": "y"}, {"name": "x"}], "datasets": [level]}]
        zarr.create_group(path, attributes={"ome": {"multiscales": scales}})["0"] = image
    else:
        tags = [(33922, 12, 6, (0,) * 6), (34264, 12, 16, np.eye(4).ravel().tolist())]
        tifffile.imwrite(path, image, extratags=tags, metadata=None)


def places(path, row, column):
    if path.suffix == ".fits":
        return [WCS(fits.getheader(path)).array_index_to_world_values(row, column)[::-1]]
    if path.suffix == ".zarr":
        steps = zarr.open(path).attrs["ome"]["multiscales"][0]["datasets"][0]["coordinateTransformations"]
        return [np.add((row, column), steps[-1]["translation"])]
    tags = tifffile.TiffFile(path).pages[0].tags
    return [
        np.subtract((row, column), tags[33922].value[1::-1]),
        (np.reshape(tags[34264].value, (4, 4)) @ (column, row, 0, 1))[1::-1],
    ]


@pytest.mark.parametrize("suffix", [".fits", ".tif", ".zarr"])
@pytest.mark.parametrize(
    "command", ["blur", "blur --boundary full", "restore --boundary full --method rl --parameter 3"]
)
def test_a_star_keeps_its_place_when_the_frame_moves(command, suffix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    star, kernel = np.zeros((32, 32), "f4"), np.full((4, 7), 0.01)
    star[14, 17] = kernel[2, 3] = 1
    save_placed(tmp_path / f"a{suffix}", star)
    np.save("p.npy", kernel)
    with pytest.raises(SystemExit, match="0"):
        main(f"{command} a{suffix} -o b{suffix} --psf p.npy".split())
    pixels = deblur.read_image(f"b{suffix}").pixels
    for place in places(tmp_path / f"b{suffix}", *np.unravel_index(pixels.argmax(), pixels.shape)):
        assert list(place) == [14, 17]


@given(st.floats(0.25, 3), st.floats(-1.5, 1.5))
def test_resampling_keeps_a_psfs_centre_and_width(factor, shift):
    kernel = ndimage.shift(np.pad(deblur.psf.gaussian(4), 3), (shift, 0), order=1)
    scaled = resampled(kernel / kernel.sum(), [factor] * 2)
    assert spread(scaled) == pytest.approx(factor * spread(kernel), rel=0.02)
    assert centroid(scaled) == pytest.approx([factor * shift, 0], abs=0.02)


SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CD1_2": 0.04 / 3600, "CD2_1": 0.04 / 3600}
MICRONS = {"CUNIT1": "nm", "CUNIT2": "nm"}


@pytest.mark.parametrize(
    ("image", "psf", "sigma"),
    [
        (SKY, {"PIXELSCL": 0.01}, 6),
        (SKY, {"PIXELSCL": 0.04, "OVERSAMP": 4}, 1.5),
        ({}, {"OVERSAMP": 3}, 4.5),
        (MICRONS | {"CDELT1": 100, "CDELT2": 100}, MICRONS | {"CDELT1": 125, "CDELT2": 125}, 1.2),
    ],
)
def test_a_psf_file_is_brought_to_the_images_pixels(image, psf, sigma, tmp_path):
    fits.writeto(tmp_path / "a.fits", grey(32), fits.Header(image))
    fits.writeto(tmp_path / "p.fits", deblur.psf.gaussian(sigma), fits.Header(psf))
    result = deblur.restore_file(tmp_path / "a.fits", tmp_path / "b.fits", tmp_path / "p.fits", **QUICK)
    assert result.psf.max() == pytest.approx(1 / (2 * np.pi * 1.5**2), rel=0.02)
    assert any("resampled" in warning for warning in result.warnings) == (sigma != 1.5)


def test_a_psf_may_be_a_zarr(tmp_path):
    deblur.write_image(tmp_path / "p.zarr", deblur.psf.disk(2))
    np.testing.assert_allclose(deblur.restore(grey(24), tmp_path / "p.zarr", **QUICK).psf, deblur.psf.disk(2))


def test_a_wavelet_and_a_psf_that_dwarfs_its_image_are_refused():
    t = np.arange(-16, 17) / 4
    with pytest.raises(deblur.DeblurError, match="PSF sums to zero, or nearly"):
        deblur.restore(grey()[0], (1 - t**2) * np.exp(-(t**2) / 2))
    with pytest.raises(deblur.DeblurError, match="PSF is 401 pixels across, and the image only 48"):
        deblur.restore(grey(48), "disk:200")
