import imagecodecs
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from helpers import colour, grey, observe, psnr
from PIL import Image, ImageCms

import deblur
from deblur.io import limits

PSF = deblur.psf.disk(3)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def encode(light):
    light = light.clip(0, 1)
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def stored(values, dtype="u1"):
    return np.round(values.clip(0, 1) * np.iinfo(dtype).max).astype(dtype)


def test_an_8_bit_rgb_file_keeps_its_brightness_and_colour(tmp_path):
    truth, data = observe(colour(), PSF, 0.003)
    Image.fromarray(stored(data)).save(tmp_path / "in.png")
    result = deblur.restore_file(tmp_path / "in.png", tmp_path / "out.png", PSF)
    written = np.asarray(Image.open(tmp_path / "out.png"))
    np.testing.assert_array_equal(written, stored(result.image / 255))
    np.testing.assert_allclose(written.mean((0, 1)), 255 * truth.mean((0, 1)), atol=0.5)
    assert psnr(written / 255, truth) > psnr(data, truth) + 3


def test_a_tagged_file_is_restored_in_linear_light_and_keeps_depth_alpha_and_profile(tmp_path):
    truth, data = map(encode, observe(np.dstack([grey(96) ** 4] * 3), PSF, 0.0003))
    pixels = stored(np.dstack([data, np.tri(90) * 0.7 + 0.3]), "u2")
    tifffile.imwrite(tmp_path / "in.tif", pixels, photometric="rgb", extrasamples=[2], iccprofile=PROFILE)
    scores = {}
    for gamma in "linear", "auto":
        deblur.restore_file(tmp_path / "in.tif", tmp_path / "out.tif", PSF, gamma=gamma, overwrite=True)
        with tifffile.TiffFile(tmp_path / "out.tif") as file:
            written, profile = file.asarray(), file.pages[0].iccprofile
        scores[gamma] = psnr(written[..., :3] / 65535, truth)
    assert (written.dtype, profile) == ("u2", PROFILE)
    np.testing.assert_array_equal(written[..., 3], pixels[..., 3])
    assert scores["auto"] > scores["linear"] + 2


def test_the_colour_under_transparent_pixels_does_not_matter(tmp_path):
    pixels = np.dstack([stored(observe(colour(64), PSF, 0.003)[1]), np.full((58, 58), 255, "u1")])
    for hidden in 0, 200:
        pixels[:20, :20] = hidden, hidden, hidden, 0
        Image.fromarray(pixels).save(tmp_path / "in.png")
        deblur.restore_file(tmp_path / "in.png", tmp_path / f"{hidden}.png", PSF)
    np.testing.assert_array_equal(Image.open(tmp_path / "0.png"), Image.open(tmp_path / "200.png"))


def test_a_sideways_jpeg_is_restored_upright(tmp_path):
    psf = deblur.psf.motion(9, 0)
    truth, data = observe(grey(), psf, 0.002)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(stored(np.rot90(data))).save(tmp_path / "in.jpg", exif=exif, quality=97)
    deblur.restore_file(tmp_path / "in.jpg", tmp_path / "out.jpg", psf)
    with Image.open(tmp_path / "out.jpg") as written:
        assert written.getexif().get(0x0112, 1) == 1
        assert psnr(np.asarray(written) / 255, truth) > psnr(data, truth) + 3


def test_another_type_keeps_a_pictures_look_and_a_measurements_values(tmp_path):
    data, fixed = stored(observe(colour(48), PSF)[1]), {"method": "rl", "parameter": 3}
    Image.fromarray(data).save(tmp_path / "picture.png")
    Image.fromarray(data[..., 0]).save(tmp_path / "measurement.png")
    deblur.restore_file(tmp_path / "picture.png", tmp_path / "deep.png", PSF, dtype="uint16", **fixed)
    deblur.restore_file(tmp_path / "measurement.png", tmp_path / "float.tif", PSF, dtype=np.float32, **fixed)
    assert imagecodecs.imread(tmp_path / "deep.png").mean() == pytest.approx(257 * data.mean(), rel=0.005)
    np.testing.assert_allclose(
        tifffile.imread(tmp_path / "float.tif"), deblur.restore(data[..., 0], PSF, **fixed).image
    )


def test_a_hyperstack_keeps_its_axes_and_its_peaks_and_warns_of_another_voxel_size(tmp_path):
    psf, scene = deblur.psf.gaussian((1, 1, 1)), np.full((16, 40, 40), 100.0)
    scene[8, 20, 20] = 400_000
    counts = deblur.noise.poisson(observe(scene, psf)[1])
    stack = np.stack([counts, np.full_like(counts, 50)], 1).astype("u2")
    for name, pixels, axes, step in ("in.tif", stack, "ZCYX", 0.3), ("psf.tif", psf.astype("f4"), "ZYX", 0.2):
        metadata = {"axes": axes, "spacing": step, "unit": "um"}
        tifffile.imwrite(tmp_path / name, pixels, imagej=True, resolution=(10, 10), metadata=metadata)
    result = deblur.restore_file(tmp_path / "in.tif", tmp_path / "out.tif", tmp_path / "psf.tif")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        written = file.asarray()
        assert (file.series[0].axes, file.imagej_metadata["spacing"]) == ("ZCYX", 0.3)
    assert written[4, 0, 16, 16] > 65535
    np.testing.assert_allclose(written[:, 1], 50, atol=0.5)
    assert "0.2 µm along Z" in result.warnings[0]


