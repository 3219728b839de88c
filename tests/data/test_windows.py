import numpy as np
import pytest

from rushlight.data.errors import DataError
from rushlight.data.protein import SYMBOLS, Protein, protein_windows, read_proteins
from rushlight.data.windows import sliding_windows


def test_windows_are_centred_or_trailing_or_only_those_that_fit():
    sequences = [[1, 2, 3], [], [4]]
    assert sliding_windows(sequences, 3, padding=0).tolist() == [[0, 1, 2], [1, 2, 3], [2, 3, 0], [0, 4, 0]]
    assert sliding_windows(sequences, 2, padding=-1, before=1).tolist() == [[-1, 1], [1, 2], [2, 3], [-1, 4]]
    assert sliding_windows(sequences, 2).tolist() == [[1, 2], [2, 3]]


def test_elements_may_be_letters_or_rows_and_keep_their_type():
    assert sliding_windows(["AB"], 3, padding="none").tolist() == [["none", "A", "B"], ["A", "B", "none"]]
    windows = sliding_windows([np.ones((5, 2), np.float32)], 3, padding=0)
    assert windows.shape == (5, 3, 2) and windows.dtype == np.float32 and windows.sum() == 26


@pytest.mark.parametrize(
    ("options", "message"),
    [({"width": 0}, "at least 1"), ({"width": 9}, "long enough"), ({"width": 2, "padding": 0, "before": 2}, "0 to 1")],
)
def test_impossible_windows_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        sliding_windows([[1, 2, 3]], **options)


def test_a_protein_ends_at_either_marker_or_at_the_next(tmp_path):
    path = tmp_path / "proteins"
    path.write_bytes(b"\xef\xbb\xbf# note\r\n\r\n<>\r\nA h\r\nC\te\r\nend\r\n<>\nG _\n<>\nY h \n<end>\n<>\nW e")
    proteins = read_proteins(path)
    assert proteins == [Protein("AC", "he"), Protein("G", "_"), Protein("Y", "h"), Protein("W", "e")]
    windows, structures = protein_windows(proteins[:2], 3)
    assert [" ".join(SYMBOLS[i] for i in row) for row in windows] == ["solvent A C", "A C solvent", "solvent G solvent"]
    assert structures.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [("<>\nA h\nZ h\n", "line 3: 'Z h'"), ("<>\nA\n", "line 2"), ("<>\nAC h\n", "line 2"), ("# <>\n", "no proteins")],
)
def test_a_bad_line_is_named(tmp_path, text, message):
    (tmp_path / "proteins").write_text(text)
    with pytest.raises(DataError, match=message):
        read_proteins(tmp_path / "proteins")


def test_the_uci_files_hold_what_their_description_says(data_folder):
    for part, count, residues in (("train", 111, 18_105), ("test", 17, 3_520)):
        proteins = read_proteins(data_folder / "protein" / f"protein-secondary-structure.{part}")
        assert (len(proteins), len(protein_windows(proteins)[0])) == (count, residues)
