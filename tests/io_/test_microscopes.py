"""Microscopes' own files, and the optics that OME-TIFF keeps of them."""

import pickle
from xml.etree import ElementTree

import microscopes
import numpy as np
import pytest
import tifffile

import deblur
from deblur import DeblurError
from deblur.io import limits, open_image, read_image, write_image

VALUES = np.random.default_rng(0).integers(0, 4096, (3, 2, 4, 2, 12, 10), "u2")  # T, scene, Z, C, Y, X
ZEISS = """<ImageDocument><Metadata>
<Scaling><Items><Distance Id="X"><Value>1E-07</Value></Distance><Distance Id="Y"><Value>1E-07</Value></Distance>
<Distance Id="Z"><Value>3E-07</Value></Distance></Items></Scaling>
<Information><Instrument><Objectives><Objective Id="1" Name="other"/><Objective Id="2" Name="Apo 63x">
<LensNA>1.4</LensNA><NominalMagnification>63</NominalMagnification><Immersion>Oil</Immersion></Objective>
</Objectives></Instrument><Image><ObjectiveSettings><RefractiveIndex>1.518</RefractiveIndex><ObjectiveRef Id="2"/>
</ObjectiveSettings><Dimensions><S><Scenes><Scene Index="0" Name="A1"/><Scene Index="1" Name="B2"/></Scenes></S>
<Channels><Channel Name="DAPI"><EmissionWavelength>465</EmissionWavelength></Channel>
<Channel Name="GFP"><EmissionWavelength>509</EmissionWavelength><ExcitationWavelength>488</ExcitationWavelength>
</Channel></Channels></Dimensions></Image></Information></Metadata></ImageDocument>"""
LEICA = """<ATLConfocalSettingDefinition ObjectiveName="HC  63x " NumericalAperture="1.3" RefractionIndex="1.46"
Magnification="63" Immersion="GLYC"><Detector Name="PMT 1" Channel="1" IsActive="1"/>
<Detector Name="PMT 2" Channel="2" IsActive="0"/><Detector Name="HyD" Channel="3" IsActive="1"/>
<MultiBand Channel="1" LeftWorld="500" RightWorld="540" DyeName="Leica/EGFP"/>
<MultiBand Channel="3" LeftWorld="600" RightWorld="660" DyeName=""/><LaserLineSetting LaserLine="488" IntensityDev="2"/>
<LaserLineSetting LaserLine="561" IntensityDev="4"/><LaserLineSetting LaserLine="594" IntensityDev="0"/>
</ATLConfocalSettingDefinition>"""


def zeiss(path, **options):
    blocks = [(dict(zip("TSZC", at, strict=True)), VALUES[at]) for at in np.ndindex(VALUES.shape[:4])]
    microscopes.czi(path, blocks, ZEISS, **options)


FILES = {
    "czi": (
        zeiss,
        ("TCZYX", VALUES.swapaxes(2, 3).swapaxes(0, 1)),
        {
            "spacing": {"Z": 0.3, "Y": 0.1, "X": 0.1},
            "channels": ["DAPI", "GFP"],
            "emission": [465, 509],
            "excitation": [None, 488],
            "objective": {"name": "Apo 63x", "na": 1.4, "magnification": 63, "immersion": "Oil", "index": 1.518},
        },
    ),
    "nd2": (
        lambda path: microscopes.nd2(path, VALUES, ["A1", "B2"], ["DAPI", "GFP"]),
        ("TZCYX", VALUES.swapaxes(0, 1)),
        {
            "spacing": {"Z": 0.4, "Y": 0.11, "X": 0.11},
            "channels": ["DAPI", "GFP"],
            "interval": 2.5,
            "emission": [520, 520],
            "objective": {"name": "Apo λ", "na": 1.4, "index": 1.515},
        },
    ),
    "lif": (
        lambda path: microscopes.lif(path, {"A1": VALUES[0, 0], "B2": VALUES[0, 1]}, LEICA),
        ("ZCYX", VALUES[0]),
        {
            "spacing": {"Z": 0.5, "Y": 0.2, "X": 0.2},
            "channels": ["EGFP", "HyD"],
            "emission": [520, 630],
            "excitation": [488, 561],
            "objective": {"name": "HC 63x", "na": 1.3, "magnification": 63, "immersion": "Glycerol", "index": 1.46},
        },
    ),
}


@pytest.fixture(params=FILES)
def recording(request, tmp_path):
    save, (axes, scenes), facts = FILES[request.param]
    save(path := tmp_path / f"a.{request.param}")
    return path, axes, scenes, facts


@pytest.mark.parametrize("name", ["b.tif", "b.zarr"])
def test_axes_and_optics_are_read_and_kept(recording, name):
    path, axes, scenes, facts = recording
    write_image(path.with_name(name), read_image(path))
    for picture in read_image(path), read_image(path.with_name(name)):
        assert (picture.axes, {key: picture.metadata.get(key) for key in facts}) == (axes, facts)
        np.testing.assert_array_equal(picture.pixels, scenes[0])


def test_a_scene_is_picked_by_number_or_name_and_the_default_is_said(recording):
    path, _, scenes, _ = recording
    assert "series 0 (A1) was taken" in read_image(path).metadata["notes"][0]
    for series in 1, "1", "b2":
        picture = read_image(path, series=series)
        assert "notes" not in picture.metadata
        np.testing.assert_array_equal(picture.pixels, scenes[1])
    with pytest.raises(DeblurError, match=r"no series 2; give --series one of 0 \(A1\), 1 \(B2\)"):
        read_image(path, series=2)


