import gzip

import pytest

from rushlight.data.errors import DataError
from rushlight.data.table import TableOptions, read_table

CLEAN = "size,price,name\n1.5,12000,Muñoz\n-0.25,7,big one\n3,1200.5,Muñoz\n"
SEMICOLONS = "size;price;name\n1,5;12.000;Muñoz\n-0,25;7;big one\n3;1.200,5;Muñoz\n"
SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "decimal commas": SEMICOLONS,
    "thousands": CLEAN.replace("12000", '"12,000"').replace("1200.5", "1\u00a0200.5"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n  \n,,\n"),
    "title": "Sales\nby size,,\n" + CLEAN,
    "comment": "# made today, by hand\n" + CLEAN,
    "trailing delimiters": CLEAN.replace("\n", ",\n").replace("name,", "name"),
    "row numbers": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        (tmp_path / "a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "a.csv", TableOptions(**options))

    return write_and_read


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    table = read(SAME[form])
    assert list(table.columns) == ["size", "price", "name"]
    assert table.numbers(["size", "price"]).tolist() == [[1.5, 12000], [-0.25, 7], [3, 1200.5]]
    assert table.columns["name"] == ["Muñoz", "big one", "Muñoz"]
    assert bool(table.notes) == (form in ("title", "comment", "row numbers"))


@pytest.mark.parametrize(
    ("content", "options", "names", "rows"),
    [
        ("1,2,cat\n3,4,dog\n", {}, ["1", "2", "3"], 2),
        ("400,410,kind\n3,4,dog\n", {"header": True}, ["400", "410", "kind"], 1),
        ("400,410,y\n3,4,5\n", {}, ["400", "410", "y"], 1),
        ("0,1,2\n3,4,5\n", {}, ["0", "1", "2"], 1),
        ("0,1,2\n3,4,5\n", {"header": False}, ["1", "2", "3"], 2),
        ("NA,2\n3,4\n", {}, ["1", "2"], 2),
        ("x\n1\n2\n", {}, ["x"], 2),
        ("1.5,2\n", {}, ["1", "2"], 1),
    ],
)
def test_the_header_is_found_or_told(read, content, options, names, rows):
    table = read(content, **options)
    assert (list(table.columns), len(table)) == (names, rows)


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_an_ambiguous_number_is_asked_about(read, cell, point, comma):
    content = f"a;b\n{cell};2\n5;6\n"
    with pytest.raises(DataError, match=f"'{cell}'.*--decimal"):
        read(content)
    assert [read(content, decimal=mark).numbers(["a"])[0, 0] for mark in ".,"] == [point, comma]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "a header and no rows"),
        ("a,b\n1,2\n\n3,4,5\n", "line 4: it has 3 cells and most lines have 2"),
        ("a,b\n1,2\n3\n4,5\n", "line 3: it has 1 cell "),
        ("a,b\n1,2\nTotal\n", "line 3"),
        ('a,b\n1,"x\n2,y\n', "line 2: .*quotation mark"),
        ("a,a\n1,2\n", "several columns are named 'a'"),
        ("a,b\n1,2\n#N/A,3\n", "line 3: column 'a' has no value"),
        ("a,b\n1,2\ninf,3\n", "line 3: column 'a' has 'inf'"),
        ("a,b\n1,2\n1_0,3\n", "line 3: column 'a' has '1_0'"),
        ("a;b\n1.5;2,5\n", "decimal point and '2,5'"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00\x81", "not text"),
        (gzip.compress(b"a,b\n1,2\n")[:-5], "not a whole gzip"),
    ],
    ids=range(13),
)
def test_a_fault_is_named_with_its_line(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content).numbers(["a"])


def test_a_short_file_in_utf8_is_not_taken_for_windows_1252(read):
    assert read("a,b\n1,\u22122\n-3,0.5\n2,2\n").numbers(["b"])[0, 0] == -2


def test_columns_are_found_by_name_before_position(read):
    table = read("Age,1,y\n1,2,3\n")
    assert [table.find(wanted) for wanted in ("age", "1", 3, -1, "-3")] == ["Age", "1", "y", "y", "Age"]
    for wanted in ("0", "4", "height"):
        with pytest.raises(DataError, match="it has 'Age', '1', 'y'"):
            table.find(wanted)
