"""TREPAN recovers concepts that are known, and what it prints is what it computes."""

import numpy as np
import pytest

import rushlight
from rushlight import nn
from rushlight.explain import trepan

BITS = np.random.default_rng(0).integers(2, size=(300, 8))


def test_an_m_of_n_concept_takes_one_split():
    tree = trepan(lambda x: x[:, 1] + (1 - x[:, 3]) + x[:, 4] + x[:, 6] + x[:, 7] >= 3, BITS, "abcdefgh")
    assert str(tree) in (
        "if at least 3 of {b > 0, d <= 0, e > 0, g > 0, h > 0}: 1\nelse: 0",
        "if at least 3 of {b <= 0, d > 0, e <= 0, g <= 0, h <= 0}: 0\nelse: 1",
    )


def test_queries_find_what_a_few_rows_cannot_show():
    def concept(x):
        return np.where(x[:, 0] > 0, x[:, 1:4].sum(1) >= 2, 2 * (x[:, 4] * x[:, 5] > 0))

    assert (trepan(concept, BITS[:20]).predict(BITS) == concept(BITS)).all()


def test_categories_and_missing_numbers_are_printed_by_name():
    random = np.random.default_rng(1)
    x = np.stack([random.integers(3, size=200), np.where(random.random(200) < 0.4, np.nan, random.random(200))], 1)
    options = {"categories": {"colour": ["red", "tan", "blue"]}, "labels": ["keep", "check"]}
    tree = trepan(lambda x: (x[:, 0] == 1) & np.isnan(x[:, 1]), x, ["colour", "weight"], **options)
    assert str(tree) == "if colour = tan and weight is missing: check\nelse: keep"
    assert tree.as_data() == {
        "at_least": 2,
        "of": ["colour = tan", "weight is missing"],
        "then": {"class": "check"},
        "else": {"class": "keep"},
    }


def test_the_tree_of_a_network_keeps_its_limits_and_means_what_it_says():
    rushlight.manual_seed(0)
    network = nn.Sequential(nn.Linear(4, 8), nn.Dropout(0.5), nn.Tanh(), nn.Linear(8, 2, bias=False))
    x, unseen = rushlight.randn(400, 4), rushlight.randn(500, 4)
    tree = trepan(network, x, max_splits=6, max_conditions=4)
    assert network.training and 1 < tree.splits <= 6
    assert max(len(node.split.literals) for node in tree.root.walk() if node.split) <= 4
    assert str(tree) == str(trepan(network, x, max_splits=6, max_conditions=4))
    expected = network.eval()(unseen).argmax(1).numpy()
    assert np.mean(tree.predict(unseen) == expected) > 0.85 > max(expected.mean(), 1 - expected.mean())

    def follow(node, row):
        if "class" in node:
            return int(node["class"])
        holds = (
            sum(eval(text, {f"x{i}": cell for i, cell in enumerate(row)}) for text in node["of"]) >= node["at_least"]
        )
        return follow(node["then" if holds else "else"], row)

    assert [follow(tree.as_data(), row) for row in unseen.tolist()] == tree.predict(unseen).tolist()


def test_a_constant_classifier_needs_no_split():
    assert str(trepan(lambda x: np.ones(len(x)), BITS, labels=["no", "yes"])) == "always yes"


@pytest.mark.parametrize(
    ("classifier", "options", "message"),
    [
        (lambda x: x[:, :1] - 0.5, {}, "for one score"),
        (lambda x: x * np.nan, {}, "without NaN"),
        (lambda x: x, {"names": "ab"}, "8 columns, and there are 2 names"),
        (lambda x: x, {"categories": {"x0": ["only"]}}, "from 0 to 0"),
        (lambda x: x, {"max_splits": -1}, "max_splits is from 0"),
    ],
)
def test_mistakes_get_a_clear_error(classifier, options, message):
    with pytest.raises(ValueError, match=message):
        trepan(classifier, BITS, **options)