def test_fits_keeps_its_header_and_gains_a_history_line(tmp_path):
    data = observe(grey(64), PSF, 0.005)[1].astype("f4")
    data[5, 5] = np.nan
    fits.writeto(tmp_path / "in.fits", data, fits.Header({"OBJECT": "M 1", "CRPIX1": 12.5}))
    np.savetxt(tmp_path / "étoile [1].txt", PSF)
    deblur.restore_file(tmp_path / "in.fits", tmp_path / "out.fits", tmp_path / "étoile [1].txt")
    written, header = fits.getdata(tmp_path / "out.fits", header=True)
    assert (header["OBJECT"], header["CRPIX1"]) == ("M 1", 12.5)
    assert "deblur: restored" in str(header["HISTORY"]) and b"toile" not in (tmp_path / "out.fits").read_bytes()
    assert np.isfinite(written).all()


@pytest.mark.parametrize("suffix", [".tif", ".npy", ".fits"])
def test_a_file_left_on_disk_gives_the_same_result(tmp_path, monkeypatch, suffix):
    data = stored(observe(grey(140), PSF, 0.005)[1], "u2")
    deblur.write_image(tmp_path / f"in{suffix}", data)
    monkeypatch.setattr(limits, "LARGE", 1000)
    options = {"method": "tv", "tile": 48}
    result = deblur.restore_file(tmp_path / f"in{suffix}", tmp_path / f"out{suffix}", PSF, dtype="uint16", **options)
    assert not isinstance(result.image, np.ndarray)
    np.testing.assert_array_equal(result.image, np.rint(deblur.restore(data, PSF, **options).image).clip(0, 65535))


@pytest.mark.parametrize("suffix", [".png", ".npy"])
def test_an_interruption_leaves_the_old_output_and_nothing_else(tmp_path, suffix):
    np.save(tmp_path / "in.npy", stored(grey()))
    (target := tmp_path / f"out{suffix}").write_bytes(b"earlier work")

    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        options = {"tile": 48, "overwrite": True, "report": tmp_path / "report.png", "progress": interrupt}
        deblur.restore_file(tmp_path / "in.npy", target, PSF, method="rl", parameter=2, **options)
    assert target.read_bytes() == b"earlier work"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.npy", target.name]


@pytest.mark.parametrize(
    ("top", "source", "target", "white"),
    [(1, "f4", "uint16", 65535), (4000, "f4", "uint16", 4000), (255, "i8", "uint8", 255), (255, "i4", "float32", 255)],
)
@pytest.mark.parametrize("image", [grey(24), colour(24)], ids=["grey", "colour"])
def test_a_change_of_type_never_leaves_a_black_or_white_file(tmp_path, image, top, source, target, white):
    np.save(tmp_path / "in.npy", (top * image).astype(source))
    deblur.restore_file(tmp_path / "in.npy", tmp_path / "out.npy", PSF, dtype=target, method="rl", parameter=2)
    assert np.load(tmp_path / "out.npy").mean() == pytest.approx(white * image.mean(), rel=0.02)


def test_every_band_of_a_plain_array_is_restored(tmp_path):
    np.save(tmp_path / "in.npy", data := colour(32)[..., :2].astype("f4"))
    deblur.restore_file(tmp_path / "in.npy", tmp_path / "out.npy", PSF, method="rl", parameter=5)
    expected = deblur.restore(data, PSF, method="rl", parameter=5).image
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=1e-4)


def test_a_mask_painted_on_a_transparent_layer_serves_a_whole_stack(tmp_path):
    stack, layer = np.stack([grey(32)] * 5), np.zeros((32, 32, 4), "u1")
    layer[5, 7, 3], stack[:, 5, 7] = 255, 1e6
    np.save(tmp_path / "in.npy", stack)
    Image.fromarray(layer).save(tmp_path / "mask.png")
    options = {"mask": tmp_path / "mask.png", "method": "rl", "parameter": 3}
    assert deblur.restore_file(tmp_path / "in.npy", tmp_path / "out.npy", "gaussian:1,1,1", **options).image.max() < 1.1


@pytest.mark.parametrize(("source", "target"), [("a.zarr/b.zarr", "a.zarr"), ("a.zarr", "a.zarr/c.zarr")])
def test_an_output_may_neither_hold_its_input_nor_lie_in_it(tmp_path, source, target):
    for name in "a.zarr", "a.zarr/b.zarr":
        deblur.write_image(tmp_path / name, grey(16))
    with pytest.raises(deblur.DeblurError, match="is an input"):
        deblur.restore_file(tmp_path / source, tmp_path / target, PSF, overwrite=True)
