import csv
import gzip
import io
import os
import random
import threading

import numpy as np
import pytest

from rushlight.data import limits
from rushlight.data.errors import DataError
from rushlight.data.kinds import kind_of
from rushlight.data.options import TableOptions
from rushlight.data.reading import read_table
from rushlight.data.vocabulary import Vocabulary

CLEAN = "size,price,name\n1.5,12000,Muñoz\n-0.25,7,big one\n3,1200.5,Muñoz\n"
SEMICOLONS = "size;price;name\n1,5;12.000;Muñoz\n-0,25;7;big one\n3;1.200,5;Muñoz\n"
QUIETLY = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "decimal commas and tabs": SEMICOLONS.replace(";", "\t"),
    "thousands": CLEAN.replace("12000", '"12,000"').replace("1200.5", "1\u00a0200.5"),
    "money": CLEAN.replace("12000", '"$12,000"').replace("-0.25", "(0.25)").replace("1200.5", "1200.50 €"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing delimiters": CLEAN.replace("\n", ",\n").replace("name,", "name"),
    "header's trailing delimiter": CLEAN.replace("name", "name,"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "numpy's header": "# " + CLEAN,
    "aligned": 'size  price name\n 1.5  12000 Muñoz\n-0.25\t7 "big one"\n3 1200.5   Muñoz\n'.replace(
        '"big one"', "big_one"
    ),
}
WITH_A_NOTE = {
    "empty rows": ("\n" + CLEAN.replace("\n", "\n  \n,,\n"), "line 3: blank"),
    "title": ("Sales\nby size,,\n" + CLEAN, "line 2 ('by size'): above"),
    "title with commas": ("Sales, by size, in euros\n\n" + CLEAN, "line 1 ('Sales'): above"),
    "title over semicolons": ("Sales, by size, in euros\n" + SEMICOLONS, "line 1"),
    "comment": ("# made today, by hand\n" + CLEAN, "line 1"),
    "comment inside": (CLEAN.replace("3,", "# checked\n3,"), "line 4 ('# checked'): a comment"),
    "excel's hint": ("sep=;\n" + SEMICOLONS, "line 1"),
    "units": (CLEAN.replace("name\n", "name\ncm,EUR,\n"), "line 2 ('cm'): units"),
    "footer": (CLEAN + "\nSource: the shop\n", "line 6 ('Source: the shop'): below"),
    "total": (CLEAN + "Total,13207.5,\n", "line 5 ('Total'): below"),
    "joined files": (CLEAN.replace("3,", "size,price,name\n3,"), "line 4: the header again"),
}


def check_like_clean(table):
    assert table.names == ["size", "price", "name"]
    assert [table.numbers(name, strict=True).tolist() for name in table.names[:2]] == [
        [1.5, -0.25, 3],
        [12000, 7, 1200.5],
    ]
    assert [cell.replace("_", " ") for cell in table.text("name")] == ["Muñoz", "big one", "Muñoz"]


@pytest.mark.parametrize("form", QUIETLY)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    table = read(QUIETLY[form])
    check_like_clean(table)
    assert not table.notes


@pytest.mark.parametrize("form", WITH_A_NOTE)
def test_a_line_that_is_not_data_is_skipped_and_named(read, form):
    table = read(WITH_A_NOTE[form][0])
    check_like_clean(table)
    assert WITH_A_NOTE[form][1] in "\n".join(table.notes)


def sixty_rows():
    return "x,y,label\n" + "".join(f"{i},{i / 4},{'ab'[i % 2]}\n" for i in range(60))


def test_a_file_of_text_with_no_header_keeps_its_first_row(read):
    rng = random.Random(0)
    rows = [[rng.choice(["republican", "democrat"]), *rng.choices("yn?", k=16)] for _ in range(435)]
    table = read("".join(",".join(row) + "\n" for row in rows))
    assert (len(table), table.has_header) == (435, False)


def test_an_extra_cell_in_the_last_row_is_named(read):
    with pytest.raises(DataError, match=r"line 61: it has a cell \('oops'\) outside the table's 3 columns"):
        read(sixty_rows().rstrip() + ",oops\n")


def test_a_short_row_is_kept_and_named(read):
    table = read(sixty_rows().replace("30,7.5,a", "30,7.5"))
    assert (len(table), table.missing("label").nonzero()[0].tolist()) == (60, [30])
    assert "line 32 ('30'): fewer than 3 cells" in table.notes[0]


def test_a_spreadsheets_error_in_the_first_column_is_a_missing_value(read):
    for row in ("0,0.0", "30,7.5", "59,14.75"):
        table = read(sixty_rows().replace(f"\n{row}", "\n#N/A,1"))
        assert (len(table), table.missing("x").sum(), table.notes) == (60, 1, [])


def test_a_fraction_after_many_integers_is_not_rounded(read):
    table = read("x,y\n" + "1,a\n2,b\n" * 50_000 + "1.6,a\n")
    assert (len(table), table.numbers("x")[-1], table.lines[-1]) == (100_001, 1.6, 100_002)


@pytest.mark.parametrize("labels", [["no", "yes"], ["F", "T"], ["FALSE", "TRUE"], ["-1", "+1"], ["None", "Some"]])
def test_labels_stay_as_they_were_written(read, labels):
    table = read("x,y\n" + "".join(f"{i},{labels[i % 2]}\n" for i in range(10)))
    assert Vocabulary.learn(table, "y").labels == labels


def test_the_first_accent_may_be_far_down(read):
    content = "x,name\n" + "1,Smith\n" * 20_000 + "2,Muñoz\n"
    assert [read(content.encode(encoding)).text("name")[-1] for encoding in ("utf-8", "cp1252")] == ["Muñoz"] * 2
    with pytest.raises(DataError, match="line 20003: it is not UTF-8"):
        read("x,naïve\n".encode() + content.encode("cp1252"))


@pytest.mark.parametrize(
    ("content", "options", "names", "rows"),
    [
        ("1,2,cat\n3,4,dog\n", {}, ["1", "2", "3"], 2),
        ("1,5;2,5\n3,5;4\n", {}, ["1", "2"], 2),
        ("400,410,kind\n3,4,dog\n", {"header": True}, ["400", "410", "kind"], 1),
        ("400,410,y\n3,4,5\n", {}, ["400", "410", "y"], 1),
        ("land,2019,2020\nPeru,4,5\nChad,6,7\n", {}, ["land", "2019", "2020"], 2),
        ("Ann,2019,2020\nBob,2001,2005\nCy,2003,2009\n", {}, ["1", "2", "3"], 3),
        ("0,1,2\n3,4,5\n", {}, ["0", "1", "2"], 1),
        ("0,1,2\n3,4,5\n", {"header": False}, ["1", "2", "3"], 2),
        ("0,1,2,target\n0,1,2,5\n1,1,0,6\n", {}, ["0", "1", "2", "target"], 2),
        ("7,1,oops,4\n7,1,2,4\n1,1,0,6\n", {}, ["1", "2", "3", "4"], 3),
        ("age,y\n30,y\n40,n\n", {}, ["age", "y"], 2),
        ("rating,x\nGood,1\nAverage,2\n", {}, ["rating", "x"], 2),
        ("town,y\nYork,\nBath,\nNew York,\n", {}, ["town", "y"], 3),
        ("x\n1,5\n2,5\n", {"expected": ("x", "y")}, ["x"], 2),
        ("NA,2\n3,4\n", {}, ["1", "2"], 2),
        (",,,7\n1,2,3,4\n5,6,7,8\n", {}, ["1", "2", "3", "4"], 3),
        ("a,,,,1\nb,2,3,4,5\nc,6,7,8,9\n", {}, ["1", "2", "3", "4", "5"], 3),
        ("x\n1\n2\n", {}, ["x"], 2),
        ("text\nwell, fine\nno\nyes\n", {"delimiter": "tab"}, ["text"], 3),
        ("1.5,2\n", {}, ["1", "2"], 1),
        ("sky,play\nsun,no\nsun,yes\nrain,no\nrain,no\n", {}, ["sky", "play"], 4),
        ("sun,no\nsun,yes\nrain,no\nrain,no\n", {}, ["1", "2"], 4),
        (",x\n0,5\n1,7\n", {}, ["row", "x"], 2),
        ('"x","y"\n"1",5,6\n"2",7,8\n', {}, ["row", "x", "y"], 2),
        ("a,b\nc,d\n1,2\n", {"header_row": 2}, ["c", "d"], 1),
        ("sun,no\n", {"expected": ("sky", "play")}, ["1", "2"], 1),
        ("Play,Sky\nno,sun\n", {"expected": ("sky", "play")}, ["Play", "Sky"], 1),
        ("a,b,c\nx,,\n", {"expected": ("a", "b", "c")}, ["a", "b", "c"], 1),
        ("t\ty\nhi, you, there\t1\nwell, no\t2\n", {}, ["t", "y"], 2),
        ("tags,y\na|b|c,1\na|b,2\n", {}, ["tags", "y"], 2),
        ('t\ty\n"Fine" he said\t1\n', {"quote": "none"}, ["t", "y"], 1),
        ("a:b\n1:2\n", {"delimiter": ":"}, ["a", "b"], 1),
        ("名前,y\n太郎,2\n".encode("shift_jis"), {"encoding": "shift_jis"}, ["名前", "y"], 1),
    ],
)
def test_the_layout_is_found_or_told(read, content, options, names, rows):
    table = read(content, **options)
    assert (table.names, len(table)) == (names, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("a,b\n", "has no rows"),
        ("a,b\n1,2\n\n3,4,5\n", "line 4: it has a cell"),
        ('a,b\n"x\ny",2\n3,4\n5,6,7\n', "line 5: it has a cell"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "line 1: the header has 2 names and most rows have 3"),
        ('a,b\n1,2\n1,"x\n2,y\n', "line 3: .*quotation mark"),
        ("a,a\n1,2\n", "several columns are named 'a'"),
        ("a,b\n1,2\ninf,3\n", "line 3: column 'a' has 'inf'"),
        ("a,b\n1,2\n1_0,3\n", "line 3: column 'a' has '1_0'"),
        ("a,b\n1,2\n3,4\0\n5,6\n", "line 3: it has a NUL"),
        ("a,b\n1,2\n".encode("utf-16-le"), "not text .* --encoding"),
        ("<!DOCTYPE html>\n<html>", "a web page"),
        (bytes(range(256)), "not text"),
        (gzip.compress(b"a,b\n1,2\n")[:-5], "not a whole gzip"),
    ],
    ids=range(15),
)
def test_a_fault_is_named_with_its_line(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content).numbers("a", strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"delimiter": ";;"},
        {"decimal": "x"},
        {"header_row": 0},
        {"date_format": "DD/MM"},
    ],
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(DataError, match="--" + next(iter(options)).replace("_", "-")):
        TableOptions(**options)


