"""Photographs keep their profile and EXIF, and stay tagged as encoded, in any format that can say so."""

import io
import pickle
import struct

import imagecodecs
import numpy as np
import png
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from deblur.io import SRGB, Picture, curves, read_image, write_image

PHOTO = np.dstack([np.add.outer(np.arange(24) * k, np.arange(32) * 3) for k in (1, 3, 6)]).astype("u1")
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
TAGGED = [".png", ".tif", ".jpg", ".webp"]
RAMP = np.linspace(0, 1, 101)


def srgb_light(x):
    return np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


def camera_exif(**photo):
    exif = Image.Exif()
    exif[0x0110] = "Model 7"
    exif[0x8769] = {0x8827: 400, 0xA002: 32, 0xA003: 24} | {int(k[1:], 16): v for k, v in photo.items()}
    exif[0x8825] = {1: "N"}
    return exif


def png_with(path, *chunks, pixels=PHOTO):
    header, *rest = png.Reader(bytes=imagecodecs.png_encode(pixels)).chunks()
    with path.open("wb") as file:
        png.write_chunks(file, [header, *chunks, *rest])
    return path


@pytest.mark.parametrize("first", [*TAGGED, ".zarr"])
@pytest.mark.parametrize("second", TAGGED)
def test_profile_exif_and_xmp_pass_between_formats(first, second, tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "a.jpg", icc_profile=SRGB_PROFILE, exif=camera_exif(), xmp=b"<x/>")
    write_image(tmp_path / f"b{first}", read_image(tmp_path / "a.jpg"))
    between = read_image(tmp_path / f"b{first}")
    write_image(tmp_path / f"c{second}", Picture(between.pixels[:20], "YXS", between.metadata))
    with Image.open(tmp_path / f"c{second}") as image:
        exif = image.getexif()
        assert (image.info["icc_profile"], image.info["xmp"]) == (SRGB_PROFILE, b"<x/>")
        assert (exif[0x0110], exif.get_ifd(0x8825)[1]) == ("Model 7", "N")
        assert exif.get_ifd(0x8769) == {0x8827: 400, 0xA002: 32, 0xA003: 20}
        assert np.abs(np.asarray(image, float) - PHOTO[:20]).mean() < 2


@pytest.mark.parametrize("suffix", [*TAGGED, ".zarr"])
@pytest.mark.parametrize("pixels", [PHOTO, PHOTO[..., 0].copy()], ids=["colour", "grey"])
@pytest.mark.parametrize(
    ("chunks", "light"),
    [
        ([(b"sRGB", b"\0"), (b"gAMA", struct.pack(">I", 45455))], srgb_light(RAMP)),
        ([(b"gAMA", struct.pack(">I", 55556))], RAMP**1.8),
        ([(b"eXIf", camera_exif().tobytes()[6:])], srgb_light(RAMP)),
        ([(b"eXIf", camera_exif(xA001=65535, xA005={1: "R03"}).tobytes()[6:])], RAMP ** (563 / 256)),
        ([(b"cICP", bytes([1, 8, 0, 1])), (b"sRGB", b"\0")], None),
        ([(b"gAMA", struct.pack(">I", 100000))], None),
        ([(b"gAMA", struct.pack(">I", 100000)), (b"eXIf", camera_exif().tobytes()[6:])], None),
        ([], None),
    ],
    ids=["sRGB", "gamma", "camera", "Adobe RGB", "cICP", "linear", "linear from a camera", "untagged"],
)
def test_encoding_is_read_and_survives_conversion(chunks, light, pixels, suffix, tmp_path):
    source = read_image(png_with(tmp_path / "in.png", *chunks, pixels=pixels))
    write_image(tmp_path / f"out{suffix}", source)
    for curve in source.curve, read_image(tmp_path / f"out{suffix}").curve:
        if light is None:
            assert curve is None
        else:
            np.testing.assert_allclose(curve.decode(RAMP), light, atol=3e-4)


def grey_profile(curve):
    """A profile whose tone curve is the given tag, appended to one that Little CMS made."""
    profile = bytearray(imagecodecs.cms_profile("gray", gamma=1.0))
    struct.pack_into(">II", profile, profile.index(b"kTRC") + 4, len(profile), len(curve))
    struct.pack_into(">I", profile, 0, len(profile) + len(curve))
    return bytes(profile) + curve


def table_tag(values):
    return b"curv" + struct.pack(">4xI", len(values)) + np.round(values).astype(">u2").tobytes()


