"""Each format is written by its own library, or by hand from its description, and must read like the CSV file."""

import datetime
import json
import tracemalloc
import zipfile

import numpy as np
import pytest

from rushlight.data import limits
from rushlight.data.encoding import Encoder
from rushlight.data.errors import DataError
from rushlight.data.options import TableOptions
from rushlight.data.reading import read_chunks, read_table

DATA = {
    "id": [2**60 + i for i in range(8)],
    "size": [1.234, None, 3.0, -4.5, 0.1, 1e-7, 7.0, 8.0],
    "count": [1, 2, None, 4, 9, 6, 7, 3],
    "day": [datetime.date(2020, i + 1, 3 * i + 1) if i != 3 else None for i in range(8)],
    "town": ["Ávila", "York", None, "York", "Ávila", "York", "York", "Ávila"],
    "sold": [True, False, True, True, False, False, True, False],
}
ROWS = list(zip(*DATA.values()))
CSV = "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in [DATA, *ROWS])


def workbook(path, sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(path)
    return path


def in_format(name, folder):
    records = [dict(zip(DATA, row)) for row in ROWS]
    if name == "xlsx":
        return workbook(folder / "a.xlsx", {"data": [DATA, *((str(row[0]), *row[1:]) for row in ROWS)]})
    if name in ("parquet", "polars", "lazy polars"):
        frame = pytest.importorskip("polars").DataFrame(DATA)
        frame.write_parquet(folder / "a [1].parquet")
        return {"parquet": folder / "a [1].parquet", "polars": frame, "lazy polars": frame.lazy()}[name]
    if name.endswith("pandas"):
        frame = pytest.importorskip("pandas").DataFrame(DATA)
        return (
            frame if name == "pandas" else frame.astype({"count": "Int64", "town": "category", "day": "datetime64[s]"})
        )
    if name.startswith("json"):
        lines = [json.dumps({k: v for k, v in record.items() if v is not None}, default=str) for record in records]
        (folder / "a").write_text("\n".join(lines) if name == "jsonl" else "[\n" + ",\n".join(lines) + "]")
        return folder / "a"
    return {"dict": DATA, "records": records}[name]


@pytest.mark.parametrize(
    "name", ["xlsx", "parquet", "polars", "lazy polars", "pandas", "typed pandas", "jsonl", "json", "dict", "records"]
)
def test_a_format_reads_like_csv(read, tmp_path, name):
    expected, table = read(CSV), read_table(in_format(name, tmp_path))
    ours, theirs = Encoder.fit(expected, "sold"), Encoder.fit(table, "sold")
    assert [choice.kind for choice in theirs.choices.values()] == ["identifier", "number", "number", "date", "category"]
    np.testing.assert_array_equal(theirs.matrix(theirs.transform(table)), ours.matrix(ours.transform(expected)))
    assert ours.identifiers(table) == {"id": list(map(str, DATA["id"]))}
    assert [cell.lower() for cell in table.text("sold")] == [str(x).lower() for x in DATA["sold"]]


def test_the_largest_sheet_is_read_unless_one_is_named(tmp_path):
    sheets = {
        "Notes": [["a", "b"], [1, 2]],
        "Sales": [[], [None, "Report"], [], [None, "x", "y"], *[[None, 1.234, "2,5"]] * 3],
    }
    path = workbook(tmp_path / "a.xlsx", sheets)
    table = read_table(path)
    assert (table.numbers("x")[0], table.numbers("y")[0], table.where(0)[-5:]) == (1.234, 2.5, "row 5")
    assert "--sheet picks 'Notes'" in table.notes[0]
    assert [read_table(path, TableOptions(sheet=sheet)).names for sheet in ("notes", 2)] == [["a", "b"]] * 2
    with pytest.raises(DataError, match=r"no sheet 'Costs'; it has .*'Notes', 'Sales'"):
        read_table(path, TableOptions(sheet="Costs"))


def test_a_cell_merged_down_a_column_holds_for_each_row(tmp_path):
    path = workbook(tmp_path / "a.xlsx", {"data": [[], ["town", "x"], ["York", 1], [None, 2], [None, 3], ["Bath", 4]]})
    book = pytest.importorskip("openpyxl").load_workbook(path)
    book["data"].merge_cells("A3:A4")
    book.save(path)
    assert read_table(path).text("town") == ["York", "York", "", "Bath"]


def test_an_opendocument_sheet(tmp_path):
    cells = ['"string"><text:p>x</text:p', '"float" office:value="1.5"><text:p>1,5</text:p']
    rows = "".join(
        f"<table:table-row><table:table-cell office:value-type={cell}></table:table-cell></table:table-row>"
        for cell in cells
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{rows}</table:table>')
    assert read_table(tmp_path / "a.ods").numbers("x").tolist() == [1.5]


def test_the_index_that_pandas_adds_to_parquet_is_not_a_column(tmp_path):
    pytest.importorskip("polars").DataFrame({"x": [1], "__index_level_0__": [7]}).write_parquet(tmp_path / "a")
    assert read_table(tmp_path / "a").names == ["x"]


def test_nested_json_is_flattened_and_late_keys_are_kept(read):
    table = read('{"a": {"b": 1}, "tags": ["x", "y"]}\n' * 5000 + '{"a": {"b": 2}, "late": 3}\n')
    assert table.names == ["a.b", "tags", "late"]
    assert (table.text("tags")[0], table.missing("late").sum(), table.numbers("late")[-1]) == ("x, y", 5000, 3)


ARFF = """% a comment
@RELATION\tthe weather
@attribute\t'wind speed' integer [0, 9]
@attribute day DATE "yyyy-MM-dd"
@attribute sky{NA, 'very clear'}
@attribute note string
@data
1.6, 2020-01-02, NA, 'it\\'s, fine'
{1 2020-01-03, 2 'very clear', 3 ?}
% another
?, ?, ?, x
"""


def test_arff_dense_and_sparse(read):
    table = read(ARFF)
    np.testing.assert_array_equal(table.numbers("wind speed"), [1.6, 0, np.nan])
    np.testing.assert_array_equal(table.dates("day"), [18263, 18264, np.nan])
    assert (table.text("note"), table.missing("sky").tolist()) == (["it's, fine", "", "x"], [0, 0, 1])
    assert (table.columns["sky"].declared, table.lines.tolist()) == (("NA", "very clear"), [8, 9, 11])


def test_libsvm_agrees_with_scikit_learn(tmp_path):
    datasets, random = pytest.importorskip("sklearn.datasets"), np.random.default_rng(0)
    x = random.normal(size=(200, 9)).round(3) * (random.random((200, 9)) < 0.3)
    x[:100, -1] = x[:150, 0] = 0  # these first appear in later chunks
    y = random.integers(3, size=200)
    for base in (0, 1):
        datasets.dump_svmlight_file(x, y, str(tmp_path / "a"), zero_based=not base, comment="made up", query_id=y)
        table = read_table(tmp_path / "a")
        assert table.names == [f"x{i + base}" for i in range(9)] + ["label"]
        np.testing.assert_allclose(np.transpose([table.numbers(name) for name in table.names]), np.c_[x, y])


def test_a_sparse_file_need_not_mention_every_column(read):
    encoder = Encoder.fit(read("+1 1:2 3:1\n-1 2:1 3:3\n"), -1, standardise=False)
    assert encoder.transform(read("0 1:5\n")).numbers.tolist() == [[5, 0, 0]]


HW0 = "// two features\n2\nbig - T F\n  red\t-  T F // or not\n\nyes\nno\n2\ne1 yes T F\ne2  no F F\n"


def test_hw0(read):
    table = read(HW0.replace("no\n2", "no\nmaybe\n2") + "e3 no T T\n", "a.data")
    cells = {"example": ["e1", "e2"], "big": ["T", "F"], "red": ["F", "F"], "class": ["yes", "no"]}
    assert {name: table.text(name) for name in table.names} == cells
    assert table.columns["class"].declared == ("yes", "no", "maybe")
    assert "1 more line went unread" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HW0.replace("no\n2", "no\n3"), "says that it has 3 examples, and has 2"),
        (HW0.replace("no F F", "no F"), "line 10: it has 3 words"),
        (HW0.replace("no F F", "no F X"), "line 10: column 'red' has 'X', which is not one of 'T', 'F'"),
        (HW0.replace("\n2\nbig", "\n3\nbig"), "line 6: it has 'yes' where a new feature"),
        (HW0[:40], "ends where the first example should be"),
        (ARFF.replace("?, ?, ?", "?, ?, 100%"), "line 11: it is not valid ARFF .*100%"),
        (ARFF.replace("?, ?, ?", "?"), "line 11: it is not valid ARFF"),
        (ARFF.replace("1.6", "much"), "line 8: it is not valid ARFF"),
        ("1 1:2\n1 2:3\n-1 2:x\n", "line 3: '2:x' is not"),
        ("1 1:2\n1 2:3 2:4\n", "line 2: it gives index 2 twice"),
        ("1 1:2\n1 99999999:3\n", "more than 100,000 columns"),
        ('{"a": 1}\n{"a": 2\n', "line 2: it is not JSON"),
        ('{"a": 1}\n[2]\n', "line 2: it is not an object"),
        ('{"a": "\\ud800"}\n', "half of a character"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00\x81", "cannot be opened as a workbook"),
        (b"PAR1 and no more", "cannot be read as Parquet"),
    ],
    ids=range(16),
)
def test_a_broken_file_gets_one_line(read, content, message):
    with pytest.raises(DataError, match=message) as error:
        read(content)
    assert "\n" not in str(error.value)


