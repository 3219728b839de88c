import gzip

import numpy as np
import pytest
from idx_files import TYPE_CODES, idx_bytes

from rushlight.data.errors import DataError
from rushlight.data.idx import read_idx

WHOLE = idx_bytes(np.arange(24, dtype=np.uint8).reshape(2, 3, 4))


@pytest.mark.parametrize("dtype", TYPE_CODES)
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda raw: gzip.compress(raw[:9]) + gzip.compress(raw[9:])])
def test_every_element_type_plain_or_gzipped(tmp_path, dtype, pack):
    array = np.arange(24).reshape(2, 3, 4).astype(dtype)
    (tmp_path / "a").write_bytes(pack(idx_bytes(array)))
    found = read_idx(tmp_path / "a")
    np.testing.assert_array_equal(found, array, strict=True)
    assert found.flags.writeable


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "starts with"),
        (b"<html>", "starts with"),
        (WHOLE[:10], "inside its header"),
        (WHOLE[:-1], "needs 24 bytes, and it has 23"),
        (WHOLE + b"x", "it has more"),
        (WHOLE[:4] + b"\xff" * 12, "it has 0"),
        (gzip.compress(WHOLE)[:-12], "ended before"),
        (gzip.compress(WHOLE)[:-8] + bytes(8), "CRC"),
    ],
    ids=range(8),
)
def test_a_broken_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "broken").write_bytes(content)
    with pytest.raises(DataError, match=f"broken is not a whole idx file.*{cause}"):
        read_idx(tmp_path / "broken")


def test_mnist_has_its_published_class_counts(data_folder):
    labels = read_idx(data_folder / "mnist" / "t10k-labels-idx1-ubyte.gz")
    assert np.bincount(labels).tolist() == [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
