import csv
import io

import numpy as np
import pytest

from rushlight.data.writing import CsvWriter


def written(*chunks):
    writer = CsvWriter(stream := io.StringIO(newline=""))
    for chunk in chunks:
        writer.write(chunk)
    return list(csv.reader(io.StringIO(stream.getvalue(), newline="")))


def test_chunks_share_a_header_and_numbers_keep_their_digits():
    rows = written({"id": ["a,b"], "p": np.float32([0.1])}, {"id": ['say "x"\n'], "p": np.array([np.nan])})
    assert rows == [["id", "p"], ["a,b", "0.1"], ['say "x"\n', ""]]


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "-ve", "\uff1d1"])
def test_text_does_not_become_a_formula(cell):
    assert written({cell: ["fine", cell]}) == [[f"'{cell}"], ["fine"], [f"'{cell}"]]


@pytest.mark.parametrize("cell", ["+", "-", "-1", "+1.5e-3", "<=50K", "a=b", "a\r=1", "a;=1"])
def test_numbers_signs_and_other_text_are_left_alone(cell):
    assert written({"y": [cell]}) == [["y"], [cell]]
