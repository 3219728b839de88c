import numpy as np
import pytest

from rushlight.data.errors import DataError
from rushlight.data.table import Table
from rushlight.pipeline.targets import Classes, Quantity, target_of


def column(cells):
    return Table.of({"y": list(map(str, cells))}, "a.csv"), "y"


@pytest.mark.parametrize(
    ("cells", "task", "labels"),
    [
        (["yes", "no", "yes"], None, ["no", "yes"]),
        (["10", "-1", "9", "10.0", "10"] * 2, None, ["-1", "9", "10"]),
        (["01", "02", "other"] * 2, None, ["01", "02", "other"]),
        ([0.5, 1.5, 2.5] * 9, None, None),
        ([0.5, 1.5] * 9, None, ["0.5", "1.5"]),
        ([0.5, 1.5, 2.5] * 9, "classification", ["0.5", "1.5", "2.5"]),
        ([1, 2] * 9, "regression", None),
        ([*range(21)] * 9, None, None),
        (range(12), None, None),
    ],
)
def test_the_task_follows_from_the_target_and_labels_stay_as_written(cells, task, labels):
    assert target_of(*column(cells), task).labels == labels


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["a"] * 9, "every row.*'a'"),
        (["?", "NA"], "has no values"),
        ([*range(30), "3O"], "row 31: column 'y' has '3O'"),
        ([f"id{i}" for i in range(30)], "too many for classes"),
        ([2.5] * 9, "2.5 in every row"),
    ],
)
def test_a_target_that_cannot_be_learnt_is_refused(cells, message):
    with pytest.raises(DataError, match=message):
        target_of(*column(cells), None)


def test_other_spellings_of_a_label_are_matched_and_other_labels_are_pointed_out():
    target, (table, name) = Classes("y", ["a", "b"]), column(["B.", "c", "?"])
    y, is_known = target.read(table, name)
    assert (y[:2].tolist(), is_known.tolist()) == ([1, -1], [True, True, False])
    assert "never saw 'c'" in table.notes[-1]
    with pytest.raises(DataError, match=r"'0', '1'.*are not those of the training data"):
        target.read(*column([0, 1]))


def test_the_measures_are_scikit_learns():
    metrics = pytest.importorskip("sklearn.metrics")
    random = np.random.default_rng(0)
    y, answers = random.integers(3, size=50), random.dirichlet(np.ones(3), 50)
    expected = {"accuracy": metrics.accuracy_score(y, answers.argmax(1)), "log_loss": metrics.log_loss(y, answers)}
    assert Classes("y", list("abc")).measures(answers, y) == pytest.approx(expected)
    scores = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    expected = [score(y, answers[:, 0]) for score in scores]
    assert list(Quantity("y").measures(answers[:, :1], y).values()) == pytest.approx(expected)


def test_the_interval_of_an_rmse_holds_the_true_one_95_times_in_100():
    errors = np.random.default_rng(0).normal(0, 3, (1000, 300))
    intervals = np.array([Quantity("y").interval(np.zeros((300, 1)), y) for y in errors])
    assert np.mean((intervals[:, 0] < 3) & (intervals[:, 1] > 3)) == pytest.approx(0.95, abs=0.02)