def test_data_in_python():
    assert read_table({"x": 1.5, "name": "Ann"}).text("name") == ["Ann"]
    for matrix in (np.array([[1, 2], [3, 4]]), [[1, 2], [3, 4]]):
        assert (read_table(matrix).has_header, read_table(matrix).numbers("2").tolist()) == (False, [2, 4])
    faults = {"from 1 to 2 rows": {"a": [1], "b": [1, 2]}, "shape": np.zeros(3), "is a float": 1.5, "no rows": []}
    for message, data in faults.items():
        with pytest.raises(DataError, match=message):
            read_table(data)


def long_file(rows):
    return "n;x;day\n" + "".join(f"{i};{i % 9 + 1},{i % 1000:03};01/02/20\n" for i in range(rows))


def test_chunks_add_up_to_the_table_and_share_what_the_first_settled(write):
    path = write(long_file(50_000).replace("0;1,000;01/02", "0;0,5;25/02", 1) + "\nEnd of report\n")
    whole, chunks = read_table(path), []
    for chunk in read_chunks(path):
        chunks.append((chunk.lines, chunk.numbers("x"), chunk.dates("day")))
    assert len(chunks) > 2
    for parts, expected in zip(zip(*chunks), (whole.lines, whole.numbers("x"), whole.dates("day"))):
        np.testing.assert_array_equal(np.concatenate(parts), expected)
    assert chunk.notes == whole.notes != []


