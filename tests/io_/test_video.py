"""SER files, made here by the offsets of Hahn's description, and videos, which PyAV makes."""

import struct

import numpy as np
import pytest
from mutations import outcomes

from deblur import DeblurError, read_image
from deblur.files.frames import Frames

FRAMES = (np.add.outer(np.arange(3) * 500, np.add.outer(np.arange(6) * 40, np.arange(8) * 7)) + 300).astype("u2")


def ser(path, frames, colour=0, flag=0, bits=16):
    count, height, width = frames.shape[:3]
    header = b"LUCAM-RECORDER" + struct.pack("<7i", 0, colour, flag, width, height, bits, count) + bytes(136)
    path.write_bytes(header + frames.tobytes() + bytes(8 * count))
    return path


def video(path, frames, codec="mpeg4", pixels="yuv420p", **options):
    av = pytest.importorskip("av")
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, 25, width=frames.shape[2], height=frames.shape[1], pix_fmt=pixels)
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray" if frame.ndim == 2 else "rgb24")))
        file.mux(stream.encode())
    return path


@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize("order", "<>")
def test_ser_is_read_in_either_byte_order_whatever_its_flag_says(order, flag, tmp_path):
    picture = read_image(ser(tmp_path / "a.ser", FRAMES.astype(f"{order}u2"), flag=flag))
    assert picture.axes == "TYX"
    np.testing.assert_array_equal(picture.pixels, FRAMES, strict=True)


@pytest.mark.parametrize(("colour", "step"), [(100, 1), (101, -1)])
def test_ser_colours_come_as_red_green_and_blue(colour, step, tmp_path):
    frames = np.random.default_rng(0).integers(256, size=(2, 4, 5, 3), dtype="u1")
    np.testing.assert_array_equal(
        read_image(ser(tmp_path / "a.ser", frames[..., ::step], colour, bits=8)).pixels, frames
    )


@pytest.mark.parametrize(("colour", "cell"), [(8, "RGGB"), (9, "GRBG"), (10, "GBRG"), (11, "BGGR")])
def test_a_mosaic_is_demosaiced_for_fusion(colour, cell, tmp_path):
    mosaic = np.tile(np.reshape([{"R": 200, "G": 90, "B": 30}[each] for each in cell], (2, 2)), (2, 24, 25)).astype(
        "u1"
    )
    for _, planes in Frames(ser(tmp_path / "a.ser", mosaic, colour, bits=8), "auto")(None):
        np.testing.assert_array_equal(planes, np.broadcast_to(np.reshape([200, 90, 30], (3, 1, 1)), (3, 48, 50)))


def test_a_mutated_ser_is_read_within_its_size_or_refused(tmp_path):
    path = ser(tmp_path / "a.ser", FRAMES)
    read = [picture for picture in outcomes(path, path, 42, 200) if picture]
    assert 20 < len(read) < 150
    assert all(0 < picture.pixels.nbytes <= FRAMES.nbytes + 24 for picture in read)


def test_too_many_frames_are_refused_by_the_header(tmp_path):
    path = ser(tmp_path / "a.ser", np.zeros((1, 48, 48), "u1"), bits=8)
    with path.open("r+b") as file:
        file.seek(38)
        file.write(struct.pack("<i", 250_000))
        file.truncate(178 + 250_000 * 48 * 48)
    with pytest.raises(DeblurError, match="over 200,000 frames"):
        next(Frames(path, "auto")(None))


@pytest.mark.parametrize(("name", "codec", "pixels"), [("a.avi", "rawvideo", "gray"), ("a b.MOV", "png", "rgb24")])
def test_a_lossless_video_gives_its_frames(name, codec, pixels, tmp_path):
    frames = np.random.default_rng(0).integers(256, size=(4, 48, 64, 3), dtype="u1")
    frames = frames[..., 0].copy() if pixels == "gray" else frames
    found = dict(Frames(video(tmp_path / name, frames, codec, pixels), "auto").pictures({1, 3}))
    assert list(found) == [1, 3]
    np.testing.assert_array_equal([each.pixels for each in found.values()], frames[1::2])


@pytest.mark.parametrize(("name", "options"), [("a.avi", {}), ("a.mp4", {}), ("a.mov", {"movflags": "faststart"})])
def test_a_video_that_is_cut_off_is_refused(name, options, tmp_path):
    path = video(tmp_path / name, np.random.default_rng(0).integers(256, size=(12, 64, 64), dtype="u1"), **options)
    assert len(list(Frames(path, "auto")(None))) == 12
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(DeblurError, match=f"{name}: the file is cut off"):
        list(Frames(path, "auto")(None))
