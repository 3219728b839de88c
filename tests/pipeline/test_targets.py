import pytest

from rushlight.data.errors import DataError
from rushlight.data.table import Table
from rushlight.pipeline.targets import target_of


def column(cells):
    return Table("a.csv", {"y": list(map(str, cells))}, list(range(2, len(cells) + 2)), True, ".", [])


@pytest.mark.parametrize(
    ("cells", "task", "labels"),
    [
        (["yes", "no", "yes"], None, ["no", "yes"]),
        (["10", "-1", "9", "10.0"] * 2, None, ["-1", "9", "10"]),
        (["01", "02", "other"] * 2, None, ["01", "02", "other"]),
        ([0.5, 1.5] * 9, None, None),
        ([0.5, 1.5] * 9, "classification", ["0.5", "1.5"]),
        ([1, 2] * 9, "regression", None),
        ([*range(21)] * 9, None, None),
        (range(12), None, None),
    ],
)
def test_the_task_follows_from_the_target_and_labels_stay_as_written(cells, task, labels):
    assert getattr(target_of(column(cells), task), "labels", None) == labels


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["a"] * 9, "every row.*'a'"),
        (["a", "b", "?"], "line 4: column 'y' has no value"),
        (["?", "NA"], "line 2: column 'y' has no value"),
        ([*range(30), "3O"], "line 32: column 'y' has '3O'"),
        ([f"id{i}" for i in range(30)], "too many for classes"),
        ([2.5] * 9, "2.5 in every training row"),
    ],
)
def test_a_target_that_cannot_be_learnt_is_refused(cells, message):
    with pytest.raises(DataError, match=message):
        target = target_of(column(cells), None)
        target.fitted(target.read(column(cells)))


def test_labels_that_training_never_saw_are_pointed_out():
    target, answers = target_of(column(["a", "b"]), None), column(["b", "c"])
    assert target.read(answers).tolist() == [1, -1]
    assert "never saw 'c'" in answers.notes[0]
    with pytest.raises(DataError, match=r"'a\.'.*are not those of the training data"):
        target.read(column(["a.", "b."]))


def test_labels_that_differ_only_in_case_are_pointed_out():
    answers = column(["cat", "Cat", "dog"])
    assert target_of(answers, None).outputs == 3
    assert "'Cat', 'cat' differ only in case" in answers.notes[0]
