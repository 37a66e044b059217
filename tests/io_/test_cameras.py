"""What phones and cameras write, and the long tail of formats."""

import io
import struct
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageFile

import deblur
from deblur import DeblurError
from deblur.io import SRGB, boxes, raw_exif, read_image, write_image

HEIC = Path(__file__).parent / "data" / "ramp.heic"
RAMP = np.add.outer(np.arange(64) * 4, np.arange(96) * 8)
TEN_BITS = np.dstack([RAMP, RAMP // 2, 1023 - RAMP]).astype("u2")
RGB = (TEN_BITS >> 2).astype("u1")
DISPLAY_P3 = (0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060)


def test_heic_is_deep_upright_and_in_its_own_primaries(tmp_path):
    picture = read_image(HEIC)
    assert (picture.pixels.dtype, picture.curve, picture.metadata["chromaticities"]) == ("u2", SRGB, DISPLAY_P3)
    assert np.abs(picture.pixels / 65535 - np.rot90(TEN_BITS, -1) / 1023).mean() < 0.003
    write_image(tmp_path / "a.png", picture)
    with Image.open(tmp_path / "a.png") as image:
        assert (image.getexif().get(0x0112, 1), image.getexif()[0x0110]) == (1, "Model 7")
        assert image.info["icc_profile"]


@pytest.mark.parametrize("bits", [10, 12])
def test_avif_keeps_its_depth(bits, tmp_path):
    values = TEN_BITS << (bits - 10)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(values, level=100, bitspersample=bits, speed=10))
    np.testing.assert_allclose(read_image(tmp_path / "a.avif").pixels / 65535, values / (2**bits - 1), atol=1e-5)


def test_avif_is_upright_and_keeps_its_profile(tmp_path):
    exif, profile = Image.Exif(), imagecodecs.cms_profile("adobergb")
    exif[0x0112] = 6
    Image.fromarray(RGB).save(tmp_path / "a.avif", exif=exif, icc_profile=profile, quality=95, speed=10)
    picture = read_image(tmp_path / "a.avif")
    assert picture.metadata["icc"] == profile
    assert np.abs(picture.pixels - np.rot90(RGB, -1).astype(float)).mean() < 2


def dng(path, light, full=4000, orientation=1, extra=()):
    """A sensor with a black level of 200 that says it is full at 4000, and sees white as (1/2, 1, 2/3)."""
    counts = 200 + 3800 * light * np.tile([[1 / 2, 1], [1, 2 / 3]], np.array(light.shape) // 2)
    from_xyz = [3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.2040, 1.0570]
    tags = [
        (271, 2, 0, "Maker"),
        (272, 2, 0, "Model 7"),
        (274, 3, 1, orientation),
        (33421, 3, 2, (2, 2)),
        (33422, 1, 4, bytes([0, 1, 1, 2])),
        (50706, 1, 4, bytes([1, 4, 0, 0])),
        (50714, 3, 1, 200),
        (50717, 3, 1, 4000),
        (50721, 10, 9, [part for n in from_xyz for part in (round(1e4 * n), 10**4)]),
        (50728, 5, 3, (1, 2, 1, 1, 2, 3)),
        *extra,
    ]
    tifffile.imwrite(path, counts.clip(0, full).round().astype("u2"), photometric="cfa", extratags=tags, metadata=None)


@pytest.mark.parametrize("full", [4000, 3500])
def test_raw_is_linear_neutral_upright_and_white_where_the_sensor_is_full(full, tmp_path):
    dng(tmp_path / "a.dng", np.kron([[0.1, 0.2], [0.4, 5]], np.ones((40, 60))), full, orientation=8)
    picture = read_image(tmp_path / "a.dng")
    patches = np.rot90(picture.pixels, -1)[20::40, 30::60] / 65535
    expected = (np.array([[0.1, 0.2], [0.4, 5]]) * 3800 / (full - 200)).clip(0, 1)
    assert picture.curve is None
    assert (patches[1, 1] == 1).all()
    np.testing.assert_allclose(patches, np.dstack([expected] * 3), rtol=0.01)


def test_raw_cut_to_8_bits_is_encoded(tmp_path):
    dng(tmp_path / "a.dng", np.full((40, 40), 0.214))
    deblur.restore_file(tmp_path / "a.dng", tmp_path / "a.png", "disk:1", dtype="uint8", method="rl", parameter=1)
    picture = read_image(tmp_path / "a.png")
    assert (picture.curve, picture.pixels.mean()) == (SRGB, pytest.approx(127.5, abs=1.5))


@pytest.mark.parametrize("names", [["a.jpg"], ["a.png"], ["a.tif", "b.jpg"]])
def test_baseline_exposure_brightens_what_is_shown(names, tmp_path):
    dng(source := tmp_path / "a.dng", np.full((40, 40), 0.214 / 2**1.5), extra=[(50730, 10, 1, (3, 2))])
    for name in names:
        deblur.restore_file(source, source := tmp_path / name, "disk:1", method="rl", parameter=1)
    assert np.mean(Image.open(source)) == pytest.approx(127.5, abs=1.5)


@pytest.mark.parametrize("black", [(2048, 2048, 2048), (100, 3000, 500)])
def test_a_linear_dng_has_white_highlights(black, tmp_path):
    tags = [(271, 2, 0, "Maker"), (50706, 1, 4, bytes([1, 4, 0, 0])), (50714, 3, 3, black), (50717, 3, 3, [16383] * 3)]
    tags += [(50721, 10, 9, [part for n in (3, -1, 0, -1, 2, 0, 0, 0, 1) for part in (n, 1)])]
    tags += [(50728, 5, 3, (1, 2, 1, 1, 2, 3))]
    options = {"photometric": "linear_raw", "planarconfig": "contig", "extratags": tags, "metadata": None}
    tifffile.imwrite(tmp_path / "a.dng", np.full((40, 40, 3), 16383, "u2"), **options)
    assert (read_image(tmp_path / "a.dng").pixels == 65535).all()


def exif_block(**directory):
    exif = Image.Exif()
    exif.update({ExifTags.Base[name]: value for name, value in directory.items()})
    return exif.tobytes()[6:]


def box(name, body):
    return struct.pack(">I4s", 8 + len(body), name) + body


def test_a_raf_has_its_exif_in_its_preview(tmp_path):
    preview = jpeg(exif=b"Exif\0\0" + exif_block(Make="FUJIFILM", ExifOffset={34855: 800}))
    preview = preview[:2] + preview[preview.index(b"\xff\xe1") :]
    entries = struct.pack(">I8H2H2B", 3, 0x100, 4, 64, 64, 0x121, 4, 64, 64, 0x130, 2, 0, 8)
    head = (b"FUJIFILMCCD-RAW 0201FF383501X100".ljust(60, b"\0") + b"0100").ljust(84, b"\0")
    at = 148 + len(preview)
    head += struct.pack(">6I", 148, len(preview), at, len(entries), at + len(entries), 8192)
    (tmp_path / "a.raf").write_bytes(head.ljust(148, b"\0") + preview + entries + b"\1\1" * 4096)
    assert all("exif" in read_image(tmp_path / "a.raf").metadata for _ in range(20))  # Freed memory may pass once.
    write_image(tmp_path / "a.png", read_image(tmp_path / "a.raf"))
    exif = Image.open(tmp_path / "a.png").getexif()
    assert (exif[271], exif.get_ifd(0x8769)[34855]) == ("FUJIFILM", 800)


CANON = box(b"CMT1", exif_block(Make="Maker")) + box(b"CMT2", exif_block(ISOSpeedRatings=800))
CR3 = box(b"ftyp", b"crx ") + box(b"moov", box(b"uuid", bytes.fromhex("85c0b687820f11e08111f4ce462b6a48") + CANON))
WHOLE = exif_block(Make="Maker", ExifOffset={34855: 800})


@pytest.mark.parametrize(
    "content", [CR3, b"\0MRM\0\0\1\0\0TTW\0\0\0\x80" + WHOLE, b"MMOR" + WHOLE[4:]], ids=["CR3", "MRW", "ORF"]
)
def test_where_other_makers_keep_their_exif(content, tmp_path):
    (tmp_path / "a").write_bytes(content)
    (exif := Image.Exif()).load(raw_exif.read(tmp_path / "a", None))
    assert (exif[271], exif.get_ifd(0x8769)[34855]) == ("Maker", 800)


def with_properties(data, *properties):
    """An encoder's AVIF of one item, with more properties for it."""
    data, added = bytearray(data), b"".join(properties)
    at, links = data.index(b"ipma") - 4, data.index(b"ipma") + 14
    count = len(list(boxes.boxes(data[data.index(b"ipco") + 4 : at])))
    grown = {data.index(name) - 4: len(added) + len(properties) for name in (b"meta", b"iprp")}
    grown |= {data.index(b"iloc") + 18: len(added) + len(properties), data.index(b"ipco") - 4: len(added)}
    for place, more in (grown | {at: len(properties)}).items():
        data[place : place + 4] = (int.from_bytes(data[place : place + 4]) + more).to_bytes(4)
    end = links + 1 + data[links]
    data[end:end], data[links] = [0x81 + count + k for k in range(len(properties))], data[links] + len(properties)
    return bytes(data[:at] + added + data[at:])


@pytest.mark.parametrize(("turns", "axis"), [(0, 1), (1, 0), (1, 1), (2, 0), (3, 1)])
def test_avif_is_cropped_then_turned_then_mirrored(turns, axis, tmp_path):
    aperture = box(b"clap", struct.pack(">8i", 40, 1, 32, 1, -16, 2, 6, 1))
    data = imagecodecs.avif_encode(RGB, level=100, speed=10)
    (tmp_path / "a.avif").write_bytes(
        with_properties(data, aperture, box(b"irot", bytes([turns])), box(b"imir", bytes([axis])))
    )
    np.testing.assert_array_equal(
        read_image(tmp_path / "a.avif").pixels, np.flip(np.rot90(RGB[22:54, 20:60], turns), axis)
    )


@pytest.mark.parametrize(("transfer", "white"), [(16, 0.5807), (18, 0.75)], ids=["PQ", "HLG"])
@pytest.mark.parametrize("names", [["a.png"], ["a.tif"], ["a.jpg"], ["a.bmp"], ["a.tif", "b.png", "c.webp"]])
def test_hdr_stays_hdr_or_is_tone_mapped(transfer, white, names, tmp_path):
    """White is where BT.2408 has it."""
    pixels = np.full((32, 32, 3), round(1023 * white), "u2")
    data = imagecodecs.avif_encode(pixels, level=100, bitspersample=10, primaries=9, transfer=transfer, speed=10)
    (source := tmp_path / "a.avif").write_bytes(data)
    for name in names:
        deblur.restore_file(source, source := tmp_path / name, "disk:1", method="rl", parameter=1)
        image = Image.open(source)
        if profile := image.info.get("icc_profile"):
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"))
        assert 225 < np.mean(image) < 245
        if source.suffix in (".png", ".tif"):
            assert {".png": b"cICP", ".tif": b"cicp\0\0\0\0"}[source.suffix] + bytes(
                [9, transfer]
            ) in source.read_bytes()
            assert read_image(source).pixels.mean() == pytest.approx(65535 * white, rel=0.002)


@pytest.mark.parametrize(
    ("head", "module", "extra"),
    [
        (b"\0\0\0\x18ftypheic", "pi_heif", "heif"),
        (b"FUJIFILMCCD-RAW", "rawpy", "raw"),
        (b"\xda\xce\xbe\x0a", "nd2", "microscopy"),
        (b"\x70\0\0\0\0\0\0\0\x2a", "liffile", "microscopy"),
    ],
)
def test_a_missing_extra_gives_its_install_line(head, module, extra, tmp_path, monkeypatch):
    (tmp_path / "a").write_bytes(head + bytes(20))
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DeblurError, match=rf'pip install "deblur-images\[{extra}\]"'):
        read_image(tmp_path / "a")


def save_psd(path):
    header = struct.pack(">4sH6xHIIHH", b"8BPS", 1, 3, *RGB.shape[:2], 8, 3)
    path.write_bytes(header + bytes(14) + np.moveaxis(RGB, -1, 0).tobytes())


@pytest.mark.parametrize("suffix", ["tga", "pcx", "sgi", "qoi", "dds", "ppm", "jp2", "gif", "bmp", "psd"])
def test_the_long_tail_opens_whole_or_not_at_all(suffix, tmp_path, monkeypatch):
    path, image = tmp_path / f"a.{suffix}", Image.fromarray(RGB)
    image = image.quantize() if suffix == "gif" else image
    save_psd(path) if suffix == "psd" else image.save(path)
    np.testing.assert_array_equal(read_image(path).pixels, image.convert("RGB"))
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(DeblurError, match="cut off"):
        read_image(path)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "gif", "avif", "jp2"])