@pytest.mark.parametrize("seed", range(12))
def test_what_pythons_csv_writes_comes_back(read, seed):
    rng = random.Random(seed)
    pieces = ["a", "é", ",", ";", "\t", "|", '"', "\n", " ", "'", "1"]
    rows = [[str(i), *(f"x{''.join(rng.choices(pieces, k=4))}z" for _ in range(3))] for i in range(30)]
    stream = io.StringIO()
    csv.writer(stream, delimiter=",;\t|"[seed % 4]).writerows([["n", "a", "b", "c"], *rows])
    table = read(stream.getvalue())
    assert [table.text(name) for name in table.names] == np.transpose(rows).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_lines_without_quotes_are_cut_as_pythons_csv_cuts_them(read, monkeypatch, seed):
    monkeypatch.setattr(limits, "CHUNK_CELLS", 4096)
    rng = random.Random(seed)
    cells = [
        "",
        " ",
        "NA",
        " NA ",
        "\u00a0?",
        "1.5",
        "-3",
        "Muñoz",
        "東京 ",
        "eight ch",
        "nine char",
        "a" * 16,
        "a" * 17,
    ]
    lines = [",".join([str(i), *rng.choices(cells, k=3)]) for i in range(4000)]
    for line in ("", ",,,", "7,short", "n,a,b,c", "8,,," + "long " * 40, '9,"two\nlines",,'):
        lines.insert(rng.randrange(600, 3900), line)
    content = "\n".join(["n,a,b,c", *lines])
    rows = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(content))]
    expected = [[*row, "", ""][:4] for row in rows if any(row) and row[0] != "n"]
    table = read(content)
    assert [list(row) for row in zip(*map(table.text, table.names))] == expected
    assert table.missing("b").tolist() == [row[2] in ("", "NA", "?") for row in expected]
    assert (table.lines[-1], len(table.notes)) == (content.count("\n") + 1, 3)


def test_other_spellings_of_missing_can_be_given(read):
    content = "region,x\nNA,-999\nEU,\nEU,3\n"
    assert [read(content).missing(name).tolist() for name in ("region", "x")] == [[1, 0, 0], [0, 1, 0]]
    table = read(content, missing=("-999",))
    assert [table.missing(name).tolist() for name in ("region", "x")] == [[0, 0, 0], [1, 1, 0]]


def test_a_names_file_names_the_columns(read, write):
    write("| about the data\nyes, no.\n\nage: continuous.\nsex: f, m.\n", "people.names")
    table = read("30,f,yes\n40,m,no\n", "people.data")
    assert (table.names, table.has_header, kind_of(table, "age").kind) == (["age", "sex", "class"], False, "number")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_like_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    check_like_clean(read_table(pipe))


def test_columns_are_found_by_name_before_position(read):
    table = read("Age,1,y\n1,2,3\n")
    assert [table.find(wanted) for wanted in ("age", "1", 3, -1, "-3")] == ["Age", "1", "y", "y", "Age"]
    for wanted in ("0", "4", "height"):
        with pytest.raises(DataError, match="it has 'Age', '1', 'y'"):
            table.find(wanted)
