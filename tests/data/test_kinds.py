import numpy as np
import pytest

from rushlight.data.kinds import kind_of
from rushlight.data.options import TableOptions
from rushlight.data.table import Table
from rushlight.data.vocabulary import MISSING, UNSEEN, Vocabulary

ROWS = range(100)
SCATTERED = [i * 7919 % 1009 for i in ROWS]
WORDS = ["late", "fast", "broken", "gift", "great", "poor", "box"]
random = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("a", SCATTERED, "number"),
        ("a", [i % 2 for i in ROWS], "number"),
        ("a", [*SCATTERED, "twelve"], "number"),
        ("a", [x if x % 3 else "n.d." for x in SCATTERED], "number"),
        ("a", [x if x % 9 == 0 else "-" for x in SCATTERED], "number"),
        ("a", [f"{x} kg" for x in SCATTERED], "number"),
        ("year", [1900 + i for i in ROWS], "number"),
        ("day", list(ROWS), "number"),
        ("paid", SCATTERED, "number"),
        ("number of visits", SCATTERED, "number"),
        ("price index", SCATTERED, "number"),
        ("a", [20200101 + i % 28 for i in ROWS], "number"),
        ("start_date", [20200101 + i % 28 for i in ROWS], "date"),
        ("a", [f"{i % 28 + 1} May 2020" for i in ROWS], "date"),
        ("a", [["1", "2", "3", "4+"][i % 4] for i in ROWS], "category"),
        ("a", [["10th", "11th", "12th"][i % 3] for i in ROWS], "category"),
        ("a", [["New York", "Los Angeles", "San Diego"][i % 3] for i in ROWS], "category"),
        ("a", [f"0{1000 + i % 7}" for i in ROWS], "category"),
        ("store_id", [i % 7 for i in ROWS], "category"),
        ("a", [i + 1 for i in ROWS], "identifier"),
        ("CustomerID", SCATTERED, "identifier"),
        ("Order No.", SCATTERED, "identifier"),
        ("a", [f"INV-{x}" for x in SCATTERED], "identifier"),
        ("a", [random.bytes(16).hex() for _ in ROWS], "identifier"),
        ("a", [" ".join(random.choice(WORDS, 5)) for _ in ROWS], "text"),
        ("a", ["".join(random.choice(list("acgt"), 50 + i % 3)) for i in ROWS], "text"),
        ("a", ["".join(random.choice(list("acgt"), 50)) for _ in ROWS], "sequence"),
        ("a", [["positive", "negative"][i % 2] for i in ROWS], "category"),
        ("a", ["", "NA", "?"], "unused"),
    ],
    ids=range(29),
)
def test_the_kind_of_a_column(name, cells, kind):
    table = Table.of({name: cells, "other": cells, "target": cells})
    assert kind_of(table, name).kind == kind
    assert kind_of(table.take(np.random.default_rng(0).permutation(len(table))[:70]), name).kind == kind


def test_other_spellings_of_a_label_are_matched_with_a_note():
    vocabulary = Vocabulary.learn(Table.of({"y": [">50K", "<=50K", "<=50k", "<=50K", "?"]}), "y")
    assert vocabulary.labels == ["<=50K", ">50K"]
    test = Table.of({"y": [">50K.", "<=50K.", "NA", "rich"]})
    assert vocabulary.codes(test, "y").tolist() == [1, 0, MISSING, UNSEEN]
    assert "'>50K.' was taken for '>50K'" in test.notes[0]


def test_numbers_are_one_label_however_they_are_written_and_codes_are_not():
    cells = ["10", "2", "2.0", "2", "2,0", "007", "7", str(2**60), str(2**60 + 1)]
    assert Vocabulary.learn(Table.of({"y": cells}), "y").labels == ["2", "007", "7", "10", *cells[-2:]]


def test_case_can_be_kept():
    table = Table.of({"gene": ["AA", "Aa", "aa"]}, options=TableOptions(keep_case=True))
    assert sorted(Vocabulary.learn(table, "gene").codes(table, "gene")) == [0, 1, 2]
