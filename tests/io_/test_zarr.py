"""Zarr stores made by other programs."""

import numpy as np
import pytest
import zarr

from deblur import DeblurError
from deblur.io import Picture, create_image, read_image, write_image

VOLUME = np.arange(2 * 6 * 8, dtype="u2").reshape(2, 6, 8)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_stays_ome_zarr(version, tmp_path):
    axes = [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    levels = [
        {"path": str(n), "coordinateTransformations": [{"type": "scale", "scale": [300, 100 << n, 100 << n]}]}
        for n in (0, 1)
    ]

    def attributes(levels):
        ome = {"multiscales": [{"axes": axes, "datasets": levels}]}
        return ome if version == 2 else {"ome": ome}

    group = zarr.create_group(tmp_path / "in.zarr", zarr_format=version, attributes=attributes(levels))
    group["0"], group["1"] = VOLUME, VOLUME[:, ::2, ::2]
    picture = read_image(tmp_path / "in.zarr")
    assert (picture.axes, picture.spacing) == ("ZYX", {"Z": 0.3, "Y": 0.1, "X": 0.1})
    write_image(tmp_path / "out.zarr", picture)
    out = zarr.open(tmp_path / "out.zarr", mode="r")
    assert out.metadata.zarr_format == version
    assert attributes(levels[:1]).items() <= dict(out.attrs).items()
    np.testing.assert_array_equal(out["0"][...], VOLUME)


def test_pieces_that_straddle_chunks(tmp_path):
    picture = Picture(np.arange(600 * 700, dtype="u4").reshape(600, 700))
    with create_image(tmp_path / "a.zarr", picture, (600, 700), "u4") as sink:
        for piece in np.s_[300:, :], np.s_[:300, 100:], np.s_[:300, :100]:
            sink[piece] = picture.pixels[piece]
    np.testing.assert_array_equal(zarr.open(tmp_path / "a.zarr", mode="r")[...], picture.pixels)


def test_named_axes_are_put_in_order(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=VOLUME.T, dimension_names=["x", "y", "time"])
    picture = read_image(tmp_path / "a.zarr")
    assert picture.axes == "TYX"
    np.testing.assert_array_equal(picture.pixels, VOLUME)


def test_a_folder_of_other_things_is_never_replaced(tmp_path):
    (tmp_path / "a.zarr").mkdir()
    (tmp_path / "a.zarr" / "thesis.txt").touch()
    zarr.create_group(tmp_path / "b.zarr")["raw"] = VOLUME
    for name in "a.zarr", "b.zarr":
        with pytest.raises(DeblurError, match="choose another name"):
            write_image(tmp_path / name, Picture(VOLUME))
    with pytest.raises(DeblurError, match="array inside"):
        read_image(tmp_path / "b.zarr")