def test_reading_in_chunks_takes_constant_memory(write, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_CELLS", 1500)
    peaks = []
    for rows in (8_000, 32_000):
        path = write(long_file(rows))
        tracemalloc.start()
        assert sum(map(len, read_chunks(path))) == rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize("limit", ["rows", "columns", "cells"])
def test_a_table_past_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(limits, f"MOST_{limit.upper()}", 2)
    with pytest.raises(DataError, match=f"more than 2 {limit}"):
        read(CSV)


@pytest.mark.parametrize(
    ("name", "rows", "columns", "missing"),
    [
        ("adult/adult.test", 16281, 15, 2203),
        ("california-housing/housing.csv", 20640, 10, 207),
        ("house-votes/house-votes-84.data", 435, 17, 392),
        ("heart-cleveland/processed.cleveland.data", 303, 14, 6),
        ("promoters/promoters.data", 106, 3, 0),
        ("arff/vote.arff", 435, 17, 392),
        ("arff/ReutersCorn-test.arff", 604, 2, 0),
        ("arff/Corel5k-test-sparse.arff", 500, 873, 0),
        ("libsvm/heart_scale", 270, 14, 0),
        ("shavlik-hw0/Thoracic_Surgery_Data_train.data", 295, 33, 0),
    ],
)
def test_public_files_have_their_published_sizes(data_folder, name, rows, columns, missing):
    table = read_table(data_folder / name)
    assert (len(table), len(table.columns), sum(table.missing(x).sum() for x in table.names)) == (
        rows,
        columns,
        missing,
    )