def test_pillows_limit_on_pixels_does_not_bind(suffix, tmp_path, monkeypatch):
    Image.fromarray(RGB).save(tmp_path / f"a.{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert read_image(tmp_path / f"a.{suffix}").pixels.shape == RGB.shape


@pytest.mark.parametrize(
    ("content", "expected", "white"),
    [
        (b"P6 96 64 1023\n" + TEN_BITS.astype(">u2").tobytes(), TEN_BITS, 1023),
        (b"P2\n# two by two\n2 2\n3\n0 1\n2 3\n", [[0, 85], [170, 255]], 255),
        (b"P1\n2 2\n1 0\n0 0\n", [[0, 255], [255, 255]], 255),
        (b"Pf\n2 2\n-1.0\n" + np.array([1, 2, 3, 4], "<f4").tobytes(), [[3, 4], [1, 2]], None),
        (imagecodecs.jpeg2k_encode(TEN_BITS, level=0, bitspersample=10), TEN_BITS, 1023),
        (imagecodecs.jpeg8_encode(TEN_BITS[..., 0] * 4, lossless=True, bitspersample=12), TEN_BITS[..., 0] * 4, 4095),
    ],
    ids=["PPM", "PGM", "PBM", "PFM", "JPEG 2000", "JPEG"],
)
def test_depths_that_pillow_would_cut(content, expected, white, tmp_path):
    (tmp_path / "a").write_bytes(content)
    picture = read_image(tmp_path / "a")
    assert picture.white == white
    np.testing.assert_array_equal(picture.pixels, expected)


def jpeg(**options):
    noisy = RGB + np.random.default_rng(0).integers(0, 20, RGB.shape, "u1")
    Image.fromarray(noisy).save(data := io.BytesIO(), "JPEG", **options)
    return data.getvalue()


KINDS = [{}, {"progressive": True}, {"restart_marker_blocks": 3}, {"progressive": True, "restart_marker_rows": 1}]


@pytest.mark.parametrize("options", KINDS, ids=str)
@pytest.mark.parametrize("end", [b"", b"\xff\xd9", bytes(5000)], ids=["cut", "closed", "padded"])
def test_a_jpeg_with_missing_scan_data_is_refused(options, end, tmp_path, capfd):
    data = jpeg(**options)
    markers = [k for k in range(700, len(data) - 2) if data[k] == 0xFF and data[k + 1] in (*range(0xD0, 0xD8), 0xDA)]
    for size in [*np.linspace(700, len(data) - 80, 12).astype(int), *markers]:
        (tmp_path / "a.jpg").write_bytes(data[:size] + end)
        with pytest.raises(DeblurError, match="cut off"):
            read_image(tmp_path / "a.jpg")
    assert not capfd.readouterr().err


@pytest.mark.parametrize("options", KINDS, ids=str)
@pytest.mark.parametrize("end", [b"", b"\xff\xd9a film follows\xff\xd8\xff"])
def test_a_jpeg_opens_whatever_follows_its_last_scan(options, end, tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg(**options)[:-2] + end)
    np.testing.assert_array_equal(read_image(tmp_path / "a.jpg").pixels, Image.open(io.BytesIO(jpeg(**options))))
