import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deblur import DeblurError, psf

gaps = st.sampled_from(["", " ", "  ", "\t"])


@given(
    st.floats(0.1, 30),
    st.floats(-360, 360),
    gaps,
    st.sampled_from([str.upper, str.title, str]),
    st.integers(0, 2),
)
def test_a_spec_means_the_call_however_it_is_typed(length, angle, gap, case, named):
    first, second = "length" + gap + "=" if named > 1 else "", "angle=" + gap if named else ""
    text = case(gap.join(["", "motion", ":", f"{first}{length}", ",", f"{second}{angle}", ""]))
    assert np.array_equal(psf.load(text).kernel, psf.motion(length, angle))


tokens = st.sampled_from(["1", "2.5", "0", "-3", "1e9", "1e308", "1e-320", "nan", "inf", "", "x", "angle=9", "="])


@settings(max_examples=150)
@given(
    st.sampled_from(psf.__all__),
    st.lists(tokens, max_size=4).map(",".join) | st.text("ab:=,.( \n\0é", max_size=8),
)
def test_any_spec_gives_a_psf_or_one_clear_line(name, arguments):
    try:
        kernel = psf.load(f"{name}:{arguments}").kernel
    except DeblurError as error:
        assert "PSF" in str(error) and "\n" not in str(error)
    else:
        assert kernel.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("disc:4", psf.disk(4)),
        ("disk 4", psf.disk(4)),
        ("Gaussian(2)", psf.gaussian(2)),
        ("gaussian:1,3,angle=30", psf.gaussian((1, 3), 30)),
        ("gaussian:2,1,1", psf.gaussian((2, 1, 1))),
        ("motion:15; 30", psf.motion(15, 30)),
        ("shake:9,2", psf.shake(9, 2)),
    ],
)
def test_forms(text, expected):
    assert np.array_equal(psf.load(text).kernel, expected)


def test_a_microscope_spec_knows_its_voxel():
    assert psf.load("confocal:na=1.2,wavelength=520,index=1.33,pixel=0.1,step=0.3").spacing == (0.3, 0.1, 0.1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gausian:2", "did you mean 'gaussian'"),
        ("gaussian:-1", "not -1"),
        ("gaussian:1e9", "limit"),
        ("disk", "write disk:RADIUS"),
        ("disk:2,5", "too many"),
        ("disk:4px", "'4px' is not a number"),
        ("motion:9,,30", "not a number"),
        ("motion:angle=3,9", "no name"),
        ("motion:9,angle=3,angle=4", "twice"),
        ("disk:size=4", "RADIUS"),
        ("disk.png", "no PSF file"),
        ("", "not a PSF spec"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(DeblurError, match=cause):
        psf.load(text)
