import numpy as np
import pytest
from idx_files import write_bars

from rushlight.data import sources
from rushlight.data.errors import DataError
from rushlight.data.table import Table


def test_the_digits_are_ucis_and_carry_their_credit():
    digits = sources.read("digits")
    assert (digits.pixels.shape, digits.pixels.max()) == ((1797, 1, 8, 8), 16)
    assert np.bincount(digits.labels).tolist() == [178, 182, 177, 183, 181, 182, 181, 179, 174, 180]
    assert "Alpaydin" in digits.notes[0]


def test_a_folder_is_images_and_may_have_its_own_test_set(tmp_path):
    write_bars(tmp_path, "train", 5)
    assert not sources.has_own_test_set(tmp_path)
    write_bars(tmp_path, "t10k", 3)
    assert sources.has_own_test_set(tmp_path)
    assert [len(sources.read(tmp_path, part)) for part in ("train", "test")] == [5, 3]


def test_any_other_file_or_object_is_a_table(tmp_path):
    (tmp_path / "a.txt").write_text("x,y\n1,2\n")
    for location in (tmp_path / "a.txt", str(tmp_path / "a.txt"), {"x": [1], "y": [2]}):
        assert isinstance(sources.read(location), Table)
        assert not sources.has_own_test_set(location)


def test_a_place_with_no_data_is_named(tmp_path):
    with pytest.raises(DataError, match="absent does not exist"):
        sources.read(tmp_path / "absent")
