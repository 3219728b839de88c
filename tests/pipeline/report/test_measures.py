import numpy as np
import pytest

from rushlight.pipeline.report.measures import Roc, calibration, confusion, most_mistaken
from rushlight.pipeline.report.numbers import percent, quantity, round_ticks, tick_labels
from rushlight.pipeline.report.pictures import reliance


@pytest.mark.parametrize("levels", [2, 7, 10_000])
def test_the_auc_is_the_share_of_pairs_in_order_and_the_area_under_the_curve(levels):
    random = np.random.default_rng(levels)
    is_member = random.random(400) < 0.3
    scores = ((random.random(400) + 0.4 * is_member) * levels).round()
    pairs = np.sign(scores[is_member, None] - scores[~is_member])
    roc = Roc(scores, is_member)
    assert roc.area == pytest.approx((pairs.mean() + 1) / 2)
    false, true = roc.curve()
    assert (false[0], true[0], false[-1], true[-1]) == (0, 0, 1, 1)
    assert np.trapezoid(true, false) == pytest.approx(roc.area, abs=0.003)


def test_classes_that_are_not_shown_are_gathered_last():
    truth, predicted = np.array([0, 1, 1, 2, 3, 3, 3, -1]), np.array([0, 3, 1, 2, 0, 1, 3, 1])
    shown = most_mistaken(truth, predicted, 4, 2)
    assert shown.tolist() == [1, 3]
    assert confusion(truth, predicted, shown, 4).tolist() == [[1, 1, 0], [1, 1, 1], [1, 0, 2]]


def test_calibration_finds_overconfidence():
    random = np.random.default_rng(0)
    confidence = np.append(random.uniform(0.5, 1, 20_000), 1)
    honest, boastful = (calibration(confidence, random.random(20_001) < confidence - gap) for gap in (0, 0.2))
    assert (honest.error, boastful.error) == pytest.approx((0, 0.2), abs=0.01)
    assert (len(honest.rows), honest.rows.sum()) == (5, 20_001)


def test_ticks_cover_the_values_and_their_labels_differ():
    random = np.random.default_rng(0)
    for _ in range(500):
        low = random.normal() * 10.0 ** random.integers(-9, 14)
        high = low + abs(low) * random.choice([0, 1e-12, 1e-6, 0.01, 1, 1000])
        ticks = round_ticks(low, high)
        slack = 1e-6 * (ticks[1] - ticks[0])
        assert ticks[0] - slack <= low <= high <= ticks[-1] + slack
        assert 2 <= len(ticks) == len(set(tick_labels(ticks))) <= 8


def test_numbers_are_written_for_reading():
    assert [percent(x) for x in (0.8764, 0.99999, 1)] == ["87.6%", "99.9%", "100.0%"]
    assert [quantity(x) for x in (46123.4, 0.012345, 0, 2.5e-9)] == ["46,123", "0.01235", "0", "2.5e-09"]
    assert (quantity(-0.001, 500), tick_labels([0, 2e5, 4e5])) == ("0.0", ["0", "200k", "400k"])


def test_reliance_finds_the_only_region_that_a_model_reads():
    x = np.random.default_rng(0).random((20, 1, 12, 18))
    moved = reliance(lambda images: images[:, 0, 3, 16], x)
    assert np.argwhere(moved).tolist() == [[1, 5]]