@pytest.mark.parametrize(
    ("profile", "name", "light"),
    [
        (SRGB_PROFILE, "sRGB", srgb_light(RAMP)),
        (imagecodecs.cms_profile("adobergb"), "gamma 2.2", RAMP ** (563 / 256)),
        (grey_profile(table_tag([1.8 * 256])), "gamma 1.8", RAMP ** (461 / 256)),
        (grey_profile(table_tag(65535 * srgb_light(np.linspace(0, 1, 1024)))), "sRGB", srgb_light(RAMP)),
        (
            grey_profile(table_tag(65535 * (RAMP + RAMP**4) / 2)),
            "the ICC profile's curve",
            (RAMP + RAMP**4) / 2,
        ),
        (b"not a profile" * 20, "sRGB", srgb_light(RAMP)),
    ],
    ids=range(6),
)
def test_a_profile_gives_its_own_curve(profile, name, light):
    curve = Picture(PHOTO, metadata={"icc": profile}).curve
    assert curve.name == name
    np.testing.assert_allclose(curve.decode(RAMP), light, atol=3e-4)


def test_a_linear_profile_is_no_curve():
    assert Picture(PHOTO, metadata={"icc": grey_profile(table_tag([]))}).curve is None


@pytest.mark.parametrize(
    ("transfer", "stored", "light"),
    [
        ("srgb", 0.5, 0.21404),
        (2.2, 0.5, 0.21764),
        ("bt709", 0.5, 0.2597),
        ("pq", 0.508078, 0.01),
        ("hlg", 0.5, 1 / 12),
    ],
)
def test_curves_rise_and_invert_beyond_their_range(transfer, stored, light):
    curve = pickle.loads(pickle.dumps(curves.named(transfer)))
    x = np.linspace(-0.5, 2, 251)
    decoded = curve.decode(x)
    assert decoded.dtype == np.float32
    assert (np.diff(decoded) > 0).all()
    assert curve.decode(stored) == pytest.approx(light, rel=1e-3)
    np.testing.assert_allclose(curve.encode(decoded), x, atol=1e-5)


def test_a_scientific_camera_does_not_imply_srgb(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PHOTO, extratags=[(272, 2, 0, "sCMOS", True)])
    assert read_image(tmp_path / "a.tif").curve is None


def test_png_keeps_text_and_expands_a_palette(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("Title", "Größe ☂")
    source = Image.fromarray(PHOTO).quantize(7)
    source.save(tmp_path / "a.png", pnginfo=text, dpi=(300, 150), transparency=0)
    picture = read_image(tmp_path / "a.png")
    assert (picture.has_alpha, picture.white, picture.spacing) == (True, 255, {})
    write_image(tmp_path / "b.png", picture)
    with Image.open(tmp_path / "b.png") as image:
        assert (image.mode, image.text) == ("RGBA", {"Title": "Größe ☂"})
        assert image.info["dpi"] == pytest.approx((300, 150), rel=1e-3)
        np.testing.assert_array_equal(np.asarray(image)[..., :3], source.convert("RGB"))


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk_is_neither_alpha_nor_inverted(suffix, tmp_path):
    Image.new("CMYK", (16, 16), (10, 60, 120, 200)).save(tmp_path / "a.jpg", quality=100)
    picture = read_image(tmp_path / "a.jpg")
    assert not picture.has_alpha
    write_image(tmp_path / f"b{suffix}", picture)
    with Image.open(tmp_path / f"b{suffix}") as image:
        assert (image.mode, image.getpixel((3, 3))) == ("CMYK", (10, 60, 120, 200))


def test_mpo_gives_its_first_frame(tmp_path):
    first, second = (Image.new("RGB", (16, 16), grey) for grey in ("#404040", "#c0c0c0"))
    first.save(tmp_path / "a.mpo", save_all=True, append_images=[second])
    assert (read_image(tmp_path / "a.mpo").pixels == 0x40).all()


@pytest.mark.parametrize("exif", [b"Exif\0\0II*\0\xff\xff\0\0", b"Exif\0\0junk", camera_exif().tobytes()[:40]])
@pytest.mark.parametrize("suffix", TAGGED)
@pytest.mark.filterwarnings("error")
def test_damaged_exif_does_not_stop_a_photograph(exif, suffix, tmp_path):
    data = io.BytesIO()
    Image.fromarray(PHOTO).save(data, "JPEG", exif=exif, icc_profile=SRGB_PROFILE)
    (tmp_path / "a.jpg").write_bytes(data.getvalue())
    write_image(tmp_path / f"b{suffix}", read_image(tmp_path / "a.jpg"))
    assert read_image(tmp_path / f"b{suffix}").curve == SRGB