def test_regions_are_read_from_disk(recording, monkeypatch):
    path, axes, scenes, _ = recording
    monkeypatch.setattr(limits, "LARGE", 10)
    region = (slice(1, 2),) * (len(axes) - 2) + (slice(3, 9), slice(2, 5))
    with open_image(path) as picture:
        assert not isinstance(picture.pixels, np.ndarray)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(picture.pixels))[region], scenes[0][region])


def test_a_cut_off_recording_is_refused(recording):
    path = recording[0]
    path.write_bytes(path.read_bytes()[:-400] if path.suffix != ".czi" else path.read_bytes()[:9000])
    with pytest.raises(DeblurError, match="cut off"):
        read_image(path, series=1)


def test_the_result_says_which_scene_it_is(recording):
    path = recording[0]
    result = deblur.restore_file(path, path.with_name("b.tif"), "gaussian:0.6", method="rl", parameter=1)
    assert "--series" in result.warnings[0]


@pytest.mark.parametrize("compression", [2, 4, 5, 6], ids=["LZW", "JPEG XR", "zstd", "zstd of split bytes"])
def test_zens_compressions(compression, tmp_path):
    plane = np.tile(VALUES[0, 0, 0, 0], (2, 2))
    for pixels in plane, np.dstack([plane, plane // 2, plane // 3]).astype("u1"):
        if compression < 6 or pixels.ndim == 2:
            microscopes.czi(tmp_path / "a.czi", [({}, pixels)], compression=compression)
            np.testing.assert_array_equal(read_image(tmp_path / "a.czi").pixels, pixels)


@pytest.mark.parametrize("tile", [np.full((16, 16), 100, "u2"), np.full((16, 16, 3), 100, "u1")], ids=["grey", "RGB"])
@pytest.mark.parametrize("missing", [(0, 0), (1, 1), (2, 1)])
def test_a_gap_in_a_mosaic_is_no_data_and_a_zero_is_data(tile, missing, tmp_path):
    places = [place for place in np.ndindex(3, 3) if place != missing]
    tiles = [({"Y": 16 * y, "X": 16 * x, "M": m}, tile * ((y, x) != (2, 2))) for m, (y, x) in enumerate(places)]
    microscopes.czi(tmp_path / "a.czi", tiles)
    deblur.restore_file(tmp_path / "a.czi", tmp_path / "b.tif", "gaussian:1", method="rl", parameter=5)
    written = np.atleast_3d(tifffile.imread(tmp_path / "b.tif"))
    gaps = np.isnan(written[..., 0]) if tile.ndim == 2 else written[..., 3] == 0
    assert np.argwhere(gaps[::16, ::16]).tolist() == [list(missing)]
    np.testing.assert_allclose(written[:24, :24, 0][~gaps[:24, :24]], 100, atol=2)


def test_a_colour_nd2_is_stored_blue_first(tmp_path):
    blue_first = np.ones((1, 1, 1, 3, 8, 16), "u2") * np.array([10, 60, 200], "u2")[:, None, None]
    microscopes.nd2(tmp_path / "a.nd2", blue_first, ["A1"], ["RGB"], samples=3)
    assert read_image(tmp_path / "a.nd2").pixels.reshape(-1, 3)[0].tolist() == [200, 60, 10]


def test_colour_tiles_make_one_plane_and_the_pyramid_is_left_out(tmp_path):
    whole = np.random.default_rng(0).integers(0, 256, (12, 20, 3), "u1")
    tiles = [({"X": x - 7, "Y": 100, "M": m}, whole[:, x : x + 12]) for m, x in enumerate((0, 8))]
    microscopes.czi(tmp_path / "a.czi", [*tiles, ({"X": -7, "Y": 100, "M": 2}, whole[::2, ::2], 2)])
    np.testing.assert_array_equal(read_image(tmp_path / "a.czi").pixels, whole)


def test_missing_planes_never_come_back_as_zeros(tmp_path):
    microscopes.czi(tmp_path / "a.czi", [({"Z": z, "C": c}, VALUES[0, 0, z, c]) for z, c in ((0, 0), (0, 1), (1, 0))])
    with pytest.raises(DeblurError, match="3 of its 4 planes"):
        read_image(tmp_path / "a.czi")
    microscopes.nd2(tmp_path / "a.nd2", VALUES, ["A1", "B2"], ["DAPI", "GFP"], recorded=19)
    picture = read_image(tmp_path / "a.nd2", series=0)
    assert "stopped after 19 of its 24 frames" in picture.metadata["notes"][0]
    np.testing.assert_array_equal(picture.pixels, VALUES[:2, 0])


def test_the_objective_stands_where_the_ome_schema_has_it(tmp_path):
    zeiss(tmp_path / "a.czi")
    write_image(tmp_path / "a.tif", read_image(tmp_path / "a.czi"))
    instrument, image = ElementTree.fromstring(tifffile.tiffcomment(tmp_path / "a.tif"))
    assert [part.tag.partition("}")[2] for part in image] == ["InstrumentRef", "ObjectiveSettings", "Pixels"]
    assert (instrument[0].get("LensNA"), instrument[0].get("ID")) == ("1.4", image[1].get("ID"))
    assert [channel.get("EmissionWavelength") for channel in image[2].iterfind("{*}Channel")] == ["465.0", "509.0"]
