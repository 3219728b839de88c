"""The network computes exactly its rules, and data then corrects them."""

import random
from itertools import product

import numpy as np
import pytest
from example_scripts import run_example
from manuals import run_manual

import rushlight
from rushlight import nn, optim
from rushlight.data.errors import DataError
from rushlight.models.rules import KBANN, Inputs, parse_rules
from rushlight.models.rules.binding import first_position
from rushlight.training.stepping import native_code

NAMES = list("abcdefg")
EVERY_ROW = np.array(list(product([0, 1], repeat=len(NAMES))), np.float32)


def answers(network, x):
    return network(rushlight.tensor(np.array(x, np.float32))).argmax(1).tolist()


def random_condition(draw, truths, depth):
    """Its text, and its truth in every row."""
    kind = draw.choice(["name"] * 3 + ["not", "of"] * (depth < 2))
    if kind == "name":
        return draw.choice(list(truths.items())[-draw.choice([3, 99]) :])
    if kind == "not":
        text, truth = random_condition(draw, truths, depth + 1)
        return f"not({text})", ~truth
    texts, parts = zip(*(random_condition(draw, truths, depth + 1) for _ in range(draw.randint(1, 6))))
    count = draw.randint(1, len(parts))
    return f"{count} of ({', '.join(texts)})", np.sum(parts, 0) >= count


@pytest.mark.parametrize("seed", range(25))
def test_every_head_of_a_random_theory_is_computed_exactly(seed):
    draw, lines = random.Random(seed), []
    truths = dict(zip(NAMES, EVERY_ROW.T > 0))
    for head in [*(f"h{i}" for i in range(draw.randint(0, 9))), "yes"]:
        bodies = [
            [random_condition(draw, truths, 0) for _ in range(draw.randint(1, 4))] for _ in range(draw.randint(1, 4))
        ]
        lines += [f"{head} :- {', '.join(text for text, _ in body)}." for body in bodies]
        truths[head] = np.any([np.all([truth for _, truth in body], 0) for body in bodies], 0)
    draw.shuffle(lines)
    network = KBANN(parse_rules("\n".join(lines)), NAMES, hidden=seed % 3)
    assert answers(network, EVERY_ROW) == truths["yes"].tolist()
    for head, activation in network.truths(rushlight.tensor(EVERY_ROW)).items():
        assert (activation > 0.5).tolist() == truths[head].tolist(), head


def test_native_code_computes_the_same():
    network = KBANN(parse_rules("yes :- a, not b.  yes :- 2 of (c, d, e < 0)."), NAMES)
    a, b, c, d = EVERY_ROW.T[:4] > 0
    with native_code():
        assert answers(network, EVERY_ROW) == (a & ~b | c & d).tolist()


def test_many_near_misses_do_not_add_up_to_a_hit():
    rules = "".join(f"part{i} :- a, b.\ngoal :- part{i}.\n" for i in range(200))
    assert answers(KBANN(parse_rules(rules), ["a", "b"]), [[1, 0], [1, 1]]) == [0, 1]


@pytest.mark.parametrize("operator", ["<", "<=", "=", "!=", ">=", ">"])
def test_numbers_are_compared_in_the_users_units_and_a_missing_one_matches_nothing(operator):
    ages, mean, deviation = np.array([0.1, 0.29, 0.3, 0.31, 7]), 0.3137, 1.7
    network = KBANN(
        parse_rules(f"ok :- Age {operator} 0.3."), Inputs(["age", "age is missing"], {"age": (mean, deviation)})
    )
    expected = eval(f"ages {operator.replace('=', '==') if operator == '=' else operator} 0.3").tolist()
    rows = [[(age - mean) / deviation, 0] for age in ages]
    assert answers(network, [*rows, [0, 1]]) == [*expected, operator == "!="]


def test_heads_name_classes_and_the_class_without_one_is_the_default():
    theory = parse_rules("cat :- sound=miaow.  'guard dog' :- sound=woof, big.")
    network = KBANN(theory, ["sound=miaow", "sound=woof", "big=no", "big=yes"], ["Cat", "fish", "guard dog"])
    assert answers(network, [[1, 0, 1, 0], [0, 1, 1, 0], [0, 1, 0, 1]]) == [0, 1, 2]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("ok :- colur=red.", "'colur' is neither .* is it 'colour'"),
        ("ok :- colour=reed.", "'colour' has no value 'reed'"),
        ("ok :- colour.", "'colour' needs a value"),
        ("ok :- colour < 3.", "'colour' is a category"),
        ("ok :- age = old.", "'age' is a number"),
        ("ok :- p3=a.", "p3 is not among the 2 positions"),
        ("ok :- p1=x.", "p1=x must ask for one of the letters"),
        ("ok :- age. other :- age.", "no rule concludes a class"),
    ],
)
def test_a_rule_that_does_not_fit_the_data_is_reported_with_its_line(rule, message):
    with pytest.raises(DataError, match=f"line 2: {message}"):
        KBANN(parse_rules(f"\n{rule}"), ["age", "colour=red", "colour=tan", "s[1]=a", "s[2]=a"], first_position=1)


def test_positions_skip_zero_and_their_numbering_is_found_from_the_data():
    letters = np.random.default_rng(0).integers(2, size=(300, 9))
    x, y = np.eye(2)[letters].reshape(300, -1), (letters[:, [3, 4, 5]] == [0, 1, 1]).all(1).astype(int)
    theory, inputs = parse_rules("site :- @-2 'ABB'."), Inputs.of_sequence(9, "ab")
    assert first_position(theory, inputs, ["no", "yes"], x, y) == -5
    assert answers(KBANN(theory, inputs, first_position=-5), x) == y.tolist()


def test_training_corrects_a_rule_and_leaves_a_definition_alone():
    theory = parse_rules("both ::- a, b.  yes :- both, c, d.")
    y = (EVERY_ROW[:, [0, 1, 2]].all(1)).astype(np.int64)  # d does not matter
    network, rows = KBANN(theory, NAMES), rushlight.tensor(EVERY_ROW)
    before = network.truths(rows)["both"].tolist()
    assert answers(network, EVERY_ROW) != y.tolist()
    optimizer = optim.SGD(network.soften(EVERY_ROW, y).parameters(), 0.1, 0.9)
    rushlight.fit(network, (EVERY_ROW, y), loss=nn.CrossEntropyLoss(), optimizer=optimizer, epochs=60, progress=False)
    assert answers(network, EVERY_ROW) == y.tolist()
    assert network.truths(rows)["both"].tolist() == pytest.approx(before)


def test_rules_that_are_right_are_not_softened_and_wrong_ones_are():
    network = KBANN(parse_rules("yes :- a, b."), NAMES)
    y = EVERY_ROW[:, :2].all(1).astype(np.int64)
    assert network.soften(EVERY_ROW, y).output.trust.tolist() == [1, 1]
    assert network.soften(EVERY_ROW, 1 - y).output.trust.max() < 0.5


def test_the_promoter_example(data_folder, tmp_path):
    figures = run_example("kbann", tmp_path)
    assert figures["examples"] == 11 and figures["errors"] <= 2


def test_the_manual_runs():
    rushlight.manual_seed(0)
    names = run_manual("rules")
    assert names["tree"].predict(names["x"]).tolist() == names["y"].tolist()
