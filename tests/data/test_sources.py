import numpy as np
import pytest
from idx_files import idx_bytes, write_bars

from rushlight.data import sources
from rushlight.data.errors import DataError
from rushlight.data.table import TableOptions


def read(location, part="train"):
    return sources.read(location, part, TableOptions())


def test_the_digits_are_ucis_and_carry_their_credit():
    digits = read("digits")
    assert (digits.pixels.shape, digits.pixels.max()) == ((1797, 1, 8, 8), 16)
    assert np.bincount(digits.labels).tolist() == [178, 182, 177, 183, 181, 182, 181, 179, 174, 180]
    assert "Alpaydin" in digits.notes[0]


@pytest.mark.parametrize(("inside", "suffix"), [(".", ""), (".", ".gz"), ("MNIST/raw", "")])
def test_each_part_of_a_folder_is_read_with_its_labels(tmp_path, inside, suffix):
    parts = {"train": write_bars(tmp_path / inside, "train", 5, suffix=suffix)}
    assert not sources.has_own_test_set(tmp_path)
    parts["test"] = write_bars(tmp_path / inside, "t10k", 3, suffix=suffix)
    assert sources.has_own_test_set(tmp_path)
    for part, (pixels, labels) in parts.items():
        images = read(tmp_path, part)
        assert (images.pixels[:, 0].tolist(), images.labels.tolist()) == (pixels.tolist(), labels.tolist())


def test_names_as_windows_unpacks_them(tmp_path):
    _, labels = write_bars(tmp_path, "train", 5)
    for path in list(tmp_path.iterdir()):
        path.rename(tmp_path / path.name.replace("-idx", ".idx"))
    assert read(tmp_path / "train-images.idx3-ubyte").labels.tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("train-labels-idx1-ubyte", np.zeros(4, np.uint8), r"5 images.*\(4,\)"),
        ("train-images-idx3-ubyte", np.zeros(5, np.uint8), r"shape \(5,\)"),
        ("train-images-idx3-ubyte", np.full((5, 2, 2), np.nan), "NaN"),
        ("other-train-images-idx3-ubyte", np.zeros((5, 2, 2), np.uint8), "several train sets"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(tmp_path, name, array, message):
    write_bars(tmp_path, "train", 5)
    (tmp_path / name).write_bytes(idx_bytes(array))
    with pytest.raises(DataError, match=message):
        read(tmp_path)


def test_a_place_with_no_data_is_named(tmp_path):
    with pytest.raises(DataError, match="no idx files"):
        read(tmp_path)
    with pytest.raises(DataError, match="absent does not exist"):
        read(tmp_path / "absent")
