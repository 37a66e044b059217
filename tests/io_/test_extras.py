"""What a photograph carries beside its picture. No output shows it, or claims it."""

import base64
import io
import struct
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import colour
from PIL import Image, IptcImagePlugin

import deblur

RUNS = {"restored": {"method": "rl", "parameter": 2}, "unchanged": {"method": "none"}}
SPACES = {
    "rdf": "www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xmp": "ns.adobe.com/xap/1.0/",
    "xmpGImg": "ns.adobe.com/xap/1.0/g/img/",
    "hdrgm": "ns.adobe.com/hdr-gain-map/1.0/",
    "Camera": "ns.google.com/photos/1.0/camera/",
    "Container": "ns.google.com/photos/1.0/container/",
    "Item": "ns.google.com/photos/1.0/container/item/",
    "GDepth": "ns.google.com/photos/1.0/depthmap/",
}


def jpeg(pixels, kind="JPEG", **options):
    Image.fromarray((255 * pixels).astype("u1")).save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def segment(code, body):
    return struct.pack(">BBH", 0xFF, code, len(body) + 2) + body


def xmp(attributes="", elements=""):
    names = " ".join(f'xmlns:{name}="http://{address}"' for name, address in SPACES.items())
    described = f'<rdf:Description xmp:Rating="5" {attributes}>{elements}</rdf:Description>'
    used = " ".join(name for name in names.split() if name[6:].partition("=")[0] + ":" in described)
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {used}>{described}</rdf:RDF></x:xmpmeta>'.encode()


def resource(number, body):
    return b"8BIM" + struct.pack(">HHI", number, 0, len(body)) + body + bytes(len(body) % 2)


def exif(link, maker_note=b"maker"):
    """A first directory, one for the maker's note, and then a thumbnail's."""
    first = struct.pack("<H" + "HHII" * 2 + "I", 2, 274, 3, 1, 1, 0x8769, 4, 1, 38, link)
    photo = struct.pack("<HHHIII", 1, 0x927C, 7, len(maker_note), 86, 0)
    second = struct.pack("<H" + "HHII" * 2 + "I", 2, 513, 4, 1, 86 + len(maker_note), 514, 4, 1, len(SMALL), 0)
    return b"Exif\0\0II*\0\x08\0\0\0" + first + photo + second + maker_note + SMALL


SMALL = jpeg(colour(64)[::2, ::2])
THUMBNAILS = f"<xmp:Thumbnails><xmpGImg:image>{base64.b64encode(SMALL).decode()}</xmpGImg:image></xmp:Thumbnails>"
CAPTION = resource(1028, b"\x1c\x02\x78\0\3cat")
PREVIEWS = {
    "EXIF": {"exif": exif(56)},
    "unlinked": {"exif": exif(0)},
    "maker note": {"exif": exif(0, b"maker\2" + SMALL[1:] + b"lens")},
    "XMP": {"xmp": xmp(elements=THUMBNAILS)},
    "Photoshop": {"extra": segment(0xED, b"Photoshop 3.0\0" + resource(1036, bytes(28) + SMALL) + CAPTION)},
    "JFXX": {"extra": segment(0xE0, b"JFXX\0\x10" + SMALL)},
    "FlashPix": {"extra": segment(0xE2, b"FPXR\0" + SMALL)},
}


def through(data, run, folder, suffix=".jpg"):
    (folder / "a").write_bytes(data)
    result = deblur.restore_file(folder / "a", folder / f"b{suffix}", "gaussian:1", **RUNS[run])
    if run == "unchanged":
        np.testing.assert_array_equal(Image.open(folder / f"b{suffix}"), Image.open(folder / "a"))
    return (folder / f"b{suffix}").read_bytes(), [each.text for each in result.findings if each.code == "file"]


@pytest.mark.parametrize(("run", "suffix"), [("restored", ".jpg"), ("unchanged", ".jpg"), ("restored", ".png")])
@pytest.mark.parametrize("place", PREVIEWS)
def test_no_preview_survives_and_its_neighbours_do(place, run, suffix, tmp_path):
    data, notes = through(jpeg(colour(32), **PREVIEWS[place]), run, tmp_path, suffix)
    assert (SMALL[-99:] in data, base64.b64encode(SMALL) in data, notes) == (False, False, [])
    image = Image.open(io.BytesIO(data))
    if place == "maker note":
        assert image.getexif().get_ifd(0x8769)[0x927C] == b"maker" + bytes(len(SMALL)) + b"lens"
    if (place, suffix) == ("Photoshop", ".jpg"):
        assert IptcImagePlugin.getiptcinfo(image) == {(2, 120): b"cat"}


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize(
    ("claim", "name"),
    [('hdrgm:Version="1.0"', "gain map"), ('Camera:MotionPhoto="1"', "film"), ('GDepth:Near="1"', "depth map")],
)
def test_what_is_appended_is_named_and_no_longer_claimed(claim, name, run, tmp_path):
    listed = '<Container:Directory><Container:Item Item:Length="9"/></Container:Directory>'
    data, notes = through(jpeg(colour(32), xmp=xmp(claim, listed)) + SMALL, run, tmp_path)
    (described,) = ElementTree.fromstring(Image.open(io.BytesIO(data)).info["xmp"])[0]
    assert (list(described), list(described.attrib.values()), SMALL in data) == ([], ["5"], False)
    assert name in notes[0]


@pytest.mark.parametrize("run", RUNS)
def test_other_frames_and_trailers_are_left_out_with_a_word(run, tmp_path):
    pair = jpeg(colour(32), "MPO", save_all=True, append_images=[Image.new("RGB", (32, 32))])
    for k, (source, told) in enumerate([(pair, 1), (SMALL + b"a maker's own", 1), (SMALL + bytes(99), 0)]):
        (folder := tmp_path / str(k)).mkdir()
        data, notes = through(source, run, folder)
        assert (len(notes), b"MPF\0" in data, data.count(b"\xff\xd9"), data[-2:]) == (told, False, 1, b"\xff\xd9")
