import pytest

from rushlight.data.options import TableOptions
from rushlight.data.reading import read_table


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="a.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_file


@pytest.fixture
def read(write):
    """The table in a file with this content."""
    return lambda content, name="a.csv", **options: read_table(write(content, name), TableOptions(**options))
