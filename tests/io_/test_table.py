"""A matrix is the same however it was saved, or the refusal names the cause."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from deblur import DeblurError
from deblur.io import read_table

EXPECTED = [[0.5, 1.25, -2e-3], [4, 0.0, 6.5], [7, 8, 9]]
CSV = "0.5,1.25,-2e-3\n4,0,6.5\n7,8,9\n"
ROWS = CSV.splitlines()
SAVED = {
    "spaces after commas": CSV.replace(",", ", "),
    "aligned": CSV.replace(",", "   ").replace("\n", "\n  "),
    "tabs": CSV.replace(",", "\t").replace("\n", "\r\n"),
    "decimal commas": "sep=;\n" + CSV.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CSV.replace(",", " ").replace(".", ","),
    "title and comments": "Bead 5, measured in 2024\n\n# µm\n" + CSV.replace("\n", " # row\n"),
    "empty rows and columns": ",,,,\n" + "".join(f",{row},\n,,,,\n" for row in ROWS),
    "quoted": "\n".join('"' + row.replace(",", '","') + '"' for row in ROWS),
    "typeset minus": CSV.replace("-", "\N{MINUS SIGN}").upper(),
    "printed by NumPy": str(np.array(EXPECTED)),
    "a Python list": ",\n".join(f"[{row}]" for row in ROWS),
    "column names": "X0,X1,X2\n" + CSV,
    "pandas": ",0,1,2\n" + "".join(f"{n},{row}\n" for n, row in enumerate(ROWS)),
    "pandas without index": "0,1,2\n" + CSV,
    "R csv": '"","V1","V2","V3"\n' + "".join(f'"{n}",{row}\n' for n, row in enumerate(ROWS, 1)),
    "R table": "V1 V2 V3\n" + "".join(f"{n},{row}\n" for n, row in enumerate(ROWS, 1)).replace(",", " "),
}


@pytest.mark.parametrize("name", SAVED)
def test_tables_as_people_save_them(name, tmp_path):
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        (tmp_path / "psf.txt").write_bytes(SAVED[name].encode(encoding))
        assert read_table(tmp_path / "psf.txt").tolist() == EXPECTED


@pytest.mark.parametrize("text", ["1 2 1\n2 4 2\n1 2 1", "0 1 0\n1 4 1\n0 1 0", "1 2 3 2 1", "1 2\n2 4", "1\n2\n1"])
def test_whole_numbers_are_not_taken_for_labels(text, tmp_path):
    (tmp_path / "psf.txt").write_text(text)
    np.testing.assert_array_equal(read_table(tmp_path / "psf.txt"), np.loadtxt(tmp_path / "psf.txt", ndmin=2))


def test_any_matrix_that_numpy_saves(tmp_path):
    @given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats()), st.sampled_from(",; \t"))
    def check(matrix, separator):
        np.savetxt(tmp_path / "psf.txt", matrix, delimiter=separator, header="1 2 3")
        np.testing.assert_array_equal(read_table(tmp_path / "psf.txt"), matrix)

    check()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no numbers"),
        ("#DIV/0!,2,1\n2,4,2\n", "line 1 has '#DIV/0!'"),
        ("about 1 2 1\n2 4 2\n", "line 1 has 'about'"),
        ("a,2,1\nb,4,2\n", "line 1 has 'a'"),
        ("150 1.200\n375 2.250\n", "'1.200' on line 1 could be"),
        ("1,2,1\n2,4\n", "line 2 has 2 values"),
        ("1,2,1\n2,,2\n", "line 2 has an empty cell"),
        ("1,O.2,1\n2,4,2\n", "line 1 has 'O.2'"),
        ("1,2,1\n2,#N/A,2\n", "line 2 has '#N/A'"),
        ("5\t1,234\n7\t9\n", "'1,234' on line 1 could be"),
        ("1,2,3\n4,5,6\n", "line 1 counts up"),
        ("1,5,5\n2,5,5\n3,5,5\n", "first column counts up"),
    ],
)
def test_damaged_or_ambiguous_tables(text, cause, tmp_path):
    (tmp_path / "psf.csv").write_text(text)
    with pytest.raises(DeblurError, match=f"psf.csv: .*{cause}"):
        read_table(tmp_path / "psf.csv")
